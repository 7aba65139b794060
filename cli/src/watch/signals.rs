//! SIGTERM, SIGHUP and Ctrl-C, for a run that has a state to save first.

use std::sync::OnceLock;
use std::{io, process};

use dynpipe_algos::live::Stopper;
use signal_hook::low_level::emulate_default_handler;

/// The signal that has stopped the run, if any.
static FIRST: OnceLock<i32> = OnceLock::new();

pub(super) struct Interruption;

impl Interruption {
    /// The first signal stops the run. A second ends the process at once, unless it is a hang-up, which often
    /// comes twice.
    #[cfg(unix)]
    pub(super) fn stop_on_signal(stopper: Stopper) -> io::Result<Self> {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
        use signal_hook::iterator::Signals;

        let mut signals =
            Signals::new([SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&it| !is_ignored(it)))?;
        std::thread::Builder::new().name("signals".into()).spawn(move || {
            for signal in signals.forever() {
                match FIRST.set(signal) {
                    Ok(()) => stopper.stop(),
                    Err(SIGHUP) => {}
                    Err(_) => _ = end_by(signal),
                }
            }
        })?;
        Ok(Self)
    }

    /// Elsewhere an interrupt is like a crash, and the last periodic save counts.
    #[cfg(not(unix))]
    pub(super) fn stop_on_signal(_: Stopper) -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) fn has_come() -> bool {
        FIRST.get().is_some()
    }

    /// Ends the process by that signal, so that no script takes the run for complete.
    pub(super) fn pass_on(&self) -> io::Result<()> {
        FIRST.get().map_or(Ok(()), |&signal| end_by(signal))
    }
}

/// Whether the parent has said so, as `nohup` does. Only Linux tells.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// No signal can end the first process of a container, so that exits as a shell would report it.
fn end_by(signal: i32) -> io::Result<()> {
    if process::id() == 1 { process::exit(128 + signal) } else { emulate_default_handler(signal) }
}
