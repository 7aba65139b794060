//! What all the threads of one run can see.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

use super::inbox::Inbox;
use super::members::{self, Members};
use crate::balance::balancer::{Balancer, WorkerReport};
use crate::balance::plan::Plan;
use crate::config::{Migration, Waiting};
use crate::error::{Error, ErrorKind};
use crate::link::notifier::{Notifier, WaitLimit, Waiter};
use crate::link::signals::{Owner, Signals};
use crate::metrics::RunMetrics;
use crate::segment::clock::ClockSettings;
use crate::stats::{Counters, Stats};
use crate::sync::{AtomicCell, AtomicUsize, Consumer, Instant};

pub(crate) struct RunState {
    pub(crate) signals: Arc<Signals>,
    pub(crate) counters: Counters,
    pub(crate) metrics: Option<Arc<RunMetrics>>,
    pub(super) members: Arc<Members>,
    pub(super) settings: RunSettings,
    pub(super) began: Instant,
    /// The segments in inboxes, and the workers that have a part of the run.
    pub(super) holders: AtomicUsize,
    /// For each worker, the newest plan if it has yet to take it.
    pub(super) plans: Box<[PlanSlot]>,
    /// A worker takes it out to run it. One that finds it gone carries on, and does not wait.
    pub(super) balancer: CachePadded<AtomicCell<Option<Box<Balancer>>>>,
    /// When the balancer should next run, in nanoseconds from `began`.
    pub(super) balancer_due: CachePadded<AtomicU64>,
    /// The rings of the workers that have begun to report since the balancer last ran.
    pub(super) new_reporters: Inbox<Consumer<WorkerReport>>,
}

#[derive(Default)]
pub(super) struct PlanSlot {
    plan: AtomicCell<Option<Arc<Plan>>>,
    /// The cell cannot be read without being written, so the worker polls this.
    epoch: AtomicUsize,
}

impl PlanSlot {
    pub(super) fn put(&self, plan: Arc<Plan>) {
        let epoch = plan.epoch;
        self.plan.store(Some(plan));
        self.epoch.store(epoch, Release);
    }

    #[inline]
    pub(super) fn is_newer_than(&self, plan: &Plan) -> bool {
        self.epoch.load(Acquire) > plan.epoch
    }

    pub(super) fn take(&self) -> Option<Arc<Plan>> {
        self.plan.take()
    }
}

#[derive(Clone, Copy)]
pub(super) struct RunSettings {
    pub(super) migration: Migration,
    pub(super) deadline: Option<Instant>,
    pub(super) has_trace: bool,
    pub(super) clock: ClockSettings,
    pub(super) batch_items: usize,
    /// The worker on which the run begins.
    pub(super) home: usize,
    /// How many workers get lanes.
    pub(super) width: usize,
    pub(super) has_own_threads: bool,
}

impl RunSettings {
    /// A chain spreads upwards from its first worker, so lanes begin at the other end.
    pub(super) fn worker_for_lane(&self, lane: usize) -> usize {
        (self.home + self.width - 1 - lane % self.width) % self.width
    }
}

impl RunState {
    /// Blocks until `ready` holds or the run is halted, and is false if the limit came first.
    ///
    /// Whoever waits also keeps the run's deadline, since every worker may be in a long turn.
    pub(crate) fn wait(
        &self,
        waiter: &mut Waiter,
        notifiers: &[&Notifier],
        limit: WaitLimit,
        mut ready: impl FnMut() -> bool,
    ) -> bool {
        let deadline = limit.deadline.into_iter().chain(self.settings.deadline).min();
        let is_over = || ready() || self.signals.is_halted();
        waiter.wait(notifiers, WaitLimit { deadline, ..limit }, is_over)
            || self.time_out(Instant::now())
    }

    /// Whether a wait without a limit could last for ever, because the calling thread is the one
    /// that steps the run, or a worker of its pool.
    pub(crate) fn would_wait_for_itself(&self, limit: WaitLimit) -> bool {
        !self.settings.has_own_threads && limit.deadline.is_none() && self.is_on_a_worker()
    }

    /// Like [`wait`](Self::wait) for a receiver, which has no other way to say that it cannot wait.
    pub(crate) fn wait_or_fail(
        &self,
        waiter: &mut Waiter,
        notifiers: &[&Notifier],
        limit: WaitLimit,
        ready: impl FnMut() -> bool,
    ) -> bool {
        self.fail_if_stuck(limit);
        self.wait(waiter, notifiers, limit, ready)
    }

    pub(crate) fn trace_checkpoint(&self) {
        if self.settings.has_trace {
            self.counters.trace_checkpoint(Instant::now() - self.began);
        }
    }

    /// Ends the run if its caller is about to wait for itself.
    pub(crate) fn fail_if_stuck(&self, limit: WaitLimit) {
        if self.would_wait_for_itself(limit) {
            let message = "a blocking call was made on the thread that must step the run, or on a \
                           worker of its pool";
            self.signals.abort(Error::new(ErrorKind::Setup, message));
        }
    }

    /// Halts the run if its deadline has passed, and tells whether it has.
    pub(super) fn time_out(&self, now: Instant) -> bool {
        let is_late = self.settings.deadline.is_some_and(|deadline| now >= deadline);
        if is_late {
            self.signals.abort(Error::new(ErrorKind::TimedOut, "the run timed out"));
        }
        is_late
    }

    /// The caller holds the balancer, so no plan overtakes a newer one.
    pub(super) fn publish(&self, plan: &Arc<Plan>) {
        self.plans.iter().for_each(|slot| slot.put(Arc::clone(plan)));
        self.signals.wake_workers();
    }

    pub(super) fn hold(&self) {
        self.holders.fetch_add(1, Relaxed);
    }

    /// The caller has dropped whatever it held of the run.
    pub(super) fn release(&self) {
        if self.holders.fetch_sub(1, AcqRel) == 1 {
            self.members[self.settings.home].runs.fetch_sub(1, Relaxed);
            self.signals.wake(Owner::JOINER);
        }
    }

    /// Waits until the workers have dropped every part of a run that is halted. On one of those
    /// workers, as when a stage owns a receiver, it returns at once.
    pub(crate) fn join(&self) {
        let is_released = || self.holders.load(Acquire) == 0;
        if !is_released() && !self.is_on_a_worker() {
            let notifiers = [self.signals.notifier(Owner::JOINER)];
            Waiter::new(Waiting::Adaptive).wait(&notifiers, WaitLimit::default(), is_released);
        }
    }

    fn is_on_a_worker(&self) -> bool {
        members::includes_this_thread(&self.members)
    }

    pub(crate) fn stats(&self) -> Stats {
        self.counters.read(self.members.iter().map(|member| member.core.get().copied()))
    }
}
