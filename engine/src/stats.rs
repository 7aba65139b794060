//! What the engine did: the counters that workers keep, and the figures that callers read.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crossbeam_utils::CachePadded;

/// A reading of a run's counters. It is exact once the workers have been joined.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The filters that generators have spawned.
    pub filters_spawned: u64,
    /// The filters that have not died, given ones included.
    pub filters_alive: u64,
    /// The most filters alive at once.
    pub filters_peak: u64,
    /// How often a segment moved to another worker while the pipeline ran.
    pub migrations: u64,
    /// One entry for each worker.
    pub workers: Vec<WorkerStats>,
}

/// One worker's part of [`Stats`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct WorkerStats {
    /// The core that it is pinned to.
    pub core: Option<usize>,
    /// The time that it spent running segments, waiting excluded.
    pub busy: Duration,
}

/// One entry of a [trace](crate::Control::trace).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TraceEvent {
    /// When it happened, or ended, counted from the start of the run.
    pub time: Duration,
    /// The worker that held the segment.
    pub worker: usize,
    /// The index of the segment's pipe, or none for the Input.
    pub pipe: Option<usize>,
    /// The name of that pipe.
    pub name: Arc<str>,
    /// The numbers of the filters that the segment spanned, dead ones included.
    pub filters: std::ops::Range<u64>,
    /// The filters alive in the whole pipeline.
    pub filters_alive: u64,
    /// What happened.
    pub kind: TraceKind,
}

/// The kinds of [`TraceEvent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TraceKind {
    /// The segment ran, on and off.
    #[non_exhaustive]
    Ran {
        /// When it began.
        since: Duration,
        /// How much of the time since then it ran.
        busy: Duration,
        /// How many filters its generator spawned meanwhile.
        spawned: u64,
    },
    /// The segment migrated.
    #[non_exhaustive]
    Moved {
        /// The worker that took it.
        to: usize,
    },
}

/// No decision about the data depends on these, so every access is relaxed.
pub(crate) struct Counters {
    spawned: AtomicU64,
    alive: AtomicU64,
    peak: AtomicU64,
    migrations: AtomicU64,
    pub(crate) workers: Box<[CachePadded<WorkerCounters>]>,
}

#[derive(Default)]
pub(crate) struct WorkerCounters {
    pub(crate) core: OnceLock<usize>,
    pub(crate) busy_nanos: AtomicU64,
    pub(crate) trace: OnceLock<Vec<TraceEvent>>,
}

/// The births and deaths in one segment since it last reported.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Census {
    pub(crate) born: u64,
    pub(crate) died: u64,
    /// The most that births were ahead of deaths.
    surplus: u64,
}

impl Census {
    pub(crate) fn add_births(&mut self, count: u64) {
        self.born += count;
        self.surplus = self.surplus.max(self.born.saturating_sub(self.died));
    }
}

impl Counters {
    pub(crate) fn new(workers: usize, given_filters: u64) -> Self {
        Self {
            spawned: 0.into(),
            alive: given_filters.into(),
            peak: given_filters.into(),
            migrations: 0.into(),
            workers: (0..workers).map(|_| CachePadded::default()).collect(),
        }
    }

    pub(crate) fn add_census(&self, census: Census) {
        if census != Census::default() {
            self.spawned.fetch_add(census.born, Relaxed);
            let before = self.alive.fetch_add(census.born.wrapping_sub(census.died), Relaxed);
            self.peak.fetch_max(before + census.surplus, Relaxed);
        }
    }

    pub(crate) fn add_migration(&self) {
        self.migrations.fetch_add(1, Relaxed);
    }

    pub(crate) fn filters_alive(&self) -> u64 {
        self.alive.load(Relaxed)
    }

    pub(crate) fn read(&self) -> Stats {
        let worker = |counters: &CachePadded<WorkerCounters>| WorkerStats {
            core: counters.core.get().copied(),
            busy: Duration::from_nanos(counters.busy_nanos.load(Relaxed)),
        };
        Stats {
            filters_spawned: self.spawned.load(Relaxed),
            filters_alive: self.filters_alive(),
            filters_peak: self.peak.load(Relaxed),
            migrations: self.migrations.load(Relaxed),
            workers: self.workers.iter().map(worker).collect(),
        }
    }

    pub(crate) fn trace(&self) -> Vec<TraceEvent> {
        let traces = self.workers.iter().filter_map(|worker| worker.trace.get());
        let mut events: Vec<_> = traces.flatten().cloned().collect();
        events.sort_by_key(|event| event.time);
        events
    }
}
