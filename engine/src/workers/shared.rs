//! What all the threads of one run can see.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crossbeam_utils::CachePadded;

use super::post::Desk;
use crate::balance::balancer::Balancer;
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
