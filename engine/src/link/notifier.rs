//! Sleeping and waking without a lock.
//!
//! A thread that finds no work and parks must not miss work that arrives in between. Rings wake
//! nobody, so each thread has a notifier, on which two sequences meet:
//!
//! | the sleeper            | the waker                           |
//! | ---------------------- | ----------------------------------- |
//! | arms its notifier      | publishes work                      |
//! | [`fence_after_arming`] | [`fence_after_publishing`]          |
//! | looks for work, again  | looks whether the notifier is armed |
//! | parks                  | unparks                             |
//!
//! One of the two fences comes first in the total order of sequentially consistent operations. If
//! it is the sleeper's, the waker sees the armed notifier. If it is the waker's, the sleeper sees
//! the work. Without either fence, each side may read a stale value and the wake-up is lost. An
//! unpark that comes before the park is remembered by the thread.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release, SeqCst};
use std::task::Waker;
use std::time::Duration;

use crossbeam_utils::Backoff;

use crate::config::Waiting;
use crate::sync::{self, AtomicBool, AtomicCell, Instant, Thread};

/// How often [`Waiting::Spin`] polls between two yields: on a core of its own, and on a shared one.
const POLLS_ALONE: u32 = 4096;
const POLLS_SHARING: u32 = 16;
/// A yield that takes longer than this has let another thread run.
const LONE_YIELD: Duration = Duration::from_micros(2);

fn fence_after_arming() {
    sync::fence(SeqCst); // the sleeper's fence
}

#[inline]
pub(crate) fn fence_after_publishing() {
    sync::fence(SeqCst); // the waker's fence
}

enum Sleeper {
    Thread(Thread),
    Task(Waker),
}

#[derive(Default)]
pub(crate) struct Notifier {
    armed: AtomicBool,
    sleeper: AtomicCell<Option<Arc<Sleeper>>>,
}

impl Notifier {
    /// Wakes the sleeper, if there is one. Must follow [`fence_after_publishing`].
    #[inline]
    pub(crate) fn notify(&self) {
        // The swap acquires the sleeper that was stored before the notifier was armed.
        if self.armed.load(Relaxed) && self.armed.swap(false, AcqRel) {
            // If it is gone, a slower waker took it after it was stored, and wakes it.
            match self.sleeper.take().as_deref() {
                Some(Sleeper::Thread(thread)) => thread.unpark(),
                Some(Sleeper::Task(waker)) => waker.wake_by_ref(),
                None => {}
            }
        }
    }

    fn arm(&self, sleeper: &Arc<Sleeper>) {
        self.sleeper.store(Some(Arc::clone(sleeper)));
        self.armed.store(true, Release);
    }

    fn disarm(&self) {
        self.armed.store(false, Relaxed);
    }
}

/// How long one wait may last.
#[derive(Clone, Copy, Default)]
pub(crate) struct WaitLimit {
    /// How long [`Waiting::Adaptive`] keeps yielding, beyond a first few microseconds.
    pub(crate) linger: Duration,
    pub(crate) deadline: Option<Instant>,
}

impl WaitLimit {
    pub(crate) fn at_most(timeout: Duration) -> Self {
        Self { linger: Duration::ZERO, deadline: Instant::now().checked_add(timeout) }
    }
}

/// The waiting side of a notifier. It keeps its sleeper, so that waiting does not allocate.
pub(crate) struct Waiter {
    pub(crate) waiting: Waiting,
    sleeper: Option<Arc<Sleeper>>,
    polls_per_yield: u32,
}

impl Waiter {
    pub(crate) fn new(waiting: Waiting) -> Self {
        Self { waiting, sleeper: None, polls_per_yield: POLLS_ALONE }
    }

    /// Blocks until `ready` holds, and is false if the deadline came first. Whoever makes `ready`
    /// true must notify one of `notifiers`.
    pub(crate) fn wait(
        &mut self,
        notifiers: &[&Notifier],
        limit: WaitLimit,
        mut ready: impl FnMut() -> bool,
    ) -> bool {
        if self.stay_awake(limit, &mut ready) {
            return true;
        }
        let sleeper = self.this_thread();
        let is_ready = loop {
            notifiers.iter().for_each(|notifier| notifier.arm(sleeper));
            fence_after_arming();
            if ready() {
                break true;
            }
            match limit.deadline.map(|at| at.saturating_duration_since(Instant::now())) {
                None => sync::park(),
                Some(Duration::ZERO) => break false,
                Some(left) => sync::park_timeout(left),
            }
        };
        notifiers.iter().for_each(|notifier| notifier.disarm());
        is_ready
    }

    fn stay_awake(&mut self, limit: WaitLimit, ready: &mut impl FnMut() -> bool) -> bool {
        let in_time = || limit.deadline.is_none_or(|deadline| Instant::now() < deadline);
        match self.waiting {
            Waiting::Park => false,
            Waiting::Spin => loop {
                for _ in 0..self.polls_per_yield {
                    if ready() {
                        return true;
                    }
                    std::hint::spin_loop();
                }
                if !in_time() {
                    return false;
                }
                // Whoever we wait for may need this very core.
                let before = Instant::now();
                sync::yield_now();
                let is_sharing = before.elapsed() > LONE_YIELD;
                self.polls_per_yield = if is_sharing {
                    POLLS_SHARING
                } else {
                    POLLS_ALONE.min(2 * self.polls_per_yield)
                };
            },
            Waiting::Adaptive => {
                let (backoff, began) = (Backoff::new(), Instant::now());
                while !ready() {
                    if backoff.is_completed() && (began.elapsed() >= limit.linger || !in_time()) {
                        return false;
                    }
                    backoff.snooze();
                }
                true
            }
        }
    }

    fn this_thread(&mut self) -> &Arc<Sleeper> {
        let thread = sync::current();
        self.sleeper.take_if(
            |known| !matches!(&**known, Sleeper::Thread(known) if known.id() == thread.id()),
        );
        self.sleeper.get_or_insert_with(|| Arc::new(Sleeper::Thread(thread)))
    }

    /// Arms the notifier for a task, which must look for work again before it returns `Pending`.
    pub(crate) fn arm_for_task(&mut self, notifier: &Notifier, waker: &Waker) {
        self.sleeper
            .take_if(|known| !matches!(&**known, Sleeper::Task(known) if known.will_wake(waker)));
        notifier.arm(self.sleeper.get_or_insert_with(|| Arc::new(Sleeper::Task(waker.clone()))));
        fence_after_arming();
    }
}
