//! Handing each record to its own version, in the region that receives them.

use std::fmt;
use std::sync::Arc;

use super::error::{Error, check_newer};
use super::event::{Event, Version};
use super::flow::build;
use super::outputs::{Notice, Outputs, VersionOutput, VersionStart};
use super::queue::QueueWriter;
use super::running::Running;
use crate::checkpoint::Checkpoint;
use crate::link::notifier::WaitLimit;
use crate::model::readers::Readers;
use crate::pipeline::InSwitch;
use crate::{Fault, Mark, Pipeline, Sender};

type Make<In, Out> = Box<dyn FnMut(Version) -> Result<Pipeline<'static, In, Out>, Fault> + Send>;

/// Runs a pipeline for each version that is open in a stream of [`Event`]s.
///
/// Dropping it before [`finish`](Self::finish) cancels the open versions, so a lost connection
/// never looks like the end of the stream.
///
/// An [upgrade](Event::Upgrade) upgrades its pipeline at the same cut. Other versions run side by side, so their
/// results can interleave.
///
/// ```
/// use dynpipe::switch::{Event, Router};
/// use dynpipe::{Pipeline, layers};
///
/// let (mut router, mut outputs) = Router::new(|version| match version {
///     1 => Ok(Pipeline::new(layers::map(|n: u32| n + 1))),
///     _ => Err("it is not deployed here".into()),
/// });
/// for event in [Event::Start(1), Event::Record(1, 5), Event::End(1)] {
///     router.route(event)?;
/// }
/// assert!(router.route(Event::Start(2)).is_err());
/// router.finish()?;
///
/// assert_eq!(outputs.recv()?, Some(Event::Start(1)));
/// assert_eq!(outputs.recv()?, Some(Event::Record(1, 6)));
/// # Ok::<(), dynpipe::switch::Error>(())
/// ```
pub struct Router<In, Out> {
    make: Make<In, Out>,
    open: Vec<Running<In>>,
    newest: Option<Version>,
    /// The side outputs that the next version's checkpoints must wait for.
    earlier: Vec<Arc<Readers>>,
    updates: QueueWriter<Notice<Out>>,
}

impl<In: Send + 'static, Out: Send + 'static> Router<In, Out> {
    /// A router that calls `make` at the start of each version, and its outputs.
    pub fn new(
        make: impl FnMut(Version) -> Result<Pipeline<'static, In, Out>, Fault> + Send + 'static,
    ) -> (Self, Outputs<Out>) {
        let (updates, outputs) = Outputs::new();
        (
            Self {
                make: Box::new(make),
                open: Vec::new(),
                newest: None,
                earlier: Vec::new(),
                updates,
            },
            outputs,
        )
    }

    /// Starts, feeds, upgrades, finishes or fails a version. Blocks while that version's results go unread.
    ///
    /// After an error the event is dropped, and the other versions can still be fed. An upgrade that has
    /// failed has changed nothing, and may be routed again.
    pub fn route(&mut self, event: Event<In>) -> Result<(), Error> {
        match event {
            Event::Start(version) => self.start(version)?,
            Event::Record(version, record) => {
                self.running(version)?.sender.send(record).map_err(|_| Error::Stopped(version))?;
            }
            Event::Mark(version, Mark::Checkpoint) => self.checkpoint(version, [])?,
            Event::Mark(version, Mark::End) | Event::End(version) => self.close(version)?.finish(),
            Event::Mark(version, mark) => {
                self.running(version)?
                    .sender
                    .send_mark(mark)
                    .map_err(|_| Error::Stopped(version))?;
            }
            Event::Upgrade(old, new) => self.upgrade(old, new)?,
            Event::Abort(version) => self.close(version)?.fail("the sending region aborted it"),
        }
        Ok(())
    }

    /// Like routing a [`Mark::Checkpoint`], with a `note` for this region's checkpoint. Given that of the
    /// [connection](super::Demultiplexer::note), it holds the state of both regions.
    pub fn checkpoint(&mut self, version: Version, note: impl Into<Vec<u8>>) -> Result<(), Error> {
        let running = self.running(version)?;
        running.saving.clone().map_err(|error| Error::Unsaved(version, error))?;
        running.checkpoint(Checkpoint { note: note.into(), ..running.sender.here() })
    }

    /// Ends the stream. If a version is still open, it is cancelled and this fails.
    pub fn finish(mut self) -> Result<(), Error> {
        if let Some(running) = self.open.first() {
            return Err(Error::StillOpen(running.version));
        }
        self.updates.push(Notice::Finished);
        Ok(())
    }

    fn make(&mut self, version: Version) -> Result<Pipeline<'static, In, Out>, Error> {
        check_newer(version, self.newest)?;
        build(|| (self.make)(version)).map_err(|fault| Error::start(version, fault))
    }

    fn start(&mut self, version: Version) -> Result<(), Error> {
        let place = InSwitch { version, earlier: self.earlier.clone(), ..InSwitch::default() };
        let (running, receiver) = Running::start(self.make(version)?, place, None)?;
        self.add(running, VersionOutput::new(version, receiver, VersionStart::Alone));
        Ok(())
    }

    fn upgrade(&mut self, old: Version, new: Version) -> Result<(), Error> {
        let (index, pipeline) = (self.index(old)?, self.make(new)?);
        let (heir, output) = self.open[index].start_heir(new, pipeline, WaitLimit::default())?;
        self.add(heir, output);
        self.open.remove(index).sender.cut();
        Ok(())
    }

    fn add(&mut self, running: Running<In>, output: VersionOutput<Out>) {
        (self.newest, self.earlier) = (Some(running.version), running.unread_sides());
        self.open.push(running);
        self.updates.push(Notice::Started(output));
    }

    fn running(&mut self, version: Version) -> Result<&mut Running<In>, Error> {
        self.index(version).map(|index| &mut self.open[index])
    }

    fn close(&mut self, version: Version) -> Result<Sender<In>, Error> {
        Ok(self.open.remove(self.index(version)?).sender)
    }

    fn index(&self, version: Version) -> Result<usize, Error> {
        let index = self.open.iter().rposition(|running| running.version == version);
        index.ok_or(Error::UnknownVersion(version))
    }
}

impl<In, Out> fmt::Debug for Router<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let open: Vec<_> = self.open.iter().map(|running| running.version).collect();
        f.debug_struct("Router").field("open", &open).finish_non_exhaustive()
    }
}
