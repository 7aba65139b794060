//! What all the threads of one run can see.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crossbeam_utils::CachePadded;

use super::post::Desk;
use crate::balance::balancer::Balancer;
use crate::error::{Error, ErrorKind};
use crate::link::bell::{Bell, Patience, Waiter};
use crate::link::switchboard::Switchboard;
use crate::stats::Counters;
use crate::sync::{AtomicCell, AtomicUsize, Instant};

pub(crate) struct Shared {
    pub(crate) board: Arc<Switchboard>,
    pub(crate) counters: Counters,
    pub(super) began: Instant,
    pub(super) deadline: Option<Instant>,
    /// The workers that have yet to be pinned and to run the hook.
    pub(super) starting: AtomicUsize,
    pub(super) desks: Box<[CachePadded<Desk>]>,
    /// A baton: a worker that finds it gone carries on, and does not wait.
    pub(super) balancer: CachePadded<AtomicCell<Option<Box<Balancer>>>>,
    /// When the balancer should next run, in nanoseconds from `began`.
    pub(super) balancer_due: CachePadded<AtomicU64>,
}

impl Shared {
    /// Blocks until `ready` holds or the run is halted, and is false if patience ran out first.
    ///
    /// Whoever waits also keeps the run's deadline, since every worker may be in a long turn.
    pub(crate) fn wait(
        &self,
        waiter: &mut Waiter,
        bells: &[&Bell],
        patience: Patience,
        mut ready: impl FnMut() -> bool,
    ) -> bool {
        let deadline = patience.deadline.into_iter().chain(self.deadline).min();
        waiter.wait(bells, Patience { deadline, ..patience }, || ready() || self.board.is_halted())
            || self.time_out(Instant::now())
    }

    /// Halts the run if its deadline has passed, and tells whether it has.
    pub(super) fn time_out(&self, now: Instant) -> bool {
        let is_late = self.deadline.is_some_and(|deadline| now >= deadline);
        if is_late {
            self.board.abort(Error::new(ErrorKind::TimedOut, "the run timed out"));
        }
        is_late
    }
}
