//! The version that takes a switch's input, and moving on to the next.

use std::any::Any;
use std::mem;

use super::error::{Error, check_newer};
use super::event::Version;
use super::flow::{AnyInheritance, Flow, Inheritance};
use super::outputs::{Notice, VersionOutput, VersionRun, VersionStart};
use super::queue::QueueWriter;
use super::running::Running;
use crate::error::PipeLabel;
use crate::link::notifier::WaitLimit;
use crate::model::batch::Event;
use crate::model::saved::Checkpoint;
use crate::pipeline::InSwitch;
use crate::{Cut, ErrorKind, Generator, Mark, Pipe};

pub(super) struct Versions<In, Out> {
    pub(super) current: Running<In>,
    estate: Option<Estate<In, Out>>,
    updates: QueueWriter<Notice<Out>>,
}

/// What an [inheritable](Flow::inheritable) version has besides.
struct Estate<In, Out> {
    inheritance: Box<dyn AnyInheritance<In, Out>>,
    /// Another pipe, whose state would be lost.
    obstacle: Option<PipeLabel>,
    /// It has been cut for an heir, and its pipe has not been taken yet.
    is_draining: bool,
}

impl<In: Send + 'static, Out: Send + 'static> Estate<In, Out> {
    fn of(flow: &mut Flow<In, Out>) -> Option<Self> {
        let (inheritance, obstacle) = (flow.inheritance.take()?, flow.pipeline.lost_at_cut());
        Some(Self { inheritance, obstacle, is_draining: false })
    }
}

impl<In: Send + 'static, Out: Send + 'static> Versions<In, Out> {
    pub(super) fn start(
        mut first: Flow<In, Out>,
        place: InSwitch,
        updates: QueueWriter<Notice<Out>>,
    ) -> Result<Self, Error> {
        let estate = Estate::of(&mut first);
        let (current, receiver) = Running::start(first.pipeline, place, None)?;
        let mut versions = Self { current, estate, updates };
        versions.announce(VersionOutput::new(first.version, receiver, VersionStart::Alone));
        Ok(versions)
    }

    fn announce(&mut self, mut output: VersionOutput<Out>) {
        output.may_resume = self.estate.is_some();
        self.updates.push(Notice::Started(output));
    }

    /// Starts a version from nothing, or from what it has inherited.
    pub(super) fn replace(
        &mut self,
        mut next: Flow<In, Out>,
        start: VersionStart,
    ) -> Result<(), Error> {
        check_newer(next.version, Some(self.current.version))?;
        let (estate, place) = (Estate::of(&mut next), self.current.place_for(next.version));
        let (mut running, receiver) =
            Running::start(next.pipeline, place, self.current.metrics.as_ref())?;
        running.was_saved |= self.current.is_saved();
        self.end_if_cut();
        let old = mem::replace(&mut self.current, running);
        self.estate = estate;
        // First, so that the outputs never see a moment without a version.
        self.announce(VersionOutput::new(next.version, receiver, start));
        old.sender.finish();
        Ok(())
    }

    /// `at` has the position of each sender.
    pub(super) fn upgrade(
        &mut self,
        mut next: Flow<In, Out>,
        at: Checkpoint,
        limit: WaitLimit,
    ) -> Result<(), Error> {
        let estate = Estate::of(&mut next);
        let (mut heir, output) = self.current.start_heir(next.version, next.pipeline, limit)?;
        if heir.is_saved() {
            // It fails only if the heir has, which its outputs report.
            let _ = heir.checkpoint(Checkpoint { note: next.note, ..at });
        }
        let old = mem::replace(&mut self.current, heir);
        self.estate = estate;
        self.announce(output);
        old.sender.cut();
        Ok(())
    }

    /// Ends the stream, or cuts or fails it.
    pub(super) fn end(mut self, last: Event<std::convert::Infallible>) {
        self.current.sender.end(last);
        self.end_if_cut();
        self.updates.push(Notice::Finished);
    }

    /// If the current version has been cut for an heir that never came, its filters get their end in one more run.
    fn end_if_cut(&mut self) {
        let Some(mut estate) = self.estate.take_if(|estate| estate.is_draining) else { return };
        let Running { version, ref metrics, .. } = self.current;
        let metrics = metrics.clone();
        let last_run = move || {
            let mut pipeline = estate.inheritance.resume()?;
            pipeline.join_switch(InSwitch { version, ..InSwitch::default() }, metrics.as_ref());
            Some(pipeline.start().map(|(mut sender, receiver)| {
                sender.end(Event::Mark(Mark::End));
                receiver
            }))
        };
        self.updates.push(Notice::Resumed(version, VersionRun::Later(Box::new(last_run))));
    }

    pub(super) fn is_draining(&self) -> bool {
        self.estate.as_ref().is_some_and(|estate| estate.is_draining)
    }

    pub(super) fn drain(&mut self, limit: WaitLimit) -> Result<(), Error> {
        let is_draining = !self.current.sender.drain_within(limit);
        self.estate.iter_mut().for_each(|estate| estate.is_draining = is_draining);
        if is_draining { Err(Error::TimedOut(self.current.version)) } else { Ok(()) }
    }

    pub(super) fn take_pipe<G: Generator + 'static>(
        &mut self,
        limit: WaitLimit,
    ) -> Result<Pipe<G>, Error> {
        self.cut::<G>()?;
        if let Some(other) = self.estate.as_ref().and_then(|estate| estate.obstacle.as_ref()) {
            let cause = format!(
                "{other} would lose its state: use `upgrade`, or if it has none, make its `Pipe` `stateless`"
            );
            return Err(Error::no_heir(self.current.version, cause));
        }
        self.drain(limit)?;
        self.cut()?.take().ok_or(Error::Stopped(self.current.version))
    }

    /// Starts the current version again from its cut.
    pub(super) fn run_on(&mut self) -> Result<(), Error> {
        let (version, place) = (self.current.version, self.current.place_for(self.current.version));
        let pipeline = self.estate.as_mut().and_then(|estate| estate.inheritance.resume());
        let mut pipeline = pipeline.ok_or(Error::Stopped(version))?;
        pipeline.join_switch(place, self.current.metrics.as_ref());
        let run = pipeline.start().map(|(sender, receiver)| {
            (self.current.was_saved, self.current.sender) = (self.current.is_saved(), sender);
            receiver
        });
        let outcome = if run.is_ok() { Ok(()) } else { Err(Error::Stopped(version)) };
        self.updates.push(Notice::Resumed(version, VersionRun::Started(Box::new(run))));
        outcome
    }

    /// Tells the outputs that a version's pipe has gone to an heir that did not start.
    pub(super) fn report_loss(&mut self, version: Version, error: &Error) {
        let lost =
            crate::Error::new(ErrorKind::Setup, format!("its pipe went to an heir, but {error}"));
        self.updates.push(Notice::Resumed(version, VersionRun::Started(Box::new(Err(lost)))));
    }

    pub(super) fn cut<G: Generator + 'static>(&self) -> Result<&Cut<G>, Error> {
        let any = self.estate.as_ref().map(|estate| &*estate.inheritance as &dyn Any);
        let inheritance = any.and_then(|any| any.downcast_ref::<Inheritance<G, In, Out>>());
        inheritance
            .map(|inheritance| &inheritance.cut)
            .ok_or(Error::NotInheritable(self.current.version))
    }
}
