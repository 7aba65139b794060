//! Handing a pipeline to the workers.

use std::mem;
use std::sync::Arc;

use super::assembly::{Assembly, Next};
use super::inputs::{Connect, FromSource};
use super::linked::{Declared, Linked};
use super::matching::{Saved, Start, match_stages};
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
use crate::metrics::RunMetrics;
use crate::model::saved::Checkpoint;
use crate::model::tally::Tally;
use crate::segment::source::Source;
use crate::stats::Warning;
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
        Resolved { team, config, mut warnings }: Resolved<'a>,
        input: C,
    ) -> Result<(C::End, Receiver<Out>), Error> {
        let Setup { layout, metrics, restored, problem, is_persistent, hides_marks, .. } =
            self.setup;
        let inputs = input.producers().unwrap_or(1);
        let problem = problem
            .or(self.pipes.is_empty().then_some("a pipeline needs at least one stage"))
            .or((inputs == 0).then_some("a pipeline needs at least one producer"));
        problem.map_or(Ok(()), |problem| Err(Error::new(ErrorKind::Setup, problem)))?;
        let outlines = self.pipes.iter().map(|pipe| pipe.outline.clone()).collect();
        let Beginning { start, pipes, repeated, is_changed } = match restored {
            Some((checkpoint, delivered)) => {
                Beginning::restored(self.pipes, inputs, checkpoint, delivered)?
            }
            None => Beginning::fresh(self.pipes, inputs),
        };
        warnings.extend(is_changed.then_some(Warning::ChainChanged));
        let links = LinkSettings {
            signals: team.signals(input.producers().unwrap_or(0)),
            limits: config.limits,
            slots: config.ring_slots,
            has_metrics: metrics.is_some(),
        };
        let mut assembly = Assembly {
            links,
            segments: Vec::new(),
            pipes: pipes.into_iter().enumerate(),
            migration: config.migration,
            is_persistent,
            loads: (0..team.width).map(|_| 0.into()).collect(),
            is_stepped: team.kind == TeamKind::Stepped,
            tally: Arc::new(Tally::new(&start, repeated)),
            counters: Vec::new(),
        };
        let (feed, end) = input.connect(&mut assembly, self.weigher.unwrap_or(|_| 0), &start);
        let last =
            Next { weigher: self.output_weigher.unwrap_or(|_| 0), reads_watermarks: !hides_marks };
        let Feed::Link(results) = (self.assemble)(feed, last, &mut assembly)? else {
            unreachable!("a pipe's results travel on a link")
        };
        results.claim(Owner::RECEIVER);
        let Assembly { segments, links: LinkSettings { signals, .. }, counters, tally, .. } =
            assembly;
        let metrics = metrics.map(|metrics| {
            let run = Arc::new(RunMetrics { pipes: counters, signals: Arc::clone(&signals) });
            metrics.register(&run);
            run
        });
        let launch =
            Launch { segments, signals, layout, warnings, metrics, has_sender: C::HAS_SENDER };
        let control = Control(launch.start(&team, &config));
        let recovery = Recovery::new(outlines, tally, start.results, repeated);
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

/// What a run begins with.
struct Beginning<'a> {
    /// The positions of its inputs and of its output.
    start: Checkpoint,
    pipes: Vec<Start<'a>>,
    /// How many results it is to skip.
    repeated: u64,
    is_changed: bool,
}

impl<'a> Beginning<'a> {
    fn fresh(chain: Vec<Declared<'a>>, inputs: usize) -> Self {
        let mut start = Checkpoint::empty(inputs);
        let origin = chain.iter().find_map(|pipe| pipe.origin.as_ref());
        let repeated = origin.map_or(0, |origin| origin.carry_into(&mut start));
        let pipes =
            chain.into_iter().map(|pipe| Start { name: pipe.outline.name, ..Start::default() });
        Self { start, pipes: pipes.collect(), repeated, is_changed: false }
    }

    fn restored(
        chain: Vec<Declared<'a>>,
        inputs: usize,
        mut start: Checkpoint,
        delivered: Option<u64>,
    ) -> Result<Self, Error> {
        let refuse = |cause| Err(Error::new(ErrorKind::Checkpoint, cause));
        if start.inputs.len() != inputs {
            return refuse(format!(
                "the checkpoint has {} inputs, and the chain {inputs}",
                start.inputs.len()
            ));
        } else if let Some(delivered) = delivered.filter(|&delivered| delivered < start.results) {
            return refuse(format!(
                "{} results came before the checkpoint, and only {delivered} were delivered: flush the \
                 destination before each save",
                start.results
            ));
        }
        let repeated = delivered.map(|delivered| delivered - start.results);
        let saved = Saved {
            stages: mem::take(&mut start.pipes),
            older_version: start.older_version,
            keeps_lanes: start.keeps_lanes,
            repeated,
        };
        let (pipes, is_changed) = match_stages(chain, saved)?;
        Ok(Self { start, pipes, repeated: repeated.unwrap_or(0), is_changed })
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
