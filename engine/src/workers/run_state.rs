//! What all the threads of one run can see.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

use super::inbox::Inbox;
use super::members::{self, Members};
use crate::balance::balancer::{Balancer, Report};
use crate::balance::plan::Plan;
use crate::config::{Migration, Waiting};
use crate::error::{Error, ErrorKind};
use crate::link::notifier::{Notifier, WaitLimit, Waiter};
use crate::link::signals::{Owner, Signals};
use crate::segment::clock::ClockSettings;
use crate::stats::{Counters, Stats};
use crate::sync::{AtomicCell, AtomicUsize, Consumer, Instant};

pub(crate) struct RunState {
    pub(crate) signals: Arc<Signals>,
    pub(crate) counters: Counters,
    pub(super) members: Arc<Members>,
    pub(super) settings: RunSettings,
    pub(super) began: Instant,
    /// The segments in inboxes, and the workers that have a part of the run.
    pub(super) holders: AtomicUsize,
    /// The epoch of the newest plan, and a copy of that plan for each worker that has yet to take it.
    pub(super) epoch: AtomicUsize,
    pub(super) plans: Box<[AtomicCell<Option<Arc<Plan>>>]>,
    /// A worker takes it out to run it. One that finds it gone carries on, and does not wait.
    pub(super) balancer: CachePadded<AtomicCell<Option<Box<Balancer>>>>,
    /// When the balancer should next run, in nanoseconds from `began`.
    pub(super) balancer_due: CachePadded<AtomicU64>,
    /// The rings of the workers that have begun to report since the balancer last ran.
    pub(super) new_reporters: Inbox<Consumer<Report>>,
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
    /// There are no worker threads: the one member is the thread that steps the run.
    pub(super) is_stepped: bool,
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
        if self.settings.is_stepped && limit.deadline.is_none() && self.is_on_a_worker() {
            let message = "a blocking call was made on the thread that must step the run";
            self.signals.abort(Error::new(ErrorKind::Setup, message));
        }
        let deadline = limit.deadline.into_iter().chain(self.settings.deadline).min();
        let is_over = || ready() || self.signals.is_halted();
        waiter.wait(notifiers, WaitLimit { deadline, ..limit }, is_over)
            || self.time_out(Instant::now())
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
        self.plans.iter().for_each(|copy| copy.store(Some(Arc::clone(plan))));
        self.epoch.store(plan.epoch, Release);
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
