//! Some workers, and the way to post a segment to one of them.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

use super::inbox::Inbox;
use super::members::{self, Members};
use super::run_state::RunState;
use super::scheduled::Scheduled;
use crate::balance::plan::Plan;
use crate::config::{Config, Waiting};
use crate::link::notifier::fence_after_publishing;
use crate::link::signals::{Signals, WorkerNotifiers};
use crate::model::discard::discard;
use crate::sync::AtomicBool;

/// Whose threads a team has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TeamKind {
    /// A pool's, for any number of runs.
    Shared,
    /// Its own, which end with its one run.
    OneRun,
    /// None: its one worker is stepped by the caller.
    Stepped,
}

/// A segment on its way to a worker.
pub(super) struct Delivery<'a> {
    pub(super) run: Arc<RunState>,
    pub(super) segment: Scheduled<'a>,
    /// The plan that sent it.
    pub(super) plan: Arc<Plan>,
}

pub(crate) struct Team<'a> {
    pub(crate) kind: TeamKind,
    pub(crate) config: Config,
    /// How many workers can run at once, and so are used by the balancer.
    pub(super) usable: usize,
    /// How many workers get lanes.
    pub(crate) width: usize,
    pub(super) members: Arc<Members>,
    pub(super) notifiers: WorkerNotifiers,
    pub(super) inboxes: Box<[CachePadded<Inbox<Delivery<'a>>>]>,
    closed: AtomicBool,
}

impl<'a> Team<'a> {
    /// The configuration has been checked.
    pub(crate) fn new(kind: TeamKind, config: Config) -> Arc<Self> {
        let (count, usable, width) = match kind {
            TeamKind::Stepped => (1, 1, 1),
            TeamKind::Shared | TeamKind::OneRun => config.team_sizes(),
        };
        Arc::new(Self {
            kind,
            config,
            usable,
            width,
            members: (0..count).map(|_| CachePadded::default()).collect(),
            notifiers: (0..count).map(|_| CachePadded::default()).collect(),
            inboxes: (0..count).map(|_| CachePadded::default()).collect(),
            closed: AtomicBool::default(),
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.members.len()
    }

    pub(crate) fn includes_this_thread(&self) -> bool {
        members::includes_this_thread(&self.members)
    }

    pub(super) fn spins(&self) -> bool {
        self.config.waiting == Waiting::Spin && self.kind != TeamKind::Stepped
    }

    /// The signals for a new run, with so many callers besides a lone sender and the receiver.
    pub(crate) fn signals(&self, others: usize) -> Arc<Signals> {
        Arc::new(Signals::new(Arc::clone(&self.notifiers), self.spins(), others))
    }

    /// Picks the worker on which a new run begins, and counts the run there.
    pub(super) fn take_home(&self) -> usize {
        let runs = |worker: &usize| self.members[*worker].runs.load(Relaxed);
        let home = (0..self.usable).min_by_key(runs).unwrap_or(0);
        self.members[home].runs.fetch_add(1, Relaxed);
        home
    }

    pub(super) fn post(&self, worker: usize, delivery: Delivery<'a>) {
        delivery.run.hold();
        self.inboxes[worker].push(delivery);
        fence_after_publishing();
        self.notifiers[worker].notify();
        // A worker that finds the team closed empties its inbox one last time. A push that comes
        // later synchronises with that, so this thread then finds the team closed too.
        if self.is_closed() {
            self.refuse_deliveries(worker);
        }
    }

    /// Has every worker cancel its runs, and end.
    pub(crate) fn close(&self) {
        self.closed.store(true, Release);
        fence_after_publishing();
        self.notifiers.iter().for_each(|notifier| notifier.notify());
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Acquire)
    }

    /// Once the team is closed: cancels a run that is still going.
    pub(super) fn cancel(&self, run: &RunState) {
        run.signals.cancel(match self.kind {
            TeamKind::Stepped => "the stepper was dropped",
            TeamKind::Shared | TeamKind::OneRun => "the pool was dropped",
        });
    }

    /// Once the team is closed: drops what is in a worker's inbox.
    pub(super) fn refuse_deliveries(&self, worker: usize) {
        for Delivery { run, segment, .. } in self.inboxes[worker].take_all() {
            self.cancel(&run);
            discard([segment]);
            run.release();
        }
    }
}
