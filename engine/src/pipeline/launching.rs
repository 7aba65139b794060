//! Handing a pipeline to the workers.

use std::mem;
use std::sync::Arc;

use super::assembly::{Assembly, Next};
use super::inputs::{Connect, FromSource};
use super::linked::Linked;
use super::setup::{Resolved, Setup};
use crate::ends::control::Control;
use crate::ends::receiver::{Receiver, Teardown};
use crate::ends::results::Results;
use crate::ends::stepper::Stepper;
use crate::error::{Error, ErrorKind};
use crate::link::feed::Feed;
use crate::link::ring::LinkSettings;
use crate::link::signals::Owner;
use crate::metrics::RunMetrics;
use crate::model::saved::Checkpoint;
use crate::segment::source::Source;
use crate::workers::launch::Launch;
use crate::workers::team::TeamKind;
use crate::workers::threads::{self, Threads};

impl<'a, In: Send + 'a, Out: Send + 'a> Linked<'a, In, Out> {
    pub(super) fn run_source<R>(
        self,
        source: impl Source<In> + 'a,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.execute(FromSource(source), |(), receiver, stepper| {
            Results::consume(receiver, None, stepper, consume)
        })
    }

    /// Runs `body` while the run lasts. On the calling thread, it gets a stepper too.
    pub(super) fn execute<C: Connect<'a, In>, R>(
        mut self,
        input: C,
        body: impl FnOnce(C::End, Receiver<Out>, Option<&mut Stepper<'a>>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let setup = self.setup.resolve()?;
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
    pub(super) fn launch<C: Connect<'a, In>>(
        self,
        Resolved { team, config, warnings }: Resolved<'a>,
        input: C,
    ) -> Result<(C::End, Receiver<Out>), Error> {
        let Setup { layout, metrics, checkpoint, is_persistent, hides_marks, .. } = self.setup;
        if self.names.is_empty() {
            return Err(Error::new(ErrorKind::Setup, "a pipeline needs at least one stage"));
        }
        let is_restored = checkpoint.is_some();
        let mut start =
            starting_point(checkpoint, self.names.len(), input.producers().unwrap_or(1))?;
        let links = LinkSettings {
            signals: team.signals(input.producers().unwrap_or(0)),
            limits: config.limits,
            slots: config.ring_slots,
            has_metrics: metrics.is_some(),
        };
        let mut assembly = Assembly {
            links,
            segments: Vec::new(),
            pipes: self.names.into_iter().enumerate(),
            migration: config.migration,
            is_persistent,
            loads: (0..team.width).map(|_| 0.into()).collect(),
            saved: is_restored.then(|| mem::take(&mut start.pipes).into_iter()),
            counters: Vec::new(),
        };
        let (feed, end) = input.connect(&mut assembly, self.weigher.unwrap_or(|_| 0), &start);
        let last =
            Next { weigher: self.output_weigher.unwrap_or(|_| 0), reads_watermarks: !hides_marks };
        let Feed::Link(results) = (self.assemble)(feed, last, &mut assembly)? else {
            unreachable!("a pipe's results travel on a link")
        };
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

impl<In: Send + 'static, Out: Send + 'static> Linked<'static, In, Out> {
    pub(super) fn start_from<C: Connect<'static, In>>(
        mut self,
        input: C,
    ) -> Result<(C::End, Receiver<Out>), Error> {
        let setup = self.setup.resolve()?;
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

pub(super) fn needs_workers() -> Error {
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
