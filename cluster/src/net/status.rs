//! Whether the run has ended, and how. The first thread to end it decides, and all others stop.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use crate::error::Error;
use crate::host::Host;

pub(crate) struct RunStatus {
    /// The host that this is.
    pub(crate) here: Host,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    ending: Option<Result<(), Error>>,
    parked: Option<Thread>,
}

impl RunStatus {
    pub(super) fn new(here: Host) -> Self {
        Self { here, state: Mutex::default(), ended: Condvar::new() }
    }

    /// Ends the run, unless it has ended.
    pub(crate) fn end(&self, ending: Result<(), Error>) {
        let mut state = self.lock();
        state.ending.get_or_insert(ending);
        state.parked.take().inspect(|thread| thread.unpark());
        self.ended.notify_all();
    }

    /// Ends the run with a failure of this host.
    pub(crate) fn fail(&self, cause: impl Display) {
        self.end(Err(self.here.failed(cause)));
    }

    pub(super) fn has_ended(&self) -> bool {
        self.lock().ending.is_some()
    }

    pub(crate) fn wait(&self) -> Result<(), Error> {
        loop {
            if let Some(ending) = self.wait_for(Duration::from_secs(3600)) {
                return ending;
            }
        }
    }

    pub(crate) fn wait_for(&self, most: Duration) -> Option<Result<(), Error>> {
        let waited = self.ended.wait_timeout_while(self.lock(), most, |s| s.ending.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.ending.clone()
    }

    /// Has the calling thread unparked when the run ends.
    pub(super) fn unpark_me(&self) {
        self.lock().parked = Some(thread::current());
    }

    /// Starts a thread whose panic ends the run, so that nobody waits for it in vain.
    pub(crate) fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        body: impl FnOnce() + Send + 'static,
    ) -> Result<JoinHandle<()>, Error> {
        let status = Arc::clone(self);
        let guarded = move || {
            if panic::catch_unwind(AssertUnwindSafe(body)).is_err() {
                status.fail(format_args!("its {name} thread panicked"));
            }
        };
        let thread = thread::Builder::new().name(format!("dynpipe-{name}")).spawn(guarded);
        thread.map_err(|error| self.here.failed(format_args!("cannot start a thread: {error}")))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
