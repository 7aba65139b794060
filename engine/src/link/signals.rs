//! Whom to wake in one run, and the flag that stops it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;

use super::notifier::{Notifier, fence_after_publishing};
use crate::error::{Error, ErrorKind};
use crate::sync::{AtomicBool, AtomicUsize};

/// A thread that has a notifier, and may hold the end of a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Owner(usize);

impl Owner {
    pub(crate) const SENDER: Self = Self(0);
    pub(crate) const RECEIVER: Self = Self(1);
    /// Whoever waits for the workers to let go of the run.
    pub(crate) const JOINER: Self = Self(2);
    const CALLERS: usize = 3;
    /// Far above the workers.
    const FIRST_PRODUCER: usize = 1 << 16;

    /// One of several senders.
    pub(crate) fn producer(index: usize) -> Self {
        Self(Self::FIRST_PRODUCER + index)
    }

    /// The reader of a side output. Their notifiers come after those of so many producers.
    pub(crate) fn side(producers: usize, index: usize) -> Self {
        Self::producer(producers + index)
    }

    /// A lone sender is the first.
    pub(crate) fn producer_index(self) -> usize {
        self.0.saturating_sub(Self::FIRST_PRODUCER)
    }

    pub(crate) fn worker(index: usize) -> Self {
        Self(Self::CALLERS + index)
    }

    fn worker_index(self) -> Option<usize> {
        self.0.checked_sub(Self::CALLERS).filter(|_| self.0 < Self::FIRST_PRODUCER)
    }
}

/// One for each worker, shared by all the runs of a pool.
pub(crate) type WorkerNotifiers = Arc<[CachePadded<Notifier>]>;

pub(crate) struct Signals {
    callers: [CachePadded<Notifier>; Owner::CALLERS],
    /// Several producers, and the readers of side outputs.
    others: Box<[CachePadded<Notifier>]>,
    workers: WorkerNotifiers,
    /// Which workers have held a part of this run. The others are left asleep.
    involved: Box<[AtomicBool]>,
    halted: CachePadded<AtomicBool>,
    reason: OnceLock<Error>,
    /// A worker that holds a segment never parks, so a link need not wake it.
    workers_spin: bool,
}

impl Signals {
    pub(crate) fn new(workers: WorkerNotifiers, workers_spin: bool, others: usize) -> Self {
        Self {
            callers: Default::default(),
            others: (0..others).map(|_| CachePadded::default()).collect(),
            involved: workers.iter().map(|_| AtomicBool::default()).collect(),
            workers,
            halted: CachePadded::default(),
            reason: OnceLock::new(),
            workers_spin,
        }
    }

    #[inline]
    pub(crate) fn notifier(&self, owner: Owner) -> &Notifier {
        match owner.worker_index() {
            Some(worker) => &self.workers[worker],
            None => self
                .callers
                .get(owner.0)
                .unwrap_or_else(|| &self.others[owner.0 - Owner::FIRST_PRODUCER]),
        }
    }

    /// A worker calls this before it first sleeps on the run, so the notifier's fences order it.
    pub(crate) fn involve(&self, worker: usize) {
        self.involved[worker].store(true, Relaxed);
    }

    pub(super) fn spins(&self) -> bool {
        self.workers_spin
    }

    pub(crate) fn wake(&self, owner: Owner) {
        fence_after_publishing();
        self.notifier(owner).notify();
    }

    pub(crate) fn wake_workers(&self) {
        fence_after_publishing();
        let workers = self.workers.iter().zip(&self.involved);
        workers.filter(|(_, involved)| involved.load(Relaxed)).for_each(|(one, _)| one.notify());
    }

    /// Stops the run on every worker. What has reached the receiver's link stays there for it.
    pub(crate) fn halt(&self) {
        self.halted.store(true, Release);
        self.wake_workers();
        [Owner::SENDER, Owner::RECEIVER].into_iter().for_each(|end| self.notifier(end).notify());
        self.others.iter().for_each(|other| other.notify());
    }

    /// Halts a run that has not ended. The first reason given is kept.
    pub(crate) fn abort(&self, reason: Error) {
        self.give_reason(reason);
        self.halt();
    }

    /// For a halt that is about to come.
    pub(super) fn give_reason(&self, reason: Error) {
        let _ = self.reason.set(reason);
    }

    pub(crate) fn cancel(&self, why: &'static str) {
        if !self.is_halted() {
            self.abort(Error::new(ErrorKind::Cancelled, why));
        }
    }

    /// Acquires whatever was published before the halt.
    #[inline]
    pub(crate) fn is_halted(&self) -> bool {
        self.halted.load(Acquire)
    }

    /// Why a run that is halted never delivered its last event.
    pub(crate) fn reason(&self) -> Error {
        let unknown = || Error::new(ErrorKind::Cancelled, "the run was cancelled");
        self.reason.get().cloned().unwrap_or_else(unknown)
    }
}

/// One end's record of who holds the two ends of a ring, so that wake-ups follow a migration.
///
/// A new owner claims its end before it arms its notifier, so the notifier's fences order the claim
/// too: the other side either wakes the new owner, or has published work that the new owner sees.
pub(crate) struct Ownership {
    pub(super) signals: Arc<Signals>,
    owners: Arc<[AtomicUsize; 2]>,
    side: usize,
}

impl Ownership {
    pub(crate) fn pair(signals: &Arc<Signals>, owners: [Owner; 2]) -> [Self; 2] {
        let owners = Arc::new(owners.map(|owner| AtomicUsize::new(owner.0)));
        [0, 1].map(|side| Self { signals: Arc::clone(signals), owners: Arc::clone(&owners), side })
    }

    pub(crate) fn claim(&self, owner: Owner) {
        self.owners[self.side].store(owner.0, Relaxed);
    }

    #[inline]
    pub(crate) fn other_end(&self) -> Owner {
        Owner(self.owners[1 - self.side].load(Relaxed))
    }

    #[inline]
    pub(crate) fn wake_other_end(&self) {
        let other = || self.other_end();
        // An end that one worker holds can only pass to another.
        if !(self.signals.workers_spin && other().worker_index().is_some()) {
            fence_after_publishing();
            self.signals.notifier(other()).notify();
        }
    }
}
