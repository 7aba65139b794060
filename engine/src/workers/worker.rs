//! One worker, apart from any thread: a step at a time, it serves every run that it has a part of.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::assignment::Assignment;
use super::team::{Delivery, Team, TeamKind};
use crate::config::Waiting;
use crate::error::Failure;
use crate::link::notifier::{WaitLimit, Waiter};
use crate::sync::{self, Instant};

/// Waking a parked thread costs its neighbour a system call, so a worker that has been busy stays
/// awake for up to this long.
const LONGEST_LINGER: Duration = Duration::from_micros(500);
/// A pool's worker stays awake this long after a run, since small runs often come in a row.
const LINGER_AFTER_RUN: Duration = Duration::from_micros(50);
/// A spinning worker yields after a multiple of this, so one reading comes just after each yield.
const POLLS_PER_READING: usize = 16;

pub(crate) struct Worker<'a> {
    index: usize,
    team: Arc<Team<'a>>,
    assignments: Vec<Assignment<'a>>,
    /// The runs take turns, so that a busy one starves no other.
    next: usize,
    waiter: Waiter,
    /// How much longer it may stay awake without work.
    linger: Duration,
}

impl<'a> Worker<'a> {
    /// Worker `index` of a team, on the calling thread.
    pub(crate) fn new(team: Arc<Team<'a>>, index: usize) -> Self {
        let _ = team.members[index].thread.set(sync::current().id());
        let waiter = Waiter::new(team.config.waiting);
        Self { index, team, assignments: Vec::new(), next: 0, waiter, linger: Duration::ZERO }
    }

    /// Works until the team is closed.
    pub(super) fn work(&mut self) {
        let mut now = Instant::now();
        while !self.is_done() {
            let began = now;
            if let Some(ended) = self.step(began) {
                now = ended;
                // Subtracting instants is slow enough to delay the next item.
                if self.linger < LONGEST_LINGER {
                    self.linger = (self.linger + (now - began)).min(LONGEST_LINGER);
                }
            } else {
                now = self.wait(began);
            }
        }
    }

    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.team.is_closed()
    }

    /// Runs one turn, and gives the time after it, unless there was nothing to do.
    #[inline]
    pub(crate) fn step(&mut self, now: Instant) -> Option<Instant> {
        if self.team.inboxes[self.index].has_news() {
            self.take_deliveries();
        }
        for _ in 0..self.assignments.len() {
            self.next = if self.next + 1 < self.assignments.len() { self.next + 1 } else { 0 };
            let assignment = &mut self.assignments[self.next];
            if assignment.run.signals.is_halted() || assignment.run.time_out(now) {
                self.finish_run();
                return Some(Instant::now());
            }
            // A stage's panic is caught closer to it. Any other must still end only its own run.
            match panic::catch_unwind(AssertUnwindSafe(|| assignment.step(&self.team, now))) {
                Ok(None) => {}
                Ok(ended) => return ended,
                Err(payload) => {
                    assignment.run.signals.abort(Failure::panicked(payload).outside_stages());
                    return Some(Instant::now());
                }
            }
        }
        None
    }

    fn take_deliveries(&mut self) {
        for Delivery { run, segment, plan } in self.team.inboxes[self.index].take_news() {
            let known = self.assignments.iter().position(|own| Arc::ptr_eq(&own.run, &run));
            let at = known.unwrap_or_else(|| {
                let assignment = Assignment::new(Arc::clone(&run), self.index, Arc::clone(&plan));
                self.assignments.push(assignment);
                self.assignments.len() - 1
            });
            self.assignments[at].add(segment, plan);
            run.release();
        }
    }

    fn finish_run(&mut self) {
        self.assignments.remove(self.next).finish();
        self.linger = self.linger.max(LINGER_AFTER_RUN);
        if self.team.kind != TeamKind::Shared {
            self.team.close();
        }
    }

    /// Waits for something to do, and gives the time after that.
    fn wait(&mut self, mut now: Instant) -> Instant {
        let Self { index, team, assignments, waiter, linger, .. } = self;
        // A spinning worker without a segment would only keep a core from the caller.
        let spins = team.spins() && assignments.iter().any(Assignment::has_segments);
        if team.spins() {
            waiter.waiting = if spins { Waiting::Spin } else { Waiting::Adaptive };
        }
        let deadline = assignments.iter().filter_map(Assignment::deadline).min();
        let (inbox, mut polls) = (&team.inboxes[*index], 0usize);
        let limit = WaitLimit { linger: *linger, deadline };
        waiter.wait(&[&team.notifiers[*index]], limit, || {
            // A spinning worker keeps the time as it goes, so that no item waits for the clock.
            if spins && polls > 0 && polls.is_multiple_of(POLLS_PER_READING) {
                now = Instant::now();
            }
            polls = polls.wrapping_add(1);
            assignments.iter_mut().any(Assignment::poll) || inbox.has_news() || team.is_closed()
        });
        if !spins {
            let began = mem::replace(&mut now, Instant::now());
            *linger = linger.saturating_sub(now - began);
        }
        now
    }

    /// Has `waker` woken by the next thing to do. The caller must step once more before it sleeps.
    pub(crate) fn wake_on_work(&mut self, waker: &Waker) {
        self.waiter.arm_for_task(&self.team.notifiers[self.index], waker);
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.team.close();
        for assignment in self.assignments.drain(..) {
            self.team.cancel(&assignment.run);
            assignment.finish();
        }
        self.team.refuse_deliveries(self.index);
    }
}
