//! The Input as a segment that merges the streams of several senders.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use super::clock::TurnClock;
use super::interface::{NextStep, Segment, Turn, Wait};
use super::trail::Tracer;
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::balance::sizing::Work;
use crate::error::Failure;
use crate::link::input::InputConsumer;
use crate::link::ring::{Inlet, LinkSettings, Outlet, link};
use crate::link::signals::Owner;
use crate::model::batch::{Batch, Event, Weigher};
use crate::model::saved::{Checkpoint, Position};
use crate::model::step::Mark;
use crate::operators::watermarks::Lateness;
use crate::sync::Instant;

pub(crate) type TimeFunction<'a, T> = Box<dyn Fn(&T) -> i64 + Send + 'a>;

/// How the streams are merged.
pub(crate) struct Merging<'a, T> {
    /// By the time of their items, or else as they arrive.
    pub(crate) time: Option<TimeFunction<'a, T>>,
    pub(crate) watermarks: Option<(TimeFunction<'a, T>, Lateness)>,
    pub(crate) idle_after: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
enum ProducerState {
    Open,
    Finished,
    Cut,
}

struct Producer<T> {
    link: InputConsumer<T>,
    received: Batch<T>,
    /// What has been merged.
    position: Position,
    state: ProducerState,
    /// When it was last seen to have something to merge.
    last_heard: Instant,
}

impl<T> Producer<T> {
    fn has_input(&self) -> bool {
        !self.received.is_empty() || self.link.has_message()
    }

    fn receive_if_empty(&mut self) {
        if self.received.is_empty() && self.link.has_message() {
            self.last_heard = Instant::now();
            self.received.reset();
            self.link.receive(&mut self.received);
        }
    }

    /// Whether the merge has to reckon with it.
    fn is_active(&self) -> bool {
        self.state == ProducerState::Open && !(self.position.is_idle && self.received.is_empty())
    }

    fn next_item(&self) -> Option<&T> {
        self.received.items.front().filter(|_| self.received.run_len() > 0)
    }

    /// The time of its next token. For one that has not arrived, the least that it can have. A jump that has
    /// not been confirmed goes at once, or it would hold up all that its producer sends after it.
    fn next_time(&self, time: &TimeFunction<'_, T>, merging: &Merging<T>) -> i64 {
        let Position { watermark, jump, time: reached, .. } = self.position;
        let is_doubtful = |item: &&T| {
            merging
                .watermarks
                .as_ref()
                .is_some_and(|(time, lateness)| lateness.is_doubtful(time(item), watermark, jump))
        };
        self.next_item().filter(|it| !is_doubtful(it)).map_or(reached, |it| time(it).max(reached))
    }
}

pub(crate) struct ProducerSegment<'a, T> {
    producers: Vec<Producer<T>>,
    merging: Merging<'a, T>,
    /// In a merge by time, the producer without whose next token nothing can go on.
    awaited: Option<usize>,
    /// In a merge as items arrive, the producer whose turn it is.
    next: usize,
    watermark: i64,
    outlet: Outlet<T>,
    weigher: Weigher<T>,
    tracer: Tracer,
    /// The producer of each item of this turn.
    senders: Vec<u32>,
}

impl<'a, T> ProducerSegment<'a, T> {
    /// `start` has a position for each of the links, of which there is at least one.
    pub(crate) fn new(
        (inputs, merging): (Vec<InputConsumer<T>>, Merging<'a, T>),
        start: &Checkpoint,
        (weigher, tracer): (Weigher<T>, Tracer),
        links: &LinkSettings,
    ) -> (Self, Inlet<T>) {
        let (outlet, inlet) = link(links, Owner::worker(0));
        let producer = |(link, &position)| Producer {
            link,
            received: links.batch(),
            position,
            state: ProducerState::Open,
            last_heard: Instant::now(),
        };
        let segment = Self {
            producers: inputs.into_iter().zip(&start.inputs).map(producer).collect(),
            merging,
            awaited: None,
            next: 0,
            watermark: start.watermark,
            outlet,
            weigher,
            tracer,
            senders: Vec::with_capacity(if links.preallocates { links.limits.count } else { 0 }),
        };
        (segment, inlet)
    }

    /// Moves a run or an event from the next producer that has any. False if none has.
    fn merge_as_arrived(&mut self) -> bool {
        let count = self.producers.len();
        let mut in_turn = (self.next..count).chain(0..self.next);
        let Some(index) = in_turn.find(|&index| self.producers[index].has_input()) else {
            return false;
        };
        self.next = (index + 1) % count;
        let producer = &mut self.producers[index];
        producer.receive_if_empty();
        if producer.received.run_len() == 0 {
            producer.received.pop_event().into_iter().for_each(|it| self.take_event(index, it));
        } else if self.merging.watermarks.is_some() {
            while self.producers[index].received.run_len() > 0 && self.outlet.accepts() {
                self.take_item(index);
            }
        } else {
            let before = producer.received.items.len();
            producer.received.fill(&mut self.outlet.batch, self.outlet.limits, self.weigher);
            let moved = before - producer.received.items.len();
            self.count_items(index, moved);
        }
        true
    }

    /// Moves the earliest token, unless that may be one that has not arrived.
    ///
    /// A token's time is never below that of the one before it from the same producer, so this merges
    /// sorted streams, and its order does not depend on when anything arrives.
    fn merge_by_time(&mut self) -> bool {
        let Some(time) = &self.merging.time else { return false };
        self.producers.iter_mut().for_each(Producer::receive_if_empty);
        let active = self.producers.iter().zip(0..).filter(|(it, _)| it.is_active());
        let first = active.map(|(it, index)| (it.next_time(time, &self.merging), index)).min();
        self.awaited = first.map(|it| it.1).filter(|&it| self.producers[it].received.is_empty());
        let Some((earliest, index)) = first else { return false };
        let producer = &mut self.producers[index];
        if producer.received.run_len() > 0 {
            producer.position.time = earliest;
            self.take_item(index);
            return true;
        }
        producer.received.pop_event().map(|event| self.take_event(index, event)).is_some()
    }

    /// Moves a producer's next item, after any watermark that it raises.
    #[inline]
    fn take_item(&mut self, index: usize) {
        let Producer { received, position, .. } = &mut self.producers[index];
        let Some(item) = received.pop_item() else { return };
        if let Some((time, lateness)) = &self.merging.watermarks
            && let Some(raised) =
                lateness.follow(time(&item), position.watermark, &mut position.jump)
        {
            (position.watermark, position.is_idle) = (raised, false);
            self.send_watermark_or_end();
        }
        self.outlet.batch.push_item(item, self.weigher);
        self.count_items(index, 1);
    }

    #[inline]
    fn count_items(&mut self, index: usize, count: usize) {
        let position = &mut self.producers[index].position;
        (position.items, position.is_idle) = (position.items + count as u64, false);
        self.senders.extend(std::iter::repeat_n(index as u32, count));
    }

    fn take_event(&mut self, index: usize, event: Event<Infallible>) {
        let Producer { position, state, .. } = &mut self.producers[index];
        match event {
            Event::Mark(Mark::End) => *state = ProducerState::Finished,
            Event::Cut => *state = ProducerState::Cut,
            Event::Idle => position.is_idle = true,
            Event::Mark(mark @ Mark::Watermark(_)) => {
                (position.marks, position.is_idle) = (position.marks + 1, false);
                (position.watermark, position.time) =
                    (mark.advance(position.watermark), mark.advance(position.time));
            }
            Event::Barrier(mut barrier) => {
                barrier.checkpoint.inputs = self.producers.iter().map(|it| it.position).collect();
                barrier.checkpoint.watermark = self.watermark;
                return self.outlet.batch.push_event(Event::Barrier(barrier));
            }
            other => {
                position.marks += 1;
                return self.outlet.batch.push_event(other);
            }
        }
        self.send_watermark_or_end();
    }

    fn send_watermark_or_end(&mut self) {
        // A producer that was cut may go on in another run, so it still holds the watermark back.
        let unfinished = self.producers.iter().filter(|it| it.state != ProducerState::Finished);
        let watermark = |it: &Producer<T>| it.position.watermark;
        if unfinished.clone().next().is_none() {
            return self.outlet.batch.push_event(Event::Mark(Mark::End));
        }
        // Once all are idle, it does not matter which was last.
        let least = unfinished.clone().filter(|it| !it.position.is_idle).map(watermark).min();
        let next = least.or_else(|| self.producers.iter().map(watermark).max());
        if let Some(raised) = next.filter(|&next| next > self.watermark) {
            self.watermark = raised;
            self.outlet.batch.push_event(Event::Mark(Mark::Watermark(raised)));
        }
        if unfinished.clone().all(|it| it.state == ProducerState::Cut) {
            self.outlet.batch.push_event(Event::Cut);
        }
    }

    fn can_merge(&self) -> bool {
        let is_back = |it: &Producer<T>| !it.is_active() && it.has_input();
        match self.awaited {
            Some(index) => self.producers[index].has_input() || self.producers.iter().any(is_back),
            None => self.producers.iter().any(Producer::has_input),
        }
    }

    /// The silent producer that will be the first to count as idle, and when.
    fn next_time_out(&self) -> Option<(Instant, usize)> {
        let timeout = self.merging.idle_after.filter(|_| self.outlet.accepts())?;
        let silent =
            self.producers.iter().zip(0..).filter(|(it, _)| it.is_active() && !it.has_input());
        silent.filter_map(|(it, index)| Some((it.last_heard.checked_add(timeout)?, index))).min()
    }

    fn timed_out(&self) -> Option<usize> {
        self.next_time_out().filter(|(time, _)| *time <= Instant::now()).map(|(_, index)| index)
    }

    fn merge(&mut self, clock: &mut TurnClock) {
        self.set_silent_aside();
        while self.outlet.accepts() && clock.has_time() {
            let by_time = self.merging.time.is_some();
            let has_moved = if by_time { self.merge_by_time() } else { self.merge_as_arrived() };
            if !has_moved {
                break;
            }
            clock.count(1);
        }
    }

    /// A producer whose items wait for room is not silent.
    fn set_silent_aside(&mut self) {
        if self.merging.idle_after.is_some() {
            let (now, producers) = (Instant::now(), self.producers.iter_mut());
            producers.filter(|it| it.has_input()).for_each(|it| it.last_heard = now);
        }
        while let Some(index) = self.timed_out() {
            self.take_event(index, Event::Idle);
            self.awaited = None;
        }
    }
}

impl<'a, T: Send> Segment<'a> for ProducerSegment<'a, T> {
    fn claim(&mut self, owner: Owner) {
        self.producers.iter().for_each(|producer| producer.link.claim(owner));
        self.outlet.claim(owner);
    }

    fn is_ready(&self) -> bool {
        self.outlet.can_flush()
            || (self.outlet.accepts() && self.can_merge())
            || self.timed_out().is_some()
    }

    fn deadline(&self) -> Option<Instant> {
        self.next_time_out().map(|(time, _)| time)
    }

    fn wait(&self) -> Option<Wait> {
        Wait::of(!self.outlet.accepts(), || !self.can_merge())
    }

    fn turn(&mut self, _: usize, mut clock: TurnClock, _: &mut Meter) -> Turn<'a> {
        self.outlet.update_size();
        let before = self.outlet.batch.len();
        if let Err(failure) = Failure::catch_panic(|| self.merge(&mut clock)) {
            self.outlet.batch.push_event(Event::Failed(failure.at_input()));
        }
        self.tracer.log_merged(&self.senders, self.producers.iter().map(|it| it.position.items));
        self.senders.clear();
        let taken = self.outlet.batch.len() - before;
        self.outlet.flush();
        self.producers.iter_mut().for_each(|producer| producer.link.wake_sender());
        let next = if self.outlet.has_ended() { NextStep::Ended } else { NextStep::Nothing };
        Turn { work: Work { taken, calls: 0 }, completes_batch: true, next, ..Turn::default() }
    }

    fn extent(&self) -> Extent {
        Extent::single(Role::Stages, Place::INPUT)
    }

    fn name(&self) -> Arc<str> {
        "input".into()
    }
}
