//! Cancels a host's engine and reads its statistics. Each measurement of the filters ends one run
//! of the engine and starts another, so a plain `Control` would not last.

use std::sync::{Mutex, MutexGuard, PoisonError};

use dynpipe::{Control, Stats};

#[derive(Default)]
pub(crate) struct EngineHandle(Mutex<State>);

#[derive(Default)]
struct State {
    earlier: Stats,
    current: Option<Control>,
    is_stopped: bool,
}

impl EngineHandle {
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
        let mut total = self.earlier.clone();
        self.current.iter().for_each(|control| total.add_run(control.stats()));
        total
    }
}
