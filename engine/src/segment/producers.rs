//! The Input as a segment that merges the streams of several senders.

use std::convert::Infallible;
use std::sync::Arc;

use super::clock::TurnClock;
use super::interface::{NextStep, Segment, Turn, Wait};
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

pub(crate) type TimeFunction<'a, T> = Box<dyn Fn(&T) -> i64 + Send + 'a>;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Finished,
    Cut,
}

struct Producer<T> {
    link: InputConsumer<T>,
    received: Batch<T>,
    /// What has been merged.
    position: Position,
    state: State,
}

impl<T> Producer<T> {
    fn has_input(&self) -> bool {
        !self.received.is_empty() || self.link.has_message()
    }

    fn receive_if_empty(&mut self) {
        if self.received.is_empty() && self.link.has_message() {
            self.received.reset();
            self.link.receive(&mut self.received);
        }
    }

    /// The time of its next token. For one that has not arrived, the least that it can have.
    fn next_time(&self, time: &TimeFunction<'_, T>) -> i64 {
        let item = self.received.items.front().filter(|_| self.received.run_len() > 0);
        item.map_or(self.position.time, |item| time(item).max(self.position.time))
    }
}

pub(crate) struct ProducerSegment<'a, T> {
    producers: Vec<Producer<T>>,
    time: Option<TimeFunction<'a, T>>,
    /// In a merge by time, the producer without whose next token nothing can go on.
    awaited: Option<usize>,
    /// In a merge as items arrive, the producer whose turn it is.
    next: usize,
    watermark: i64,
    outlet: Outlet<T>,
    weigher: Weigher<T>,
}

impl<'a, T> ProducerSegment<'a, T> {
    /// `start` has a position for each of the links, of which there is at least one.
    pub(crate) fn new(
        inputs: Vec<InputConsumer<T>>,
        time: Option<TimeFunction<'a, T>>,
        start: &Checkpoint,
        weigher: Weigher<T>,
        links: &LinkSettings,
    ) -> (Self, Inlet<T>) {
        let (outlet, inlet) = link(links, Owner::worker(0));
        let producer = |(link, &position)| Producer {
            link,
            received: Batch::default(),
            position,
            state: State::Open,
        };
        let producers = inputs.into_iter().zip(&start.inputs).map(producer).collect();
        (
            Self {
                producers,
                time,
                awaited: None,
                next: 0,
                watermark: start.watermark,
                outlet,
                weigher,
            },
            inlet,
        )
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
        if producer.received.run_len() > 0 {
            let before = producer.received.items.len();
            producer.received.fill(&mut self.outlet.batch, self.outlet.limits, self.weigher);
            producer.position.items += (before - producer.received.items.len()) as u64;
        } else if let Some(event) = producer.received.pop_event() {
            self.take_event(index, event);
        }
        true
    }

    /// Moves the earliest token, unless that may be one that has not arrived.
    ///
    /// A token's time is never below that of the one before it from the same producer, so this merges
    /// sorted streams, and its order does not depend on when anything arrives.
    fn merge_by_time(&mut self) -> bool {
        let Some(time) = &self.time else { return false };
        self.producers.iter_mut().for_each(Producer::receive_if_empty);
        let open = self.producers.iter().zip(0..).filter(|(it, _)| it.state == State::Open);
        let Some((earliest, index)) = open.map(|(it, index)| (it.next_time(time), index)).min()
        else {
            return false;
        };
        let producer = &mut self.producers[index];
        self.awaited = producer.received.is_empty().then_some(index);
        if producer.received.run_len() > 0 {
            let item = producer.received.pop_item().expect("the run is not empty");
            (producer.position.items, producer.position.time) =
                (producer.position.items + 1, earliest);
            self.outlet.batch.push_item(item, self.weigher);
            return true;
        }
        producer.received.pop_event().map(|event| self.take_event(index, event)).is_some()
    }

    fn take_event(&mut self, index: usize, event: Event<Infallible>) {
        let Producer { position, state, .. } = &mut self.producers[index];
        match event {
            Event::Mark(Mark::End) => *state = State::Finished,
            Event::Cut => *state = State::Cut,
            Event::Mark(mark @ Mark::Watermark(_)) => {
                position.marks += 1;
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
        let unfinished = self.producers.iter().filter(|it| it.state != State::Finished);
        let Some(least) = unfinished.clone().map(|it| it.position.watermark).min() else {
            return self.outlet.batch.push_event(Event::Mark(Mark::End));
        };
        if least > self.watermark {
            self.watermark = least;
            self.outlet.batch.push_event(Event::Mark(Mark::Watermark(least)));
        }
        if unfinished.clone().all(|it| it.state == State::Cut) {
            self.outlet.batch.push_event(Event::Cut);
        }
    }

    fn can_merge(&self) -> bool {
        match self.awaited {
            Some(index) => self.producers[index].has_input(),
            None => self.producers.iter().any(Producer::has_input),
        }
    }
}

impl<'a, T: Send> Segment<'a> for ProducerSegment<'a, T> {
    fn claim(&mut self, owner: Owner) {
        self.producers.iter().for_each(|producer| producer.link.claim(owner));
        self.outlet.claim(owner);
    }

    fn is_ready(&self) -> bool {
        self.outlet.can_flush() || (self.outlet.accepts() && self.can_merge())
    }

    fn wait(&self) -> Option<Wait> {
        Wait::of(!self.outlet.accepts(), || !self.can_merge())
    }

    fn turn(&mut self, _: usize, mut clock: TurnClock, _: &mut Meter) -> Turn<'a> {
        self.outlet.update_size();
        let before = self.outlet.batch.len();
        let merged = Failure::catch(|| {
            while self.outlet.accepts() && clock.has_time() {
                let has_moved = if self.time.is_some() {
                    self.merge_by_time()
                } else {
                    self.merge_as_arrived()
                };
                if !has_moved {
                    break;
                }
                clock.count(1);
            }
            Ok(())
        });
        if let Err(failure) = merged {
            self.outlet.batch.push_event(Event::Failed(failure.at_input()));
        }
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
