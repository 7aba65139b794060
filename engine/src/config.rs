//! How a pipeline is run. No setting changes its output.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use crate::cores;
use crate::error::{Error, ErrorKind};
use crate::model::batch::Limits;

/// A mistyped number must not get as far as starting the threads.
const MOST_WORKERS: usize = 512;
/// Rings are allocated up front, so a mistyped size must not get that far.
const MOST_RING_ITEMS: usize = 1 << 28;
/// An overflow aborts the process, so a size that was meant in KiB must not get that far.
const STACK_BYTES: RangeInclusive<usize> = 256 << 10..=1 << 30;

/// What an idle worker, or a caller that blocks, does until it has something to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Waiting {
    /// Spins and yields, for no longer than it has just worked, and then parks.
    #[default]
    Adaptive,
    /// Never parks while it holds a part of a pipeline: the lowest latency, for a whole core each.
    /// The caller spins too, so by default one core is left to it.
    Spin,
    /// Parks at once.
    Park,
}

/// Whether filters and shards move between workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Migration {
    /// They move when that relieves the busiest worker.
    #[default]
    Balanced,
    /// They stay where the [layout](crate::Pipeline::layout) puts them. A shard uses one worker
    /// besides that of its stage.
    Off,
    /// They move all the time, at random. For testing that a pipe ignores its schedule.
    Forced {
        /// Chooses the moves. Their timing still varies between runs.
        seed: u64,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Pinning {
    #[default]
    Off,
    Chosen,
    /// Like `Chosen` if there is a worker for each core, and otherwise like `Off`.
    IfFull,
    Named(Vec<usize>),
}

pub(crate) type Hook = Arc<dyn Fn(usize) + Send + Sync>;
pub(crate) type AroundTurn = Arc<dyn Fn(&str, &mut dyn FnMut()) + Send + Sync>;

/// The settings of a run.
///
/// ```
/// use dynpipe::{Config, Pipeline, layers};
///
/// let config = Config::new().workers(2).pin(true).thread_name("squares");
/// let squares: Vec<u32> = Pipeline::new(layers::map(|n: u32| n * n)).config(config).collect(1..4)?;
/// assert_eq!(squares, [1, 4, 9]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) workers: Option<usize>,
    pub(crate) pinning: Pinning,
    pub(crate) limits: Limits,
    pub(crate) ring_slots: usize,
    pub(crate) waiting: Waiting,
    pub(crate) migration: Migration,
    pub(crate) timeout: Option<Duration>,
    pub(crate) thread_name: Cow<'static, str>,
    pub(crate) stack_bytes: usize,
    pub(crate) on_worker_start: Option<Hook>,
    pub(crate) around_turn: Option<AroundTurn>,
    pub(crate) trace: bool,
    pub(crate) preallocates: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            workers: None,
            pinning: Pinning::Off,
            limits: Limits { count: 1024, bytes: 128 << 10 },
            ring_slots: 16,
            waiting: Waiting::default(),
            migration: Migration::default(),
            timeout: None,
            thread_name: "dynpipe".into(),
            stack_bytes: 8 << 20,
            on_worker_start: None,
            around_turn: None,
            trace: false,
            preallocates: false,
        }
    }
}

impl Config {
    /// One unpinned worker for each core that this thread may use.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of workers, from 1 to 512. Those beyond the number of cores are left idle by the
    /// balancer, since they could only take turns, but each still gets lanes.
    pub fn workers(mut self, workers: usize) -> Self {
        self.workers = Some(workers);
        self
    }

    /// Pins each worker to a core of the engine's choice, physical cores first. Where the system
    /// refuses, the worker runs unpinned, and [`WorkerStats::core`](crate::WorkerStats) shows it.
    ///
    /// The cores are those of the calling thread. If it has fewer than there are
    /// [`workers`](Self::workers), as a pinned thread does, the process's other cores are taken
    /// first. The process's cores are those of its main thread, which `taskset` and a cpuset
    /// restrict, so a main thread should pin itself only after it has started the pipeline. If even
    /// those are too few, workers share cores, and the run has a
    /// [warning](crate::Warning::WorkersShareCores).
    ///
    /// A pipeline that is started by a stage on a pinned worker is pinned to the cores of that
    /// worker's team, unless it names its own.
    pub fn pin(mut self, pin: bool) -> Self {
        self.pinning = if pin { Pinning::Chosen } else { Pinning::Off };
        self
    }

    /// Pins the workers only if there is one for each core that the process may use.
    ///
    /// Fewer would take the first cores, as would those of every other such process. So would
    /// workers that a container's CPU quota keeps to fewer than the host's cores.
    pub fn pin_if_full(mut self) -> Self {
        self.pinning = Pinning::IfFull;
        self
    }

    /// Pins the workers to these cores in turn, by default one worker each. A core that cannot be
    /// had fails the run before it takes an item.
    pub fn cores(mut self, cores: impl IntoIterator<Item = usize>) -> Self {
        self.pinning = Pinning::Named(cores.into_iter().collect());
        self
    }

    /// Reads a list for [`cores`](Self::cores), as Linux and `taskset` write it.
    ///
    /// ```
    /// assert_eq!(dynpipe::Config::parse_cores("0,2-4")?, [0, 2, 3, 4]);
    /// for wrong in ["", "1,", "3-1", "a", "-1", "0-99999999999"] {
    ///     assert!(dynpipe::Config::parse_cores(wrong).is_err());
    /// }
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn parse_cores(list: &str) -> Result<Vec<usize>, Error> {
        cores::parse_list(list)
    }

    /// The most items in a batch: 1,024 by default. Costly items get smaller batches by themselves.
    pub fn batch_items(mut self, items: usize) -> Self {
        self.limits.count = items;
        self
    }

    /// The [weight](crate::Filter::item_bytes) at which a batch is full: 128 KiB by default.
    pub fn batch_bytes(mut self, bytes: usize) -> Self {
        self.limits.bytes = bytes;
        self
    }

    /// The most batches in a link: 16 by default. Costly items get shorter links by themselves.
    /// A method's stage or a keyed layer gets this many for every two workers, up to 256.
    pub fn ring_slots(mut self, slots: usize) -> Self {
        self.ring_slots = slots;
        self
    }

    /// How workers and callers wait.
    pub fn waiting(mut self, waiting: Waiting) -> Self {
        self.waiting = waiting;
        self
    }

    /// Whether filters and shards move between workers.
    pub fn migration(mut self, migration: Migration) -> Self {
        self.migration = migration;
        self
    }

    /// Ends the run with [`ErrorKind::TimedOut`] if it lasts longer than this.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Worker threads are named `{name}-0`, `{name}-1` and so on; `dynpipe` by default.
    pub fn thread_name(mut self, name: impl Into<String>) -> Self {
        self.thread_name = name.into().into();
        self
    }

    /// Allocates the batches and links, and touches their pages, before the first item. By default they grow
    /// on demand, which a burst pays for, however late in the run it comes. Starting then takes longer, and
    /// function and keyed stages work on smaller blocks.
    ///
    /// Keys and filters still allocate, as does a pipe of filters when it splits, and a shard that gets
    /// over four times its share of a block.
    pub fn preallocate(mut self, preallocate: bool) -> Self {
        self.preallocates = preallocate;
        self
    }

    /// The size of each worker's stack, from 256 KiB to 1 GiB. The default is 8 MiB, as for a C
    /// thread on Linux. Only the part that is used takes memory.
    pub fn stack_bytes(mut self, bytes: usize) -> Self {
        self.stack_bytes = bytes;
        self
    }

    /// Runs on each worker, with its index, after it is pinned and before any item is taken.
    pub fn on_worker_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.on_worker_start = Some(Arc::new(hook));
        self
    }

    /// For a profiler: a worker calls `hook` with a stage's name and each turn of that stage, which
    /// the hook is to call. A turn usually lasts under a millisecond. The hook must not panic.
    pub fn around_turn(
        mut self,
        hook: impl Fn(&str, &mut dyn FnMut()) + Send + Sync + 'static,
    ) -> Self {
        self.around_turn = Some(Arc::new(hook));
        self
    }

    /// Records a [trace](crate::Control::trace), whose memory grows with the length of the run.
    pub fn trace(mut self, trace: bool) -> Self {
        self.trace = trace;
        self
    }

    /// How many workers can run at the same moment. Size data-parallel work by it.
    pub fn parallelism(&self) -> usize {
        self.team_sizes().1
    }

    /// The number of workers that [`workers`](Self::workers) or [`cores`](Self::cores) asked for.
    pub fn chosen_workers(&self) -> Option<usize> {
        let named =
            if let Pinning::Named(cores) = &self.pinning { Some(cores.len()) } else { None };
        self.workers.or(named)
    }

    /// How many workers there are, how many of them can run at once, and how many get lanes.
    pub(crate) fn team_sizes(&self) -> (usize, usize, usize) {
        let cores = match &self.pinning {
            Pinning::Named(cores) => cores.iter().collect::<HashSet<_>>().len(),
            Pinning::Chosen | Pinning::IfFull => self.pinned_cores(),
            Pinning::Off => available_cores(),
        };
        let (count, is_chosen) =
            (self.chosen_workers().unwrap_or(cores), self.chosen_workers().is_some());
        let for_the_caller = usize::from(self.waiting == Waiting::Spin && !is_chosen);
        let usable = count.min(cores - for_the_caller).clamp(1, MOST_WORKERS);
        (count, usable, if is_chosen { count } else { usable })
    }

    /// How many cores the workers can use, when the engine chooses where to pin them.
    fn pinned_cores(&self) -> usize {
        let available = available_cores();
        let Some(workers) = self.workers.filter(|&workers| workers > available) else {
            return available;
        };
        let allowed = cores::Allowed::for_workers(workers);
        let is_pinned = self.pinning == Pinning::Chosen || allowed.len() == workers;
        let has_lower_quota = available < allowed.of_thread.len();
        if is_pinned && !has_lower_quota { allowed.len().max(available) } else { available }
    }

    /// Whether the two would start the same threads.
    pub(crate) fn has_same_threads(&self, other: &Self) -> bool {
        let start = |it: &Self| it.on_worker_start.as_ref().map(|hook| Arc::as_ptr(hook).addr());
        let turn = |it: &Self| it.around_turn.as_ref().map(|hook| Arc::as_ptr(hook).addr());
        let plain = |it: &Self| (it.workers, it.waiting, it.stack_bytes, start(it), turn(it));
        (plain(self), &self.pinning, &self.thread_name)
            == (plain(other), &other.pinning, &other.thread_name)
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let rest = |it: &Self| {
            (it.limits, it.ring_slots, it.migration, it.timeout, it.trace, it.preallocates)
        };
        self.has_same_threads(other) && rest(self) == rest(other)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let Limits { count, bytes } = self.limits;
        let problem = if self.pinning == Pinning::Named(Vec::new()) {
            "the list of cores is empty".into()
        } else if !(1..=MOST_WORKERS).contains(&self.chosen_workers().unwrap_or(1)) {
            format!("the number of workers must be from 1 to {MOST_WORKERS}")
        } else if count == 0 || bytes == 0 || self.ring_slots == 0 {
            "batch_items, batch_bytes and ring_slots must be at least 1".into()
        } else if count.saturating_mul(self.ring_slots) > MOST_RING_ITEMS {
            format!("batch_items times ring_slots must be at most {MOST_RING_ITEMS}")
        } else if !STACK_BYTES.contains(&self.stack_bytes) {
            "stack_bytes must be from 256 KiB to 1 GiB".into()
        } else if self.thread_name.contains('\0') {
            "a thread's name cannot hold a NUL".into()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Setup, problem as String))
    }
}

fn available_cores() -> usize {
    let of_thread = || crate::sync::available_parallelism().map_or(1, usize::from);
    cores::of_team().map_or_else(of_thread, |cores| cores.len()).min(MOST_WORKERS)
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("workers", &self.workers)
            .field("pinning", &self.pinning)
            .field("limits", &self.limits)
            .field("ring_slots", &self.ring_slots)
            .field("waiting", &self.waiting)
            .field("migration", &self.migration)
            .finish_non_exhaustive()
    }
}
