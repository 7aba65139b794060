//! The job of running function stages over a block.

use std::mem;
use std::sync::Arc;

use super::batches::Batches;
use super::lanes::Job;
use super::mapper::{BatchWriter, Batching, BoxedMapper};
use crate::error::Failure;
use crate::link::signals::Signals;
use crate::model::batch::{Batch, Limits};
use crate::model::step::NO_WATERMARK;
use crate::segment::clock::TurnClock;

/// It goes back to the hub when its output is full or its turn is over, even if input is left.
pub(super) struct MapJob<'a, I, O> {
    pub(super) input: Batches<I>,
    pub(super) output: Batches<O>,
    /// The most output.
    pub(super) most: Limits,
    /// The steps, if they have stopped in the middle of an item or hold something for a side output.
    pub(super) steps: Option<BoxedMapper<'a, I, O>>,
    /// Steps that hold nothing. They stand in for the next ones that have to travel.
    pub(super) spare: Option<BoxedMapper<'a, I, O>>,
    /// The last watermark of each step that makes them, as far as this job knows.
    pub(super) watermarks: Vec<i64>,
    /// The highest watermark in the output.
    pub(super) highest: i64,
    pub(super) failure: Option<Failure>,
    /// The items that it has worked on, with any that an earlier job had begun, and their results.
    pub(super) items: usize,
    pub(super) results: usize,
    /// If a trail is kept: begins with the first result of each of those items.
    pub(super) first_results: Vec<u32>,
    pub(super) is_traced: bool,
    format: Batching<O>,
    signals: Arc<Signals>,
}

impl<'a, I, O> MapJob<'a, I, O> {
    pub(super) fn new(format: Batching<O>, signals: Arc<Signals>) -> Self {
        Self {
            input: Batches::default(),
            output: Batches::default(),
            most: format.limits,
            steps: None,
            spare: None,
            watermarks: Vec::new(),
            highest: NO_WATERMARK,
            failure: None,
            items: 0,
            results: 0,
            first_results: Vec::new(),
            is_traced: false,
            format,
            signals,
        }
    }

    pub(super) fn is_unfinished(&self) -> bool {
        self.steps.as_ref().is_some_and(|steps| steps.is_unfinished())
    }

    fn map(
        &mut self,
        mapper: &mut BoxedMapper<'a, I, O>,
        clock: &mut TurnClock,
    ) -> Result<(), Failure> {
        let Self { input, output, most, format, highest, signals, items, results, .. } = self;
        let (mut no_input, mut room) = (Batch::default(), *most);
        while room.count > 0 && room.bytes > 0 && !signals.is_halted() {
            let source = match input.front() {
                Some(batch) => batch,
                None if mapper.is_unfinished() => &mut no_input,
                None => break,
            };
            let batch = output.back(format.limits);
            let (count, bytes) = (batch.len(), batch.bytes);
            let (waiting, earlier) = (source.items.len(), batch.items.len());
            let allowance = clock.allowance().clamp(1, room.count.min(format.limits.count - count));
            let first_results =
                self.is_traced.then_some(&mut self.first_results).map_or(&mut [][..], |all| {
                    all.resize(all.len().max(*items + waiting), 0);
                    &mut all[*items..]
                });
            let (format, fault) = (*format, None);
            let mut writer =
                BatchWriter { batch, format, allowance, highest: *highest, fault, first_results };
            let mapped = Failure::catch(|| {
                mapper.map(source, &mut writer, signals);
                writer.fault.take().map_or(Ok(()), Err)
            });
            let (taken, shift) = (waiting - source.items.len(), (*results - earlier) as u32);
            writer.first_results.iter_mut().take(taken).for_each(|first| *first += shift);
            (*items, *results) = (*items + taken, *results + writer.batch.items.len() - earlier);
            *highest = writer.highest;
            mapped?;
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
        let mut brought = self.steps.take();
        (self.highest, self.items, self.results) = (NO_WATERMARK, brought.is_some().into(), 0);
        if self.is_traced {
            self.first_results.resize(self.first_results.len().max(1), 0);
            self.first_results[0] = 0;
        }
        let mapper = brought.as_mut().unwrap_or(own);
        let mut watermarks = self.watermarks.iter();
        mapper.each_watermark(&mut |sent| *sent = *watermarks.next().unwrap_or(sent));
        self.failure = self.map(mapper, clock).err();
        self.watermarks.clear();
        mapper.each_watermark(&mut |sent| self.watermarks.push(*sent));
        let mut must_travel = mapper.is_unfinished();
        mapper.each_side(&mut |side| must_travel |= !side.is_empty());
        if must_travel {
            self.steps = brought.or_else(|| {
                let fresh = self.spare.take().unwrap_or_else(|| own.another());
                Some(mem::replace(own, fresh))
            });
        } else if brought.is_some() {
            self.spare = brought;
        }
        true
    }
}
