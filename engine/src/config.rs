//! How a pipeline is run. No setting changes its output.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, ErrorKind};
use crate::model::batch::Limits;

/// Each pair of workers has a mailbox, so their number is bounded.
const MOST_WORKERS: usize = 512;
/// Rings are allocated up front, so a mistyped size must not get that far.
const MOST_RING_ITEMS: usize = 1 << 28;

/// What an idle worker, or a caller that blocks, does until it has something to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Waiting {
    /// Spins and yields, for no longer than it has just worked, and then parks.
    #[default]
    Adaptive,
    /// Never parks: the lowest latency, for a whole core each.
    Spin,
    /// Parks at once.
    Park,
}

/// Whether filters move between workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Migration {
    /// They move when that relieves the busiest worker.
    #[default]
    Balanced,
    /// They stay where the [layout](crate::Pipeline::layout) puts them.
    Off,
    /// They move all the time, at random. For testing that a pipe ignores its schedule.
    Forced {
        /// Chooses the moves. Their timing still varies between runs.
        seed: u64,
    },
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Pinning {
    #[default]
    Off,
    Chosen,
    Named(Vec<usize>),
}

pub(crate) type Hook = Arc<dyn Fn(usize) + Send + Sync>;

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
    pub(crate) thread_name: String,
    pub(crate) on_worker_start: Option<Hook>,
    pub(crate) trace: bool,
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
            on_worker_start: None,
            trace: false,
        }
    }
}

impl Config {
    /// One unpinned worker for each core that this thread may use.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of workers, from 1 to 512. Those beyond the number of cores are left idle by the
    /// balancer, since they could only take turns.
    pub fn workers(mut self, workers: usize) -> Self {
        self.workers = Some(workers);
        self
    }

    /// Pins each worker to a core of the engine's choice, physical cores first. Where the system
    /// refuses, the worker runs unpinned, and [`WorkerStats::core`](crate::WorkerStats) shows it.
    pub fn pin(mut self, pin: bool) -> Self {
        self.pinning = if pin { Pinning::Chosen } else { Pinning::Off };
        self
    }

    /// Pins the workers to these cores in turn, by default one worker each. A core that cannot be
    /// had fails the run before it takes an item.
    pub fn cores(mut self, cores: impl IntoIterator<Item = usize>) -> Self {
        self.pinning = Pinning::Named(cores.into_iter().collect());
        self
    }

    /// The most items in a batch: 1,024 by default.
    pub fn batch_items(mut self, items: usize) -> Self {
        self.limits.count = items;
        self
    }

    /// The [weight](crate::Filter::item_bytes) at which a batch is full: 128 KiB by default.
    pub fn batch_bytes(mut self, bytes: usize) -> Self {
        self.limits.bytes = bytes;
        self
    }

    /// The most batches in a link: 16 by default.
    pub fn ring_slots(mut self, slots: usize) -> Self {
        self.ring_slots = slots;
        self
    }

    /// How workers and callers wait.
    pub fn waiting(mut self, waiting: Waiting) -> Self {
        self.waiting = waiting;
        self
    }

    /// Whether filters move between workers.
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
        self.thread_name = name.into();
        self
    }

    /// Runs on each worker, with its index, after it is pinned and before any item is taken.
    pub fn on_worker_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.on_worker_start = Some(Arc::new(hook));
        self
    }

    /// Records a [trace](crate::Control::trace), whose memory grows with the length of the run.
    pub fn trace(mut self, trace: bool) -> Self {
        self.trace = trace;
        self
    }

    /// How many workers can run at the same moment. Size data-parallel work by it.
    pub fn parallelism(&self) -> usize {
        let cores = match &self.pinning {
            Pinning::Named(cores) => cores.iter().collect::<std::collections::HashSet<_>>().len(),
            Pinning::Off | Pinning::Chosen => available_cores(),
        };
        self.workers.map_or(cores, |workers| workers.min(cores)).clamp(1, MOST_WORKERS)
    }

    pub(crate) fn worker_count(&self) -> usize {
        self.workers.unwrap_or_else(|| match &self.pinning {
            Pinning::Named(cores) => cores.len(),
            Pinning::Off | Pinning::Chosen => available_cores().min(MOST_WORKERS),
        })
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let Limits { count, bytes } = self.limits;
        let problem = if matches!(&self.pinning, Pinning::Named(cores) if cores.is_empty()) {
            "the list of cores is empty".into()
        } else if !(1..=MOST_WORKERS).contains(&self.worker_count()) {
            format!("the number of workers must be from 1 to {MOST_WORKERS}")
        } else if count == 0 || bytes == 0 || self.ring_slots == 0 {
            "batch_items, batch_bytes and ring_slots must be at least 1".into()
        } else if count.saturating_mul(self.ring_slots) > MOST_RING_ITEMS {
            format!("batch_items times ring_slots must be at most {MOST_RING_ITEMS}")
        } else if self.thread_name.contains('\0') {
            "a thread's name cannot hold a NUL".into()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Setup, problem as String))
    }
}

fn available_cores() -> usize {
    crate::sync::available_parallelism().map_or(1, usize::from)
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
