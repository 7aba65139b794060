//! The ways to run a pipeline.

use std::convert::Infallible;
use std::sync::Arc;

use super::chain::Pipeline;
use super::inputs::{FromSender, Producers};
use super::launching::needs_workers;
use super::linked::Pending;
use crate::ends::receiver::Receiver;
use crate::ends::results::{Feeding, Results};
use crate::ends::sender::Sender;
use crate::ends::stepper::Stepper;
use crate::error::Error;
use crate::model::step::Fault;
use crate::segment::source::{Fallible, Plain};

impl<'a, In: Send + 'a, Out: Send + 'a, P: Pending<'a, Out = Out>, M> Pipeline<'a, In, Out, P, M> {
    /// Runs over `source`, and gives what `consume` makes of the results.
    ///
    /// The source is read on a worker, so it must not wait for long. If `consume` returns early,
    /// the rest of the run is cancelled. Every stage has been dropped when this returns.
    pub fn run<R>(
        self,
        source: impl IntoIterator<Item = In, IntoIter: Send + 'a>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.into_linked().run_source(Plain(source.into_iter()), consume)
    }

    /// Like [`run`](Self::run), for a source that can fail. Its first error ends the stream.
    pub fn try_run<R, E: Into<Fault>>(
        self,
        source: impl IntoIterator<Item = Result<In, E>, IntoIter: Send + 'a>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.into_linked().run_source(Fallible(source.into_iter()), consume)
    }

    /// [Runs](Self::run) over `source`, and collects the results.
    pub fn collect<C: FromIterator<Out>>(
        self,
        source: impl IntoIterator<Item = In, IntoIter: Send + 'a>,
    ) -> Result<C, Error> {
        let mut linked = self.into_linked();
        linked.setup.hides_marks = true;
        linked.run_source(Plain(source.into_iter()), |results| results.collect())
    }

    /// Like [`run`](Self::run), but the calling thread reads `source`, whenever it has no result to
    /// give. The source may block, though results then wait for it.
    pub fn drive<R>(
        self,
        source: impl IntoIterator<Item = In>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.try_drive(source.into_iter().map(Ok::<In, Infallible>), consume)
    }

    /// Like [`drive`](Self::drive), for a source that can fail. Its first error ends the stream.
    pub fn try_drive<R, E: Into<Fault>>(
        self,
        source: impl IntoIterator<Item = Result<In, E>>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        let mut linked = self.into_linked();
        linked.setup.is_read_by_caller = true;
        linked.execute(FromSender, |input, receiver, stepper| {
            let mut feeding = Feeding { sender: receiver.sender(input), items: source.into_iter() };
            Results::consume(receiver, Some(&mut feeding), stepper, consume)
        })
    }

    /// Like [`start`](Self::start), for stages that borrow. The run is over when `body` returns.
    pub fn scope<R>(self, body: impl FnOnce(Sender<In>, Receiver<Out>) -> R) -> Result<R, Error> {
        self.into_linked().execute(FromSender, |input, receiver, stepper| match stepper {
            None => Ok(body(receiver.sender(input), receiver)),
            Some(_) => Err(needs_workers()),
        })
    }

    /// Like [`start_many`](Self::start_many), for stages that borrow.
    pub fn scope_many<R>(
        self,
        producers: Producers<'a, In>,
        body: impl FnOnce(Vec<Sender<In>>, Receiver<Out>) -> R,
    ) -> Result<R, Error> {
        self.into_linked().execute(producers, |inputs, receiver, stepper| match stepper {
            None => {
                Ok(body(inputs.into_iter().map(|input| receiver.sender(input)).collect(), receiver))
            }
            Some(_) => Err(needs_workers()),
        })
    }

    /// Like [`start`](Self::start) without threads: the run moves only while the [`Stepper`] is
    /// stepped, as from the host's event loop. A pool and the settings for workers are not used.
    pub fn stepper(self) -> Result<(Sender<In>, Receiver<Out>, Stepper<'a>), Error> {
        let mut pipeline = self.on_calling_thread().into_linked();
        let setup = pipeline.setup.resolve()?;
        let stepper = Stepper::new(Arc::clone(&setup.team));
        let (input, receiver) = pipeline.launch(setup, FromSender)?;
        Ok((receiver.sender(input), receiver, stepper))
    }
}

impl<In: Send + 'static, Out: Send + 'static, P: Pending<'static, Out = Out>, M>
    Pipeline<'static, In, Out, P, M>
{
    /// Starts the run, and gives the two ends, which may go to different threads.
    ///
    /// ```
    /// use dynpipe::{Pipeline, layers};
    ///
    /// let (mut sender, mut receiver) = Pipeline::new(layers::map(|n: u32| n + 1)).start()?;
    /// sender.send(1)?;
    /// assert_eq!(receiver.recv()?, Some(2));
    /// sender.finish();
    /// assert_eq!(receiver.recv()?, None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn start(self) -> Result<(Sender<In>, Receiver<Out>), Error> {
        let (input, receiver) = self.into_linked().start_from(FromSender)?;
        Ok((receiver.sender(input), receiver))
    }

    /// Like [`start`](Self::start), with a sender for each of several [`Producers`].
    ///
    /// ```
    /// use dynpipe::{Pipeline, Producers, layers};
    ///
    /// let by_value = Producers::by_time(2, |n: &i64| *n);
    /// let (senders, mut receiver) = Pipeline::new(layers::map(|n: i64| n)).start_many(by_value)?;
    /// for (mut sender, numbers) in senders.into_iter().zip([[1, 4], [2, 3]]) {
    ///     std::thread::spawn(move || sender.send_batch(&mut numbers.into()).map(|()| sender.finish()));
    /// }
    /// assert_eq!(receiver.iter().collect::<Result<Vec<_>, _>>()?, [1, 2, 3, 4]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn start_many(
        self,
        producers: Producers<'static, In>,
    ) -> Result<(Vec<Sender<In>>, Receiver<Out>), Error> {
        let (inputs, receiver) = self.into_linked().start_from(producers)?;
        Ok((inputs.into_iter().map(|input| receiver.sender(input)).collect(), receiver))
    }
}
