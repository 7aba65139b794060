//! What a pipeline has been told about how to run, and how two pipelines' instructions combine.

use std::sync::Arc;

use crate::balance::place::Place;
use crate::config::Config;
use crate::error::{Error, ErrorKind};
use crate::metrics::Metrics;
use crate::model::readers::Readers;
use crate::model::saved::{Checkpoint, Position};
use crate::segment::trail::Trail;
use crate::stats::Warning;
use crate::workers::team::{Team, TeamKind};

/// Where a pipeline runs, if not on threads of its own.
pub(super) enum Executor<'a> {
    Pool(Arc<Team<'a>>),
    CallingThread,
}

impl PartialEq for Executor<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Pool(one), Self::Pool(other)) => Arc::ptr_eq(one, other),
            _ => matches!((self, other), (Self::CallingThread, Self::CallingThread)),
        }
    }
}

/// Where a pipeline stands among the versions of a flow.
#[derive(Default)]
pub(crate) struct InSwitch {
    pub(crate) version: u32,
    /// How far the input has got, if that is not for the pipeline's own checkpoint to say.
    pub(crate) position: Option<Position>,
    /// It goes on from a version that still runs.
    pub(crate) is_heir: bool,
    /// That of any merge before it.
    pub(crate) trail: Trail,
    /// The side outputs of earlier versions.
    pub(crate) earlier: Vec<Arc<Readers>>,
}

#[derive(Default)]
pub(super) struct Setup<'a> {
    pub(super) config: Option<Config>,
    /// The first pipe of the pipeline that `config` was given to.
    config_from: usize,
    pub(super) layout: Option<Vec<Place>>,
    pub(super) executor: Option<Executor<'a>>,
    pub(super) metrics: Option<Metrics>,
    pub(super) restored: Option<Checkpoint>,
    /// The results that have been delivered, if the run is to skip those.
    pub(super) delivered: Option<u64>,
    /// In a live switch.
    pub(super) place: Option<InSwitch>,
    /// Why the run cannot start, if it cannot.
    pub(super) problem: Option<&'static str>,
    /// Whether a stage that cannot be saved keeps the run from starting.
    pub(super) is_persistent: bool,
    /// Whether the caller takes the results in a way that shows no marks.
    pub(super) hides_marks: bool,
    /// Whether the call that starts the run also takes its results, and so cannot read a side output.
    pub(super) is_read_by_caller: bool,
    /// The first pipe of each pipeline whose instructions have lost to others.
    overruled: Vec<usize>,
}

/// The workers and the configuration of a setup, with every default filled in.
pub(super) struct Resolved<'a> {
    pub(super) team: Arc<Team<'a>>,
    pub(super) config: Config,
    pub(super) warnings: Vec<Warning>,
}

impl<'a> Setup<'a> {
    pub(super) fn set_config(&mut self, config: Config) {
        let differs = self.config.as_ref().is_some_and(|old| !old.is_same(&config));
        if differs && self.config_from > 0 {
            self.overruled.push(self.config_from);
        }
        (self.config, self.config_from) = (Some(config), 0);
    }

    /// Takes from `later`, which follows so many pipes, whatever this one leaves open.
    pub(super) fn chain(&mut self, later: Self, pipes: usize) {
        let shift = |starts: Vec<Place>| starts.iter().map(|at| at.after_pipes(pipes)).collect();
        if self.config.is_none() {
            self.config_from = later.config_from + pipes;
        }
        self.is_persistent |= later.is_persistent;
        self.problem = self.problem.or(later.problem);
        let conflicts = [
            keep_first(&mut self.config, later.config, Config::is_same),
            keep_first(&mut self.layout, later.layout.map(shift), Vec::eq),
            keep_first(&mut self.executor, later.executor, Executor::eq),
            keep_first(&mut self.metrics, later.metrics, Metrics::is_same),
            keep_first(&mut self.restored, later.restored, PartialEq::eq),
            keep_first(&mut self.delivered, later.delivered, PartialEq::eq),
        ];
        self.overruled.extend(conflicts.contains(&true).then_some(pipes));
        self.overruled.extend(later.overruled.iter().map(|pipe| pipe + pipes));
    }

    pub(super) fn resolve(&mut self) -> Result<Resolved<'a>, Error> {
        let (config, executor) = (self.config.take(), self.executor.take());
        config.iter().try_for_each(Config::check)?;
        let team = match executor {
            None => Team::new(TeamKind::OneRun, config.clone().unwrap_or_default()),
            Some(Executor::CallingThread) => Team::new(TeamKind::Stepped, Config::new()),
            Some(Executor::Pool(team)) if team.includes_this_thread() => {
                let message = "a stage cannot start a pipeline on its own pool, which could then \
                               wait for itself: use `on_calling_thread`";
                return Err(Error::new(ErrorKind::Setup, message));
            }
            Some(Executor::Pool(team)) => team,
        };
        let config = config.unwrap_or_else(|| team.config.clone());
        let mut warnings: Vec<_> =
            self.overruled.iter().map(|&pipe| Warning::ConfigNotUsed { pipe }).collect();
        if !config.has_same_threads(&team.config) && !config.has_same_threads(&Config::new()) {
            warnings.push(Warning::ThreadSettingsNotUsed);
        }
        Ok(Resolved { team, config, warnings })
    }
}

/// Fills `first` from `later` if it is empty. True if both are there, and differ.
fn keep_first<T>(first: &mut Option<T>, later: Option<T>, is_same: fn(&T, &T) -> bool) -> bool {
    match (&first, later) {
        (Some(first), Some(later)) => !is_same(first, &later),
        (_, later) => {
            *first = first.take().or(later);
            false
        }
    }
}
