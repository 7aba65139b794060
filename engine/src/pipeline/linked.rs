//! The pipes of a pipeline, once the types of their stages have been erased.

use std::marker::PhantomData;
use std::mem;
use std::sync::Arc;

use super::assembly::sides::BoxedSide;
use super::assembly::{Assemble, Chained, Nothing, pipes, steps};
use super::setup::Setup;
use crate::error::PipeLabel;
use crate::model::batch::Weigher;
use crate::model::function_steps::Steps;
use crate::model::generator::Generator;
use crate::model::persist::Persistence;
use crate::model::pipe::Pipe;
use crate::model::rules::StateKind;
use crate::model::saved::Outline;
use crate::model::tally::Tally;
use crate::operators::saving::Conversion;
use crate::operators::steps::{NoSteps, Then};
use crate::segment::spread::mapper::{BoxedMapper, Unchanged};
use crate::segment::whole::can_spawn;

/// What is known of a pipe before it is assembled.
pub(super) struct Declared<'a> {
    pub(super) outline: Outline,
    pub(super) has_state: bool,
    /// Whether a checkpoint can pass it.
    pub(super) can_be_saved: bool,
    /// Whether a cut loses nothing of it: it is left at its `Cut`, or is as good when it is made anew.
    pub(super) survives_cut: bool,
    pub(super) sides: Vec<BoxedSide<'a>>,
    pub(super) lanes: usize,
    /// How many of its function stages make watermarks.
    pub(super) watermarks: usize,
    /// Whether any does, or it is a layer that does.
    pub(super) makes_watermarks: bool,
    pub(super) conversions: Vec<Conversion<'a>>,
    /// How far the run that it was cut from had got.
    pub(super) origin: Option<Arc<Tally>>,
}

impl<'a> Declared<'a> {
    pub(super) fn of_lanes<G: Generator>(lanes: &[Pipe<G>]) -> Self {
        let is_unknown = |lane: &Pipe<G>| matches!(lane.persistence, Persistence::Unknown);
        let is_empty = size_of::<G>() == 0 && !can_spawn::<G>();
        // The only function that can be saved is `layers::watermarks`.
        let is_function = !pipes::reads_watermarks::<G>();
        let makes_watermarks =
            is_function && lanes.iter().any(|it| it.persistence.save_filter().is_some());
        let survives_cut = |lane: &Pipe<G>| lane.cut.is_some() || lane.is_stateless();
        Self {
            outline: pipes::outline(lanes),
            has_state: !lanes.iter().all(Pipe::is_stateless),
            can_be_saved: !lanes.iter().any(is_unknown),
            survives_cut: is_empty || makes_watermarks || lanes.iter().all(survives_cut),
            sides: Vec::new(),
            lanes: lanes.len(),
            makes_watermarks,
            watermarks: 0,
            conversions: Vec::new(),
            origin: lanes.iter().find_map(|lane| lane.origin.clone()),
        }
    }

    /// Function stages, and the keyed method after them if there is one.
    pub(super) fn of_methods<I, O>(
        verbs: &Arc<str>,
        (mapper, sides): (&mut BoxedMapper<I, O>, Vec<BoxedSide<'a>>),
        keyed: Option<StateKind>,
    ) -> Self {
        let settings = keyed.map(|kind| kind.to_string().into()).unwrap_or_default();
        let watermarks = steps::watermarks_in(mapper);
        Self {
            outline: Outline { name: None, kind: Arc::clone(verbs), settings },
            has_state: keyed.is_some(),
            can_be_saved: true,
            survives_cut: keyed.is_none() && sides.is_empty(),
            sides,
            lanes: 1,
            watermarks,
            makes_watermarks: watermarks > 0,
            conversions: Vec::new(),
            origin: None,
        }
    }

    /// `pipe` is its index.
    pub(super) fn label(&self, pipe: usize) -> PipeLabel {
        self.outline.label(pipe)
    }
}

pub(super) struct Linked<'a, In, Out> {
    pub(super) assemble: Assemble<'a, In, Out>,
    pub(super) pipes: Vec<Declared<'a>>,
    /// Whether any of them does more with a watermark than pass it on.
    pub(super) reads_watermarks: bool,
    /// How the first pipe weighs an item, or how the user has said to.
    pub(super) weigher: Option<Weigher<In>>,
    /// While there are no pipes, whatever weighs the results also weighs the input.
    pub(super) same_weigher: Option<fn(Weigher<Out>) -> Weigher<In>>,
    pub(super) output_weigher: Option<Weigher<Out>>,
    /// Those of the function stages that follow it, and are no pipe yet.
    pub(super) open_sides: Vec<BoxedSide<'a>>,
    pub(super) setup: Setup<'a>,
}

impl<T> Linked<'_, T, T> {
    pub(super) fn empty() -> Self {
        let nothing = Self::new(Box::new(Nothing), Vec::new(), false);
        Self { same_weigher: Some(|weigher| weigher), ..nothing }
    }
}

impl<'a, In, Out> Linked<'a, In, Out> {
    pub(super) fn new(
        assemble: Assemble<'a, In, Out>,
        pipes: Vec<Declared<'a>>,
        reads_watermarks: bool,
    ) -> Self {
        Self {
            assemble,
            reads_watermarks: reads_watermarks || pipes.iter().any(|pipe| !pipe.sides.is_empty()),
            pipes,
            weigher: None,
            same_weigher: None,
            output_weigher: None,
            open_sides: Vec::new(),
            setup: Setup::default(),
        }
    }
}

impl<'a, In: 'a, Out: 'a> Linked<'a, In, Out> {
    pub(super) fn then<Last: 'a>(self, later: Linked<'a, Out, Last>) -> Linked<'a, In, Last> {
        let Self { assemble: first, mut pipes, reads_watermarks, mut setup, .. } = self;
        let (second, later_reads) = (later.assemble, later.reads_watermarks);
        let between = self.output_weigher.or(later.weigher);
        let weigher = self.weigher.or(self.same_weigher.zip(between).map(|(same, it)| same(it)));
        setup.chain(later.setup, pipes.len());
        pipes.extend(later.pipes);
        let assemble = Box::new(Chained { first, second, between, later_reads });
        let (reads_watermarks, output_weigher) =
            (reads_watermarks || later_reads, later.output_weigher);
        Linked {
            assemble,
            pipes,
            reads_watermarks,
            weigher,
            same_weigher: None,
            output_weigher,
            open_sides: Vec::new(),
            setup,
        }
    }
}

/// The function stages at the end of a [`Pipeline`](crate::Pipeline), which later ones can still join.
#[expect(private_bounds, reason = "the private supertrait seals the trait")]
pub trait Pending<'a>:
    Steps<In: Send + 'a, Out: Send + 'a> + Clone + Send + 'a + Erase<'a>
{
}

impl<'a, T: Send + 'a> Pending<'a> for NoSteps<T> {}

impl<'a, A, B> Pending<'a> for Then<A, B>
where
    A: Pending<'a>,
    B: Steps<In = A::Out, Out: Send + 'a> + Clone + Send + 'a,
{
}

/// How pending stages become a part of a chain.
pub(super) trait Erase<'a>: Steps {
    /// Erases their type.
    fn into_mapper(self) -> BoxedMapper<'a, Self::In, Self::Out>;

    /// Makes them a pipe after `before`, if there are any.
    fn follow<In: 'a>(
        self,
        before: Linked<'a, In, Self::In>,
        name: &str,
    ) -> Linked<'a, In, Self::Out>;
}

impl<'a, T: Send + 'a> Erase<'a> for NoSteps<T> {
    fn into_mapper(self) -> BoxedMapper<'a, T, T> {
        Box::new(Unchanged(PhantomData))
    }

    fn follow<In: 'a>(self, before: Linked<'a, In, T>, _: &str) -> Linked<'a, In, T> {
        before
    }
}

impl<'a, A, B> Erase<'a> for Then<A, B>
where
    A: Pending<'a>,
    B: Steps<In = A::Out, Out: Send + 'a> + Clone + Send + 'a,
{
    fn into_mapper(self) -> BoxedMapper<'a, A::In, B::Out> {
        Box::new(self)
    }

    fn follow<In: 'a>(
        self,
        mut before: Linked<'a, In, A::In>,
        name: &str,
    ) -> Linked<'a, In, B::Out> {
        let (mut mapper, name) = (self.into_mapper(), name.into());
        let declared =
            Declared::of_methods(&name, (&mut mapper, mem::take(&mut before.open_sides)), None);
        before.then(Linked::new(
            Box::new(steps::FunctionStages(mapper, name)),
            vec![declared],
            false,
        ))
    }
}
