//! The ways to run a pipeline.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;

use super::assembly::Assembly;
use super::chain::Pipeline;
use super::inputs::{Connect, FromSender, FromSource, Producers};
use super::setup::Resolved;
use crate::ends::control::Control;
use crate::ends::receiver::{Receiver, Teardown};
use crate::ends::results::{Feeding, Results};
use crate::ends::sender::Sender;
use crate::ends::stepper::Stepper;
use crate::error::{Error, ErrorKind};
use crate::link::ring::LinkSettings;
use crate::link::signals::Owner;
use crate::metrics::RunMetrics;
use crate::model::batch::Weighers;
use crate::model::saved::Checkpoint;
use crate::model::step::Fault;
use crate::segment::source::{Fallible, Plain, Source};
use crate::workers::launch::Launch;
use crate::workers::team::TeamKind;
use crate::workers::threads::{self, Threads};

impl<'a, In: Send + 'a, Out: Send + 'a> Pipeline<'a, In, Out> {
    /// Runs over `source`, and gives what `consume` makes of the results.
    ///
    /// The source is read on a worker, so it must not wait for long. If `consume` returns early,
    /// the rest of the run is cancelled. Every stage has been dropped when this returns.
    pub fn run<R>(
        self,
        source: impl IntoIterator<Item = In, IntoIter: Send + 'a>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.run_source(Plain(source.into_iter()), consume)
    }

    /// Like [`run`](Self::run), for a source that can fail. Its first error ends the stream.
    pub fn try_run<R, E: Into<Fault>>(
        self,
        source: impl IntoIterator<Item = Result<In, E>, IntoIter: Send + 'a>,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.run_source(Fallible(source.into_iter()), consume)
    }

    /// [Runs](Self::run) over `source`, and collects the results.
    pub fn collect<C: FromIterator<Out>>(
        self,
        source: impl IntoIterator<Item = In, IntoIter: Send + 'a>,
    ) -> Result<C, Error> {
        self.run(source, |results| results.collect())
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
        self.execute(FromSender, |input, receiver, stepper| {
            let mut feeding = Feeding { sender: receiver.sender(input), items: source.into_iter() };
            Results::consume(receiver, Some(&mut feeding), stepper, consume)
        })
    }

    /// Like [`start`](Self::start), for stages that borrow. The run is over when `body` returns.
    pub fn scope<R>(self, body: impl FnOnce(Sender<In>, Receiver<Out>) -> R) -> Result<R, Error> {
        self.execute(FromSender, |input, receiver, stepper| match stepper {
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
        self.execute(producers, |inputs, receiver, stepper| match stepper {
            None => {
                Ok(body(inputs.into_iter().map(|input| receiver.sender(input)).collect(), receiver))
            }
            Some(_) => Err(needs_workers()),
        })
    }

    /// Like [`start`](Self::start) without threads: the run moves only while the [`Stepper`] is
    /// stepped, as from the host's event loop. A pool and the settings for workers are not used.
    pub fn stepper(self) -> Result<(Sender<In>, Receiver<Out>, Stepper<'a>), Error> {
        let mut pipeline = self.on_calling_thread();
        let setup = mem::take(&mut pipeline.setup).resolve()?;
        let stepper = Stepper::new(Arc::clone(&setup.team));
        let (input, receiver) = pipeline.launch(setup, FromSender)?;
        Ok((receiver.sender(input), receiver, stepper))
    }

    fn run_source<R>(
        self,
        source: impl Source<In> + 'a,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.execute(FromSource(source), |(), receiver, stepper| {
            Results::consume(receiver, None, stepper, consume)
        })
    }

    /// Runs `body` while the run lasts. On the calling thread, it gets a stepper too.
    fn execute<C: Connect<'a, In>, R>(
        mut self,
        input: C,
        body: impl FnOnce(C::End, Receiver<Out>, Option<&mut Stepper<'a>>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let setup = mem::take(&mut self.setup).resolve()?;
        let team = Arc::clone(&setup.team);
        let run = || {
            let is_stepped = team.kind == TeamKind::Stepped;
            let mut stepper = is_stepped.then(|| Stepper::new(Arc::clone(&team)));
            let (input, receiver) = self.launch(setup, input)?;
            let _stop = StopOnDrop(receiver.control());
            body(input, receiver, stepper.as_mut())
        };
        if team.kind == TeamKind::OneRun { threads::in_scope(&team, run)? } else { run() }
    }

    /// Hands the segments to the team.
    fn launch<C: Connect<'a, In>>(
        self,
        Resolved { team, config, layout, warnings, metrics, checkpoint }: Resolved<'a>,
        input: C,
    ) -> Result<(C::End, Receiver<Out>), Error> {
        let is_restored = checkpoint.is_some();
        let mut start = starting_point(checkpoint, self.pipes, input.producers().unwrap_or(1))?;
        let links = LinkSettings {
            signals: team.signals(input.producers().unwrap_or(0)),
            limits: config.limits,
            slots: config.ring_slots,
            has_metrics: metrics.is_some(),
        };
        let mut assembly = Assembly {
            links,
            segments: Vec::new(),
            pipes: 0..self.pipes,
            width: team.width,
            saved: is_restored.then(|| mem::take(&mut start.pipes).into_iter()),
            counters: Vec::new(),
        };
        let (feed, end) = input.connect(&mut assembly, self.weigher, &start);
        let (results, _) = (self.assemble)(
            (feed, Weighers([self.weigher; 2])),
            self.output_weigher,
            &mut assembly,
        )?;
        results.claim(Owner::RECEIVER);
        let Assembly { segments, links: LinkSettings { signals, .. }, counters, .. } = assembly;
        let metrics = metrics.map(|metrics| {
            let run = Arc::new(RunMetrics { pipes: counters, signals: Arc::clone(&signals) });
            metrics.register(&run);
            run
        });
        let launch =
            Launch { segments, signals, layout, warnings, metrics, has_sender: C::HAS_SENDER };
        let control = Control(launch.start(&team, &config));
        Ok((end, Receiver::new(results, control, team.config.waiting, start.results)))
    }
}

impl<In: Send + 'static, Out: Send + 'static> Pipeline<'static, In, Out> {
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
        let (input, receiver) = self.start_from(FromSender)?;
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
        let (inputs, receiver) = self.start_from(producers)?;
        Ok((inputs.into_iter().map(|input| receiver.sender(input)).collect(), receiver))
    }

    fn start_from<C: Connect<'static, In>>(
        mut self,
        input: C,
    ) -> Result<(C::End, Receiver<Out>), Error> {
        let setup = mem::take(&mut self.setup).resolve()?;
        let teardown = match setup.team.kind {
            TeamKind::OneRun => Teardown::JoinThreads(Threads::start(&setup.team)?),
            TeamKind::Shared => Teardown::WaitForPool,
            TeamKind::Stepped => return Err(needs_workers()),
        };
        let (end, mut receiver) = self.launch(setup, input)?;
        receiver.teardown = teardown;
        Ok((end, receiver))
    }
}

/// The state that a chain of so many pipes and inputs begins with.
fn starting_point(
    restored: Option<Checkpoint>,
    pipes: usize,
    inputs: usize,
) -> Result<Checkpoint, Error> {
    match restored {
        _ if inputs == 0 => {
            Err(Error::new(ErrorKind::Setup, "a pipeline needs at least one producer"))
        }
        None => Ok(Checkpoint::empty(inputs)),
        Some(saved) if saved.pipes.len() <= pipes && saved.inputs.len() == inputs => Ok(saved),
        Some(saved) => {
            let (saved_pipes, saved_inputs) = (saved.pipes.len(), saved.inputs.len());
            let cause = format!(
                "the checkpoint has {saved_pipes} pipes and {saved_inputs} inputs, and the chain {pipes} and {inputs}"
            );
            Err(Error::new(ErrorKind::Checkpoint, cause))
        }
    }
}

fn needs_workers() -> Error {
    let message = "nothing would move a run on the calling thread between `send` and `recv`: use \
                   `stepper` in place of `start` or `scope`";
    Error::new(ErrorKind::Setup, message)
}

/// Stops a run, even if the caller's code panics, and waits until its stages have been dropped.
struct StopOnDrop(Control);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
        self.0.0.join();
    }
}
