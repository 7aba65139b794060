//! One version of a flow, ready to start.

use std::any::Any;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use super::event::Version;
use crate::error::Failure;
use crate::{Cut, Fault, Generator, Pipe, Pipeline};

/// A pipeline with a version number, for a [`Switch`](super::Switch).
#[must_use]
pub struct Flow<In, Out> {
    pub(super) version: Version,
    pub(super) pipeline: Pipeline<'static, In, Out>,
    pub(super) inheritance: Option<Box<dyn AnyInheritance<In, Out>>>,
    pub(super) note: Vec<u8>,
}

type BuildPipeline<G, In, Out> = Box<dyn FnMut(Pipe<G>) -> Pipeline<'static, In, Out> + Send>;

/// The way to a running version's filters, and the way to run them on.
pub(super) struct Inheritance<G: Generator, In, Out> {
    pub(super) cut: Cut<G>,
    assemble: BuildPipeline<G, In, Out>,
}

/// An [`Inheritance`] without its generator's type, which differs between versions.
pub(super) trait AnyInheritance<In, Out>: Any + Send {
    /// The pipeline that goes on from the cut, unless the run has failed.
    fn resume(&mut self) -> Option<Pipeline<'static, In, Out>>;
}

impl<G: Generator + 'static, In: 'static, Out: 'static> AnyInheritance<In, Out>
    for Inheritance<G, In, Out>
{
    fn resume(&mut self) -> Option<Pipeline<'static, In, Out>> {
        let mut pipe = self.cut.take()?;
        self.cut = pipe.on_cut();
        Some((self.assemble)(pipe))
    }
}

impl<In: Send + 'static, Out: Send + 'static> Flow<In, Out> {
    /// It takes a generator, a pipe or a pipeline.
    pub fn new(version: Version, pipeline: impl Into<Pipeline<'static, In, Out>>) -> Self {
        Self { version, pipeline: pipeline.into(), inheritance: None, note: Vec::new() }
    }

    /// A version whose successor may [inherit](super::Switch::inherit) the filters of `pipe`.
    ///
    /// `assemble` puts the pipe in a pipeline; [`Pipeline::new`] will often do. It is called again if an
    /// heir fails to start.
    pub fn inheritable<G: Generator + 'static>(
        version: Version,
        pipe: impl Into<Pipe<G>>,
        mut assemble: impl FnMut(Pipe<G>) -> Pipeline<'static, In, Out> + Send + 'static,
    ) -> Self {
        let mut pipe = pipe.into();
        let cut = pipe.on_cut();
        let pipeline = assemble(pipe);
        let inheritance = Inheritance { cut, assemble: Box::new(assemble) };
        Self { version, pipeline, inheritance: Some(Box::new(inheritance)), note: Vec::new() }
    }

    /// Sets the [note](crate::checkpoint::Checkpoint::note) of the checkpoint that it begins with after an
    /// [upgrade](super::Switch::upgrade).
    pub fn note(self, note: impl Into<Vec<u8>>) -> Self {
        Self { note: note.into(), ..self }
    }
}

/// Calls the user's function that makes a version. Its panic must not take the others down.
pub(super) fn build<T>(make: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    panic::catch_unwind(AssertUnwindSafe(make)).unwrap_or_else(|payload| {
        let panic = Failure::panicked(payload).outside_stages();
        Err(format!("the function panicked: {}", panic.fault()).into())
    })
}

impl<In, Out> fmt::Debug for Flow<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Flow").field("version", &self.version).finish_non_exhaustive()
    }
}
