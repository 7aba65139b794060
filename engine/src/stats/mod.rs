//! What the engine did: the figures that callers read.

mod counters;
mod diagnosis;
mod trace_file;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::counters::{Counters, FilterCounts, StageTimes};
pub use self::trace_file::write_trace;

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
    /// The Input, if workers read it, and then each pipe.
    pub stages: Vec<StageStats>,
    /// The time from the start of the run to the last work of a stage.
    pub elapsed: Duration,
    /// The part of that time that no number of cores would shorten. It may be more than this.
    pub serial: Duration,
    /// The part in which the run waited for its caller, to send items or to take results.
    pub waiting_for_caller: Duration,
}

impl Stats {
    /// Adds a run that came after those counted here. Workers are matched by index and stages by
    /// name, and the peak is the higher of the two.
    ///
    /// ```
    /// use dynpipe::{Pipeline, Stats, layers};
    ///
    /// let mut total = Stats::default();
    /// for _ in 0..2 {
    ///     let by_key = layers::keyed((), |key: &char, _, ()| Some(*key));
    ///     let control = Pipeline::new(by_key).run([('a', ()), ('b', ())], |results| {
    ///         results.for_each(drop);
    ///         results.control()
    ///     })?;
    ///     total.add_run(control.stats());
    /// }
    /// assert_eq!((total.filters_spawned, total.stages.len()), (4, 2));
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn add_run(&mut self, later: Self) {
        self.filters_spawned += later.filters_spawned;
        self.filters_alive = later.filters_alive;
        self.filters_peak = self.filters_peak.max(later.filters_peak);
        self.migrations += later.migrations;
        self.elapsed += later.elapsed;
        self.serial += later.serial;
        self.waiting_for_caller += later.waiting_for_caller;
        self.workers.resize(later.workers.len().max(self.workers.len()), WorkerStats::default());
        for (total, worker) in self.workers.iter_mut().zip(later.workers) {
            total.core = worker.core;
            total.busy += worker.busy;
        }
        for stage in later.stages {
            let Some(total) = self.stages.iter_mut().find(|known| known.name == stage.name) else {
                self.stages.push(stage);
                continue;
            };
            total.busy += stage.busy;
            total.starved += stage.starved;
            total.blocked += stage.blocked;
            total.serial += stage.serial;
        }
        self.warnings.retain(|warning| !later.warnings.contains(warning));
        self.warnings.extend(later.warnings);
    }
}

/// One stage's part of [`Stats`]: the Input, or a pipe with all its filters and lanes.
///
/// A wait counts until the stage runs again, so on a busy worker it includes the wait for its turn.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StageStats {
    /// The [name](crate::Pipe::named) of the pipe, or `input`.
    pub name: Arc<str>,
    /// The time that all workers together spent in it.
    pub busy: Duration,
    /// The time for which it had no input.
    pub starved: Duration,
    /// The time for which its output was full: the backpressure on it.
    pub blocked: Duration,
    /// The part of `busy` that only one core at a time can do. It may be more than this.
    pub serial: Duration,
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
    /// The run was restored from a checkpoint of another chain, or of an earlier version. The results
    /// after the checkpoint may differ from those that were delivered before.
    ChainChanged,
    /// A stage derives watermarks from producers that are merged as their items arrive.
    WatermarksAfterMerge,
    /// Several workers are pinned to one core, where they can only take turns.
    WorkersShareCores,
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
            Self::ChainChanged => f.write_str(
                "the program has changed since its checkpoint, so results must not be skipped by their count",
            ),
            Self::WorkersShareCores => f.write_str(
                "several workers are pinned to one core: use fewer workers, or allow the process more cores",
            ),
            Self::WatermarksAfterMerge => f.write_str(
                "watermarks follow the fastest producer, and make the items of the others late: use `Producers::watermarks`",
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
    /// The lane, if the segment is one that does a spread stage's jobs on its worker. That is not a
    /// lane of a partition, whose work may go to any of them.
    pub lane: Option<usize>,
    /// The name of that pipe.
    pub name: Arc<str>,
    /// The numbers of the filters that the segment spanned, dead ones included.
    pub filters: std::ops::Range<u64>,
    /// The number of its first living filter, or the end of `filters` if it has none.
    pub first_alive: u64,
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
    /// From now on a shard of the segment's keyed stage, or a lane of its partition, runs on this worker.
    #[non_exhaustive]
    ShardRuns {
        /// Its index.
        shard: usize,
        /// The worker.
        worker: usize,
        /// Whether it has not run before, so that this is no migration.
        is_first: bool,
    },
    /// A sender asked for a checkpoint. The event has only its time.
    Checkpoint,
}
