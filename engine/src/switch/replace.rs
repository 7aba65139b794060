//! Moving the input from one version to the next.

use std::any::Any;
use std::time::Duration;
use std::{fmt, mem};

use super::error::{Error, check_newer};
use super::event::Version;
use super::flow::{AnyInheritance, Flow, Inheritance, build, launch};
use super::outputs::{Outputs, Run, Update, VersionOutput};
use super::queue::QueueWriter;
use crate::link::notifier::WaitLimit;
use crate::{Cut, ErrorKind, Fault, Generator, Metrics, Pipe, Sender};

/// The Input of a flow that can be replaced as it runs. The [module](super) has an example.
///
/// Whatever was sent before a switch goes to the old version, and whatever is sent after it to the
/// new one. Dropping this before [`finish`](Self::finish) cancels the current version.
///
/// A version without [metrics](crate::Pipeline::metrics) of its own goes on with those of the one before.
pub struct Switch<In, Out> {
    current: Running<In, Out>,
    updates: QueueWriter<Update<Out>>,
}

struct Running<In, Out> {
    version: Version,
    sender: Sender<In>,
    inheritance: Option<Box<dyn AnyInheritance<In, Out>>>,
    metrics: Option<Metrics>,
    /// It has been cut for an heir, and its pipe has not been taken yet.
    is_draining: bool,
}

impl<In: Send + 'static, Out: Send + 'static> Running<In, Out> {
    fn start(
        flow: Flow<In, Out>,
        metrics: Option<&Metrics>,
    ) -> Result<(Self, VersionOutput<Out>), Error> {
        let Flow { version, mut pipeline, inheritance } = flow;
        let metrics = pipeline.default_metrics(metrics);
        let (sender, receiver) = launch(version, pipeline)?;
        let mut output = VersionOutput::new(version, receiver);
        output.may_resume = inheritance.is_some();
        Ok((Self { version, sender, inheritance, metrics, is_draining: false }, output))
    }

    /// Ends its stream. If it has been cut, its filters get their end in one more run.
    fn finish(self, updates: &mut QueueWriter<Update<Out>>) {
        self.sender.finish();
        let Some(mut inheritance) = self.inheritance.filter(|_| self.is_draining) else { return };
        let last_run = move || {
            let mut pipeline = inheritance.resume()?;
            pipeline.default_metrics(self.metrics.as_ref());
            Some(pipeline.start().map(|(sender, receiver)| {
                sender.finish();
                receiver
            }))
        };
        updates.push(Update::Resumed(self.version, Run::Later(Box::new(last_run))));
    }
}

impl<In: Send + 'static, Out: Send + 'static> Switch<In, Out> {
    /// Starts the first version, and gives the two ends, which may go to different threads.
    pub fn start(first: Flow<In, Out>) -> Result<(Self, Outputs<Out>), Error> {
        let (mut updates, outputs) = Outputs::new();
        let (current, output) = Running::start(first, None)?;
        updates.push(Update::Started(output));
        Ok((Self { current, updates }, outputs))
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
    /// The other pipes of the chain are ended, so what they hold comes out. One that has a
    /// [`Cut`] of its own is left there instead, for `heir` to take, and a
    /// [stateless](Pipe::stateless) one is dropped.
    ///
    /// The pipe is only lent: if `heir` fails or panics, or its flow does not start, the old version
    /// runs on from the cut. Like sending, this blocks while results go unread; on the thread that reads
    /// them, use [`inherit_timeout`](Self::inherit_timeout).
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
        self.inherit_timeout(Duration::MAX, heir)
    }

    /// Like [`inherit`](Self::inherit), but gives [`Error::TimedOut`] if the version has not drained in
    /// time. Nothing is lost by that: read its results, and then call this again, or
    /// [`resume`](Self::resume).
    pub fn inherit_timeout<G: Generator + 'static>(
        &mut self,
        timeout: Duration,
        heir: impl FnOnce(&Pipe<G>) -> Result<Flow<In, Out>, Fault>,
    ) -> Result<(), Error> {
        let (old, pipe) = (self.current.version, self.take_pipe(timeout)?);
        let next = build(|| heir(&pipe)).map_err(|fault| Error::NoHeir(old, fault.into()));
        let Err(error) = next.and_then(|next| self.start_next(next, Some(old))) else {
            return Ok(());
        };
        self.cut::<G>()?.put(pipe);
        self.run_on().and(Err(error))
    }

    /// Like [`inherit_timeout`](Self::inherit_timeout), but `heir` gets the pipe for good, so its filters
    /// need no copying. [`Pipe::map_filters`] carries them over with their keys and timers.
    ///
    /// There is no way back: if `heir` panics or its flow does not start, the old version has failed.
    pub fn inherit_owned<G: Generator + 'static>(
        &mut self,
        timeout: Duration,
        heir: impl FnOnce(Pipe<G>) -> Flow<In, Out>,
    ) -> Result<(), Error> {
        let (old, pipe) = (self.current.version, self.take_pipe(timeout)?);
        let next = build(|| Ok(heir(pipe))).map_err(|fault| Error::start(old, fault));
        next.and_then(|next| self.start_next(next, Some(old))).inspect_err(|error| {
            let lost = crate::Error::new(
                ErrorKind::Setup,
                format!("its pipe went to an heir, but {error}"),
            );
            self.updates.push(Update::Resumed(old, Run::Started(Box::new(Err(lost)))));
        })
    }

    /// After [`Error::TimedOut`], gives up on an heir: waits for the version to drain, and runs it on
    /// from there. Otherwise it does nothing.
    pub fn resume(&mut self, timeout: Duration) -> Result<(), Error> {
        if self.current.is_draining {
            self.drain(timeout).and_then(|()| self.run_on())
        } else {
            Ok(())
        }
    }

    /// Ends the stream. Never blocks.
    pub fn finish(mut self) {
        self.current.finish(&mut self.updates);
        self.updates.push(Update::Finished);
    }

    fn start_next(&mut self, next: Flow<In, Out>, heir_of: Option<Version>) -> Result<(), Error> {
        check_newer(next.version, Some(self.current.version))?;
        let (next, mut output) = Running::start(next, self.current.metrics.as_ref())?;
        output.heir_of = heir_of;
        mem::replace(&mut self.current, next).finish(&mut self.updates);
        self.updates.push(Update::Started(output));
        Ok(())
    }

    fn drain(&mut self, timeout: Duration) -> Result<(), Error> {
        self.current.is_draining = !self.current.sender.hand_over(WaitLimit::at_most(timeout));
        if self.current.is_draining { Err(Error::TimedOut(self.current.version)) } else { Ok(()) }
    }

    fn take_pipe<G: Generator + 'static>(&mut self, timeout: Duration) -> Result<Pipe<G>, Error> {
        self.cut::<G>()?;
        self.drain(timeout)?;
        self.cut()?.take().ok_or(Error::Stopped(self.current.version))
    }

    /// Starts the current version again from its cut.
    fn run_on(&mut self) -> Result<(), Error> {
        let Running { version, sender, inheritance, metrics, .. } = &mut self.current;
        let pipeline = inheritance.as_mut().and_then(|inheritance| inheritance.resume());
        let mut pipeline = pipeline.ok_or(Error::Stopped(*version))?;
        pipeline.default_metrics(metrics.as_ref());
        let run = pipeline.start().map(|(new_sender, receiver)| {
            *sender = new_sender;
            receiver
        });
        let outcome = if run.is_ok() { Ok(()) } else { Err(Error::Stopped(*version)) };
        self.updates.push(Update::Resumed(*version, Run::Started(Box::new(run))));
        outcome
    }

    fn cut<G: Generator + 'static>(&self) -> Result<&Cut<G>, Error> {
        let any = self.current.inheritance.as_deref().map(|inheritance| inheritance as &dyn Any);
        let inheritance = any.and_then(|any| any.downcast_ref::<Inheritance<G, In, Out>>());
        inheritance
            .map(|inheritance| &inheritance.cut)
            .ok_or(Error::NotInheritable(self.current.version))
    }
}

impl<In, Out> fmt::Debug for Switch<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Switch").field("version", &self.current.version).finish_non_exhaustive()
    }
}
