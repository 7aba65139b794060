//! A handle on a host's engine that lasts across its cuts.

use std::sync::{Mutex, MutexGuard, PoisonError};

use dynpipe::{Control, Stats};

#[derive(Default)]
pub(crate) struct Gauge(Mutex<State>);

#[derive(Default)]
struct State {
    earlier: Stats,
    current: Option<Control>,
    is_stopped: bool,
}

impl Gauge {
    /// Follows a new run of the engine, the last one being over.
    pub(super) fn attach(&self, control: Control) {
        let mut state = self.lock();
        if state.is_stopped {
            control.cancel();
        }
        state.earlier = state.total();
        state.current = Some(control);
    }

    /// Cancels the engine, and any later run of it.
    pub(crate) fn stop(&self) {
        let mut state = self.lock();
        state.is_stopped = true;
        state.current.iter().for_each(Control::cancel);
    }

    pub(crate) fn stats(&self) -> Stats {
        self.lock().total()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn total(&self) -> Stats {
        let mut total = self.current.as_ref().map(Control::stats).unwrap_or_default();
        total.filters_spawned += self.earlier.filters_spawned;
        total.filters_peak = total.filters_peak.max(self.earlier.filters_peak);
        total.migrations += self.earlier.migrations;
        for (worker, earlier) in total.workers.iter_mut().zip(&self.earlier.workers) {
            worker.busy += earlier.busy;
        }
        total
    }
}
