//! What the engine did: the counters that workers keep, and the figures that callers read.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::balance::place::Place;

/// A reading of a run's counters. It is exact once the workers have let go of the run.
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
    /// What looks like a mistake in the program. A test can assert that there is none.
    pub warnings: Vec<Warning>,
}

/// Something that a run may do, but that is seldom meant. Its `Display` says what to change.
///
/// ```
/// use dynpipe::{Config, Pipeline, layers};
///
/// let stage = |workers| Pipeline::new(layers::map(|n: u8| n)).config(Config::new().workers(workers));
/// let stats = stage(1).then(stage(2)).run([], |results| results.control().stats())?;
/// assert!(stats.warnings[0].to_string().starts_with("the configuration of pipe 1 is not used"));
/// # Ok::<(), dynpipe::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// For an item with keys, a generator spawned filters that watch no key. The next such item
    /// skips them and reaches the generator too, so the pipe gets a filter for every item.
    #[non_exhaustive]
    FiltersWatchNothing {
        /// The first pipe in which it happened.
        pipe: usize,
        /// The name of that pipe.
        name: Arc<str>,
        /// How many such filters the run has had.
        filters: u64,
    },
    /// A pipeline was chained after one with another configuration, layout or pool.
    #[non_exhaustive]
    ConfigNotUsed {
        /// Its first pipe.
        pipe: usize,
    },
    /// The configuration asks for workers, cores or a hook that are not those of the pool, or of
    /// the calling thread, on which the run is.
    ThreadSettingsNotUsed,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FiltersWatchNothing { pipe, name, filters } => write!(
                f,
                "pipe {pipe} ({name}) spawned {filters} filters that watch no key, for items that \
                 have keys: did you mean `spawn_watching`?"
            ),
            Self::ConfigNotUsed { pipe } => write!(
                f,
                "the configuration of pipe {pipe} is not used, because an earlier pipe has its own: \
                 configure the chain once, after the last `then`"
            ),
            Self::ThreadSettingsNotUsed => f.write_str(
                "the settings for worker threads are not used, because the run starts none of its own",
            ),
        }
    }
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
    /// Its lane, if it is one of a parallel map or a partition.
    pub lane: Option<usize>,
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
    born_without_keys: AtomicU64,
    /// The start and the name of the first pipe in which such a filter was born.
    first_without_keys: OnceLock<(Place, Arc<str>)>,
    /// Those that were known at the start.
    warnings: Vec<Warning>,
    pub(crate) workers: Box<[CachePadded<WorkerCounters>]>,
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
    /// The most that births were ahead of deaths.
    surplus: u64,
}

impl FilterCounts {
    pub(crate) fn add_births(&mut self, count: u64) {
        self.born += count;
        self.surplus = self.surplus.max(self.born.saturating_sub(self.died));
    }
}

impl Counters {
    pub(crate) fn new(workers: usize, given_filters: u64, warnings: Vec<Warning>) -> Self {
        Self {
            spawned: 0.into(),
            alive: given_filters.into(),
            peak: given_filters.into(),
            migrations: 0.into(),
            born_without_keys: 0.into(),
            first_without_keys: OnceLock::new(),
            warnings,
            workers: (0..workers).map(|_| CachePadded::default()).collect(),
        }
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

    pub(crate) fn add_migration(&self) {
        self.migrations.fetch_add(1, Relaxed);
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
        Stats {
            filters_spawned: self.spawned.load(Relaxed),
            filters_alive: self.filters_alive(),
            filters_peak: self.peak.load(Relaxed),
            migrations: self.migrations.load(Relaxed),
            workers: workers.collect(),
            warnings: self.warnings.iter().cloned().chain(without_keys).collect(),
        }
    }

    pub(crate) fn trace(&self) -> Vec<TraceEvent> {
        let traces = self.workers.iter().filter_map(|worker| worker.trace.get());
        let mut events: Vec<_> = traces.flatten().cloned().collect();
        events.sort_by_key(|event| event.time);
        events
    }
}
