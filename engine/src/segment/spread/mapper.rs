//! The job of running function stages over a block. Only its innermost loop knows their types.

use std::marker::PhantomData;
use std::mem;
use std::sync::Arc;

use super::batches::Batches;
use super::lanes::Job;
use crate::error::Failure;
use crate::link::signals::Signals;
use crate::model::batch::{Batch, Event, Limits, Weighers};
use crate::model::step::{Fault, Mark, NO_WATERMARK};
use crate::operators::steps::{Flow, Sink, Steps};
use crate::segment::clock::TurnClock;

pub(crate) type BoxedMapper<'a, I, O> = Box<dyn Mapper<'a, I, O> + 'a>;

/// Function stages, of which each lane has its own instance.
pub(crate) trait Mapper<'a, I, O>: Send {
    /// An instance that has not run.
    fn another(&self) -> BoxedMapper<'a, I, O>;

    /// Takes items and marks until they run out, or the writer says stop.
    fn map(&mut self, input: &mut Batch<I>, writer: &mut Writer<O>, signals: &Signals) -> Flow;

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

    fn map(
        &mut self,
        input: &mut Batch<S::In>,
        writer: &mut Writer<S::Out>,
        signals: &Signals,
    ) -> Flow {
        self.resume(writer)?;
        loop {
            for _ in 0..input.run_len() {
                let Some(item) = input.pop_item() else { break };
                self.push(item, writer)?;
                if signals.is_halted() {
                    return Flow::Break(());
                }
            }
            let Some(Event::Mark(mark)) = input.pop_event() else { return Flow::Continue(()) };
            writer.mark(mark)?;
        }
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

    fn map(&mut self, input: &mut Batch<T>, writer: &mut Writer<T>, _: &Signals) -> Flow {
        writer.highest = input.advance(writer.highest);
        input.append_to(writer.batch);
        Flow::Continue(())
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

/// Fills one batch, and stops the steps once they have used up their allowance.
pub(crate) struct Writer<'w, O> {
    batch: &'w mut Batch<O>,
    format: Format<O>,
    /// How many more values the steps may take. Each gives one result at most.
    allowance: usize,
    highest: i64,
    fault: Option<Fault>,
}

impl<O> Writer<'_, O> {
    fn mark(&mut self, mark: Mark) -> Flow {
        match mark {
            Mark::Watermark(time) => self.watermark(time),
            _ => self.batch.push_mark(mark),
        }
        self.skip()
    }
}

impl<O> Sink<O> for Writer<'_, O> {
    #[inline]
    fn push(&mut self, result: O) -> Flow {
        self.batch.push_item(result, |it| self.format.weigher.weigh(it));
        self.skip()?;
        let is_heavy = mem::needs_drop::<O>() && self.batch.bytes >= self.format.limits.bytes;
        if is_heavy { Flow::Break(()) } else { Flow::Continue(()) }
    }

    #[inline]
    fn skip(&mut self) -> Flow {
        self.allowance -= 1;
        if self.allowance == 0 { Flow::Break(()) } else { Flow::Continue(()) }
    }

    #[cold]
    fn fail(&mut self, fault: Fault) -> Flow {
        self.fault = Some(fault);
        Flow::Break(())
    }

    #[inline]
    fn watermark(&mut self, time: i64) {
        if self.format.has_watermarks {
            self.highest = self.highest.max(time);
            self.batch.push_event(Event::Mark(Mark::Watermark(time)));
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
            let _ = mapper.map(source, &mut writer, signals);
            *highest = writer.highest;
            writer.fault.map_or(Ok(()), Err)?;
            clock.count(allowance - writer.allowance);
            room.count = room.count.saturating_sub(batch.len() - count);
            room.bytes = room.bytes.saturating_sub(batch.bytes - bytes);
            if !clock.has_time() {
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
            self.unfinished = unfinished.or_else(|| Some(mem::replace(own, own.another())));
        }
        true
    }
}
