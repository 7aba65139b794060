//! Feeding a switch from the merge of several producers.
//!
//! The merge is a run of its own, which outlasts the versions. Its one stage is the relay, which sends
//! everything on to the current version. A producer that wants to switch sends a barrier. The relay stops at
//! that, and the producer's own thread makes the switch, just as a lone sender's would.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};

use super::error::Error;
use super::event::Version;
use super::versions::Versions;
use crate::link::notifier::WaitLimit;
use crate::model::batch::{Batch, Event, Limits};
use crate::model::saved::{Barrier, Checkpoint};
use crate::segment::clock::TurnClock;
use crate::segment::whole::WholePipe;
use crate::sync::lock;
use crate::{ErrorKind, Mark, Sender};

/// What the relay and the producers share. Only one of them wants the lock at a time.
pub(super) struct RelayState<In, Out> {
    /// Until the stream has ended.
    pub(super) versions: Mutex<Option<Versions<In, Out>>>,
    /// The current one, which can be read while the relay waits for room.
    version: AtomicU32,
}

impl<In, Out> RelayState<In, Out> {
    pub(super) fn new(version: Version) -> Arc<Self> {
        Arc::new(Self { versions: Mutex::new(None), version: version.into() })
    }

    pub(super) fn version(&self) -> Version {
        self.version.load(Relaxed)
    }

    /// Calls `change` once all that `producer` has sent has been passed on, with the position of each producer.
    pub(super) fn stop_for(
        &self,
        producer: &mut Sender<In>,
        limit: WaitLimit,
        change: impl FnOnce(&mut Versions<In, Out>, Checkpoint) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // However this call ends, dropping the first lets the relay go on.
        let (_busy, is_done) = mpsc::channel::<()>();
        let is_done = Mutex::new(is_done);
        let asked = producer.ask_for_upgrade(limit, move || _ = lock(&is_done).recv());
        let at = asked.map_err(|error| Error::of_sending(self.version(), error))?;
        let mut versions = lock(&self.versions);
        let versions = versions.as_mut().ok_or(Error::Stopped(self.version()))?;
        change(versions, at).inspect(|()| self.version.store(versions.current.version, Relaxed))
    }
}

pub(super) struct Relay<In, Out> {
    shared: Arc<RelayState<In, Out>>,
    items: Vec<In>,
}

impl<In: Send + 'static, Out: Send + 'static> Relay<In, Out> {
    pub(super) fn new(shared: Arc<RelayState<In, Out>>) -> Self {
        Self { shared, items: Vec::new() }
    }

    /// Passes on a run of items or an event. False once the stream is over.
    fn pass(&mut self, input: &mut Batch<In>) -> bool {
        let run = input.run_len();
        self.items.extend(input.drain_items(run));
        let mut event = if run == 0 { input.pop_event() } else { None };
        if let Some(Event::Barrier(barrier)) = &mut event
            && let Some(switch) = barrier.upgrade.take()
        {
            switch(barrier.checkpoint.clone());
            return true;
        }
        let mut versions = lock(&self.shared.versions);
        let Some(current) = versions.as_mut().map(|it| &mut it.current) else { return false };
        match event {
            None => current.sender.send_batch(&mut self.items).is_ok(),
            Some(last) if last.is_last() => versions.take().map(|it| it.end(last)).is_none(),
            Some(Event::Barrier(barrier)) => {
                let Barrier { checkpoint, .. } = *barrier;
                current.checkpoint(checkpoint).is_ok()
            }
            Some(event) => current.sender.send_event(event).is_ok(),
        }
    }
}

impl<In: Send + 'static, Out: Send + 'static> WholePipe<In, ()> for Relay<In, Out> {
    fn work(
        &mut self,
        input: &mut Batch<In>,
        output: &mut Batch<()>,
        _: Limits,
        _: &mut TurnClock,
    ) {
        while !input.is_empty() {
            if !self.pass(input) {
                let over = crate::Error::new(ErrorKind::Cancelled, "the flow is over");
                return output.push_event(Event::Failed(over));
            }
        }
    }

    fn is_unfinished(&self) -> bool {
        false
    }

    fn cut(&mut self, _: Vec<Mark>) {}
}

impl<In, Out> Drop for Relay<In, Out> {
    /// If the merge was cancelled, so is the version.
    fn drop(&mut self) {
        lock(&self.shared.versions).take();
    }
}
