//! Blocking on something that can only be polled.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread, ThreadId};
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;

/// It keeps the waker of the last thread, so that waiting does not allocate.
#[derive(Default)]
pub(crate) struct Parker(Option<(ThreadId, Waker)>);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.unpark();
    }
}

impl Parker {
    /// Polls until something comes, or `timeout` has passed.
    pub(crate) fn wait<T, E>(
        &mut self,
        timeout: Duration,
        mut poll: impl FnMut(&mut Context<'_>) -> Result<Poll<T>, E>,
    ) -> Result<Poll<T>, E> {
        let thread = thread::current();
        self.0.take_if(|(known, _)| *known != thread.id());
        let (_, waker) =
            self.0.get_or_insert_with(|| (thread.id(), Arc::new(Unpark(thread)).into()));
        let (backoff, mut began) = (Backoff::new(), None);
        loop {
            let polled = poll(&mut Context::from_waker(waker))?;
            if polled.is_ready() {
                return Ok(polled);
            }
            match timeout.saturating_sub(began.get_or_insert_with(Instant::now).elapsed()) {
                Duration::ZERO => return Ok(polled),
                left if backoff.is_completed() => thread::park_timeout(left),
                _ => backoff.snooze(),
            }
        }
    }
}
