//! A run without threads, which its host moves along.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::Context;

use crate::sync::Instant;
use crate::workers::team::Team;
use crate::workers::worker::Worker;

/// The one worker of a run that has no threads, from [`Pipeline::stepper`](crate::Pipeline::stepper).
///
/// It stays on the thread that made it. The sender and the receiver may go anywhere, but on that
/// thread they cannot wait: `send` gives `Full`, and a `recv` that finds nothing ends the run with an
/// error. Dropping the stepper cancels the run.
///
/// ```
/// use std::task::Poll;
/// use dynpipe::{Pipeline, Progress, layers};
///
/// let (mut sender, mut receiver, mut stepper) =
///     Pipeline::new(layers::map(|n: u32| n + 1)).stepper()?;
/// sender.try_send(1)?;
/// assert_eq!(receiver.try_recv()?, Poll::Pending);
/// while stepper.step() == Progress::Worked {}
/// assert_eq!(receiver.try_recv()?, Poll::Ready(Some(2)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Stepper<'a> {
    worker: Worker<'a>,
    stays_on_its_thread: PhantomData<*const ()>,
}

/// What a [step](Stepper::step) came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Something was done, and there may be more to do.
    Worked,
    /// Nothing can be done until more is sent, or more results are taken.
    Idle,
    /// The run is over, and its stages are dropped. The receiver may still hold results.
    Done,
}

impl<'a> Stepper<'a> {
    pub(crate) fn new(team: Arc<Team<'a>>) -> Self {
        Self { worker: Worker::new(team, 0), stays_on_its_thread: PhantomData }
    }

    /// Runs one turn, of about 200 µs unless the stages are slow. Never waits.
    pub fn step(&mut self) -> Progress {
        match self.worker.step(Instant::now()) {
            _ if self.worker.is_done() => Progress::Done,
            Some(_) => Progress::Worked,
            None => Progress::Idle,
        }
    }

    /// Like [`step`](Self::step), and after [`Progress::Idle`] wakes the task when there is work.
    /// A [timeout](crate::Config::timeout) wakes nobody, and is noticed by the next step.
    pub fn poll_step(&mut self, cx: &mut Context<'_>) -> Progress {
        let progress = self.step();
        if progress != Progress::Idle {
            return progress;
        }
        self.worker.wake_on_work(cx.waker());
        self.step()
    }
}

impl fmt::Debug for Stepper<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stepper").field("is_done", &self.worker.is_done()).finish_non_exhaustive()
    }
}
