//! How a job is run, and what the engine did for it.

use std::convert::Infallible;
use std::io;
use std::time::{Duration, Instant};

use dynpipe::{Config, Control, Fault, Pipeline, Results, Stats, TraceEvent, TraceKind, layers};

use crate::Error;
use crate::shares::{self, Shares};

/// The three programs for each problem. They give the same answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The tuned pipe.
    #[default]
    Pipe,
    /// The paper's program, to the letter.
    Paper,
    /// The tuned pipe's parser and kernels on the calling thread, with no engine.
    Sequential,
}

/// Runs jobs by one [`Method`], and adds up what the engine did for them.
///
/// ```
/// use dynpipe::Config;
/// use dynpipe_algos::{Method, Runner, components};
///
/// let mut runner = Runner::new(Method::Pipe).config(Config::new().workers(2));
/// components::find(&[[1, 2], [3, 4]], &mut runner)?;
/// assert_eq!(runner.stats().workers.len(), 2);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
#[derive(Debug, Default)]
#[must_use]
pub struct Runner {
    pub(crate) method: Method,
    config: Config,
    stats: Stats,
    trace: Vec<TraceEvent>,
    began: Option<Instant>,
}

impl Runner {
    /// A runner with one unpinned worker for each core.
    pub fn new(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    /// Sets the workers, their cores and the like.
    ///
    /// A tuned job is a few pipelines, one after another, and a timeout applies to each. Their
    /// items are whole blocks of work, so they ignore the size of batches.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// The sum over every pipeline so far. The peak is that of the longest.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    /// The timeline of every pipeline so far, if the [configuration](Config::trace) asks for one.
    pub fn trace(&self) -> &[TraceEvent] {
        &self.trace
    }

    /// The configuration for a pipeline of single items.
    pub(crate) fn for_items(&self) -> Config {
        self.config.clone()
    }

    /// The configuration for a pipeline whose every item is a batch's worth of work.
    pub(crate) fn for_blocks(&self) -> Config {
        self.config.clone().batch_items(1)
    }

    /// How many workers can run at once.
    pub(crate) fn parallelism(&self) -> usize {
        self.config.parallelism()
    }

    /// Runs a pipeline. A source that may block is read on this thread.
    pub(crate) fn run<'a, I: Send + 'a, O: Send + 'a, E: Into<Fault>, R>(
        &mut self,
        pipeline: Pipeline<'a, I, O>,
        source: impl Iterator<Item = Result<I, E>> + Send + 'a,
        may_block: bool,
        consume: impl FnOnce(&mut Results<'_, O>) -> R,
    ) -> Result<R, Error> {
        let now = Instant::now();
        let since_first = now - *self.began.get_or_insert(now);
        let mut control = None;
        let consume = |results: &mut Results<'_, O>| {
            control = Some(results.control());
            consume(results)
        };
        let answer = if may_block {
            pipeline.try_drive(source, consume)
        } else {
            pipeline.try_run(source, consume)
        };
        if let Some(control) = control {
            self.record(&control, since_first);
        }
        Ok(answer?)
    }

    /// Runs one of the paper's programs over items that are at hand.
    pub(crate) fn run_items<'a, I: Send + 'a, O: Send + 'a, R>(
        &mut self,
        pipeline: Pipeline<'a, I, O>,
        items: impl Iterator<Item = I> + Send + 'a,
        consume: impl FnOnce(&mut Results<'_, O>) -> R,
    ) -> Result<R, Error> {
        self.run(pipeline.config(self.for_items()), items.map(Ok::<I, Infallible>), false, consume)
    }

    /// Shares the tasks out among filters, which `hire` makes, and folds what they give, in order.
    pub(crate) fn fold<I: Send, O: Send, W: FnMut(I) -> O + Send>(
        &mut self,
        tasks: impl Iterator<Item = I> + Send,
        hire: impl Fn() -> W + Send,
        mut fold: impl FnMut(O) + Send,
    ) -> Result<(), Error> {
        if self.method == Method::Sequential {
            tasks.map(hire()).for_each(fold);
            return Ok(());
        }
        // On a worker, since waking this thread for each result would take a core from one.
        let pipeline = self.shares(hire).then(layers::filter_map(move |result| {
            fold(result);
            None::<Infallible>
        }));
        self.run(pipeline, tasks.map(Ok::<I, Infallible>), false, |end| end.for_each(drop))
    }

    /// Like [`fold`](Self::fold), but hands the results to this thread, which may block or fail.
    pub(crate) fn stream<I: Send, O: Send, W: FnMut(I) -> O + Send>(
        &mut self,
        tasks: impl Iterator<Item = I> + Send,
        hire: impl Fn() -> W + Send,
        take: impl FnMut(O) -> io::Result<()>,
    ) -> Result<(), Error> {
        if self.method == Method::Sequential {
            return Ok(tasks.map(hire()).try_for_each(take)?);
        }
        let (pipeline, tasks) = (self.shares(hire), tasks.map(Ok::<I, Infallible>));
        Ok(self.run(pipeline, tasks, false, |results| results.try_for_each(take))??)
    }

    fn shares<'a, I: Send + 'a, O: Send + 'a, W: FnMut(I) -> O + Send + 'a>(
        &self,
        hire: impl Fn() -> W + Send + 'a,
    ) -> Pipeline<'a, I, O> {
        let workers = self.parallelism();
        let pipe = Shares::pipe(workers, hire);
        Pipeline::new(pipe).config(self.for_blocks()).layout(shares::spread(workers, workers))
    }

    fn record(&mut self, control: &Control, offset: Duration) {
        let (total, run) = (&mut self.stats, control.stats());
        total.filters_spawned += run.filters_spawned;
        total.filters_peak = total.filters_peak.max(run.filters_peak);
        total.migrations += run.migrations;
        total.workers.resize(run.workers.len(), Default::default());
        for (total, worker) in total.workers.iter_mut().zip(run.workers) {
            total.core = worker.core;
            total.busy += worker.busy;
        }
        self.trace.extend(control.trace().into_iter().map(|mut event| {
            event.time += offset;
            if let TraceKind::Ran { since, .. } = &mut event.kind {
                *since += offset;
            }
            event
        }));
    }
}
