//! Handing a pipeline to the workers.

use std::sync::Arc;

use super::assembly::{Assembly, Next, Starts};
use super::beginning::Beginning;
use super::inputs::{Connect, FromSource};
use super::linked::Linked;
use super::setup::{Resolved, Setup};
use crate::ends::control::Control;
use crate::ends::receiver::{Receiver, Teardown};
use crate::ends::recovery::Recovery;
use crate::ends::results::Results;
use crate::ends::stepper::Stepper;
use crate::error::{Error, ErrorKind};
use crate::link::feed::Feed;
use crate::link::ring::LinkSettings;
use crate::link::signals::Owner;
use crate::model::persist::cannot_be_saved;
use crate::segment::source::Source;
use crate::stats::Warning;
use crate::workers::launch::Launch;
use crate::workers::team::TeamKind;
use crate::workers::threads::{self, Threads};

impl<'a, In: Send + 'a, Out: Send + 'a> Linked<'a, In, Out> {
    pub(super) fn run_source<R>(
        mut self,
        source: impl Source<In> + 'a,
        consume: impl FnOnce(&mut Results<'_, Out>) -> R,
    ) -> Result<R, Error> {
        self.setup.is_read_by_caller = true;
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

    /// Why it cannot start, if that is known before it is assembled.
    pub(super) fn check(&self) -> Result<(), Error> {
        let is_empty = self.pipes.is_empty().then_some("a pipeline needs at least one stage");
        if let Some(problem) = self.setup.problem.or(is_empty) {
            return Err(Error::new(ErrorKind::Setup, problem));
        }
        if self.setup.is_persistent { self.check_saving() } else { Ok(()) }
    }

    /// Names the first pipe that a checkpoint cannot pass.
    pub(super) fn check_saving(&self) -> Result<(), Error> {
        let unsaved = self.pipes.iter().position(|pipe| !pipe.can_be_saved);
        unsaved.map_or(Ok(()), |at| Err(cannot_be_saved(&self.pipes[at].label(at))))
    }

    /// Hands the segments to the team.
    pub(super) fn launch<C: Connect<'a, In>>(
        mut self,
        Resolved { team, config, mut warnings }: Resolved<'a>,
        input: C,
    ) -> Result<(C::End, Receiver<Out>), Error> {
        self.check()?;
        let inputs = input.count()?;
        if input.follows_fastest() && self.pipes.iter().any(|pipe| pipe.makes_watermarks) {
            warnings.push(Warning::WatermarksAfterMerge);
        }
        let Beginning { start, pipes, tally, is_changed } =
            Beginning::new(self.pipes, inputs, &mut self.setup)?;
        warnings.extend(is_changed.then_some(Warning::ChainChanged));
        let Setup { layout, metrics, hides_marks, is_read_by_caller, place, .. } = self.setup;
        let links = LinkSettings {
            signals: team.signals(inputs + tally.sides.len()),
            limits: config.limits,
            slots: config.ring_slots,
            has_metrics: metrics.is_some(),
            preallocates: config.preallocates,
        };
        let mut assembly = Assembly {
            pipes: Starts::new(pipes, Arc::new(tally), is_read_by_caller),
            links,
            segments: Vec::new(),
            migration: config.migration,
            loads: (0..team.width).map(|_| 0.into()).collect(),
            is_stepped: team.kind == TeamKind::Stepped,
            trail: place.map(|place| place.trail).unwrap_or_default(),
            next_input: Some(start.inputs.iter().fold(0, |sum, it| it.items.wrapping_add(sum))),
            counters: Vec::new(),
        };
        let (feed, end) = input.connect(&mut assembly, self.weigher.unwrap_or(|_| 0), &start);
        let reads_watermarks = !hides_marks || metrics.is_some();
        let last = Next { weigher: self.output_weigher.unwrap_or(|_| 0), reads_watermarks };
        let Feed::Link(results) = self.assemble.assemble(feed, last, &mut assembly)? else {
            unreachable!("a pipe's results travel on a link")
        };
        results.claim(Owner::RECEIVER);
        let Assembly {
            segments, links: LinkSettings { signals, .. }, counters, pipes, trail, ..
        } = assembly;
        trail.link();
        let metrics = metrics.map(|it| it.register(counters, team.len(), Arc::clone(&signals)));
        let recovery = Recovery::new(Arc::clone(&pipes.tally));
        let launch =
            Launch { segments, signals, layout, warnings, metrics, has_sender: C::HAS_SENDER };
        let control = Control(launch.start(&team, &config));
        pipes.attach_sides(Some(&control));
        Ok((end, Receiver::new(results, control, team.config.waiting, recovery)))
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
