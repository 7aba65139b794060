//! Pipes that are never split: a generator that cannot spawn, and the lanes of a partition.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;

use super::body::Body;
use super::clock::TurnClock;
use super::dispatch::Dispatcher;
use super::exit::{Buffer, Seat, Tail, offer};
use super::trail::{NO_ITEM, Tracer};
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::error::{Failure, PipeLabel};
use crate::link::ring::LinkSettings;
use crate::link::signals::Signals;
use crate::model::batch::{Batch, Event, Limits, Weigher};
use crate::model::generator::{Generator, ItemOf, OutOf, PendingFilters, Spawner};
use crate::model::pipe::Pipe;
use crate::model::step::{Fault, Mark, Step};
use crate::stats::FilterCounts;

/// Only an implementation of this knows the types of a pipe's stages.
pub(crate) trait WholePipe<I, O>: Send {
    /// Works until it is finished with the input, the output is full or the time is up. A failure or a
    /// panic becomes the last event of the output.
    fn work(
        &mut self,
        input: &mut Batch<I>,
        output: &mut Batch<O>,
        limits: Limits,
        clock: &mut TurnClock,
    );

    /// Has it keep a trail. Only a pipe without filters can.
    fn trace(&mut self, _: Tracer) {}

    /// Whether it has more to say about input that it has taken.
    fn is_unfinished(&self) -> bool;

    /// Leaves the pipe at its [`Cut`](crate::Cut), if it has one.
    fn cut(&mut self, marks_ahead: Vec<Mark>);

    fn filters(&self) -> u64 {
        0
    }

    fn take_counts(&mut self) -> FilterCounts {
        FilterCounts::default()
    }

    fn measure_growth(&mut self) -> i64 {
        0
    }
}

/// Whether the filters of a generator can exist. If not, the code that runs them is never compiled.
pub(crate) const fn can_spawn<G: Generator>() -> bool {
    size_of::<Option<G::Filter>>() > 0
}

/// `weigher` is how whatever comes next weighs a result.
pub(crate) fn whole_pipe<'a, G: Generator + 'a>(
    pipe: Pipe<G>,
    label: PipeLabel,
    weigher: Weigher<OutOf<G>>,
    links: &LinkSettings,
) -> Box<dyn WholePipe<ItemOf<G>, OutOf<G>> + 'a> {
    let (watermark, signals) = (pipe.watermark, Arc::clone(&links.signals));
    let (seat, given) = Seat::of(pipe);
    if const { can_spawn::<G>() } {
        let body = seat.body(label, given, watermark, links.limits);
        let buffer = Buffer { batch: links.batch(), limits: links.limits };
        let meter = Meter::new(&Extent::single(Role::Stages, Place::INPUT));
        Box::new(WithFilters { body, tail: Tail::new(seat, buffer, weigher), meter, signals })
    } else {
        Box::new(Alone {
            seat,
            label,
            watermark,
            weigher,
            unfinished: None,
            signals,
            tracer: Tracer::OFF,
            causes: Vec::new(),
            calls: 0,
            cause: NO_ITEM,
        })
    }
}

struct Alone<G: Generator> {
    seat: Seat<G>,
    label: PipeLabel,
    watermark: i64,
    weigher: Weigher<OutOf<G>>,
    /// The generator answered `More`, to this mark if any.
    unfinished: Option<Option<Mark>>,
    signals: Arc<Signals>,
    tracer: Tracer,
    /// In the current call of `work`: the cause of each result, the items begun, and what is under way.
    causes: Vec<u32>,
    calls: u32,
    cause: u32,
}

impl<G: Generator> Alone<G> {
    /// Stops at an event that is no mark, and gives it.
    #[inline(never)]
    fn take(
        &mut self,
        input: &mut Batch<ItemOf<G>>,
        (output, limits): (&mut Batch<OutOf<G>>, Limits),
        clock: &mut TurnClock,
    ) -> Result<Option<Event<Infallible>>, Fault> {
        let pending = &mut PendingFilters::default();
        let (first, needs_causes) = (output.items.len(), self.tracer.needs_causes());
        let cx = &mut Spawner { output, pending, limits, weigher: self.weigher };
        while (!input.is_empty() || self.unfinished.is_some())
            && !cx.is_full()
            && !self.signals.is_halted()
            && let allowed @ 1.. = clock.allowance()
        {
            let mut generator = self.seat.generator.as_mut();
            let (mut step, mut mark, mut calls) = (Step::Next, None, 1);
            if let Some(unfinished) = self.unfinished.take() {
                (step, mark) = (generator.map_or(Ok(step), |it| it.resume(cx))?, unfinished);
            } else if input.run_len() > 0 {
                let (mut outcome, signals) = (Ok(step), &*self.signals);
                calls = input.take_run(allowed, |item| {
                    (self.cause, self.calls) = (self.calls, self.calls + 1);
                    let answer = offer(generator.as_deref_mut(), item, cx);
                    while needs_causes && first + self.causes.len() < cx.output.items.len() {
                        self.causes.push(self.cause);
                    }
                    match answer {
                        Ok(Step::Next) => !cx.is_full() && !signals.is_halted(),
                        other => {
                            outcome = other;
                            false
                        }
                    }
                });
                step = outcome?;
            } else {
                self.cause = NO_ITEM;
                match input.pop_event() {
                    Some(Event::Mark(next)) => {
                        (step, mark) =
                            (generator.map_or(Ok(step), |it| it.mark(next, cx))?, Some(next));
                    }
                    other => return Ok(other),
                }
            }
            if needs_causes {
                self.causes.resize(cx.output.items.len() - first, self.cause);
            }
            clock.count(calls);
            if step == Step::More {
                self.unfinished = Some(mark);
                continue;
            }
            if step == Step::Die || mark == Some(Mark::End) {
                drop(self.seat.generator.take());
            }
            if let Some(mark) = mark {
                self.watermark = mark.advance(self.watermark);
                cx.output.push_event(Event::Mark(mark));
            }
        }
        Ok(None)
    }

    /// An item whose call `goes_on`, or has failed, becomes the first of the next entry.
    fn leave_trail(&mut self, results: usize, goes_on: bool) {
        if self.tracer.needs_causes() {
            self.causes.resize(results, self.cause);
            self.tracer.log(results, &self.causes);
            self.causes.clear();
        }
        let is_in_item = goes_on && self.cause != NO_ITEM;
        self.tracer.advance((self.calls - u32::from(is_in_item)) as usize);
        (self.calls, self.cause) = if is_in_item { (1, 0) } else { (0, NO_ITEM) };
    }
}

impl<G: Generator> WholePipe<ItemOf<G>, OutOf<G>> for Alone<G> {
    fn work(
        &mut self,
        input: &mut Batch<ItemOf<G>>,
        output: &mut Batch<OutOf<G>>,
        limits: Limits,
        clock: &mut TurnClock,
    ) {
        let first = output.items.len();
        let taken = Failure::catch(|| self.take(input, (output, limits), clock));
        self.leave_trail(output.items.len() - first, taken.is_err() || self.unfinished.is_some());
        let event = match taken {
            Ok(None) => return,
            Ok(Some(Event::Barrier(mut barrier))) => {
                barrier.pipe.watermark = self.watermark;
                self.seat.save(barrier, &self.label).unwrap_or_else(Event::Failed)
            }
            Ok(Some(event)) => event,
            Err(failure) => {
                let error = failure.at_generator(&self.label);
                self.tracer.blame(&error, (self.cause != NO_ITEM).then_some(0));
                Event::Failed(error)
            }
        };
        if let Event::Cut = event {
            self.cut(Vec::new());
        }
        output.push_event(event);
    }

    fn trace(&mut self, tracer: Tracer) {
        self.tracer = tracer;
    }

    fn is_unfinished(&self) -> bool {
        self.unfinished.is_some()
    }

    fn cut(&mut self, marks_ahead: Vec<Mark>) {
        self.seat.leave(&self.label, PendingFilters::default, self.watermark, marks_ahead);
    }
}

struct WithFilters<G: Generator> {
    body: Body<G::Filter>,
    tail: Tail<G, Buffer<OutOf<G>>>,
    /// It never samples, since there is nothing to balance.
    meter: Meter,
    signals: Arc<Signals>,
}

impl<G: Generator> WholePipe<ItemOf<G>, OutOf<G>> for WithFilters<G> {
    fn work(
        &mut self,
        input: &mut Batch<ItemOf<G>>,
        output: &mut Batch<OutOf<G>>,
        limits: Limits,
        clock: &mut TurnClock,
    ) {
        let Self { body, tail, meter, signals } = self;
        if body.stack.is_empty() {
            let mut admitted = body.spare();
            input.widen_into(&mut admitted);
            body.push_flow(0, admitted);
        }
        tail.outlet.limits = limits;
        mem::swap(output, &mut tail.outlet.batch);
        let mut dispatcher =
            Dispatcher { body, exit: tail, meter, signals, clock: clock.clone(), calls: 0 };
        dispatcher.turn();
        *clock = dispatcher.clock;
        mem::swap(output, &mut tail.outlet.batch);
        if body.filters.is_sparse() && !body.is_ending {
            body.compact();
        }
    }

    fn is_unfinished(&self) -> bool {
        !self.body.stack.is_empty()
    }

    fn cut(&mut self, marks_ahead: Vec<Mark>) {
        let Body { label, filters, effects, .. } = &mut self.body;
        self.tail.seat.leave(label, || filters.take_all(), effects.watermark, marks_ahead);
    }

    fn filters(&self) -> u64 {
        self.body.filters.end()
    }

    fn take_counts(&mut self) -> FilterCounts {
        mem::take(&mut self.body.filters.counts)
    }

    fn measure_growth(&mut self) -> i64 {
        self.body.filters.measure_growth()
    }
}
