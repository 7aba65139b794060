//! A version that runs, and handing its state to the next.

use std::sync::Arc;

use super::error::{Error, check_newer};
use super::event::Version;
use super::flow::build;
use super::outputs::{VersionOutput, VersionStart};
use crate::link::notifier::WaitLimit;
use crate::model::readers::Readers;
use crate::model::saved::Checkpoint;
use crate::pipeline::InSwitch;
use crate::segment::trail::Trail;
use crate::{Metrics, Pipeline, Receiver, Sender};

pub(super) struct Running<In> {
    pub(super) version: Version,
    pub(super) sender: Sender<In>,
    pub(super) metrics: Option<Metrics>,
    pub(super) trail: Trail,
    /// Why no checkpoint can pass it, if none can.
    pub(super) saving: Result<(), crate::Error>,
    /// Whether it, or a version before it, went on from a checkpoint or has taken one.
    pub(super) was_saved: bool,
    is_heir: bool,
}

impl<In: Send + 'static> Running<In> {
    /// Starts its workers. `metrics` are those of the version before it.
    pub(super) fn start<Out: Send + 'static>(
        mut pipeline: Pipeline<'static, In, Out>,
        place: InSwitch,
        metrics: Option<&Metrics>,
    ) -> Result<(Self, Receiver<Out>), Error> {
        let InSwitch { version, is_heir, .. } = place;
        let (trail, saving, was_saved) =
            (place.trail.clone(), pipeline.check_saving(), pipeline.is_resumed());
        let metrics = pipeline.join_switch(place, metrics);
        let started = build(|| Ok(pipeline.start()?));
        let (sender, receiver) = started.map_err(|fault| Error::start(version, fault))?;
        Ok((Self { version, sender, metrics, trail, saving, was_saved, is_heir }, receiver))
    }

    /// The place of a version that takes the input from here on.
    pub(super) fn place_for(&self, version: Version) -> InSwitch {
        let (position, trail) = (Some(self.sender.position()), self.trail.clone());
        InSwitch { version, position, is_heir: false, trail, earlier: self.unread_sides() }
    }

    pub(super) fn unread_sides(&self) -> Vec<Arc<Readers>> {
        self.sender.tally.readers.as_ref().map(Readers::unfinished).unwrap_or_default()
    }

    /// Whether a crash would be recovered from a checkpoint.
    pub(super) fn is_saved(&self) -> bool {
        self.was_saved || self.sender.has_checkpoints()
    }

    /// Starts an heir from the state after all that has been sent. To this version that is only a
    /// checkpoint, so whatever goes wrong, it can run on.
    pub(super) fn start_heir<Out: Send + 'static>(
        &mut self,
        version: Version,
        pipeline: Pipeline<'static, In, Out>,
        limit: WaitLimit,
    ) -> Result<(Self, VersionOutput<Out>), Error> {
        let old = self.version;
        check_newer(version, Some(old))?;
        self.saving.clone().map_err(|error| Error::no_heir(old, error))?;
        if self.is_saved() {
            pipeline.check_saving().map_err(|error| Error::start(version, error))?;
        }
        let asked = self.sender.ask_for_upgrade(limit, || {});
        let state = asked.map_err(|error| Error::of_sending(old, error))?;
        if self.sender.tally.is_replaying() {
            let cause = "it has yet to give again the results that were delivered before a restart";
            return Err(Error::no_heir(old, cause));
        }
        state.wait_for_states().map_err(|error| Error::no_heir(old, error))?;
        let (results, place) =
            (state.results, InSwitch { is_heir: true, ..self.place_for(version) });
        let (heir, receiver) =
            Self::start(pipeline.resume(state, results), place, self.metrics.as_ref())?;
        let output = VersionOutput::new(version, receiver, VersionStart::Upgrade(old));
        Ok((Self { was_saved: self.is_saved(), ..heir }, output))
    }

    pub(super) fn checkpoint(&mut self, checkpoint: Checkpoint) -> Result<(), Error> {
        if self.is_heir && self.sender.is_at_start() && !self.sender.has_checkpoints() {
            self.sender.tally.readers.iter().for_each(|readers| readers.hold());
        }
        self.sender.send_checkpoint(checkpoint).map_err(|_| Error::Stopped(self.version))
    }
}
