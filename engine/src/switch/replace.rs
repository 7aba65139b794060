//! Moving the input from one version to the next.

use std::any::Any;
use std::{fmt, mem};

use super::error::{Error, check_newer};
use super::event::Version;
use super::flow::{Flow, Inheritance, build, launch};
use super::outputs::{Outputs, Update, VersionOutput};
use super::queue::QueueWriter;
use crate::{Fault, Generator, Pipe, Sender};

/// The Input of a flow that can be replaced as it runs. The [module](super) has an example.
///
/// Whatever was sent before a switch goes to the old version, and whatever is sent after it to the
/// new one. Dropping this before [`finish`](Self::finish) cancels the current version.
pub struct Switch<In, Out> {
    current: Running<In>,
    updates: QueueWriter<Update<Out>>,
}

struct Running<In> {
    version: Version,
    sender: Sender<In>,
    inheritance: Option<Box<dyn Any + Send>>,
}

impl<In: Send + 'static> Running<In> {
    fn start<Out: Send + 'static>(
        flow: Flow<In, Out>,
        heir_of: Option<Version>,
        updates: &mut QueueWriter<Update<Out>>,
    ) -> Result<Self, Error> {
        let Flow { version, pipeline, inheritance } = flow;
        let (sender, receiver) = launch(version, pipeline)?;
        let mut output = VersionOutput::new(version, receiver);
        (output.heir_of, output.may_resume) = (heir_of, inheritance.is_some());
        updates.push(Update::Started(output));
        Ok(Self { version, sender, inheritance })
    }
}

impl<In: Send + 'static, Out: Send + 'static> Switch<In, Out> {
    /// Starts the first version, and gives the two ends, which may go to different threads.
    pub fn start(first: Flow<In, Out>) -> Result<(Self, Outputs<Out>), Error> {
        let (mut updates, outputs) = Outputs::new();
        Ok((Self { current: Running::start(first, None, &mut updates)?, updates }, outputs))
    }

    /// The sender of the current version, for items, batches and marks.
    #[inline]
    pub fn input(&mut self) -> &mut Sender<In> {
        &mut self.current.sender
    }

    /// The version that takes the input.
    pub fn version(&self) -> Version {
        self.current.version
    }

    /// Starts `next` and gives it the input. The old version's stream is
    /// [finished](Sender::finish), and it drains while the new one runs.
    ///
    /// This waits only for the new workers to start. After an error the old version is untouched.
    /// A version that has failed can be replaced too.
    pub fn replace(&mut self, next: Flow<In, Out>) -> Result<(), Error> {
        self.start_next(next, None)
    }

    /// Waits for the current version to drain, and gives the input to the version that `heir` makes
    /// from its pipe. The old filters see no [`Mark::End`](crate::Mark::End), and all of the old
    /// version's results come before any of the new one's.
    ///
    /// The pipe is only lent: if `heir` fails or panics, or its flow does not start, the old version
    /// runs on from the cut. Like sending, this blocks while results go unread.
    ///
    /// ```
    /// use dynpipe::switch::{Event, Flow, Switch};
    /// use dynpipe::{Generator, Outcome, Pipe, Pipeline, Spawner, Step, layers::NoFilter};
    ///
    /// struct Total { sum: u32, weight: u32 }
    /// impl Generator for Total {
    ///     type Filter = NoFilter<u32, u32>;
    ///     fn item(&mut self, n: u32, cx: &mut Spawner<Self::Filter>) -> Outcome {
    ///         self.sum += n * self.weight;
    ///         cx.emit(self.sum);
    ///         Ok(Step::Next)
    ///     }
    /// }
    ///
    /// let first = Flow::inheritable(1, Total { sum: 0, weight: 1 }, Pipeline::new);
    /// let (mut switch, mut outputs) = Switch::start(first)?;
    /// switch.input().send(5)?;
    /// switch.inherit(|old: &Pipe<Total>| {
    ///     let sum = old.generator().ok_or("it has died")?.sum;
    ///     Ok(Flow::new(2, Total { sum, weight: 100 }))
    /// })?;
    /// switch.input().send(2)?;
    /// switch.finish();
    ///
    /// let events = std::iter::from_fn(|| outputs.recv().transpose());
    /// assert!(events.collect::<Result<Vec<_>, _>>()?.contains(&Event::Record(2, 205)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn inherit<G: Generator + 'static>(
        &mut self,
        heir: impl FnOnce(&Pipe<G>) -> Result<Flow<In, Out>, Fault>,
    ) -> Result<(), Error> {
        let old = self.current.version;
        self.inheritance::<G>()?;
        self.current.sender.drain();
        let pipe = self.inheritance::<G>()?.cut.take().ok_or(Error::Stopped(old))?;
        let next = build(|| heir(&pipe)).map_err(|fault| Error::NoHeir(old, fault.into()));
        let Err(error) = next.and_then(|next| self.start_next(next, Some(old))) else {
            return Ok(());
        };
        let resumed =
            self.inheritance::<G>()?.reassemble(pipe).start().map(|(sender, receiver)| {
                self.current.sender = sender;
                receiver
            });
        let error = if resumed.is_ok() { error } else { Error::Stopped(old) };
        self.updates.push(Update::Resumed(old, Box::new(resumed)));
        Err(error)
    }

    /// Ends the stream. Never blocks.
    pub fn finish(mut self) {
        self.current.sender.finish();
        self.updates.push(Update::Finished);
    }

    fn start_next(&mut self, next: Flow<In, Out>, heir_of: Option<Version>) -> Result<(), Error> {
        check_newer(next.version, Some(self.current.version))?;
        let next = Running::start(next, heir_of, &mut self.updates)?;
        mem::replace(&mut self.current, next).sender.finish();
        Ok(())
    }

    fn inheritance<G: Generator + 'static>(
        &mut self,
    ) -> Result<&mut Inheritance<G, In, Out>, Error> {
        let inheritance =
            self.current.inheritance.as_mut().and_then(|inheritance| inheritance.downcast_mut());
        inheritance.ok_or(Error::NotInheritable(self.current.version))
    }
}

impl<In, Out> fmt::Debug for Switch<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Switch").field("version", &self.current.version).finish_non_exhaustive()
    }
}
