//! Building a pipeline.

use std::fmt;
use std::sync::Arc;

use super::assembly::{self, Assemble};
use super::pool::Pool;
use super::setup::{Executor, Setup};
use crate::balance::place::Place;
use crate::config::Config;
use crate::link::feed::Feed;
use crate::metrics::Metrics;
use crate::model::batch::{Weigher, Weighers};
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::partition::Partition;
use crate::model::pipe::Pipe;
use crate::model::saved::Checkpoint;

/// One or more pipes in a chain, ready to run. The stages may borrow for `'a`.
///
/// | call | the input comes from | read by |
/// | --- | --- | --- |
/// | [`run`](Self::run), [`collect`](Self::collect) | an iterator that never waits long: a slice, a regular file | a worker |
/// | [`drive`](Self::drive) | any iterator | the calling thread |
/// | [`start`](Self::start), [`scope`](Self::scope), [`stepper`](Self::stepper) | a [`Sender`](crate::Sender) | whoever holds it |
/// | [`start_many`](Self::start_many), [`scope_many`](Self::scope_many) | several senders | whoever holds each |
///
/// A run starts threads of its own, unless it is [on a pool](Self::on) or
/// [on the calling thread](Self::on_calling_thread).
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let words = ["one", "three", "eleven"];
/// let letters = Pipeline::new(layers::map(|word: &&str| word.len()))
///     .then(layers::filter_map(|length: usize| (length > 3).then_some(length)))
///     .run(&words, |lengths| lengths.sum::<usize>())?;
/// assert_eq!(letters, 11);
/// # Ok::<(), dynpipe::Error>(())
/// ```
#[must_use]
pub struct Pipeline<'a, In, Out> {
    pub(super) assemble: Assemble<'a, In, Out>,
    pub(super) pipes: usize,
    pub(super) weigher: Weigher<In>,
    pub(super) output_weigher: Weigher<Out>,
    pub(super) setup: Setup<'a>,
}

impl<'a, In, Out> Pipeline<'a, In, Out> {
    fn of_one_pipe(assemble: Assemble<'a, In, Out>, weigher: Weigher<In>) -> Self {
        Self { assemble, pipes: 1, weigher, output_weigher: |_| 0, setup: Setup::default() }
    }
}

impl<'a, G: Generator + 'a> From<Pipe<G>> for Pipeline<'a, ItemOf<G>, OutOf<G>> {
    fn from(pipe: Pipe<G>) -> Self {
        Self::of_one_pipe(assembly::pipe(pipe), G::Filter::item_bytes)
    }
}

impl<'a, G: Generator + 'a> From<Partition<'a, G>> for Pipeline<'a, ItemOf<G>, OutOf<G>> {
    fn from(partition: Partition<'a, G>) -> Self {
        Self::of_one_pipe(assembly::partition(partition), G::Filter::item_bytes)
    }
}

impl<'a, G: Generator + 'a> From<G> for Pipeline<'a, ItemOf<G>, OutOf<G>> {
    fn from(generator: G) -> Self {
        Pipe::new(generator).into()
    }
}

impl<'a, In: Send + 'a, Out: Send + 'a> Pipeline<'a, In, Out> {
    /// A pipeline of one [`Generator`], [`Pipe`] or [`Partition`].
    pub fn new(first: impl Into<Self>) -> Self {
        first.into()
    }

    /// Chains a generator, a pipe, a partition or a pipeline, whose items are this one's results.
    /// Marks pass from one to the next.
    ///
    /// A chain has one configuration, one layout and one pool. Each is this pipeline's if it has
    /// one, and otherwise that of `next`. If both have one, the run [warns](crate::Warning).
    pub fn then<Next: 'a>(
        self,
        next: impl Into<Pipeline<'a, Out, Next>>,
    ) -> Pipeline<'a, In, Next> {
        let Self { assemble: first, pipes, weigher, mut setup, .. } = self;
        let Pipeline {
            assemble: second,
            pipes: more,
            weigher: between,
            output_weigher,
            setup: later,
        } = next.into();
        setup.chain(later, pipes);
        let assemble: Assemble<'a, In, Next> = Box::new(move |input, last, assembly| {
            let (link, own) = first(input, between, assembly)?;
            second((Feed::Link(link), Weighers([own, between])), last, assembly)
        });
        Pipeline { assemble, pipes: pipes + more, weigher, output_weigher, setup }
    }

    /// Sets the workers, their cores and the like, for the whole chain.
    pub fn config(mut self, config: Config) -> Self {
        self.setup.set_config(config);
        self
    }

    /// Runs on the workers of a pool, and starts none of its own.
    ///
    /// Without a [configuration](Self::config) it takes the pool's. With one, the workers, their
    /// cores and their way of waiting are still the pool's.
    pub fn on(mut self, pool: &Pool<'a>) -> Self {
        self.setup.executor = Some(Executor::Pool(Arc::clone(&pool.team)));
        self
    }

    /// Has [`run`](Self::run), [`collect`](Self::collect) and [`drive`](Self::drive) do all the
    /// work on the thread that calls them, which is quickest for a small input. For a sender and a
    /// receiver without threads, use [`stepper`](Self::stepper).
    ///
    /// ```
    /// use dynpipe::{Pipeline, layers};
    ///
    /// let here = std::thread::current().id();
    /// let is_here = Pipeline::new(layers::par_map(|()| std::thread::current().id() == here));
    /// assert_eq!(is_here.on_calling_thread().collect::<Vec<_>>([()])?, [true]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn on_calling_thread(mut self) -> Self {
        self.setup.executor = Some(Executor::CallingThread);
        self
    }

    /// Says where each worker after the first begins, until the balancer knows better. By default
    /// each gets the same number of the stages that exist at the start; on a pool, one gets all.
    pub fn layout(mut self, starts: impl IntoIterator<Item = Place>) -> Self {
        self.setup.layout = Some(starts.into_iter().collect());
        self
    }

    /// Has the whole chain count its work in these metrics.
    pub fn metrics(mut self, metrics: &Metrics) -> Self {
        self.setup.metrics = Some(metrics.clone());
        self
    }

    /// Starts the whole chain from a [checkpoint](crate::checkpoint) that a chain of the same pipes
    /// gave, on any number of workers. The chain may have gained [stateless](crate::Pipe::stateless) pipes
    /// at its end. If it does not fit, the run does not start.
    pub fn restore(mut self, checkpoint: Checkpoint) -> Self {
        self.setup.checkpoint = Some(checkpoint);
        self
    }

    /// Gives it these metrics unless it has its own, and tells which it has.
    pub(crate) fn default_metrics(&mut self, metrics: Option<&Metrics>) -> Option<Metrics> {
        self.setup.metrics = self.setup.metrics.take().or(metrics.cloned());
        self.setup.metrics.clone()
    }

    /// Weighs the input with this function, in place of the first pipe's [`Filter::item_bytes`].
    pub fn input_bytes(mut self, bytes: fn(&In) -> usize) -> Self {
        self.weigher = bytes;
        self
    }

    /// Weighs the results of the whole chain with this function too, besides the last pipe's
    /// [`Filter::out_bytes`]. Call it after the last [`then`](Self::then).
    pub fn output_bytes(mut self, bytes: fn(&Out) -> usize) -> Self {
        self.output_weigher = bytes;
        self
    }
}

impl<In, Out> fmt::Debug for Pipeline<'_, In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline")
            .field("pipes", &self.pipes)
            .field("config", &self.setup.config)
            .finish_non_exhaustive()
    }
}
