//! A shard that is a whole pipe: one lane of a partition.

use super::part::{Marks, Part, PartProgress, Shard};
use crate::error::Error;
use crate::model::batch::{Batch, Event, Limits};
use crate::model::saved::{Barrier, Checkpoint};
use crate::model::step::Mark;
use crate::segment::clock::TurnClock;
use crate::segment::whole::WholePipe;
use crate::stats::FilterCounts;

/// Gives its pipe one item or mark at a time, and so knows what has caused each result.
pub(crate) struct PipeShard<'a, I, O> {
    pipe: Box<dyn WholePipe<I, O> + 'a>,
    lane: usize,
    input: Batch<I>,
    output: Batch<O>,
    limits: Limits,
}

impl<'a, I, O> PipeShard<'a, I, O> {
    pub(crate) fn new(pipe: Box<dyn WholePipe<I, O> + 'a>, lane: usize, limits: Limits) -> Self {
        Self { pipe, lane, input: Batch::default(), output: Batch::default(), limits }
    }

    /// Leaves the pipe at its [`Cut`](crate::Cut), with the marks that it is ahead by.
    pub(crate) fn cut(mut self, marks_ahead: Vec<Mark>) {
        self.pipe.cut(marks_ahead);
    }

    /// Makes the next item, mark or barrier the input, if there is one.
    #[inline]
    fn admit(&mut self, part: &mut Part<'a, I, O>, marks: &Marks) -> bool {
        self.input.reset();
        let at_mark = self.lane as u64 + 1;
        if let Some(next) = part.items.pop_front_if(|next| usize::from(next.marks) == part.seen) {
            part.out.begin(next.position, 0);
            self.input.items.push_back(next.item);
        } else if let Some(placed) = marks.list.get(part.seen) {
            part.out.begin(placed.position, at_mark);
            self.input.push_event(Event::Mark(placed.mark));
            part.seen += 1;
        } else if marks.has_barrier && part.saved.is_none() {
            part.out.begin(marks.len, at_mark);
            let mut barrier = Barrier::new(Checkpoint::empty(0), None);
            barrier.upgrade = marks.is_upgrade.then(|| Box::new(drop) as _);
            self.input.push_event(Event::Barrier(barrier));
        }
        !self.input.is_empty()
    }

    #[inline]
    fn take_output(&mut self, part: &mut Part<'a, I, O>) -> Result<(), Error> {
        while !self.output.is_empty() {
            if self.output.run_len() > 0 {
                self.output.pop_item().into_iter().for_each(|result| part.out.emit(result));
                continue;
            }
            match self.output.pop_event() {
                Some(Event::Mark(mark)) if mark != Mark::End => part.out.emit_mark(mark),
                Some(Event::Barrier(barrier)) => {
                    part.saved =
                        barrier.checkpoint.pipes.into_iter().flat_map(|it| it.lanes).next();
                }
                Some(Event::Failed(error)) => return Err(error),
                _ => {}
            }
        }
        self.output.reset();
        Ok(())
    }
}

impl<'a, I: Send, O: Send> Shard<'a> for PipeShard<'a, I, O> {
    type Item = I;
    type Out = O;

    fn work(
        &mut self,
        part: &mut Part<'a, I, O>,
        marks: &Marks,
        clock: &mut TurnClock,
    ) -> Result<PartProgress, Error> {
        while !self.input.is_empty() || self.pipe.is_unfinished() || self.admit(part, marks) {
            if part.out.is_full() {
                return Ok(PartProgress::Full);
            }
            if !clock.has_time() {
                return Ok(PartProgress::OutOfTime);
            }
            self.pipe.work(&mut self.input, &mut self.output, self.limits, clock);
            // A halted pipe does nothing, and the turn must still end.
            clock.count(1);
            self.take_output(part)?;
        }
        Ok(PartProgress::Done)
    }

    fn earliest(&self) -> i64 {
        i64::MIN
    }

    fn filters(&self) -> u64 {
        self.pipe.filters()
    }

    fn take_counts(&mut self) -> FilterCounts {
        self.pipe.take_counts()
    }

    fn measure_growth(&mut self) -> i64 {
        self.pipe.measure_growth()
    }
}
