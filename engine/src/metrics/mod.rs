//! Live figures for each pipe, which outlast its runs.

mod prometheus;
mod run;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_utils::CachePadded;

pub(crate) use self::run::{PipeCounters, RunMetrics};
use crate::link::signals::Signals;
use crate::sync::{Instant, lock};

/// Figures that any thread can read while pipelines run. Reading them stops no worker.
///
/// Give it to [`Pipeline::metrics`](crate::Pipeline::metrics). Pipes of the same index and
/// [name](crate::Pipe::named) share their figures, in whichever run they are, so counts go on across
/// a restore or a [live switch](crate::switch).
///
/// ```
/// use dynpipe::{Metrics, Pipe, Pipeline, layers};
///
/// let metrics = Metrics::new();
/// let digits = Pipe::new(layers::filter_map(|letter: char| letter.to_digit(10))).named("digits");
/// Pipeline::new(digits).metrics(&metrics).collect::<Vec<_>>("a1b".chars())?;
/// assert_eq!((metrics.read()[0].items_in, metrics.read()[0].items_out), (3, 1));
/// assert!(metrics.prometheus().contains("dynpipe_items_in_total{pipe=\"0\",name=\"digits\"} 3\n"));
/// # Ok::<(), dynpipe::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Metrics(Arc<Mutex<Registry>>);

/// One pipe's part of the [`Metrics`], with all its lanes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipeMetrics {
    /// Its index in the chain.
    pub pipe: usize,
    /// Its name.
    pub name: Arc<str>,
    /// The items that it has taken.
    pub items_in: u64,
    /// The results that it has sent on.
    pub items_out: u64,
    /// The items that wait in the link before it.
    pub queued: u64,
    /// The time that workers have spent on it, with any call that has not returned.
    pub busy: Duration,
    /// The time for which its output, or a side output, has been full.
    pub blocked: Duration,
    /// The highest watermark that it has sent on, in the latest run that has had one.
    pub watermark: Option<i64>,
    /// The items that came too late for its windows.
    pub late: u64,
    /// How often some of its filters or keys have moved to another worker.
    pub migrations: u64,
    /// The filters or keys that are alive.
    pub filters: u64,
    /// The sum of their [`bytes`](crate::Filter::bytes). Summing may take only 0.5% of the time, so
    /// this can be older than the pipe's last item, by 200 times as long as a sum takes.
    pub filter_bytes: u64,
}

/// The last checkpoint that was [saved](crate::checkpoint), in a store or as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckpointMetrics {
    /// The time since it was asked for. A crash now would replay the input of that time.
    pub age: Duration,
    /// The time from then until it was saved.
    pub duration: Duration,
    /// The size of its file.
    pub bytes: u64,
}

/// With the time at which it was asked for.
#[derive(Default)]
struct LastCheckpoint(Mutex<Option<(Instant, CheckpointMetrics)>>);

impl LastCheckpoint {
    fn set(&self, asked: Instant, bytes: usize) {
        let (duration, bytes) = (asked.elapsed(), bytes as u64);
        *lock(&self.0) = Some((asked, CheckpointMetrics { age: duration, duration, bytes }));
    }
}

type Totals = BTreeMap<(usize, Arc<str>), PipeMetrics>;

/// Only the start of a run and a reader take the lock.
#[derive(Default)]
struct Registry {
    runs: Vec<Arc<RunMetrics>>,
    /// Of the runs that nothing can add to any more.
    ended: Totals,
    /// The last reading. A time that is under way is an estimate, and a counter must never fall.
    shown: Totals,
    last_checkpoint: Arc<LastCheckpoint>,
}

impl Metrics {
    /// With no pipes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every pipe that has run, by index and name.
    pub fn read(&self) -> Vec<PipeMetrics> {
        let Registry { runs, ended, shown, .. } = &mut *lock(&self.0);
        let mut totals = ended.clone();
        runs.iter().for_each(|run| add(run, &mut totals));
        for (total, last) in totals.iter_mut().filter_map(|(key, it)| Some((it, shown.get(key)?))) {
            (total.busy, total.blocked) =
                (total.busy.max(last.busy), total.blocked.max(last.blocked));
        }
        *shown = totals;
        shown.values().cloned().collect()
    }

    /// None until one has been saved.
    pub fn checkpoint(&self) -> Option<CheckpointMetrics> {
        let (asked, last) = (*lock(&lock(&self.0).last_checkpoint.0))?;
        Some(CheckpointMetrics { age: asked.elapsed(), ..last })
    }

    /// Both in Prometheus's text format, version 0.0.4.
    pub fn prometheus(&self) -> String {
        prometheus::render(&self.read(), self.checkpoint())
    }

    /// Adds a run on so many workers.
    pub(crate) fn register(
        &self,
        pipes: Vec<CachePadded<PipeCounters>>,
        workers: usize,
        signals: Arc<Signals>,
    ) -> Arc<RunMetrics> {
        let Registry { runs, ended, last_checkpoint, .. } = &mut *lock(&self.0);
        runs.extract_if(.., |run| Arc::get_mut(run).is_some()).for_each(|run| add(&run, ended));
        let run = Arc::new(RunMetrics::new(pipes, workers, signals, Arc::clone(last_checkpoint)));
        runs.push(Arc::clone(&run));
        run
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

fn add(run: &RunMetrics, totals: &mut Totals) {
    for part in run.read() {
        let none =
            PipeMetrics { pipe: part.pipe, name: Arc::clone(&part.name), ..PipeMetrics::default() };
        let total = totals.entry((part.pipe, part.name)).or_insert(none);
        total.items_in += part.items_in;
        total.items_out += part.items_out;
        total.queued += part.queued;
        total.busy += part.busy;
        total.blocked += part.blocked;
        total.watermark = part.watermark.or(total.watermark);
        total.late += part.late;
        total.migrations += part.migrations;
        total.filters += part.filters;
        total.filter_bytes += part.filter_bytes;
    }
}

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.read()).finish()
    }
}
