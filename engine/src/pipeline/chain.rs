//! Building a pipeline.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::assembly::{Assemble, pipes};
use super::linked::{Declared, Linked, Pending};
use super::pool::Pool;
use super::setup::Executor;
use crate::balance::place::Place;
use crate::config::Config;
use crate::metrics::Metrics;
use crate::model::filter::Filter;
use crate::model::function_steps::Steps;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::partition::Partition;
use crate::model::pipe::Pipe;
#[cfg(feature = "checkpoint")]
use crate::operators::saving::Persistent;
use crate::operators::saving::Volatile;
use crate::operators::steps::{NoSteps, Then};

/// One or more pipes in a chain, ready to run. The stages may borrow for `'a`.
///
/// Begin with [`input`](crate::input) or [`new`](Self::new), and add stages with the
/// [methods](crate::methods) or with [`then`](Self::then). `P` is the function stages at its end, and
/// `M` tells whether it is persistent. `into` drops both from the type, for a pipeline that a function
/// returns.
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
/// let words = ["one", "three", "eleven"];
/// let letters = dynpipe::input::<&&str>()
///     .map(|word| word.len())
///     .filter(|length| *length > 3)
///     .run(&words, |lengths| lengths.sum::<usize>())?;
/// assert_eq!(letters, 11);
/// # Ok::<(), dynpipe::Error>(())
/// ```
#[must_use]
pub struct Pipeline<'a, In, Out, P: Steps = NoSteps<Out>, M = Volatile> {
    pub(super) linked: Linked<'a, In, P::In>,
    pub(super) steps: P,
    /// The methods that made the steps, as the name of their pipe.
    pub(super) verbs: String,
    pub(super) types: PhantomData<fn() -> (Out, M)>,
}

impl<'a, In, Out, M> Pipeline<'a, In, Out, NoSteps<Out>, M> {
    pub(super) fn of(linked: Linked<'a, In, Out>) -> Self {
        Self { linked, steps: NoSteps::NEW, verbs: String::new(), types: PhantomData }
    }
}

fn of_lanes<'a, G: Generator>(
    declared: Declared<'a>,
    assemble: Assemble<'a, ItemOf<G>, OutOf<G>>,
) -> Pipeline<'a, ItemOf<G>, OutOf<G>> {
    let linked = Linked::new(assemble, vec![declared], pipes::reads_watermarks::<G>());
    Pipeline::of(Linked { weigher: Some(G::Filter::item_bytes), ..linked })
}

impl<'a, G: Generator + 'a> From<Pipe<G>> for Pipeline<'a, ItemOf<G>, OutOf<G>> {
    fn from(pipe: Pipe<G>) -> Self {
        of_lanes::<G>(Declared::of_lanes(std::slice::from_ref(&pipe)), Box::new(pipe))
    }
}

impl<'a, G: Generator + 'a> From<Partition<'a, G>> for Pipeline<'a, ItemOf<G>, OutOf<G>> {
    fn from(partition: Partition<'a, G>) -> Self {
        of_lanes::<G>(Declared::of_lanes(&partition.lanes), Box::new(partition))
    }
}

impl<'a, In: Send + 'a, Out: Send + 'a, A, B, M> From<Pipeline<'a, In, Out, Then<A, B>, M>>
    for Pipeline<'a, In, Out>
where
    Then<A, B>: Pending<'a, Out = Out>,
{
    fn from(pipeline: Pipeline<'a, In, Out, Then<A, B>, M>) -> Self {
        Self::of(pipeline.into_linked())
    }
}

#[cfg(feature = "checkpoint")]
impl<'a, In, Out> From<Pipeline<'a, In, Out, NoSteps<Out>, Persistent>> for Pipeline<'a, In, Out> {
    fn from(pipeline: Pipeline<'a, In, Out, NoSteps<Out>, Persistent>) -> Self {
        Self::of(pipeline.linked)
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
}

impl<'a, In: Send + 'a, Out: Send + 'a, P: Pending<'a, Out = Out>, M> Pipeline<'a, In, Out, P, M> {
    pub(super) fn into_linked(self) -> Linked<'a, In, Out> {
        self.steps.follow(self.linked, &self.verbs)
    }

    pub(super) fn verbs_and(&self, verb: &str) -> String {
        if self.verbs.is_empty() { verb.into() } else { format!("{}.{verb}", self.verbs) }
    }

    /// Has [checkpoints](crate::checkpoint) hold the state of the keyed methods that follow, whose keys
    /// and states need serde's traits. If the chain has a stage that cannot be saved, the run does not
    /// start.
    ///
    /// ```
    /// let sums = || {
    ///     let by_name = dynpipe::input::<(char, u32)>().persistent().key_by(|(name, _)| *name);
    ///     by_name.fold(0, |sum, (_, amount)| *sum += amount)
    /// };
    /// let (mut sender, mut receiver) = sums().start()?;
    /// sender.send(('a', 5))?;
    /// sender.checkpoint([])?;
    /// receiver.recv_token()?;
    /// let checkpoint = receiver.take_checkpoint().expect("its mark has come");
    ///
    /// assert_eq!(sums().restore(checkpoint).collect::<Vec<_>>([('a', 2)])?, [('a', 7)]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "checkpoint")]
    pub fn persistent(self) -> Pipeline<'a, In, Out, P, Persistent> {
        let Self { mut linked, steps, verbs, .. } = self;
        linked.setup.is_persistent = true;
        Pipeline { linked, steps, verbs, types: PhantomData }
    }

    /// Chains a generator, a pipe, a partition or a pipeline, whose items are this one's results.
    /// Marks pass from one to the next.
    ///
    /// A chain has one configuration, one layout and one pool. Each is this pipeline's if it has
    /// one, and otherwise that of `next`. If both have one, the run [warns](crate::Warning).
    pub fn then<Next: 'a>(
        self,
        next: impl Into<Pipeline<'a, Out, Next>>,
    ) -> Pipeline<'a, In, Next, NoSteps<Next>, M> {
        Pipeline::of(self.into_linked().then(next.into().linked))
    }

    /// Sets the workers, their cores and the like, for the whole chain.
    pub fn config(mut self, config: Config) -> Self {
        self.linked.setup.set_config(config);
        self
    }

    /// The configuration that it has been given, or else the default one.
    pub fn configuration(&self) -> Config {
        self.linked.setup.config.clone().unwrap_or_default()
    }

    /// Runs on the workers of a pool, and starts none of its own.
    ///
    /// Without a [configuration](Self::config) it takes the pool's. With one, the workers, their
    /// cores and their way of waiting are still the pool's.
    pub fn on(mut self, pool: &Pool<'a>) -> Self {
        self.linked.setup.executor = Some(Executor::Pool(Arc::clone(&pool.team)));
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
        self.linked.setup.executor = Some(Executor::CallingThread);
        self
    }

    /// Says where each worker after the first begins, until the balancer knows better. By default
    /// each gets the same number of the stages that exist at the start; on a pool, one gets all.
    pub fn layout(mut self, starts: impl IntoIterator<Item = Place>) -> Self {
        self.linked.setup.layout = Some(starts.into_iter().collect());
        self
    }

    /// Has the whole chain count its work in these metrics.
    pub fn metrics(mut self, metrics: &Metrics) -> Self {
        self.linked.setup.metrics = Some(metrics.clone());
        self
    }

    /// Weighs the input with this function, in place of the first pipe's [`Filter::item_bytes`].
    pub fn input_bytes(mut self, bytes: fn(&In) -> usize) -> Self {
        self.linked.weigher = Some(bytes);
        self
    }

    /// Weighs the results of the stages so far with this function too, besides the last pipe's
    /// [`Filter::out_bytes`]. It takes the place of the next pipe's [`Filter::item_bytes`].
    pub fn output_bytes(self, bytes: fn(&Out) -> usize) -> Pipeline<'a, In, Out, NoSteps<Out>, M> {
        Pipeline::of(Linked { output_weigher: Some(bytes), ..self.into_linked() })
    }
}

impl<In, Out, P: Steps, M> fmt::Debug for Pipeline<'_, In, Out, P, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline")
            .field("pipes", &(self.linked.pipes.len() + usize::from(!self.verbs.is_empty())))
            .field("config", &self.linked.setup.config)
            .finish_non_exhaustive()
    }
}
