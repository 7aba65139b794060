//! The body of a segment: adjacent filters, and the part of the stream that is among them.
//!
//! Work in progress is a stack of frames, each waiting before some slot. The top frame is the
//! furthest along the pipe and the earliest in the stream, so always working on it keeps the order.
//! Since all of the state is in the stack, work can stop between any two calls, and the body can be
//! split or joined there.

use std::mem;

use super::list::FilterList;
use crate::error::{Error, Failure, PipeLabel, Stage};
use crate::link::ring::LinkSettings;
use crate::model::batch::{Batch, Event, Limits};
use crate::model::filter::{Effects, Filter};
use crate::model::generator::PendingFilters;
use crate::model::persist::Save;
use crate::model::saved::SavedPipe;
use crate::model::step::{Mark, Outcome, Step};

/// More emptied batches than this are left only by an unusually deep stack.
const MOST_SPARES: usize = 64;
const USUAL_SPARES: usize = 8;

/// Boxed, since it moves on and off the stack for every call that does more than pass an item.
pub(super) type BatchOf<F> = Box<Batch<<F as Filter>::Item, <F as Filter>::Out>>;

pub(super) enum Frame<F: Filter> {
    /// These have passed every slot before the given one.
    Flow(usize, BatchOf<F>),
    /// The stage answered `More`, to this mark if any.
    Resume(Callee, Option<Mark>),
}

/// A stage that is called.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    Filter(usize),
    /// The generator, or the link to the next segment.
    Exit,
}

impl<F: Filter> Frame<F> {
    /// The exit has no slot of its own: its position moves with every spawn.
    fn slot(&mut self) -> Option<&mut usize> {
        match self {
            Self::Flow(slot, _) | Self::Resume(Callee::Filter(slot), _) => Some(slot),
            Self::Resume(Callee::Exit, _) => None,
        }
    }
}

pub(super) struct Body<F: Filter> {
    pub(super) label: PipeLabel,
    /// Every filter here is numbered this or higher.
    pub(super) start: u64,
    pub(super) filters: FilterList<F>,
    pub(super) stack: Vec<Frame<F>>,
    /// Its watermark is the highest that has left the body. Whatever is being worked on is the earliest
    /// thing inside, so that is also the highest before it.
    pub(super) effects: Effects<F>,
    pub(super) save_filter: Option<Save<F>>,
    pub(super) limits: Limits,
    /// The stage that a panic is blamed on.
    pub(super) calling: Callee,
    /// Holds a cut or a failure. No filter may be split off and left behind by either.
    pub(super) is_sealed: bool,
    /// The end of the stream is passing, so the gaps that it leaves are not worth closing.
    pub(super) is_ending: bool,
    spares: Vec<BatchOf<F>>,
}

impl<F: Filter> Body<F> {
    pub(super) fn new(label: PipeLabel, given: PendingFilters<F>, limits: Limits) -> Self {
        Self {
            label,
            start: 0,
            filters: FilterList::new(given),
            stack: Vec::new(),
            effects: Effects::default(),
            save_filter: None,
            limits: limits.of::<F::Item>(),
            calling: Callee::Exit,
            is_sealed: false,
            is_ending: false,
            spares: Vec::new(),
        }
    }

    /// Gives it its batches now, if the run is to have them so.
    pub(super) fn preallocate(mut self, links: &LinkSettings) -> Self {
        if links.preallocates {
            self.effects.output = links.batch();
            self.spares.extend((0..USUAL_SPARES).map(|_| Box::new(links.batch())));
        }
        self
    }

    #[inline]
    pub(super) fn spare(&mut self) -> BatchOf<F> {
        self.spares.pop().unwrap_or_default()
    }

    /// Puts a batch on the stack, or keeps its buffers if it is empty.
    #[inline]
    pub(super) fn push_flow(&mut self, at: usize, mut batch: BatchOf<F>) {
        if !batch.is_empty() {
            self.stack.push(Frame::Flow(at, batch));
        } else if self.spares.len() < MOST_SPARES {
            batch.reset();
            batch.shrink(self.limits);
            self.spares.push(batch);
        }
    }

    /// Acts on a call of the filter in `slot`. Whatever it has not seen is back on the stack.
    pub(super) fn settle(&mut self, slot: usize, outcome: Outcome, mark: Option<Mark>) {
        self.filters.grant(slot, &mut self.effects.requests);
        match outcome {
            Err(fault) => return self.fail_filter(slot, Failure::returned(fault)),
            Ok(Step::More) => self.stack.push(Frame::Resume(Callee::Filter(slot), mark)),
            Ok(step) => {
                if step == Step::Die || mark == Some(Mark::End) {
                    self.filters.kill(slot);
                }
                if let Some(mark) = mark {
                    self.effects.output.push_event(Event::Mark(mark));
                }
            }
        }
        self.push_output(slot + 1);
    }

    /// What the filter said before it failed goes on, and may yet meet an earlier failure.
    pub(super) fn fail_filter(&mut self, slot: usize, failure: Failure) {
        self.effects.output.push_event(Event::Failed(self.blame(slot, failure)));
        self.effects.requests.clear();
        self.is_sealed = true;
        self.stack.clear();
        self.push_output(slot + 1);
    }

    fn blame(&self, slot: usize, failure: Failure) -> Error {
        failure.at(
            Stage::Filter { pipe: self.label.pipe, number: self.filters.number(slot) },
            &self.label,
        )
    }

    /// Adds the filters that a barrier before slot `at` has yet to pass. It is the earliest thing
    /// inside, so all of them have seen exactly what came before it.
    pub(super) fn save(&self, at: usize, saved: &mut SavedPipe) -> Result<(), Error> {
        saved.watermark = self.effects.watermark;
        let Some(save) = self.save_filter else { return Ok(()) };
        self.filters.save(at, saved, |slot, filter, out| {
            Failure::catch(|| save(filter, out)).map_err(|failure| self.blame(slot, failure))
        })
    }

    fn push_output(&mut self, at: usize) {
        if !self.effects.output.is_empty() {
            let mut output = self.spare();
            mem::swap(&mut self.effects.output, &mut output);
            self.push_flow(at, output);
        }
    }

    pub(super) fn compact(&mut self) {
        let new_slots = self.filters.compact();
        self.stack.iter_mut().filter_map(Frame::slot).for_each(|slot| *slot = new_slots[*slot]);
    }

    /// Takes the filters numbered `number` and up, and what has already reached them.
    pub(super) fn split_off(&mut self, number: u64) -> Self {
        self.compact();
        let mut later = Self::new(self.label.clone(), PendingFilters::default(), self.limits);
        later.start = number;
        later.filters = self.filters.split_off(number);
        let kept = self.filters.len();
        let has_crossed = |frame: &mut Frame<F>| frame.slot().is_none_or(|slot| *slot >= kept);
        later.stack = self.stack.extract_if(.., has_crossed).collect();
        later.stack.iter_mut().filter_map(Frame::slot).for_each(|slot| *slot -= kept);
        (later.save_filter, later.effects.watermark) = (self.save_filter, self.effects.watermark);
        // The watermarks in those frames have now left this body.
        for frame in &later.stack {
            self.effects.watermark = match frame {
                Frame::Flow(_, batch) => batch.advance(self.effects.watermark),
                Frame::Resume(_, mark) => {
                    mark.map_or(self.effects.watermark, |it| it.advance(self.effects.watermark))
                }
            };
        }
        later
    }

    /// Puts `earlier` in front. Only a body with nothing in progress takes a message.
    pub(super) fn join(&mut self, earlier: Self) {
        debug_assert!(self.stack.is_empty());
        self.compact();
        let later = mem::replace(self, earlier);
        self.filters.append(later.filters);
        self.effects.watermark = later.effects.watermark;
    }
}
