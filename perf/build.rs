//! Records what the harness was built from, for its reports, and compiles the emulator.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn ask(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn record_build() {
    let history = ask("git", &["rev-parse", "--git-path", "logs/HEAD"]).unwrap_or_default();
    let inputs = [&history, "src", "../engine/src", "../algos/src", "../formats/src"];
    for input in inputs.into_iter().filter(|input| Path::new(input).exists()) {
        println!("cargo::rerun-if-changed={input}");
    }
    let commit = ask("git", &["describe", "--always", "--dirty", "--abbrev=12"]);
    let compiler = ask(&variable("RUSTC"), &["--version"]);
    let level = env::var("OPT_LEVEL").ok();
    for (name, value) in [("COMMIT", commit), ("COMPILER", compiler), ("OPT_LEVEL", level)] {
        println!("cargo::rustc-env=BUILT_{name}={}", value.as_deref().unwrap_or("unknown"));
    }
}

/// Cargo cannot embed one crate's shared library in another, so the compiler is called directly.
/// Where the emulator cannot work, the file is empty, and `--emulate` says so.
fn build_emulator() {
    println!("cargo::rerun-if-changed=emulator");
    let (library, target) =
        (PathBuf::from(variable("OUT_DIR")).join("emulator.so"), variable("TARGET"));
    if ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&target.as_str()) {
        let status = Command::new(variable("RUSTC"))
            .args(["emulator/lib.rs", "--edition=2024", "--crate-type=cdylib", "--target", &target])
            .args(["-Copt-level=2", "-Cpanic=abort", "-Cstrip=symbols"])
            .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
            .arg("-o")
            .arg(&library)
            .status();
        if status.is_ok_and(|status| status.success()) {
            return;
        }
        println!("cargo::warning=the emulator did not compile, so --emulate will not work");
    }
    fs::write(library, "").expect("the output folder is writable");
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_profiler)");
    if env::var_os("CARGO_FEATURE_MEASURE").is_none() {
        return;
    }
    record_build();
    build_emulator();
    // pprof can skip the samples that are unsafe to unwind only on these.
    let architectures = ["x86_64", "aarch64", "riscv64", "loongarch64"];
    let is_unix = env::var_os("CARGO_CFG_UNIX").is_some();
    if is_unix && architectures.contains(&variable("CARGO_CFG_TARGET_ARCH").as_str()) {
        println!("cargo::rustc-cfg=has_profiler");
    }
}
