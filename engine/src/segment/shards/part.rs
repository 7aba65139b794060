//! One shard's share of a block, and what a shard must do with it.

use std::collections::VecDeque;
use std::sync::Weak;

use crate::error::Error;
use crate::model::batch::Weighers;
use crate::model::discard::discard;
use crate::model::emitter::{BlockPosition, Emitter};
use crate::model::saved::SavedPipe;
use crate::model::step::{Mark, NO_WATERMARK};
use crate::segment::clock::TurnClock;
use crate::segment::trail::NO_ITEM;
use crate::stats::FilterCounts;

/// An item on its way to a shard.
pub(crate) struct Sorted<E> {
    pub(super) item: E,
    pub(super) hash: u32,
    pub(super) position: BlockPosition,
    /// How many of the block's marks come before it.
    pub(super) marks: u16,
}

pub(super) struct PlacedMark {
    pub(super) mark: Mark,
    pub(super) position: BlockPosition,
    /// The highest watermark in the block up to and including this mark.
    pub(super) highest: i64,
}

/// What all the shards need to know of a block.
#[derive(Default)]
pub(crate) struct Marks {
    /// The end of the stream is among them.
    pub(super) list: Vec<PlacedMark>,
    /// The highest watermark before the block.
    pub(super) watermark: i64,
    /// Added to a position, it gives a birth: above zero, and above those of earlier blocks.
    pub(super) first_birth: u64,
    /// The number of positions.
    pub(super) len: BlockPosition,
    /// Whether a barrier follows, for which the shards must save their state.
    pub(super) has_barrier: bool,
    /// Whether it is an upgrade's, so that a state which cannot be saved fails only that.
    pub(super) is_upgrade: bool,
    /// That barrier's [`InFlight`](crate::model::saved::InFlight), which a spare block must not keep alive.
    pub(super) in_flight: Option<Weak<dyn Send + Sync>>,
    /// Whether the list has anything but watermarks and the end.
    pub(super) has_others: bool,
}

impl Marks {
    /// The highest watermark among the first so many marks.
    #[inline]
    pub(super) fn highest_of(&self, marks: usize) -> i64 {
        marks.checked_sub(1).map_or(NO_WATERMARK, |last| self.list[last].highest)
    }

    /// How many come before a position.
    pub(super) fn before(&self, position: BlockPosition) -> usize {
        self.list.partition_point(|mark| mark.position < position)
    }

    /// Which of the block's items stands at a position, or [`NO_ITEM`] if a mark does.
    pub(super) fn item_at(&self, position: BlockPosition) -> u32 {
        let before = self.before(position);
        let is_mark = self.list.get(before).is_some_and(|mark| mark.position == position);
        if is_mark { NO_ITEM } else { u32::from(position) - before as u32 }
    }

    pub(super) fn has_end(&self) -> bool {
        self.list.last().is_some_and(|last| last.mark == Mark::End)
    }
}

pub(crate) struct Part<'a, E, O> {
    pub(super) items: VecDeque<Sorted<E>>,
    /// How many marks the shard has dealt with.
    pub(super) seen: usize,
    pub(super) out: Emitter<'a, O>,
    pub(super) saved: Option<SavedPipe>,
    pub(super) failure: Option<Error>,
}

impl<E, O> Part<'_, E, O> {
    pub(super) fn boxed(weigher: Weighers<O>) -> Box<Self> {
        let (items, out) = (VecDeque::new(), Emitter::new(weigher));
        Box::new(Self { items, seen: 0, out, saved: None, failure: None })
    }
}

impl<E, O> Drop for Part<'_, E, O> {
    fn drop(&mut self) {
        discard(self.items.drain(..));
    }
}

/// How far a shard has got with a part. Unless it is done, it will give no result whose rank is below
/// that of the part's emitter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PartProgress {
    Done,
    Full,
    OutOfTime,
}

/// State that takes items `E`, and gives results `O`.
pub(crate) trait Shard<'a>: Send {
    type Item: Send;
    type Out: Send;

    /// Takes the part's items and the block's marks in order. It catches panics.
    fn work(
        &mut self,
        part: &mut Part<'a, Self::Item, Self::Out>,
        marks: &Marks,
        clock: &mut TurnClock,
    ) -> Result<PartProgress, Error>;

    /// It need not see a block that has no item for it, and only marks below this watermark.
    fn earliest(&self) -> i64;

    /// Whether a checkpoint still waits for some of its keys.
    fn is_saving(&self) -> bool {
        false
    }

    /// Saves a few of them.
    fn save(&mut self, _: &mut TurnClock) {}

    /// How many keys or filters it has.
    fn filters(&self) -> u64;

    /// The births and deaths since the last call.
    fn take_counts(&mut self) -> FilterCounts;

    /// By how much its memory has grown since the last call.
    fn measure_growth(&mut self) -> i64;
}
