//! The Input as a segment: an iterator that is read on a worker.

use std::mem;
use std::sync::Arc;

use super::clock::TurnClock;
use super::interface::{NextStep, Segment, Turn, Wait};
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::balance::sizing::Work;
use crate::error::{Failure, InputItem};
use crate::link::ring::{Inlet, LinkSettings, Outlet, link};
use crate::link::signals::{Owner, Signals};
use crate::model::batch::{Event, Weigher};
use crate::model::discard::discard;
use crate::model::step::{Fault, Mark};

/// Where the Input gets its items.
pub(crate) trait Source<T>: Send {
    /// Whether it reads a whole batch in one loop, which is too quick to be timed.
    const IS_PLAIN: bool = false;

    /// Adds at most `count` items to the output. False once there are no more.
    fn fill(&mut self, output: &mut Output<T>, count: usize) -> Result<bool, Fault>;
}

/// Where a source puts its items.
pub(crate) struct Output<T> {
    outlet: Outlet<T>,
    weigher: Weigher<T>,
    signals: Arc<Signals>,
}

/// An iterator of items.
pub(crate) struct Plain<I>(pub(crate) I);

/// An iterator of items or errors.
pub(crate) struct Fallible<I>(pub(crate) I);

impl<I: Iterator + Send> Source<I::Item> for Plain<I> {
    const IS_PLAIN: bool = !mem::needs_drop::<I::Item>();

    fn fill(&mut self, output: &mut Output<I::Item>, count: usize) -> Result<bool, Fault> {
        if !Self::IS_PLAIN {
            return output.fill_singly(self.0.by_ref().map(Ok), count);
        }
        // Plain data needs no weighing, and this form lets the compiler vectorise the copy.
        let items = &mut output.outlet.batch.items;
        let before = items.len();
        items.extend(self.0.by_ref().take(count));
        Ok(items.len() - before == count)
    }
}

impl<T, E: Into<Fault>, I: Iterator<Item = Result<T, E>> + Send> Source<T> for Fallible<I> {
    fn fill(&mut self, output: &mut Output<T>, count: usize) -> Result<bool, Fault> {
        output.fill_singly(self.0.by_ref().map(|item| item.map_err(Into::into)), count)
    }
}

impl<T> Output<T> {
    fn fill_singly(
        &mut self,
        mut items: impl Iterator<Item = Result<T, Fault>>,
        count: usize,
    ) -> Result<bool, Fault> {
        for _ in 0..count {
            let Some(item) = items.next() else { return Ok(false) };
            self.outlet.batch.push_item(item?, self.weigher);
            if self.outlet.batch.is_full(self.outlet.limits) || self.signals.is_halted() {
                break;
            }
        }
        Ok(true)
    }
}

pub(crate) struct SourceSegment<T, S> {
    /// The Input is the first stage to die: it is gone before its last event leaves.
    source: Option<S>,
    output: Output<T>,
    /// The items that have been read, over all runs.
    position: u64,
}

impl<T, S: Source<T>> SourceSegment<T, S> {
    pub(crate) fn new(
        source: S,
        position: u64,
        weigher: Weigher<T>,
        links: &LinkSettings,
    ) -> (Self, Inlet<T>) {
        let (outlet, inlet) = link(links, Owner::worker(0));
        let output = Output { outlet, weigher, signals: Arc::clone(&links.signals) };
        (Self { source: Some(source), output, position }, inlet)
    }

    /// Reads until the batch has `goal` items or the time is up. False at the end of the source.
    fn read(&mut self, goal: usize, mut clock: TurnClock) -> Result<bool, Fault> {
        let Self { source, output, .. } = self;
        while let missing @ 1.. = goal.saturating_sub(output.outlet.batch.len())
            && output.outlet.accepts()
            && !output.signals.is_halted()
            && let visits @ 1.. = clock.allowance()
        {
            let count = if S::IS_PLAIN { missing } else { missing.min(visits) };
            if !source.as_mut().map_or(Ok(false), |source| source.fill(output, count))? {
                drop(source.take());
                return Ok(false);
            }
            clock.count(visits);
        }
        Ok(true)
    }
}

impl<'a, T: Send, S: Source<T>> Segment<'a> for SourceSegment<T, S> {
    fn claim(&mut self, owner: Owner) {
        self.output.outlet.claim(owner);
    }

    fn is_ready(&self) -> bool {
        self.output.outlet.accepts() || self.output.outlet.can_flush()
    }

    fn wait(&self) -> Option<Wait> {
        Wait::of(!self.output.outlet.accepts(), || false)
    }

    fn turn(&mut self, batch: usize, clock: TurnClock, _: &mut Meter) -> Turn<'a> {
        self.output.outlet.update_size();
        let before = self.output.outlet.batch.len();
        let goal = self.output.outlet.limits.count.min(before + batch);
        let read = Failure::catch(|| self.read(goal, clock));
        let outlet = &mut self.output.outlet;
        let taken = outlet.batch.len() - before;
        self.position += taken as u64;
        match read {
            Ok(true) => {}
            Ok(false) => outlet.batch.push_event(Event::Mark(Mark::End)),
            Err(failure) => {
                discard(self.source.take());
                let item = InputItem { producer: 0, index: self.position };
                outlet.batch.push_event(Event::Failed(failure.at_input().met_by(Some(item))));
            }
        }
        outlet.flush();
        let next = if outlet.has_ended() { NextStep::Ended } else { NextStep::Nothing };
        Turn { work: Work { taken, calls: 0 }, completes_batch: true, next, ..Turn::default() }
    }

    fn extent(&self) -> Extent {
        Extent::single(Role::Stages, Place::INPUT)
    }

    fn name(&self) -> Arc<str> {
        "input".into()
    }
}
