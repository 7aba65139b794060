//! Choosing where each job of a hub runs.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::balance::random::Random;
use crate::config::Migration;
use crate::error::PipeLabel;
use crate::link::ring::LinkSettings;
use crate::link::signals::Owner;
use crate::segment::interface::BoxedSegment;

/// The time that a job should take. Shorter ones would keep the hub too busy for many lanes.
pub(crate) const JOB_NANOS: u64 = 120_000;
/// Less work than this is done sooner than a lane can be woken for it.
pub(crate) const LEAST_NANOS: u64 = 12_000;
/// About what it costs to bring a byte from the cache of another core.
pub(crate) const NANOS_PER_BYTE: f64 = 0.08;
/// The work that may wait in a lane for new input to be sent there. One job always may.
const QUEUE_NANOS: u64 = 1_000_000;
/// What a job counts as before any has been measured.
const UNKNOWN_NANOS: u64 = QUEUE_NANOS;
/// A job stays with the lane that has its data in the cache while that lane's load is at most twice the
/// least load, plus this.
const AFFINITY_NANOS: u64 = 150_000;

/// A worker that is spared counts as having this much more to do for each worker that can stand in for it.
const SPARED_NANOS: u64 = 60_000;
/// The hub does this much by itself first. Its first jobs are slow for cold caches, and a short run
/// would be over before a lane had started.
const WARM_UP_NANOS: u64 = 200_000;
const RECENT_JOBS: u64 = 64;

/// Where a job runs: in a lane, or else in the hub itself.
pub(crate) type Spot = Option<usize>;

/// For each worker that gets lanes: the work that all the hubs of a run have sent there, and have not got
/// back. It changes once for each job, and only guides their choices.
pub(crate) type SharedLoads = Arc<[AtomicU64]>;

/// What this hub has sent to a lane and has not got back, and where that lane runs.
#[derive(Clone, Copy, Default)]
struct Load {
    jobs: usize,
    nanos: u64,
    worker: Option<Owner>,
}

pub(crate) struct Dealer<'a> {
    pub(crate) label: PipeLabel,
    pub(super) links: LinkSettings,
    pub(super) owner: Owner,
    /// For each lane. There are none on a single worker.
    loads: Vec<Load>,
    shared: SharedLoads,
    migration: Migration,
    random: Random,
    /// The jobs that the hub has done itself, and their time.
    pub(super) jobs_here: u64,
    pub(super) nanos_here: u64,
    /// How many it had done when it last sent one.
    last_sent: Option<u64>,
    /// Workers whose other stages should not have to wait for a job to end.
    pub(super) spared: [Option<Owner>; 3],
    /// They have yet to be posted to their workers.
    pub(super) new_lanes: Vec<BoxedSegment<'a>>,
}

impl Dealer<'_> {
    pub(super) fn new(
        label: PipeLabel,
        links: LinkSettings,
        shared: SharedLoads,
        migration: Migration,
    ) -> Self {
        Self {
            label,
            links,
            owner: Owner::worker(0),
            loads: vec![Load::default(); if shared.len() > 1 { shared.len() } else { 0 }],
            shared,
            migration,
            random: Random(if let Migration::Forced { seed } = migration { seed } else { 0 }),
            jobs_here: 0,
            nanos_here: 0,
            last_sent: None,
            spared: [None; 3],
            new_lanes: Vec::new(),
        }
    }

    pub(super) fn place_lanes(&mut self, worker: &dyn Fn(usize) -> usize) {
        for (lane, load) in self.loads.iter_mut().enumerate() {
            load.worker = Some(Owner::worker(worker(lane)));
        }
    }

    pub(crate) fn lanes(&self) -> usize {
        self.loads.len()
    }

    /// The hub unless sending the job `pays`, and otherwise a lane with little to do: `near` if it
    /// can be, and else the first such, so that a light load stays on a few warm cores.
    pub(crate) fn choose(&mut self, pays: bool, near: Spot) -> Spot {
        if let Migration::Forced { .. } = self.migration {
            return (self.random.below(self.lanes() as u64 + 1) as usize).checked_sub(1);
        }
        (pays && self.nanos_here >= WARM_UP_NANOS).then(|| self.least_busy(near)).flatten()
    }

    /// The same for a shard that last ran in the lane `last`. One that `is_eager` leaves the hub at
    /// once. Without migration, a shard goes to no second lane.
    pub(crate) fn choose_for_shard(&mut self, pays: bool, is_eager: bool, last: Spot) -> Spot {
        let spot = match self.migration {
            Migration::Forced { .. } => return self.choose(pays, last),
            _ if is_eager => self.least_busy(last),
            _ => self.choose(pays, last),
        };
        if self.migration == Migration::Off { spot.and(last.or(spot)) } else { spot }
    }

    pub(super) fn least_busy(&self, near: Spot) -> Spot {
        let nanos = |lane: &usize| {
            let (nanos, worker) = (self.shared[*lane].load(Relaxed), self.loads[*lane].worker);
            if self.spared.contains(&worker) {
                nanos + SPARED_NANOS * (self.lanes() as u64 - 1)
            } else {
                nanos
            }
        };
        let least = (0..self.lanes()).min_by_key(nanos)?;
        let is_close = |near: &usize| nanos(near) <= 2 * nanos(&least) + AFFINITY_NANOS;
        near.filter(is_close).or(Some(least))
    }

    /// Whether any of the last few jobs has gone to a lane.
    pub(super) fn uses_lanes(&self) -> bool {
        self.last_sent.is_some_and(|then| self.jobs_here - then < RECENT_JOBS)
    }

    /// Whether new input may go there. What waits behind a slow job cannot go to a lane that has
    /// become free, so little may.
    pub(super) fn has_room(&self, spot: Spot) -> bool {
        spot.map(|lane| self.loads[lane]).is_none_or(|it| it.jobs < 2 || it.nanos < QUEUE_NANOS)
    }

    /// Counts a job that is sent, and gives what it counts as.
    pub(super) fn add(&mut self, lane: usize, estimate: Option<u64>) -> u64 {
        let nanos = estimate.unwrap_or(UNKNOWN_NANOS).clamp(1, u32::MAX.into());
        self.last_sent = Some(self.jobs_here);
        self.loads[lane].jobs += 1;
        self.loads[lane].nanos += nanos;
        self.shared[lane].fetch_add(nanos, Relaxed);
        nanos
    }

    pub(super) fn remove(&mut self, lane: usize, nanos: u64) {
        self.loads[lane].jobs -= 1;
        self.loads[lane].nanos -= nanos;
        self.shared[lane].fetch_sub(nanos, Relaxed);
    }
}
