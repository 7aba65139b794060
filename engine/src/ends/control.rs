//! Watching and stopping a run from anywhere.

use std::fmt;
use std::sync::Arc;

use crate::stats::{Stats, TraceEvent};
use crate::workers::run_state::RunState;

/// A handle on a run, for any thread. It may outlive the run.
///
/// ```
/// use dynpipe::{ErrorKind, Pipeline, layers};
///
/// let endless = Pipeline::new(layers::map(|n: u64| n)).run(0.., |results| {
///     results.control().cancel();
///     results.count()
/// });
/// assert_eq!(endless.unwrap_err().kind(), ErrorKind::Cancelled);
/// ```
#[derive(Clone)]
pub struct Control(pub(crate) Arc<RunState>);

impl Control {
    /// Stops the run, without waiting for it. Each worker stops after the call that it is in. The
    /// receiver gets the results that have reached it, and then an error.
    pub fn cancel(&self) {
        self.0.signals.cancel("the run was cancelled");
    }

    /// What the engine has done so far.
    pub fn stats(&self) -> Stats {
        self.0.stats()
    }

    /// With [`Config::trace`](crate::Config::trace), and once the workers have let go of the run:
    /// what ran where, in order of time.
    pub fn trace(&self) -> Vec<TraceEvent> {
        self.0.counters.trace()
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Control").field(&self.stats()).finish()
    }
}
