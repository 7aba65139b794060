//! Chaining pipes, and the ways to run the chain.

use std::convert::Infallible;
use std::sync::Arc;
use std::{fmt, thread};

use crate::balance::place::Place;
use crate::config::Config;
use crate::ends::control::Control;
use crate::ends::receiver::Receiver;
use crate::ends::results::{Feeding, Results};
use crate::ends::sender::Sender;
use crate::error::Error;
use crate::link::intake::intake;
use crate::link::ring::{Inlet, Wiring};
use crate::link::switchboard::Switchboard;
use crate::model::batch::Scale;
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::pipe::Pipe;
use crate::model::step::Fault;
use crate::segment::BoxedSegment;
use crate::segment::filters::{Feed, FilterSegment};
use crate::segment::source::{Fallible, Plain, Source, SourceSegment};
use crate::sync;
use crate::workers::launch::Launch;

/// One or more pipes in a chain, ready to run. The stages may borrow for `'a`.
///
/// | call | the input comes from | read by |
/// | --- | --- | --- |
/// | [`run`](Self::run), [`collect`](Self::collect) | an iterator that never waits long: a slice, a regular file | a worker |
/// | [`drive`](Self::drive) | any iterator | the calling thread |
/// | [`start`](Self::start), [`scope`](Self::scope) | a [`Sender`] | whoever holds it |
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
    assemble: Assemble<'a, In, Out>,
    pipes: usize,
    scale: Scale<In>,
    output_scale: Scale<Out>,
    config: Config,
    layout: Option<Vec<Place>>,
}

/// Adds a segment for each pipe, and gives the link on which their results, so weighed, arrive.
type Assemble<'a, In, Out> =
    Box<dyn FnOnce(Feed<In>, Scale<Out>, &mut Assembly<'a>) -> Inlet<Out> + Send + 'a>;

struct Assembly<'a> {
    wiring: Wiring,
    segments: Vec<BoxedSegment<'a>>,
    pipes_added: usize,
    pipes: usize,
}

impl<'a, G: Generator + 'a> From<Pipe<G>> for Pipeline<'a, ItemOf<G>, OutOf<G>> {
    fn from(pipe: Pipe<G>) -> Self {
        let assemble =
            Box::new(move |feed, scale: Scale<OutOf<G>>, assembly: &mut Assembly<'a>| {
                let index = assembly.pipes_added;
                assembly.pipes_added += 1;
                let is_output = assembly.pipes_added == assembly.pipes;
                let (segment, inlet) =
                    FilterSegment::new(pipe, index, is_output, feed, scale, &assembly.wiring);
                assembly.segments.push(Box::new(segment));
                inlet
            });
        Self {
            assemble,
            pipes: 1,
            scale: G::Filter::item_bytes,
            output_scale: |_| 0,
            config: Config::new(),
            layout: None,
        }
    }
}

impl<'a, G: Generator + 'a> From<G> for Pipeline<'a, ItemOf<G>, OutOf<G>> {
    fn from(generator: G) -> Self {
        Pipe::new(generator).into()
    }
}

impl<'a, In: Send + 'a, Out: Send + 'a> Pipeline<'a, In, Out> {
    /// A pipeline of one [`Generator`] or [`Pipe`].
    pub fn new(first: impl Into<Self>) -> Self {
        first.into()
    }

    /// Chains a generator, a pipe or a pipeline, whose items are this one's results. Marks pass
    /// from one to the next. Of a pipeline, only the pipes and the weights are taken.
    pub fn then<Next: 'a>(
        self,
        next: impl Into<Pipeline<'a, Out, Next>>,
    ) -> Pipeline<'a, In, Next> {
        let Self { assemble: first, pipes, scale, config, layout, .. } = self;
        let Pipeline { assemble: second, pipes: more, scale: between, output_scale, .. } =
            next.into();
        let assemble = Box::new(move |feed, last: Scale<Next>, assembly: &mut Assembly<'a>| {
            let link = first(feed, between, assembly);
            second(Feed::Link(link), last, assembly)
        });
        Pipeline { assemble, pipes: pipes + more, scale, output_scale, config, layout }
    }

    /// Sets the workers, their cores and the like.
    pub fn config(mut self, config: Config) -> Self {
        self.config = config;
        self
    }

    /// Says where each worker after the first begins, until the balancer knows better. By default
    /// each gets the same number of the stages that exist at the start.
    pub fn layout(mut self, starts: impl IntoIterator<Item = Place>) -> Self {
        self.layout = Some(starts.into_iter().collect());
        self
    }

    /// Weighs the input with this function, in place of the first pipe's [`Filter::item_bytes`].
    pub fn input_bytes(mut self, bytes: fn(&In) -> usize) -> Self {
        self.scale = bytes;
        self
    }

    /// Weighs the results of the whole chain with this function too, besides the last pipe's
    /// [`Filter::out_bytes`]. Call it after the last [`then`](Self::then).
    pub fn output_bytes(mut self, bytes: fn(&Out) -> usize) -> Self {
        self.output_scale = bytes;
        self
    }

    /// Runs over `source`, and gives what `consume` makes of the results.
    ///
    /// The source is read on a worker, so it must not wait for long. If `consume` returns early,
    /// the rest of the run is cancelled. The workers are joined before this returns.
    pub fn run<R>(
        self,
        source: impl IntoIterator<Item = In, IntoIter: Send + 'a>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.run_source(Plain(source.into_iter()), consume)
    }

    /// Like [`run`](Self::run), for a source that can fail. Its first error ends the stream.
    pub fn try_run<R, E: Into<Fault>>(
        self,
        source: impl IntoIterator<Item = Result<In, E>, IntoIter: Send + 'a>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.run_source(Fallible(source.into_iter()), consume)
    }

    /// [Runs](Self::run) over `source`, and collects the results.
    pub fn collect<C: FromIterator<Out>>(
        self,
        source: impl IntoIterator<Item = In, IntoIter: Send + 'a>,
    ) -> Result<C, Error> {
        self.run(source, |results| results.collect())
    }

    /// Like [`run`](Self::run), but the calling thread reads `source`, whenever it has no result to
    /// give. The source may block, though results then wait for it.
    pub fn drive<R>(
        self,
        source: impl IntoIterator<Item = In>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.try_drive(source.into_iter().map(Ok::<In, Infallible>), consume)
    }

    /// Like [`drive`](Self::drive), for a source that can fail. Its first error ends the stream.
    pub fn try_drive<R, E: Into<Fault>>(
        self,
        source: impl IntoIterator<Item = Result<In, E>>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.scope(|sender, receiver| {
            let mut feeding = Feeding { sender, items: source.into_iter() };
            Results::consume(receiver, Some(&mut feeding), consume)
        })?
    }

    /// Like [`start`](Self::start), for stages that borrow. The run is over when `body` returns.
    pub fn scope<R>(self, body: impl FnOnce(Sender<In>, Receiver<Out>) -> R) -> Result<R, Error> {
        let (launch, sender, receiver) = self.with_sender()?;
        in_scope(launch, || body(sender, receiver))
    }

    fn run_source<R>(
        self,
        source: impl Source<In> + 'a,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        let mut assembly = self.assembly()?;
        let (segment, inlet) = SourceSegment::new(source, self.scale, &assembly.wiring);
        assembly.segments.push(Box::new(segment));
        let (launch, receiver) = self.assemble(Feed::Link(inlet), assembly);
        in_scope(launch, || Results::consume(receiver, None, consume))?
    }

    fn with_sender(self) -> Result<(Launch<'a>, Sender<In>, Receiver<Out>), Error> {
        let (assembly, waiting) = (self.assembly()?, self.config.waiting);
        let (spout, intake) = intake(&assembly.wiring, self.scale);
        let (launch, receiver) = self.assemble(Feed::Sender(intake), assembly);
        Ok((launch, Sender::new(spout, receiver.control(), waiting), receiver))
    }

    fn assembly(&self) -> Result<Assembly<'a>, Error> {
        self.config.check()?;
        let board = Arc::new(Switchboard::new(self.config.worker_count(), self.config.waiting));
        let wiring = Wiring { board, limits: self.config.limits, slots: self.config.ring_slots };
        Ok(Assembly { wiring, segments: Vec::new(), pipes_added: 0, pipes: self.pipes })
    }

    fn assemble(self, feed: Feed<In>, mut assembly: Assembly<'a>) -> (Launch<'a>, Receiver<Out>) {
        let inlet = (self.assemble)(feed, self.output_scale, &mut assembly);
        let launch =
            Launch::new(assembly.segments, self.layout, assembly.wiring.board, &self.config);
        let receiver =
            Receiver::new(inlet, Control(Arc::clone(&launch.shared)), self.config.waiting);
        (launch, receiver)
    }
}

impl<In: Send + 'static, Out: Send + 'static> Pipeline<'static, In, Out> {
    /// Starts the workers, and gives the two ends, which may go to different threads.
    ///
    /// ```
    /// use dynpipe::{Pipeline, layers};
    ///
    /// let (mut sender, mut receiver) = Pipeline::new(layers::map(|n: u32| n + 1)).start()?;
    /// sender.send(1)?;
    /// assert_eq!(receiver.recv()?, Some(2));
    /// sender.finish();
    /// assert_eq!(receiver.recv()?, None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn start(self) -> Result<(Sender<In>, Receiver<Out>), Error> {
        let (launch, sender, mut receiver) = self.with_sender()?;
        launch.go(|name, job| {
            receiver.threads.push(sync::Builder::new().name(name).spawn(job)?);
            Ok(())
        })?;
        Ok((sender, receiver))
    }
}

/// Runs `body` while the workers live, and stops them after it, even if it panics.
fn in_scope<R>(launch: Launch<'_>, body: impl FnOnce() -> R) -> Result<R, Error> {
    struct Crew<'scope>(Control, Vec<thread::ScopedJoinHandle<'scope, ()>>);

    impl Drop for Crew<'_> {
        fn drop(&mut self) {
            self.0.cancel();
            // The scope itself would not wait for the threads' own teardown.
            self.1.drain(..).for_each(|thread| drop(thread.join()));
        }
    }

    thread::scope(|scope| {
        let mut crew = Crew(Control(Arc::clone(&launch.shared)), Vec::new());
        launch.go(|name, job| {
            crew.1.push(thread::Builder::new().name(name).spawn_scoped(scope, job)?);
            Ok(())
        })?;
        Ok(body())
    })
}

impl<In, Out> fmt::Debug for Pipeline<'_, In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline")
            .field("pipes", &self.pipes)
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}
