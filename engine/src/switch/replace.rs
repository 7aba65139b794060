//! Moving the input from one version to the next.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::error::Error;
use super::event::Version;
use super::flow::{Flow, build};
use super::outputs::{Outputs, VersionStart};
use super::relay::{Relay, RelayState};
use super::versions::Versions;
use crate::link::notifier::WaitLimit;
use crate::model::batch::Event;
use crate::model::saved::{Checkpoint, Position};
use crate::pipeline::{InSwitch, Merge, start_merge};
use crate::sync::lock;
use crate::{Fault, Generator, Mark, Pipe, Producers, Sender};

/// A version that is read from gets through its links in far less time.
const TIMEOUT: Duration = Duration::from_secs(30);

/// The Input of a flow that can be replaced as it runs. The [module](super) has an example.
///
/// Whatever was sent before a switch goes to the old version, and whatever is sent after it to the
/// new one. Dropping this before [`finish`](Self::finish) cancels the current version.
///
/// A version without [metrics](crate::Pipeline::metrics) of its own goes on with those of the one before.
pub struct Switch<In, Out> {
    input: FlowInput<In, Out>,
    timeout: Duration,
}

enum FlowInput<In, Out> {
    Alone(Box<Versions<In, Out>>),
    OneOfSeveral(Box<Sender<In>>, Arc<RelayState<In, Out>>),
}

impl<In: Send + 'static, Out: Send + 'static> Switch<In, Out> {
    /// Starts the first version, and gives the two ends, which may go to different threads.
    pub fn start(first: Flow<In, Out>) -> Result<(Self, Outputs<Out>), Error> {
        let (updates, outputs) = Outputs::new();
        let place = InSwitch { version: first.version, ..InSwitch::default() };
        let input = FlowInput::Alone(Box::new(Versions::start(first, place, updates)?));
        Ok((Self { input, timeout: TIMEOUT }, outputs))
    }

    /// Like [`start`](Self::start), with a switch for each of several [`Producers`]. Any of them can
    /// [`upgrade`](Self::upgrade) or [`replace`](Self::replace) the flow, at its own place in the merged stream.
    /// The merge takes one more thread. It ends when all have finished, or a version has failed.
    pub fn start_many(
        first: Flow<In, Out>,
        producers: Producers<'static, In>,
    ) -> Result<(Vec<Self>, Outputs<Out>), Error> {
        let (version, shared) = (first.version, RelayState::new(first.version));
        let relay = Box::new(Relay::new(Arc::clone(&shared)));
        let merge = start_merge(producers, &first.pipeline, relay);
        let Merge { senders, receiver, trail } = merge.map_err(|it| Error::start(version, it))?;
        let items = senders.iter().fold(0, |sum, it| it.position().items.wrapping_add(sum));
        let position = Some(Position { items, ..Position::START });
        let (updates, mut outputs) = Outputs::new();
        let place = InSwitch { version, position, trail, ..InSwitch::default() };
        *lock(&shared.versions) = Some(Versions::start(first, place, updates)?);
        outputs.merge = Some(receiver);
        let input = |sender| FlowInput::OneOfSeveral(Box::new(sender), Arc::clone(&shared));
        let switches = senders.into_iter().map(|it| Self { input: input(it), timeout: TIMEOUT });
        Ok((switches.collect(), outputs))
    }

    /// The sender, for items, batches, marks and checkpoints.
    #[inline]
    pub fn input(&mut self) -> &mut Sender<In> {
        match &mut self.input {
            FlowInput::Alone(versions) => &mut versions.current.sender,
            FlowInput::OneOfSeveral(sender, _) => sender,
        }
    }

    /// Sets how long a switch waits for the stream to get to its point: 30 seconds by default. That takes
    /// long only while results go unread, or a merge by time waits for another producer.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    /// Gives the input to `next`, which goes on from the state of the whole chain. Its stages take that
    /// as in a [restore](crate::Pipeline::resume), with their migrations, so each pipe of the old version must be
    /// persistent or stateless. All of the old version's results come before any of the new one's.
    ///
    /// The old version ends only once the new one runs. After any error, nothing has changed.
    ///
    /// If the flow has had checkpoints, the new version begins with one. Save that before you read on.
    ///
    /// ```
    /// use dynpipe::switch::{Event, Flow, Switch};
    ///
    /// let by_name = || dynpipe::input::<(char, u32)>().persistent().key_by(|(name, _)| *name);
    /// let euros = by_name().fold(0, |sum, (_, euros)| *sum += euros).named("sums");
    /// let cents = by_name().fold(0, |sum, (_, cents)| *sum += cents).named("sums");
    ///
    /// let (mut switch, mut outputs) = Switch::start(Flow::new(1, euros))?;
    /// switch.input().send(('a', 5))?;
    /// switch.upgrade(Flow::new(2, cents.migrate(1, |euros: u32| 100 * euros)))?;
    /// switch.input().send(('a', 20))?;
    /// switch.finish();
    ///
    /// let events = std::iter::from_fn(|| outputs.recv().transpose()).collect::<Result<Vec<_>, _>>()?;
    /// assert_eq!(events[1..3], [Event::Upgrade(1, 2), Event::Record(2, ('a', 520))]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn upgrade(&mut self, next: Flow<In, Out>) -> Result<(), Error> {
        let limit = WaitLimit::at_most(self.timeout);
        self.change(limit, |versions, at| versions.upgrade(next, at, limit))
    }

    /// Starts `next` from nothing, and gives it the input. The old version's stream is
    /// [finished](Sender::finish), and it drains while the new one runs.
    ///
    /// This waits only for the new workers to start. After an error the old version is untouched.
    /// A version that has failed can be replaced too.
    pub fn replace(&mut self, next: Flow<In, Out>) -> Result<(), Error> {
        self.change(WaitLimit::at_most(self.timeout), |versions, _| {
            versions.replace(next, VersionStart::Alone)
        })
    }

    /// Like [`upgrade`](Self::upgrade), for one pipe that cannot be saved. Waits for the current version to
    /// drain, and gives the input to the version that `heir` makes from its [inheritable](Flow::inheritable) pipe.
    ///
    /// The pipe is only lent: if `heir` fails or panics, or its flow does not start, the old version runs on from
    /// the cut. So that this loses nothing, the call is refused if another pipe may have state, unless that one has
    /// a [`Cut`](crate::Cut) of its own. It is also refused to one of several producers.
    ///
    /// After [`Error::TimedOut`] nothing is lost, but the input is closed. Read the results, and then call this
    /// again, or [`resume`](Self::resume).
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
        self.inherit_timeout(self.timeout, heir)
    }

    /// Like [`inherit`](Self::inherit), with a timeout for this call.
    pub fn inherit_timeout<G: Generator + 'static>(
        &mut self,
        timeout: Duration,
        heir: impl FnOnce(&Pipe<G>) -> Result<Flow<In, Out>, Fault>,
    ) -> Result<(), Error> {
        let (old, versions) = (self.version(), self.alone()?);
        let pipe = versions.take_pipe(WaitLimit::at_most(timeout))?;
        let next = build(|| heir(&pipe)).map_err(|fault| Error::no_heir(old, fault));
        let Err(error) = next.and_then(|next| versions.replace(next, VersionStart::After(old)))
        else {
            return Ok(());
        };
        versions.cut::<G>()?.put(pipe);
        versions.run_on().and(Err(error))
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
        let (old, versions) = (self.version(), self.alone()?);
        let pipe = versions.take_pipe(WaitLimit::at_most(timeout))?;
        let next = build(|| Ok(heir(pipe))).map_err(|fault| Error::start(old, fault));
        let outcome = next.and_then(|next| versions.replace(next, VersionStart::After(old)));
        outcome.inspect_err(|error| versions.report_loss(old, error))
    }

    /// After an [`inherit`](Self::inherit) that timed out, gives up on an heir: waits for the version to drain,
    /// and runs it on from there. Otherwise it does nothing.
    pub fn resume(&mut self, timeout: Duration) -> Result<(), Error> {
        let Some(versions) = self.alone().ok().filter(|it| it.is_draining()) else { return Ok(()) };
        versions.drain(WaitLimit::at_most(timeout)).and_then(|()| versions.run_on())
    }

    /// Ends the stream, or this producer's part of it. Never blocks.
    pub fn finish(self) {
        match self.input {
            FlowInput::Alone(versions) => versions.end(Event::Mark(Mark::End)),
            FlowInput::OneOfSeveral(sender, _) => sender.finish(),
        }
    }

    fn change(
        &mut self,
        limit: WaitLimit,
        change: impl FnOnce(&mut Versions<In, Out>, Checkpoint) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match &mut self.input {
            FlowInput::Alone(versions) => {
                let at = versions.current.sender.here();
                change(versions, at)
            }
            FlowInput::OneOfSeveral(sender, shared) => shared.stop_for(sender, limit, change),
        }
    }

    fn alone(&mut self) -> Result<&mut Versions<In, Out>, Error> {
        match &mut self.input {
            FlowInput::Alone(versions) => Ok(versions),
            FlowInput::OneOfSeveral(_, shared) => Err(Error::NotInheritable(shared.version())),
        }
    }
}

impl<In, Out> Switch<In, Out> {
    /// The version that takes the input.
    pub fn version(&self) -> Version {
        match &self.input {
            FlowInput::Alone(versions) => versions.current.version,
            FlowInput::OneOfSeveral(_, shared) => shared.version(),
        }
    }
}

impl<In, Out> fmt::Debug for Switch<In, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Switch").field("version", &self.version()).finish_non_exhaustive()
    }
}
