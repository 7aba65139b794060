//! SIGTERM and Ctrl-C, for a run that has a state to save first.

use std::io;
use std::sync::{Arc, OnceLock};

use dynpipe_algos::live::Stopper;
use signal_hook::low_level::emulate_default_handler;

/// The signal that has stopped the run, if any.
pub(super) struct Interruption(Arc<OnceLock<i32>>);

impl Interruption {
    /// The first signal stops the run. A second ends the process at once.
    #[cfg(unix)]
    pub(super) fn stop_on_signal(stopper: Stopper) -> io::Result<Self> {
        use signal_hook::consts::{SIGINT, SIGTERM};
        use signal_hook::iterator::Signals;

        let (mut signals, first) = (Signals::new([SIGINT, SIGTERM])?, Arc::new(OnceLock::new()));
        let caught = Arc::clone(&first);
        std::thread::Builder::new().name("signals".into()).spawn(move || {
            for signal in signals.forever() {
                match caught.set(signal) {
                    Ok(()) => stopper.stop(),
                    Err(_) => _ = emulate_default_handler(signal),
                }
            }
        })?;
        Ok(Self(first))
    }

    /// Elsewhere an interrupt is like a crash, and the last periodic save counts.
    #[cfg(not(unix))]
    pub(super) fn stop_on_signal(_: Stopper) -> io::Result<Self> {
        Ok(Self(Arc::default()))
    }

    /// Ends the process by that signal, so that no script takes the run for complete.
    pub(super) fn pass_on(self) -> io::Result<()> {
        self.0.get().map_or(Ok(()), |&signal| emulate_default_handler(signal))
    }
}
