//! Handing each record to its own version, in the region that receives them.

use std::fmt;

use super::error::{Error, check_newer};
use super::event::{Event, Version};
use super::flow::{build, launch};
use super::outputs::{Outputs, Update, VersionOutput};
use super::queue::QueueWriter;
use crate::{Fault, Pipeline, Sender};

type Make<In, Out> = Box<dyn FnMut(Version) -> Result<Pipeline<'static, In, Out>, Fault> + Send>;

/// Runs a pipeline for each version that is open in a stream of [`Event`]s.
///
/// Dropping it before [`finish`](Self::finish) cancels the open versions, so a lost connection
/// never looks like the end of the stream.
///
/// Its versions run side by side, so their results can interleave again, even where an
/// [heir](super::Switch::inherit) had sent all of its records after those of the version before it.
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
    open: Vec<(Version, Sender<In>)>,
    newest: Option<Version>,
    updates: QueueWriter<Update<Out>>,
}

impl<In: Send + 'static, Out: Send + 'static> Router<In, Out> {
    /// A router that calls `make` at the start of each version, and its outputs.
    pub fn new(
        make: impl FnMut(Version) -> Result<Pipeline<'static, In, Out>, Fault> + Send + 'static,
    ) -> (Self, Outputs<Out>) {
        let (updates, outputs) = Outputs::new();
        (Self { make: Box::new(make), open: Vec::new(), newest: None, updates }, outputs)
    }

    /// Starts, feeds, finishes or fails a version. Blocks while that version's results go unread.
    ///
    /// After an error the event is dropped, and the other versions can still be fed.
    pub fn route(&mut self, event: Event<In>) -> Result<(), Error> {
        match event {
            Event::Start(version) => self.start(version)?,
            Event::Record(version, record) => {
                let index = self.index(version)?;
                self.open[index].1.send(record).map_err(|_| Error::Stopped(version))?;
            }
            Event::End(version) => self.close(version)?.finish(),
            Event::Abort(version) => self.close(version)?.fail("the sending region aborted it"),
        }
        Ok(())
    }

    /// Ends the stream. If a version is still open, it is cancelled and this fails.
    pub fn finish(mut self) -> Result<(), Error> {
        if let Some((version, _)) = self.open.first() {
            return Err(Error::StillOpen(*version));
        }
        self.updates.push(Update::Finished);
        Ok(())
    }

    fn start(&mut self, version: Version) -> Result<(), Error> {
        check_newer(version, self.newest)?;
        let made = build(|| (self.make)(version)).map_err(|fault| Error::start(version, fault));
        let (sender, receiver) = launch(version, made?)?;
        self.open.push((version, sender));
        self.newest = Some(version);
        self.updates.push(Update::Started(VersionOutput::new(version, receiver)));
        Ok(())
    }

    fn close(&mut self, version: Version) -> Result<Sender<In>, Error> {
        Ok(self.open.remove(self.index(version)?).1)
    }

    fn index(&self, version: Version) -> Result<usize, Error> {
        let index = self.open.iter().rposition(|(open, _)| *open == version);
        index.ok_or(Error::UnknownVersion(version))
    }
}

impl<In, Out> fmt::Debug for Router<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let open: Vec<_> = self.open.iter().map(|(version, _)| version).collect();
        f.debug_struct("Router").field("open", &open).finish_non_exhaustive()
    }
}
