//! The job of running function stages over a block. Only its innermost loop knows their types.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::marker::PhantomData;
use std::mem;
use std::sync::Arc;

use super::batches::Batches;
use super::lanes::Job;
use crate::error::Failure;
use crate::link::signals::Signals;
use crate::model::batch::{Batch, Event, Limits, Weighers, weigh};
use crate::model::cursor::{Appender, push_in_place};
use crate::model::step::{Fault, Mark, NO_WATERMARK};
use crate::operators::steps::{Flow, Sink, Steps};
use crate::segment::clock::TurnClock;

pub(crate) type BoxedMapper<'a, I, O> = Box<dyn Mapper<'a, I, O> + 'a>;

/// Function stages, of which each lane has its own instance.
pub(crate) trait Mapper<'a, I, O>: Send {
    /// An instance that has not run.
    fn another(&self) -> BoxedMapper<'a, I, O>;

    /// Takes items and marks until they run out, or the writer says stop.
    fn map(&mut self, input: &mut Batch<I>, writer: &mut Writer<O>, signals: &Signals);

    /// Whether it has stopped in the middle of an item.
    fn is_unfinished(&self) -> bool {
        false
    }

    fn each_watermark(&mut self, _: &mut dyn FnMut(&mut i64)) {}
}

impl<'a, S: Steps + Clone + Send + 'a> Mapper<'a, S::In, S::Out> for S {
    fn another(&self) -> BoxedMapper<'a, S::In, S::Out> {
        Box::new(self.clone())
    }

    fn map(&mut self, input: &mut Batch<S::In>, writer: &mut Writer<S::Out>, signals: &Signals) {
        let Batch { items, events, bytes, .. } = &mut *writer.batch;
        let mut sink = Filling {
            items: Appender::of(items, writer.allowance),
            events,
            bytes,
            format: writer.format,
            allowance: writer.allowance,
            highest: &mut writer.highest,
            fault: &mut writer.fault,
        };
        let mut is_stopped = self.resume(&mut sink).is_break();
        while !is_stopped {
            input.take_run(usize::MAX, |item| {
                is_stopped = self.push(item, &mut sink).is_break() || signals.is_halted();
                !is_stopped
            });
            if !is_stopped {
                let Some(Event::Mark(mark)) = input.pop_event() else { break };
                is_stopped = sink.mark(mark).is_break();
            }
        }
        writer.allowance = sink.allowance;
    }

    fn is_unfinished(&self) -> bool {
        Steps::is_unfinished(self)
    }

    fn each_watermark(&mut self, visit: &mut dyn FnMut(&mut i64)) {
        Steps::each_watermark(self, visit);
    }
}

/// No function at all, before a keyed stage. It moves whole batches.
pub(crate) struct Unchanged<T>(pub(crate) PhantomData<fn(T) -> T>);

impl<'a, T: 'a> Mapper<'a, T, T> for Unchanged<T> {
    fn another(&self) -> BoxedMapper<'a, T, T> {
        Box::new(Self(PhantomData))
    }

    fn map(&mut self, input: &mut Batch<T>, writer: &mut Writer<T>, _: &Signals) {
        writer.highest = input.advance(writer.highest);
        input.append_to(writer.batch);
    }
}

/// How a stage's results are put into batches.
pub(crate) struct Format<O> {
    pub(crate) limits: Limits,
    pub(crate) weigher: Weighers<O>,
    /// Whether anything after this point can see a watermark.
    pub(crate) has_watermarks: bool,
}

impl<O> Clone for Format<O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O> Copy for Format<O> {}

/// The batch that steps fill, from which nothing has been taken, and how much they may do.
pub(crate) struct Writer<'w, O> {
    batch: &'w mut Batch<O>,
    format: Format<O>,
    /// How many more values the steps may take. Each gives one result at most.
    allowance: usize,
    highest: i64,
    fault: Option<Fault>,
}

/// A [`Writer`] during one call.
struct Filling<'w, O> {
    items: Appender<'w, O>,
    events: &'w mut VecDeque<(usize, Event<Infallible>)>,
    bytes: &'w mut usize,
    format: Format<O>,
    allowance: usize,
    highest: &'w mut i64,
    fault: &'w mut Option<Fault>,
}

impl<O> Filling<'_, O> {
    #[inline(always)]
    fn mark(&mut self, mark: Mark) -> Flow {
        if let Mark::Watermark(time) = mark {
            self.watermark(time);
        } else {
            self.events.push_back((self.items.len(), Event::Mark(mark)));
        }
        if let Mark::Beacon(bytes) = mark { self.add_weight(bytes) } else { self.skip() }
    }

    #[inline(always)]
    fn add_weight(&mut self, bytes: usize) -> Flow {
        *self.bytes = self.bytes.saturating_add(bytes);
        self.skip()?;
        if *self.bytes >= self.format.limits.bytes { Flow::Break(()) } else { Flow::Continue(()) }
    }
}

impl<O> Sink<O> for Filling<'_, O> {
    #[inline(always)]
    fn push(&mut self, result: O) -> Flow {
        let bytes = weigh(&result, |it| self.format.weigher.weigh(it));
        self.items.push(result);
        if mem::needs_drop::<O>() { self.add_weight(bytes) } else { self.skip() }
    }

    #[inline(always)]
    fn skip(&mut self) -> Flow {
        self.allowance -= 1;
        if self.allowance == 0 { Flow::Break(()) } else { Flow::Continue(()) }
    }

    #[inline(always)]
    fn fail(&mut self, fault: Fault) -> Flow {
        *self.fault = Some(fault);
        Flow::Break(())
    }

    #[inline(always)]
    fn watermark(&mut self, time: i64) {
        if self.format.has_watermarks {
            *self.highest = time.max(*self.highest);
            let position = self.items.len();
            push_in_place(self.events, || (position, Event::Mark(Mark::Watermark(time))));
        }
    }
}

/// It goes back to the hub when its output is full or its turn is over, even if input is left.
pub(super) struct MapJob<'a, I, O> {
    pub(super) input: Batches<I>,
    pub(super) output: Batches<O>,
    /// The most output.
    pub(super) most: Limits,
    /// The steps, if they have stopped in the middle of an item.
    pub(super) unfinished: Option<BoxedMapper<'a, I, O>>,
    /// Steps that have finished such an item. They stand in for the next ones that stop.
    spare: Option<BoxedMapper<'a, I, O>>,
    /// The last watermark of each step that makes them, as far as this job knows.
    pub(super) watermarks: Vec<i64>,
    /// The highest watermark in the output.
    pub(super) highest: i64,
    pub(super) failure: Option<Failure>,
    format: Format<O>,
    signals: Arc<Signals>,
}

impl<'a, I, O> MapJob<'a, I, O> {
    pub(super) fn new(format: Format<O>, signals: Arc<Signals>) -> Self {
        Self {
            input: Batches::default(),
            output: Batches::default(),
            most: format.limits,
            unfinished: None,
            spare: None,
            watermarks: Vec::new(),
            highest: NO_WATERMARK,
            failure: None,
            format,
            signals,
        }
    }

    fn map(
        &mut self,
        mapper: &mut BoxedMapper<'a, I, O>,
        clock: &mut TurnClock,
    ) -> Result<(), Fault> {
        let Self { input, output, most, format, highest, signals, .. } = self;
        let (mut no_input, mut room) = (Batch::default(), *most);
        while room.count > 0 && room.bytes > 0 && !signals.is_halted() {
            let source = match input.front() {
                Some(batch) => batch,
                None if mapper.is_unfinished() => &mut no_input,
                None => break,
            };
            let batch = output.back(format.limits);
            let (count, bytes) = (batch.len(), batch.bytes);
            let allowance = clock.allowance().clamp(1, room.count.min(format.limits.count - count));
            let mut writer =
                Writer { batch, format: *format, allowance, highest: *highest, fault: None };
            mapper.map(source, &mut writer, signals);
            *highest = writer.highest;
            writer.fault.map_or(Ok(()), Err)?;
            clock.count(allowance - writer.allowance);
            room.count = room.count.saturating_sub(batch.len() - count);
            room.bytes = room.bytes.saturating_sub(batch.bytes - bytes);
            if input.front().is_none() && !mapper.is_unfinished() || !clock.has_time() {
                break;
            }
        }
        Ok(())
    }
}

impl<'a, I: Send, O: Send> Job for MapJob<'a, I, O> {
    type Tools = BoxedMapper<'a, I, O>;

    fn work(&mut self, own: &mut Self::Tools, clock: &mut TurnClock) -> bool {
        let mut unfinished = self.unfinished.take();
        let mapper = unfinished.as_mut().unwrap_or(own);
        self.highest = NO_WATERMARK;
        let mut watermarks = self.watermarks.iter();
        mapper.each_watermark(&mut |sent| *sent = *watermarks.next().unwrap_or(sent));
        self.failure = Failure::catch(|| self.map(mapper, clock)).err();
        self.watermarks.clear();
        mapper.each_watermark(&mut |sent| self.watermarks.push(*sent));
        if mapper.is_unfinished() {
            self.unfinished = unfinished.or_else(|| {
                let fresh = self.spare.take().unwrap_or_else(|| own.another());
                Some(mem::replace(own, fresh))
            });
        } else if unfinished.is_some() {
            self.spare = unfinished;
        }
        true
    }
}
