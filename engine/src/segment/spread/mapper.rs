//! Function stages with their types erased, and the innermost loop, which alone knows those.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::marker::PhantomData;
use std::mem;

use crate::link::signals::Signals;
use crate::model::batch::{Batch, Event, Limits, Weighers, weigh};
use crate::model::cursor::{Appender, push_in_place};
use crate::model::function_steps::{Diverted, Flow, Sink, Steps};
use crate::model::step::{Fault, Mark, NO_WATERMARK};
use crate::segment::side::SideLinks;

pub(crate) type BoxedMapper<'a, I, O> = Box<dyn Mapper<'a, I, O> + 'a>;

/// Function stages, of which each lane has its own instance.
pub(crate) trait Mapper<'a, I, O>: Send {
    /// An instance that has not run.
    fn another(&self) -> BoxedMapper<'a, I, O>;

    /// Takes items and marks until they run out, or the writer says stop.
    fn map(&mut self, input: &mut Batch<I>, writer: &mut BatchWriter<O>, signals: &Signals);

    /// Whether it has stopped in the middle of an item.
    fn is_unfinished(&self) -> bool {
        false
    }

    fn each_watermark(&mut self, _: &mut dyn FnMut(&mut i64)) {}

    fn each_side(&mut self, _: &mut dyn FnMut(&mut dyn Diverted)) {}

    /// False if its results are just its input.
    fn has_steps(&self) -> bool {
        true
    }
}

impl<'a, S: Steps + Clone + Send + 'a> Mapper<'a, S::In, S::Out> for S {
    fn another(&self) -> BoxedMapper<'a, S::In, S::Out> {
        Box::new(self.clone())
    }

    fn map(
        &mut self,
        input: &mut Batch<S::In>,
        writer: &mut BatchWriter<S::Out>,
        signals: &Signals,
    ) {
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
        let mut first_results = writer.first_results.iter_mut();
        let mut is_stopped = self.resume(&mut sink).is_break();
        while !is_stopped {
            input.take_run(usize::MAX, |item| {
                if let Some(first) = first_results.next() {
                    *first = sink.items.len() as u32;
                }
                is_stopped = self.push(item, &mut sink).is_break() || signals.is_halted();
                !is_stopped
            });
            if !is_stopped {
                let Some(Event::Mark(mark)) = input.pop_event() else { break };
                self.mark(mark);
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

    fn each_side(&mut self, visit: &mut dyn FnMut(&mut dyn Diverted)) {
        Steps::each_side(self, visit);
    }
}

/// No function at all, before a keyed stage. It moves whole batches.
pub(crate) struct Unchanged<T>(pub(crate) PhantomData<fn(T) -> T>);

impl<'a, T: 'a> Mapper<'a, T, T> for Unchanged<T> {
    fn another(&self) -> BoxedMapper<'a, T, T> {
        Box::new(Self(PhantomData))
    }

    fn map(&mut self, input: &mut Batch<T>, writer: &mut BatchWriter<T>, _: &Signals) {
        writer.highest = input.advance(writer.highest);
        input.append_to(writer.batch);
    }

    fn has_steps(&self) -> bool {
        false
    }
}

/// How a stage's results are put into batches.
pub(crate) struct Batching<O> {
    pub(crate) limits: Limits,
    pub(crate) weigher: Weighers<O>,
    /// Whether anything after this point can see a watermark.
    pub(crate) has_watermarks: bool,
}

impl<O> Clone for Batching<O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O> Copy for Batching<O> {}

/// The batch that steps fill, from which nothing has been taken, and how much they may do.
pub(crate) struct BatchWriter<'w, O> {
    pub(super) batch: &'w mut Batch<O>,
    pub(super) format: Batching<O>,
    /// How many more values the steps may take. Each gives one result at most.
    pub(super) allowance: usize,
    pub(super) highest: i64,
    pub(super) fault: Option<Fault>,
    /// Takes, for each input, how many items the batch had before it. It is empty if nobody will ask.
    pub(super) first_results: &'w mut [u32],
}

/// Runs steps over all of `input` in one go, for the reference interpreter.
pub(crate) fn map_all<I, O>(
    mapper: &mut BoxedMapper<I, O>,
    input: &mut Batch<I>,
    batch: &mut Batch<O>,
    signals: &Signals,
) -> Result<(), Fault> {
    let limits = Limits { count: usize::MAX, bytes: usize::MAX };
    let format = Batching { limits, weigher: Weighers([|_| 0; 2]), has_watermarks: true };
    while !input.is_empty() || mapper.is_unfinished() {
        let (highest, first_results) = (NO_WATERMARK, &mut []);
        let mut writer =
            BatchWriter { batch, format, allowance: 1, highest, fault: None, first_results };
        mapper.map(input, &mut writer, signals);
        writer.fault.map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// A [`BatchWriter`] during one call.
struct Filling<'w, O> {
    items: Appender<'w, O>,
    events: &'w mut VecDeque<(usize, Event<Infallible>)>,
    bytes: &'w mut usize,
    format: Batching<O>,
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

impl SideLinks<'_> {
    /// Takes what the steps have set aside.
    pub(crate) fn take_from<I, O>(&mut self, steps: &mut BoxedMapper<I, O>) {
        steps.each_side(&mut |side| side.hand_over());
        self.0.iter_mut().for_each(|side| side.take());
    }
}
