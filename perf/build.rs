//! Records what the binary was built from, for its reports.

use std::env;
use std::path::Path;
use std::process::Command;

fn ask(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_HARNESS").is_none() {
        return;
    }
    let history = ask("git", &["rev-parse", "--git-path", "logs/HEAD"]).unwrap_or_default();
    let inputs = [&history, "src", "../engine/src", "../algos/src", "../formats/src"];
    for input in inputs.into_iter().filter(|input| Path::new(input).exists()) {
        println!("cargo::rerun-if-changed={input}");
    }
    let commit = ask("git", &["describe", "--always", "--dirty", "--abbrev=12"]);
    let compiler = env::var("RUSTC").ok().and_then(|rustc| ask(&rustc, &["--version"]));
    let level = env::var("OPT_LEVEL").ok();
    for (name, value) in [("COMMIT", commit), ("COMPILER", compiler), ("OPT_LEVEL", level)] {
        println!("cargo::rustc-env=BUILT_{name}={}", value.as_deref().unwrap_or("unknown"));
    }
}
