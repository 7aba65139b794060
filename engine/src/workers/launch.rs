//! The first placement of a run's segments.

use std::collections::HashSet;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::inbox::Inbox;
use super::run_state::{PlanSlot, RunSettings, RunState};
use super::scheduled::Scheduled;
use super::team::{Delivery, Team, TeamKind};
use crate::balance::balancer::Balancer;
use crate::balance::place::{Extent, Place};
use crate::balance::plan::{Change, Plan};
use crate::config::{Config, Migration};
use crate::link::signals::{Owner, Signals};
use crate::metrics::RunMetrics;
use crate::segment::clock::ClockSettings;
use crate::segment::interface::BoxedSegment;
use crate::stats::{Counters, Warning};
use crate::sync::{AtomicCell, AtomicUsize, Instant};

/// A pipeline that has been turned into segments.
pub(crate) struct Launch<'a> {
    /// The Input if it runs on a worker, and then each pipe, in order.
    pub(crate) segments: Vec<BoxedSegment<'a>>,
    pub(crate) signals: Arc<Signals>,
    pub(crate) layout: Option<Vec<Place>>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) metrics: Option<Arc<RunMetrics>>,
    pub(crate) has_sender: bool,
}

impl<'a> Launch<'a> {
    /// Posts each segment to its first worker.
    pub(crate) fn start(self, team: &Team<'a>, config: &Config) -> Arc<RunState> {
        let Self { mut segments, signals, layout, mut warnings, metrics, has_sender } = self;
        warnings.extend(shares_cores(team).then_some(Warning::WorkersShareCores));
        let began = Instant::now();
        let (migration, seed) = match config.migration {
            Migration::Balanced if team.usable == 1 => (Migration::Off, 0),
            Migration::Forced { seed } => (config.migration, seed),
            migration => (migration, 0),
        };
        let extents: Vec<_> = segments.iter().map(|segment| segment.extent()).collect();
        let settings = RunSettings {
            clock: ClockSettings::new(has_sender, matches!(migration, Migration::Forced { .. })),
            migration,
            deadline: config.timeout.and_then(|timeout| began.checked_add(timeout)),
            has_trace: config.trace,
            batch_items: config.limits.count,
            home: team.take_home(),
            width: team.width,
            has_own_threads: team.kind == TeamKind::OneRun,
        };
        let plan = Arc::new(first_plan(team, &settings, layout, &extents));
        let balancer = (migration != Migration::Off).then(|| {
            let preferred = from_home(settings.home, team.usable).collect();
            Box::new(Balancer::new(&plan, preferred, team.len(), seed))
        });
        let given_filters = segments.iter().map(|segment| segment.given_filters()).sum();
        let stages =
            segments.iter().zip(&extents).map(|(segment, own)| (own.origin.pipe(), segment.name()));
        let run = Arc::new(RunState {
            signals,
            counters: Counters::new(team.len(), stages, given_filters, warnings),
            metrics,
            members: Arc::clone(&team.members),
            settings,
            began,
            // This thread's own hold, so that the run is not over before all of it is posted.
            holders: AtomicUsize::new(1),
            plans: (0..team.len()).map(|_| PlanSlot::default()).collect(),
            balancer: CachePadded::new(AtomicCell::new(balancer)),
            balancer_due: CachePadded::default(),
            new_reporters: Inbox::default(),
        });

        // Nothing is posted until every link has its first size and both its owners.
        let mut placed = Vec::new();
        segments.reverse();
        while let Some(mut segment) = segments.pop() {
            let worker = plan.worker_at(segment.extent().start());
            if let Some(Change::Split(number)) = plan.change(&segment.extent(), worker) {
                segments.extend(segment.split(number));
            }
            segment.claim(Owner::worker(worker));
            segment.place_lanes(&|lane| settings.worker_for_lane(lane));
            placed.push((worker, Scheduled::new(segment, settings.batch_items)));
        }
        // Downstream first, so that no segment begins before those that it feeds are there.
        for (worker, segment) in placed.into_iter().rev() {
            team.post(worker, Delivery { run: Arc::clone(&run), segment, plan: Arc::clone(&plan) });
        }
        run.release();
        run
    }
}

/// Whether two of the workers are pinned to the same core.
fn shares_cores(team: &Team<'_>) -> bool {
    let mut taken = HashSet::new();
    team.members.iter().filter_map(|member| member.core.get()).any(|core| !taken.insert(core))
}

/// So many workers, beginning with `home`.
fn from_home(home: usize, workers: usize) -> impl Iterator<Item = usize> + Clone {
    (home..workers).chain(0..home)
}

fn first_plan(
    team: &Team<'_>,
    settings: &RunSettings,
    layout: Option<Vec<Place>>,
    extents: &[Extent],
) -> Plan {
    // Most of a pool's runs are over before a second worker would have woken up.
    let starts_small = team.kind == TeamKind::Shared && settings.migration == Migration::Balanced;
    match layout {
        Some(starts) => Plan::contiguous(starts, from_home(settings.home, team.len())),
        None => Plan::contiguous(
            Plan::even_starts(extents, if starts_small { 1 } else { team.usable }),
            from_home(settings.home, team.usable),
        ),
    }
}
