//! Running this program again under the many-core emulator, and steering it from inside.
//!
//! The emulator is the library in `emulator/`, which explains the method.

use std::process::{Command, ExitCode};
use std::{env, fs};

use crate::Result;

pub(super) const CAVEAT: &str = "Emulated times cannot see memory bandwidth, contended cache lines \
                                 or NUMA, so a real host will do worse.";
/// The emulator reads the number of cores from this variable.
const CORES: &str = "DYNPIPE_EMULATED_CORES";
/// Empty where the build could not make it.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/emulator.so"));
/// Even one worker is slowed this much, so that the caller's thread finds a real core too.
const LEAST_FACTOR: usize = 4;
const TOLERATED_LATENESS: f64 = 0.2;

pub(super) fn is_loaded() -> bool {
    env::var_os(CORES).is_some()
}

/// Runs this program with the same arguments on so many emulated cores, and gives its exit code.
pub(super) fn restart(cores: usize) -> Result<ExitCode> {
    if LIBRARY.is_empty() {
        return Err("--emulate needs Linux with glibc, on x86-64 or AArch64".into());
    }
    let folder = tempfile::tempdir()?;
    let library = folder.path().join("emulator.so");
    fs::write(&library, LIBRARY)?;
    let mut preload = library.into_os_string();
    preload.extend(env::var_os("LD_PRELOAD").into_iter().flat_map(|others| [":".into(), others]));
    let status = Command::new(env::current_exe()?)
        .args(env::args_os().skip(1))
        .env(CORES, cores.to_string())
        .env("LD_PRELOAD", preload)
        .status()?;
    let code = status.code().ok_or(format!("the emulated run ended with {status}"))?;
    Ok(ExitCode::from(code as u8))
}

/// Runs `work` with each thread so slow that this many can share one real core.
pub(super) fn slowed<T>(workers: usize, work: impl FnOnce() -> T) -> Result<T> {
    ask(&workers.max(LEAST_FACTOR).to_string())?;
    let outcome = work();
    ask("1")?;
    Ok(outcome)
}

/// A warning, if much of the work since the last call had to wait for a real core.
pub(super) fn lateness_warning() -> Result<Option<String>> {
    let late: f64 = ask("late")?.parse()?;
    Ok((late > TOLERATED_LATENESS).then(|| {
        let percent = 100.0 * late;
        format!("{percent:.0}% of the emulated work waited for a real core, so it seems too slow.")
    }))
}

/// The emulator takes the opening of these paths as its commands.
fn ask(command: &str) -> Result<String> {
    let advice = "it needs a dynamically linked program, and a TMPDIR that may hold programs";
    let answer = fs::read_to_string(format!("/dynpipe-emulator/{command}"));
    Ok(answer.map_err(|error| format!("the emulator is not loaded ({error}); {advice}"))?)
}
