//! One worker: it runs whichever of its segments can run, and reshapes them to match the plan.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::held::Held;
use super::post::{self, Mailboxes};
use super::shared::Shared;
use crate::balance::balancer::{REPORT_EVERY, Report};
use crate::balance::plan::{Change, Plan};
use crate::config::Migration;
use crate::link::bell::{Patience, Waiter};
use crate::link::switchboard::Party;
use crate::segment::Fate;
use crate::stats::{TraceEvent, TraceKind};
use crate::sync::{Instant, Producer};

/// Waking a parked thread costs its neighbour a system call, so a worker that has been busy stays
/// awake for up to this long.
const LONGEST_LINGER: Duration = Duration::from_micros(500);
const POLLS_PER_READING: usize = 16;

pub(super) struct Worker<'a> {
    pub(super) index: usize,
    pub(super) shared: Arc<Shared>,
    /// In pipeline order.
    pub(super) segments: Vec<Held<'a>>,
    pub(super) mailboxes: Mailboxes<'a>,
    pub(super) reports: Producer<Report>,
    pub(super) plan: Arc<Plan>,
    pub(super) migration: Migration,
    pub(super) waiter: Waiter,
    pub(super) trace: Option<Vec<TraceEvent>>,
    /// Some segment may not match the plan.
    pub(super) is_unsettled: bool,
}

impl<'a> Worker<'a> {
    /// Works until the run is halted.
    pub(super) fn work(&mut self) {
        let mut now = Instant::now();
        let mut linger = Duration::ZERO;
        while !self.shared.board.is_halted() {
            if self.shared.desks[self.index].take_news() {
                self.read_news();
            }
            if self.is_unsettled {
                now = self.follow_plan();
            }
            // Downstream first: that empties links, and finds a batch while it is in the cache.
            if let Some(ready) = self.segments.iter().rposition(|held| held.segment.is_ready()) {
                let began = now;
                now = self.take_turn(ready, began);
                linger = (linger + (now - began)).min(LONGEST_LINGER);
            } else {
                let began = now;
                now = self.wait(linger, began);
                linger = linger.saturating_sub(now - began);
            }
            self.shared.time_out(now);
        }
        (0..self.segments.len()).for_each(|segment| self.end_shift(segment));
    }

    /// Waits for something to do, and gives the time after that.
    fn wait(&mut self, linger: Duration, mut now: Instant) -> Instant {
        let Self { index, shared, segments, waiter, .. } = self;
        let bell = shared.board.bell(Party::worker(*index));
        let (spins, mut polls) = (shared.board.workers_spin(), 0usize);
        let is_ready = || {
            // A spinning worker keeps the time as it goes, so that no item waits for the clock.
            polls = polls.wrapping_add(1);
            if spins && polls.is_multiple_of(POLLS_PER_READING) {
                now = Instant::now();
            }
            segments.iter().any(|held| held.segment.is_ready()) || shared.desks[*index].has_news()
        };
        shared.wait(waiter, &[bell], Patience { linger, deadline: None }, is_ready);
        if spins { now } else { Instant::now() }
    }

    fn take_turn(&mut self, segment: usize, began: Instant) -> Instant {
        let is_metered = self.migration == Migration::Balanced;
        let (turn, now) = self.segments[segment].turn(began, is_metered);
        let counters = &self.shared.counters;
        counters.add_census(turn.census);
        // This worker is the only writer, so it needs no read-modify-write.
        let busy = &counters.workers[self.index].busy_nanos;
        busy.store(busy.load(Relaxed) + (now - began).as_nanos() as u64, Relaxed);

        let held = &self.segments[segment];
        // A layout may name a filter that has only now been born.
        self.is_unsettled |=
            turn.census.born > 0 && self.plan.change(&held.segment.extent(), self.index).is_some();
        if held.is_shift_over() && (held.meter.has_samples() || !is_metered) {
            self.end_shift(segment);
        }
        self.run_balancer(segment, now);
        match turn.fate {
            Fate::GoesOn => {}
            Fate::Grew => {
                let _ = self.reports.push(Report::Change(now - began));
                self.segments[segment].reset_meter();
                // The plan that asked for the join may not have been announced here yet.
                self.read_news();
            }
            Fate::MustJoin => self.give_up(segment).segment.join(),
            Fate::Ended => drop(self.give_up(segment)),
        }
        now
    }

    /// Reports a segment's recent turns to the balancer and the trace.
    fn end_shift(&mut self, segment: usize) {
        let held = &mut self.segments[segment];
        let shift = mem::take(&mut held.shift);
        let Some((first, last)) = shift.span else { return };
        if self.migration == Migration::Balanced {
            // A report that finds the ring full only costs the balancer some accuracy.
            let _ = self.reports.push(Report::Batch(shift.slowest_batch));
            held.meter.report(&held.segment.extent(), shift.busy, |sample| {
                let _ = self.reports.push(Report::Cost(sample));
            });
        }
        let since = first - self.shared.began;
        self.record(
            segment,
            last,
            TraceKind::Ran { since, busy: shift.busy, spawned: shift.spawned },
        );
    }

    fn record(&mut self, segment: usize, time: Instant, kind: TraceKind) {
        let Some(trace) = &mut self.trace else { return };
        let segment = &self.segments[segment].segment;
        let extent = segment.extent();
        trace.push(TraceEvent {
            time: time - self.shared.began,
            worker: self.index,
            pipe: extent.pipe,
            name: segment.name(),
            filters: extent.filters,
            filters_alive: self.shared.counters.filters_alive(),
            kind,
        });
    }

    fn give_up(&mut self, segment: usize) -> Held<'a> {
        self.end_shift(segment);
        self.segments.remove(segment)
    }

    fn run_balancer(&self, segment: usize, now: Instant) {
        let shared = &*self.shared;
        let time = now - shared.began;
        let is_due = match self.migration {
            Migration::Balanced => time.as_nanos() as u64 >= shared.balancer_due.load(Relaxed),
            Migration::Forced { .. } => true,
            Migration::Off => false,
        };
        if is_due && let Some(mut balancer) = shared.balancer.take() {
            let plan = if self.migration == Migration::Balanced {
                shared.balancer_due.store((time + REPORT_EVERY).as_nanos() as u64, Relaxed);
                balancer.balance(time)
            } else {
                balancer.scramble(&self.segments[segment].segment.extent())
            };
            // Published while the baton is held, so that no plan overtakes a newer one.
            if let Some(plan) = plan {
                post::publish(shared, &plan);
            }
            shared.balancer.store(Some(balancer));
        }
    }

    fn read_news(&mut self) {
        if let Some(plan) = self.shared.desks[self.index].take_plan() {
            self.plan = plan;
        }
        while let Some(mut held) = self.mailboxes.receive() {
            held.segment.claim(Party::worker(self.index));
            let start = held.segment.extent().start();
            let at = self.segments.partition_point(|own| own.segment.extent().start() < start);
            self.segments.insert(at, held);
        }
        self.is_unsettled = true;
    }

    /// Splits, moves and joins segments until they match the plan, and gives the time after that.
    fn follow_plan(&mut self) -> Instant {
        let began = Instant::now();
        self.is_unsettled = false;
        let mut at = 0;
        while let Some(held) = self.segments.get(at) {
            match self.plan.change(&held.segment.extent(), self.index) {
                Some(Change::Split(number)) => at += usize::from(!self.split(at, number)),
                Some(Change::Move(to)) if self.mailboxes.has_room(to) => self.migrate(at, to),
                Some(Change::Join) => self.give_up(at).segment.join(),
                // A segment that cannot leave yet goes on running here.
                blocked => {
                    self.is_unsettled |= blocked.is_some();
                    at += 1;
                }
            }
        }
        let ended = Instant::now();
        let _ = self.reports.push(Report::Change(ended - began));
        ended
    }

    fn split(&mut self, segment: usize, number: u64) -> bool {
        self.end_shift(segment);
        let held = &mut self.segments[segment];
        let Some(later) = held.segment.split(number) else { return false };
        held.reset_meter();
        let later = Held::new(later, held.stride);
        self.segments.insert(segment + 1, later);
        true
    }

    fn migrate(&mut self, segment: usize, to: usize) {
        self.record(segment, Instant::now(), TraceKind::Moved { to });
        let held = self.give_up(segment);
        self.shared.counters.add_migration();
        self.mailboxes.send(&self.shared, to, held);
    }
}
