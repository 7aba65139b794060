//! Live figures for each pipe, which outlast its runs.

mod prometheus;
mod run;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) use self::run::{PipeCounters, RunMetrics};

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
    /// The time that workers have spent on it.
    pub busy: Duration,
    /// The filters that are alive.
    pub filters: u64,
    /// The sum of their [`bytes`](crate::Filter::bytes). Summing may take only 0.5% of the time, so
    /// this can be older than the pipe's last item, by 200 times as long as a sum takes.
    pub filter_bytes: u64,
}

type Totals = BTreeMap<(usize, Arc<str>), PipeMetrics>;

/// Only the start of a run and a reader take the lock.
#[derive(Default)]
struct Registry {
    runs: Vec<Arc<RunMetrics>>,
    /// Of the runs that nothing can add to any more.
    ended: Totals,
}

impl Metrics {
    /// With no pipes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every pipe that has run, by index and name.
    pub fn read(&self) -> Vec<PipeMetrics> {
        let registry = self.registry();
        let mut totals = registry.ended.clone();
        registry.runs.iter().for_each(|run| add(run, &mut totals));
        totals.into_values().collect()
    }

    /// The same in Prometheus's text format, version 0.0.4.
    pub fn prometheus(&self) -> String {
        prometheus::render(&self.read())
    }

    pub(crate) fn register(&self, run: &Arc<RunMetrics>) {
        let Registry { runs, ended } = &mut *self.registry();
        runs.extract_if(.., |run| Arc::get_mut(run).is_some()).for_each(|run| add(&run, ended));
        runs.push(Arc::clone(run));
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn registry(&self) -> MutexGuard<'_, Registry> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
        total.filters += part.filters;
        total.filter_bytes += part.filter_bytes;
    }
}

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.read()).finish()
    }
}
