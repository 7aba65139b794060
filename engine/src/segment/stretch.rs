//! A run of adjacent filters, and the part of the stream that is inside it.
//!
//! Work in progress is a stack of frames, each waiting before some slot. The top frame is the
//! furthest along the pipe and the earliest in the stream, so always working on it keeps the order.
//! Since all of the state is in the stack, work can stop between any two calls, and the stretch can
//! be split or joined there.

use std::mem;
use std::sync::Arc;

use super::roster::Roster;
use crate::error::{Failure, Stage};
use crate::model::batch::{Batch, Event, Limits};
use crate::model::context::Effects;
use crate::model::filter::Filter;
use crate::model::generator::Brood;
use crate::model::step::{Mark, Outcome, Step};

/// Stands for the generator where a slot is expected: its own position moves with every spawn.
pub(super) const GENERATOR: usize = usize::MAX;

/// More emptied batches than this are left only by an unusually deep stack.
const MOST_SPARES: usize = 64;

pub(super) type BatchOf<F> = Batch<<F as Filter>::Item, <F as Filter>::Out>;

pub(super) struct Frame<F: Filter> {
    pub(super) at: usize,
    pub(super) work: Work<F>,
}

pub(super) enum Work<F: Filter> {
    /// These have passed every slot before this frame's.
    Flow(BatchOf<F>),
    /// The stage answered `More`, to this mark if any.
    Resume(Option<Mark>),
}

/// Which pipe a stretch belongs to.
#[derive(Clone)]
pub(super) struct Label {
    pub(super) pipe: usize,
    pub(super) name: Arc<str>,
}

pub(super) struct Stretch<F: Filter> {
    pub(super) label: Label,
    /// Every filter here is numbered this or higher.
    pub(super) start: u64,
    pub(super) roster: Roster<F>,
    pub(super) stack: Vec<Frame<F>>,
    pub(super) effects: Effects<F>,
    pub(super) limits: Limits,
    /// The slot that a panic is blamed on.
    pub(super) calling: usize,
    /// Holds a cut or a failure. No filter may be split off and left behind by either.
    pub(super) is_sealed: bool,
    /// The end of the stream is passing, so the gaps that it leaves are not worth closing.
    pub(super) is_ending: bool,
    spares: Vec<BatchOf<F>>,
}

impl<F: Filter> Stretch<F> {
    pub(super) fn new(label: Label, given: Brood<F>, limits: Limits) -> Self {
        Self {
            label,
            start: 0,
            roster: Roster::new(given),
            stack: Vec::new(),
            effects: Effects::default(),
            limits: limits.of::<F::Item>(),
            calling: GENERATOR,
            is_sealed: false,
            is_ending: false,
            spares: Vec::new(),
        }
    }

    pub(super) fn spare(&mut self) -> BatchOf<F> {
        self.spares.pop().unwrap_or_default()
    }

    /// Puts a batch on the stack, or keeps its buffers if it is empty.
    #[inline]
    pub(super) fn push_flow(&mut self, at: usize, mut batch: BatchOf<F>) {
        if !batch.is_empty() {
            self.stack.push(Frame { at, work: Work::Flow(batch) });
        } else if self.spares.len() < MOST_SPARES {
            batch.reset();
            batch.shrink(self.limits);
            self.spares.push(batch);
        }
    }

    /// Acts on a call of the filter in `slot`. Whatever it has not seen is back on the stack.
    pub(super) fn settle(&mut self, slot: usize, outcome: Outcome, mark: Option<Mark>) {
        self.roster.set_watches(slot, &mut self.effects.watches);
        match outcome {
            Err(fault) => return self.fail_filter(slot, Failure::returned(fault)),
            Ok(Step::More) => self.stack.push(Frame { at: slot, work: Work::Resume(mark) }),
            Ok(step) => {
                if step == Step::Die || mark == Some(Mark::End) {
                    self.roster.kill(slot);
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
        let stage = Stage::Filter { pipe: self.label.pipe, number: self.roster.number(slot) };
        self.effects.output.push_event(Event::Failed(failure.at(stage, &self.label.name)));
        self.effects.watches.clear();
        self.is_sealed = true;
        self.stack.clear();
        self.push_output(slot + 1);
    }

    fn push_output(&mut self, at: usize) {
        if !self.effects.output.is_empty() {
            let spare = self.spare();
            let output = mem::replace(&mut self.effects.output, spare);
            self.push_flow(at, output);
        }
    }

    pub(super) fn compact(&mut self) {
        let new_slots = self.roster.compact();
        for frame in self.stack.iter_mut().filter(|frame| frame.at != GENERATOR) {
            frame.at = new_slots[frame.at];
        }
    }

    /// Takes the filters numbered `number` and up, and what has already reached them.
    pub(super) fn split_off(&mut self, number: u64) -> Self {
        self.compact();
        let mut later = Self::new(self.label.clone(), Brood::default(), self.limits);
        later.start = number;
        later.roster = self.roster.split_off(number);
        let kept = self.roster.len();
        later.stack = self.stack.split_off(self.stack.partition_point(|frame| frame.at < kept));
        for frame in later.stack.iter_mut().filter(|frame| frame.at != GENERATOR) {
            frame.at -= kept;
        }
        later
    }

    /// Puts `earlier` in front. Only a stretch with nothing in progress takes a message.
    pub(super) fn join(&mut self, earlier: Self) {
        debug_assert!(self.stack.is_empty());
        self.compact();
        let later = mem::replace(self, earlier);
        self.roster.append(later.roster);
    }
}
