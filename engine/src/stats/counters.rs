//! The counters that workers keep.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::{StageStats, Stats, TraceEvent, TraceKind, Warning, WorkerStats};
use crate::balance::place::{Extent, Place};
use crate::sync::lock;

/// No decision about the data depends on these, so every access is relaxed.
pub(crate) struct Counters {
    spawned: AtomicU64,
    alive: AtomicU64,
    peak: AtomicU64,
    migrations: AtomicU64,
    born_without_keys: AtomicU64,
    /// The start and the name of the first pipe in which such a filter was born.
    first_without_keys: OnceLock<(Place, Arc<str>)>,
    /// Those that were known at the start.
    warnings: Vec<Warning>,
    /// For the trace. Senders add them.
    checkpoints: Mutex<Vec<TraceEvent>>,
    pub(crate) workers: Box<[CachePadded<WorkerCounters>]>,
    /// In pipeline order.
    stages: Box<[CachePadded<StageCounters>]>,
}

/// Times are in nanoseconds. A segment adds to them once for each report, and not for each turn.
#[derive(Default)]
struct StageCounters {
    pipe: Option<usize>,
    name: Arc<str>,
    busy: AtomicU64,
    starved: AtomicU64,
    blocked: AtomicU64,
    /// The part of `busy` in segments that cannot be split.
    indivisible: AtomicU64,
    /// The part in lanes, and how many filters the rest has been shared among.
    in_lanes: AtomicU64,
    filters: AtomicU64,
    /// When it last ran, counted from the start of the run.
    last_turn: AtomicU64,
}

/// How one segment has spent its time since it last reported.
#[derive(Clone, Copy, Default)]
pub(crate) struct StageTimes {
    pub(crate) busy: Duration,
    pub(crate) starved: Duration,
    pub(crate) blocked: Duration,
}

impl StageCounters {
    fn read(&self) -> StageStats {
        let [busy, starved, blocked, indivisible, in_lanes] =
            [&self.busy, &self.starved, &self.blocked, &self.indivisible, &self.in_lanes]
                .map(|nanos| nanos.load(Relaxed));
        // At best, every filter and the generator get a core each, and equal work.
        let evenly = busy.saturating_sub(in_lanes) / (self.filters.load(Relaxed) + 1);
        let [busy, starved, blocked, serial] =
            [busy, starved, blocked, indivisible.max(evenly)].map(Duration::from_nanos);
        StageStats { name: Arc::clone(&self.name), busy, starved, blocked, serial }
    }
}

#[derive(Default)]
pub(crate) struct WorkerCounters {
    pub(crate) busy_nanos: AtomicU64,
    trace: OnceLock<Vec<TraceEvent>>,
}

/// The births and deaths in one segment since it last reported.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct FilterCounts {
    pub(crate) born: u64,
    pub(crate) died: u64,
    /// Born for an item that has keys, and watching none.
    pub(crate) born_without_keys: u64,
    /// The items that came too late for their windows.
    pub(crate) late: u64,
    /// The most that births were ahead of deaths.
    surplus: u64,
}

impl FilterCounts {
    /// Adds what happened afterwards.
    pub(crate) fn add(&mut self, later: Self) {
        self.surplus = self.surplus.max((self.born + later.surplus).saturating_sub(self.died));
        self.born += later.born;
        self.died += later.died;
        self.late += later.late;
        self.born_without_keys += later.born_without_keys;
    }

    #[inline]
    pub(crate) fn add_births(&mut self, count: u64) {
        self.born += count;
        self.surplus = self.surplus.max(self.born.saturating_sub(self.died));
    }
}

impl Counters {
    /// `stages` gives the pipe and the name of each.
    pub(crate) fn new(
        workers: usize,
        stages: impl Iterator<Item = (Option<usize>, Arc<str>)>,
        given_filters: u64,
        warnings: Vec<Warning>,
    ) -> Self {
        let stages = stages.map(|(pipe, name)| StageCounters { pipe, name, ..Default::default() });
        Self {
            spawned: 0.into(),
            alive: given_filters.into(),
            peak: given_filters.into(),
            migrations: 0.into(),
            born_without_keys: 0.into(),
            first_without_keys: OnceLock::new(),
            warnings,
            checkpoints: Mutex::default(),
            workers: (0..workers).map(|_| CachePadded::default()).collect(),
            stages: stages.map(CachePadded::new).collect(),
        }
    }

    /// `now` is counted from the start of the run.
    pub(crate) fn add_times(&self, extent: &Extent, times: StageTimes, now: Duration) {
        let pipe = extent.origin.pipe();
        let stage = &self.stages[self.stages.partition_point(|stage| stage.pipe < pipe)];
        let add = |nanos: &AtomicU64, time: Duration| {
            if !time.is_zero() {
                nanos.fetch_add(time.as_nanos() as u64, Relaxed);
            }
        };
        add(&stage.busy, times.busy);
        add(&stage.starved, times.starved);
        add(&stage.blocked, times.blocked);
        if extent.origin.lane().is_some() {
            add(&stage.in_lanes, times.busy);
        } else if extent.filters.is_empty() {
            add(&stage.indivisible, times.busy);
        } else {
            stage.filters.fetch_max(extent.filters.end, Relaxed);
        }
        stage.last_turn.fetch_max(now.as_nanos() as u64, Relaxed);
    }

    /// `pipe` gives the start and the name of the segment's pipe.
    #[inline]
    pub(crate) fn add_filters(
        &self,
        counts: FilterCounts,
        pipe: impl FnOnce() -> (Place, Arc<str>),
    ) {
        if counts != FilterCounts::default() {
            self.spawned.fetch_add(counts.born, Relaxed);
            let before = self.alive.fetch_add(counts.born.wrapping_sub(counts.died), Relaxed);
            self.peak.fetch_max(before + counts.surplus, Relaxed);
        }
        if counts.born_without_keys > 0 {
            self.born_without_keys.fetch_add(counts.born_without_keys, Relaxed);
            self.first_without_keys.get_or_init(pipe);
        }
    }

    /// A segment that reaches a worker after the halt never runs, so only the first trace matters.
    pub(crate) fn add_trace(&self, worker: usize, trace: Vec<TraceEvent>) {
        let _ = self.workers[worker].trace.set(trace);
    }

    pub(crate) fn trace_checkpoint(&self, time: Duration) {
        lock(&self.checkpoints).push(TraceEvent {
            time,
            worker: 0,
            pipe: None,
            lane: None,
            name: "input".into(),
            filters: 0..0,
            first_alive: 0,
            filters_alive: self.filters_alive(),
            kind: TraceKind::Checkpoint,
        });
    }

    pub(crate) fn add_migrations(&self, count: u64) {
        if count > 0 {
            self.migrations.fetch_add(count, Relaxed);
        }
    }

    pub(crate) fn filters_alive(&self) -> u64 {
        self.alive.load(Relaxed)
    }

    /// `cores` has the core of each worker.
    pub(crate) fn read(&self, cores: impl Iterator<Item = Option<usize>>) -> Stats {
        let workers = self.workers.iter().zip(cores).map(|(counters, core)| WorkerStats {
            core,
            busy: Duration::from_nanos(counters.busy_nanos.load(Relaxed)),
        });
        let without_keys = self.first_without_keys.get().map(|(start, name)| {
            let (pipe, name) = (start.pipe().unwrap_or(0), Arc::clone(name));
            Warning::FiltersWatchNothing {
                pipe,
                name,
                filters: self.born_without_keys.load(Relaxed),
            }
        });
        let stages = Vec::from_iter(self.stages.iter().map(|stage| stage.read()));
        let elapsed = self.stages.iter().map(|stage| stage.last_turn.load(Relaxed)).max();
        let ends = stages.first().zip(stages.last());
        Stats {
            filters_spawned: self.spawned.load(Relaxed),
            filters_alive: self.filters_alive(),
            filters_peak: self.peak.load(Relaxed),
            migrations: self.migrations.load(Relaxed),
            workers: workers.collect(),
            warnings: self.warnings.iter().cloned().chain(without_keys).collect(),
            elapsed: Duration::from_nanos(elapsed.unwrap_or(0)),
            serial: stages.iter().map(|stage| stage.serial).max().unwrap_or_default(),
            waiting_for_caller: ends
                .map_or(Duration::ZERO, |(first, last)| first.starved.max(last.blocked)),
            stages,
        }
    }

    pub(crate) fn trace(&self) -> Vec<TraceEvent> {
        let traces = self.workers.iter().filter_map(|worker| worker.trace.get());
        let mut events: Vec<_> =
            traces.flatten().chain(&*lock(&self.checkpoints)).cloned().collect();
        events.sort_by_key(|event| event.time);
        events
    }
}
