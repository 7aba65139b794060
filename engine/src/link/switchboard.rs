//! The bells of one run, and the signal that stops it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;

use super::bell::{Bell, fence_after_publishing};
use crate::config::Waiting;
use crate::error::{Error, ErrorKind};
use crate::sync::{AtomicBool, AtomicUsize};

/// Someone who can own a ring's end and has a bell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Party(usize);

impl Party {
    pub(crate) const SENDER: Self = Self(0);
    pub(crate) const RECEIVER: Self = Self(1);

    pub(crate) fn worker(index: usize) -> Self {
        Self(2 + index)
    }

    fn is_worker(self) -> bool {
        self.0 >= Self::worker(0).0
    }
}

pub(crate) struct Switchboard {
    bells: Box<[CachePadded<Bell>]>,
    halted: CachePadded<AtomicBool>,
    reason: OnceLock<Error>,
    /// Once started, the workers never park, so a link need not wake them.
    workers_spin: bool,
}

impl Switchboard {
    pub(crate) fn new(workers: usize, waiting: Waiting) -> Self {
        Self {
            bells: (0..Party::worker(workers).0).map(|_| CachePadded::default()).collect(),
            halted: CachePadded::default(),
            reason: OnceLock::new(),
            workers_spin: waiting == Waiting::Spin,
        }
    }

    pub(crate) fn bell(&self, party: Party) -> &Bell {
        &self.bells[party.0]
    }

    pub(crate) fn workers_spin(&self) -> bool {
        self.workers_spin
    }

    pub(crate) fn wake(&self, party: Party) {
        fence_after_publishing();
        self.bell(party).ring();
    }

    pub(crate) fn wake_all(&self) {
        fence_after_publishing();
        self.bells.iter().for_each(|bell| bell.ring());
    }

    /// Stops every worker. What has reached the receiver's link stays there for it.
    pub(crate) fn halt(&self) {
        self.halted.store(true, Release);
        self.wake_all();
    }

    /// Halts a run that has not ended. The first reason given is kept.
    pub(crate) fn abort(&self, reason: Error) {
        let _ = self.reason.set(reason);
        self.halt();
    }

    pub(crate) fn cancel(&self, why: &'static str) {
        self.abort(Error::new(ErrorKind::Cancelled, why));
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
/// A new owner claims its end before it arms its bell, so the fences of the bell order the claim
/// too: the other side either rings the new owner, or has published work that the new owner sees.
pub(crate) struct Ownership {
    board: Arc<Switchboard>,
    owners: Arc<[AtomicUsize; 2]>,
    side: usize,
}

impl Ownership {
    pub(crate) fn pair(board: &Arc<Switchboard>, parties: [Party; 2]) -> [Self; 2] {
        let owners = Arc::new(parties.map(|party| AtomicUsize::new(party.0)));
        [0, 1].map(|side| Self { board: Arc::clone(board), owners: Arc::clone(&owners), side })
    }

    pub(crate) fn claim(&self, party: Party) {
        self.owners[self.side].store(party.0, Relaxed);
    }

    #[inline]
    pub(crate) fn wake_other_end(&self) {
        let other = || Party(self.owners[1 - self.side].load(Relaxed));
        // An end that one worker holds can only pass to another.
        if !(self.board.workers_spin && other().is_worker()) {
            fence_after_publishing();
            self.board.bell(other()).ring();
        }
    }
}
