//! One worker's part of one run: it runs whichever segment can run, and follows the plan.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::priority::Priority;
use super::run_state::RunState;
use super::scheduled::Scheduled;
use super::team::{Delivery, Team, TeamKind};
use crate::balance::balancer::{REPORT_EVERY, WorkerReport, report_ring};
use crate::balance::growth::Growth;
use crate::balance::place::Role;
use crate::balance::plan::{Change, Plan};
use crate::balance::traffic::Traffic;
use crate::config::Migration;
use crate::link::signals::Owner;
use crate::model::discard::discard;
use crate::segment::clock::TURN;
use crate::segment::interface::{BoxedSegment, NextStep};
use crate::stats::{TraceEvent, TraceKind};
use crate::sync::{Instant, Producer};

pub(super) struct Assignment<'a> {
    pub(super) run: Arc<RunState>,
    worker: usize,
    /// In pipeline order.
    segments: Vec<Scheduled<'a>>,
    /// The newest that this worker has seen.
    plan: Arc<Plan>,
    /// Some segment may not match the plan.
    is_unsettled: bool,
    priority: Priority,
    /// The balancer is not due before this, as far as this worker has seen.
    balancer_due: Instant,
    /// Made for the first report, which a short run never sends.
    reports: Option<Producer<WorkerReport>>,
    trace: Vec<TraceEvent>,
}

impl<'a> Assignment<'a> {
    pub(super) fn new(run: Arc<RunState>, worker: usize, plan: Arc<Plan>) -> Self {
        run.hold();
        run.signals.involve(worker);
        Self {
            balancer_due: run.began,
            run,
            worker,
            segments: Vec::new(),
            plan,
            is_unsettled: false,
            priority: Priority::default(),
            reports: None,
            trace: Vec::new(),
        }
    }

    pub(super) fn has_segments(&self) -> bool {
        !self.segments.is_empty()
    }

    /// When the worker must look at this run again, if nothing wakes it.
    pub(super) fn deadline(&self) -> Option<Instant> {
        let of_segments = self.segments.iter().filter_map(|own| own.segment.deadline());
        of_segments.chain(self.run.settings.deadline).min()
    }

    /// Takes in a segment that was sent under `plan`.
    pub(super) fn add(&mut self, mut scheduled: Scheduled<'a>, plan: Arc<Plan>) {
        scheduled.segment.claim(Owner::worker(self.worker));
        let start = scheduled.segment.extent().start();
        let at = self.segments.partition_point(|own| own.segment.extent().start() < start);
        self.priority.add(&scheduled);
        self.segments.insert(at, scheduled);
        self.adopt(plan);
    }

    fn adopt(&mut self, plan: Arc<Plan>) {
        if plan.epoch > self.plan.epoch {
            self.plan = plan;
        }
        self.is_unsettled = true;
    }

    fn has_newer_plan(&self) -> bool {
        self.run.plans[self.worker].is_newer_than(&self.plan)
    }

    /// Whether the worker has anything to do for this run. Whoever makes this true wakes it.
    #[inline]
    pub(super) fn poll(&mut self) -> bool {
        self.segments.iter_mut().any(|own| own.segment.poll())
            || self.run.signals.is_halted()
            || self.has_newer_plan()
    }

    /// Follows the plan, and runs one turn. Gives the time after it, unless no segment was ready.
    #[inline]
    pub(super) fn step(&mut self, team: &Team<'a>, mut now: Instant) -> Option<Instant> {
        if self.has_newer_plan()
            && let Some(plan) = self.run.plans[self.worker].take()
        {
            self.adopt(plan);
        }
        if self.is_unsettled && self.follow_plan(team) {
            let began = mem::replace(&mut now, Instant::now());
            self.report(WorkerReport::Change(now - began));
        }
        let segment = self.priority.choose(&self.segments)?;
        Some(self.take_turn(team, segment, now))
    }

    fn take_turn(&mut self, team: &Team<'a>, segment: usize, began: Instant) -> Instant {
        // One event of the trace must not span a long pause, since it cannot say when the work was.
        if self.run.settings.has_trace && self.segments[segment].has_paused(began) {
            self.end_period(segment);
        }
        let own = &mut self.segments[segment];
        let metrics = self.run.metrics.as_ref().zip(own.origin.pipe());
        metrics.iter().for_each(|(metrics, pipe)| metrics.begin_turn(self.worker, *pipe, began));
        let (clock, is_metered) = (self.run.settings.clock, is_metered(&self.run, own));
        let (turn, now, lasted) =
            own.turn(began, clock, is_metered, team.config.around_turn.as_ref());

        self.priority.count(own, lasted);
        let counters = &self.run.counters;
        for busy in
            [&counters.workers[self.worker].busy_nanos, &team.members[self.worker].busy_nanos]
        {
            // This worker is the only writer, so it needs no read-modify-write.
            busy.store(busy.load(Relaxed) + lasted.as_nanos() as u64, Relaxed);
        }
        counters.add_filters(turn.counts, || (own.origin, own.segment.name()));
        counters.add_migrations(turn.migrations);
        if self.run.settings.has_trace {
            own.period.filters_alive = counters.filters_alive();
        }
        if let Some((metrics, pipe)) = metrics {
            metrics.end_turn(self.worker, pipe, lasted);
            metrics.pipes[pipe].add_counts(turn.counts, own.measure_growth(now));
            metrics.pipes[pipe].add_migrations(turn.migrations);
            if own.role != Role::Lane && own.segment.extent().ends_pipe {
                let has_ended = matches!(turn.next, NextStep::Ended);
                metrics.set_blocked(pipe, own.is_blocked() && !has_ended, now);
            }
        }
        // The plan may name a filter that has only now been born.
        self.is_unsettled |=
            turn.counts.born > 0 && self.plan.change(&own.segment.extent(), self.worker).is_some();
        if own.is_report_due() {
            self.end_period(segment);
        }
        if self.run.settings.has_trace {
            self.trace_shards(segment, now);
        }
        let has_balanced = self.run_balancer(team, segment, now);
        match turn.next {
            NextStep::Nothing => {}
            NextStep::Joined(plan) => {
                self.report(WorkerReport::Change(lasted));
                self.segments[segment].refit();
                self.adopt(plan);
            }
            NextStep::MustJoin => self.join(segment),
            NextStep::StartLanes(lanes) => {
                lanes.into_iter().for_each(|it| self.start_lane(team, it))
            }
            NextStep::Ended => discard([self.remove(segment)]),
        }
        // The next segment must not be charged for the balancer's time.
        if has_balanced { Instant::now() } else { now }
    }

    fn report(&mut self, report: WorkerReport) {
        if self.run.settings.migration == Migration::Balanced {
            let _ = reports(&mut self.reports, &self.run).push(report);
        }
    }

    /// Reports a segment's recent turns to the balancer and the trace.
    fn end_period(&mut self, segment: usize) {
        let own = &mut self.segments[segment];
        let period = mem::take(&mut own.period);
        let Some((first, last)) = period.span else { return };
        let extent = own.segment.extent();
        self.run.counters.add_times(&extent, period.times, last - self.run.began);
        // A run that ends within its first period needs no balancing.
        let is_wanted = self.reports.is_some() || last - self.run.began >= REPORT_EVERY;
        if is_wanted && is_metered(&self.run, own) {
            let reports = reports(&mut self.reports, &self.run);
            let mut send = |report| _ = reports.push(report);
            send(WorkerReport::Busy {
                time: period.times.busy,
                batches: period.batches,
                calls: period.calls,
            });
            if period.longest_turn > 2 * TURN {
                send(WorkerReport::LongTurn(period.longest_turn));
            }
            if period.spawned > 0 {
                let (born, has_keys) = (period.spawned as f64, own.meter.saw_keys());
                send(WorkerReport::Growth(Growth { end: extent.end(), born, has_keys }));
            }
            if !extent.filters.is_empty() {
                let (start, end) = (extent.start(), extent.end());
                send(WorkerReport::Traffic(Traffic {
                    start,
                    end,
                    taken: period.taken,
                    sent: period.sent,
                }));
            }
            own.meter.report(&extent, period.times.busy, |sample| send(WorkerReport::Cost(sample)));
        }
        let (since, busy, spawned) = (first - self.run.began, period.times.busy, period.spawned);
        self.record(segment, last, period.filters_alive, TraceKind::Ran { since, busy, spawned });
    }

    #[cold]
    fn trace_shards(&mut self, segment: usize, now: Instant) {
        while let Some((shard, lane)) = self.segments[segment].segment.moved_shard() {
            let worker = lane.map_or(self.worker, |lane| self.run.settings.worker_for_lane(lane));
            let before = self.segments[segment].shard_workers.insert(shard, worker);
            if before != Some(worker) {
                let kind = TraceKind::ShardRuns { shard, worker, is_first: before.is_none() };
                self.record(segment, now, self.run.counters.filters_alive(), kind);
            }
        }
    }

    fn record(&mut self, segment: usize, time: Instant, filters_alive: u64, kind: TraceKind) {
        if self.run.settings.has_trace {
            let segment = &mut self.segments[segment].segment;
            let extent = segment.extent();
            self.trace.push(TraceEvent {
                time: time - self.run.began,
                worker: self.worker,
                pipe: extent.origin.pipe(),
                lane: extent.origin.lane(),
                name: segment.name(),
                filters: extent.filters,
                first_alive: segment.first_alive(),
                filters_alive,
                kind,
            });
        }
    }

    /// Runs the balancer if it is due and nobody else has it, and tells whether it did.
    #[inline]
    fn run_balancer(&mut self, team: &Team<'a>, segment: usize, now: Instant) -> bool {
        let run = &*self.run;
        let time = || now - run.began;
        let is_due = match run.settings.migration {
            Migration::Balanced if now < self.balancer_due => false,
            Migration::Balanced => {
                let due = Duration::from_nanos(run.balancer_due.load(Relaxed));
                self.balancer_due = run.began + due;
                now >= self.balancer_due
            }
            Migration::Forced { .. } => true,
            Migration::Off => false,
        };
        let Some(mut balancer) = is_due.then(|| run.balancer.take()).flatten() else {
            return false;
        };
        let plan = if run.settings.migration == Migration::Balanced {
            run.balancer_due.store((time() + REPORT_EVERY).as_nanos() as u64, Relaxed);
            balancer.reports.extend(run.new_reporters.take_news());
            let sharing = if team.kind == TeamKind::Shared { &team.members[..] } else { &[] };
            let others = sharing.iter().zip(&run.counters.workers).map(|(all, own)| {
                all.busy_nanos.load(Relaxed).saturating_sub(own.busy_nanos.load(Relaxed))
            });
            balancer.balance(time(), others)
        } else {
            balancer.scramble(&self.segments[segment].segment.extent())
        };
        if let Some(plan) = plan {
            run.publish(&plan);
        }
        run.balancer.store(Some(balancer));
        true
    }

    /// Splits, moves and joins segments until they match the plan. True if any had to.
    fn follow_plan(&mut self, team: &Team<'a>) -> bool {
        self.is_unsettled = false;
        let (mut at, mut has_changed) = (0, false);
        while let Some(own) = self.segments.get(at) {
            let change = self.plan.change(&own.segment.extent(), self.worker);
            has_changed |= change.is_some();
            match change {
                Some(Change::Split(number)) => at += usize::from(!self.split(at, number)),
                Some(Change::Move(to)) => self.migrate(team, at, to),
                Some(Change::Join) => self.join(at),
                None => at += 1,
            }
        }
        has_changed
    }

    fn split(&mut self, segment: usize, number: u64) -> bool {
        self.end_period(segment);
        let later = self.segments[segment].split(number);
        later.map(|later| self.segments.insert(segment + 1, later)).is_some()
    }

    fn join(&mut self, segment: usize) {
        self.remove(segment).segment.join(Arc::clone(&self.plan));
    }

    fn migrate(&mut self, team: &Team<'a>, segment: usize, to: usize) {
        let filters_alive = self.run.counters.filters_alive();
        self.record(segment, Instant::now(), filters_alive, TraceKind::Moved { to });
        let moved = self.remove(segment);
        self.run.counters.add_migrations(1);
        if let Some((metrics, pipe)) = self.run.metrics.as_ref().zip(moved.origin.pipe()) {
            metrics.pipes[pipe].add_migrations(1);
        }
        self.post(team, to, moved);
    }

    fn start_lane(&self, team: &Team<'a>, lane: BoxedSegment<'a>) {
        let settings = &self.run.settings;
        let worker = settings.worker_for_lane(lane.extent().origin.lane().unwrap_or(0));
        self.post(team, worker, Scheduled::new(lane, settings.batch_items));
    }

    fn post(&self, team: &Team<'a>, to: usize, segment: Scheduled<'a>) {
        team.post(
            to,
            Delivery { run: Arc::clone(&self.run), segment, plan: Arc::clone(&self.plan) },
        );
    }

    fn remove(&mut self, segment: usize) -> Scheduled<'a> {
        self.end_period(segment);
        self.segments.remove(segment)
    }

    /// Drops what is left of a run that is halted.
    pub(super) fn finish(mut self) {
        (0..self.segments.len()).for_each(|segment| self.end_period(segment));
        discard(self.segments.drain(..));
        self.run.counters.add_trace(self.worker, self.trace);
        self.run.release();
    }
}

/// Lanes are balanced by their hub, so the balancer is not told of them.
fn is_metered(run: &RunState, segment: &Scheduled<'_>) -> bool {
    run.settings.migration == Migration::Balanced && segment.role != Role::Lane
}

fn reports<'r>(
    ring: &'r mut Option<Producer<WorkerReport>>,
    run: &RunState,
) -> &'r mut Producer<WorkerReport> {
    ring.get_or_insert_with(|| {
        let (producer, consumer) = report_ring();
        run.new_reporters.push(consumer);
        producer
    })
}
