//! The Input as a segment: an iterator that is read on a worker.

use std::mem;
use std::sync::Arc;

use super::{BoxedSegment, Fate, Segment, Turn};
use crate::balance::meter::Meter;
use crate::balance::place::Extent;
use crate::error::Failure;
use crate::link::ring::{Inlet, Outlet, Wiring, link};
use crate::link::switchboard::{Party, Switchboard};
use crate::model::batch::{Event, Scale};
use crate::model::discard::discard;
use crate::model::step::{Fault, Mark};

/// Where the Input gets its items.
pub(crate) trait Source<T>: Send {
    /// Adds at most `count` items to the outlet's batch. False once there are no more.
    fn fill(
        &mut self,
        outlet: &mut Outlet<T>,
        count: usize,
        tools: &Tools<T>,
    ) -> Result<bool, Fault>;
}

pub(crate) struct Tools<T> {
    scale: Scale<T>,
    board: Arc<Switchboard>,
}

/// An iterator of items.
pub(crate) struct Plain<I>(pub(crate) I);

/// An iterator of items or errors.
pub(crate) struct Fallible<I>(pub(crate) I);

impl<I: Iterator + Send> Source<I::Item> for Plain<I> {
    fn fill(
        &mut self,
        outlet: &mut Outlet<I::Item>,
        count: usize,
        tools: &Tools<I::Item>,
    ) -> Result<bool, Fault> {
        if mem::needs_drop::<I::Item>() {
            return fill_singly(self.0.by_ref().map(Ok), outlet, count, tools);
        }
        // Plain data needs no weighing, and this form lets the compiler vectorise the copy.
        let before = outlet.batch.items.len();
        outlet.batch.items.extend(self.0.by_ref().take(count));
        Ok(outlet.batch.items.len() - before == count)
    }
}

impl<T, E: Into<Fault>, I: Iterator<Item = Result<T, E>> + Send> Source<T> for Fallible<I> {
    fn fill(
        &mut self,
        outlet: &mut Outlet<T>,
        count: usize,
        tools: &Tools<T>,
    ) -> Result<bool, Fault> {
        fill_singly(self.0.by_ref().map(|item| item.map_err(Into::into)), outlet, count, tools)
    }
}

fn fill_singly<T>(
    mut items: impl Iterator<Item = Result<T, Fault>>,
    outlet: &mut Outlet<T>,
    count: usize,
    tools: &Tools<T>,
) -> Result<bool, Fault> {
    for _ in 0..count {
        let Some(item) = items.next() else { return Ok(false) };
        outlet.batch.push_item(item?, tools.scale);
        if outlet.batch.is_full(outlet.limits) || tools.board.is_halted() {
            break;
        }
    }
    Ok(true)
}

pub(crate) struct SourceSegment<T, S> {
    /// The Input is the first stage to die: it is gone before its last event leaves.
    source: Option<S>,
    outlet: Outlet<T>,
    tools: Tools<T>,
}

impl<T, S> SourceSegment<T, S> {
    pub(crate) fn new(source: S, scale: Scale<T>, wiring: &Wiring) -> (Self, Inlet<T>) {
        let (outlet, inlet) = link(wiring, Party::worker(0));
        let tools = Tools { scale, board: Arc::clone(&wiring.board) };
        (Self { source: Some(source), outlet, tools }, inlet)
    }
}

impl<'a, T: Send, S: Source<T>> Segment<'a> for SourceSegment<T, S> {
    fn claim(&mut self, owner: Party) {
        self.outlet.claim(owner);
    }

    fn is_ready(&self) -> bool {
        self.outlet.accepts() || self.outlet.can_flush()
    }

    fn turn(&mut self, stride: usize, _: &mut Meter) -> Turn {
        let mut visits = 0;
        if self.outlet.accepts() {
            let Self { source, outlet, tools } = self;
            let before = outlet.batch.items.len();
            let count = stride.min(outlet.limits.count - before);
            let filled = Failure::catch(|| {
                let goes_on =
                    source.as_mut().map_or(Ok(false), |s| s.fill(outlet, count, tools))?;
                drop(source.take_if(|_| !goes_on));
                Ok(goes_on)
            });
            visits = outlet.batch.items.len() - before;
            match filled {
                Ok(true) => {}
                Ok(false) => outlet.batch.push_event(Event::Mark(Mark::End)),
                Err(failure) => {
                    discard(source.take());
                    outlet.batch.push_event(Event::Failed(failure.at_input()));
                }
            }
        }
        self.outlet.flush();
        let fate = if self.outlet.has_ended() { Fate::Ended } else { Fate::GoesOn };
        Turn { visits, is_whole: true, fate, ..Turn::default() }
    }

    fn extent(&self) -> Extent {
        Extent { pipe: None, filters: 0..0, first_alive: 0, ends_pipe: true }
    }

    fn name(&self) -> Arc<str> {
        "input".into()
    }

    fn split(&mut self, _: u64) -> Option<BoxedSegment<'a>> {
        None
    }

    fn join(self: Box<Self>) {
        unreachable!("the Input is always one segment");
    }
}
