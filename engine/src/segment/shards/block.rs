//! A block on its way through the shards.

use std::sync::Arc;

use super::part::{Marks, Part};
use crate::model::emitter::{BlockPosition, Rank};
use crate::preallocation::touched;
use crate::segment::spread::batches::Batches;
use crate::segment::spread::mapper::Batching;
use crate::segment::spread::onward::Piece;
use crate::segment::trail::NO_ITEM;

/// What the hub knows of a part that is in use.
pub(super) struct PartStatus {
    pub(super) shard: usize,
    pub(super) items: usize,
    pub(super) reached: Rank,
    /// How many it held when it came back.
    pub(super) results: usize,
}

impl PartStatus {
    pub(super) fn new(shard: usize, items: usize) -> Self {
        Self { shard, items, reached: Rank::LAST, results: 0 }
    }
}

pub(super) struct ShardBlock<'a, M, E, O> {
    pub(super) input: Piece<M>,
    pub(super) is_sorted: bool,
    pub(super) is_sort_failed: bool,
    pub(super) marks: Arc<Marks>,
    /// For each shard. One is missing while its shard has it, and until it is first needed.
    pub(super) parts: Vec<Option<Box<Part<'a, E, O>>>>,
    pub(super) shares: Vec<PartStatus>,
    /// The first position, and the first mark, that may not have been merged.
    pub(super) merged: (BlockPosition, usize),
    pub(super) output: Piece<O>,
    /// If a trail is kept: for each result in the output, which of the block's items caused it.
    pub(super) causes: Option<Vec<u32>>,
}

impl<M, E, O> ShardBlock<'_, M, E, O> {
    pub(super) fn boxed(shards: usize) -> Box<Self> {
        Box::new(Self {
            input: Piece::of(Batches::default(), None),
            is_sorted: false,
            is_sort_failed: false,
            marks: Arc::default(),
            parts: (0..shards).map(|_| None).collect(),
            shares: Vec::new(),
            merged: (0, 0),
            output: Piece::of(Batches::default(), None),
            causes: None,
        })
    }

    /// With room in memory for so many items, and a result for each.
    pub(super) fn preallocated(shards: usize, items: usize, format: Batching<O>) -> Box<Self> {
        let mut block = Self::boxed(shards);
        for part in &mut block.parts {
            let (part, room) =
                (part.insert(Part::boxed(format.weigher)), ample_share(shards, items));
            (part.items, part.out.results, part.out.ranked) =
                (touched(room), touched(room), touched(room));
        }
        own(&mut block.marks).list = touched(items + 1);
        block.output.batches = Batches::preallocated(items, format.limits);
        block.causes = Some(touched(items));
        block
    }

    /// Readies it for a piece, given the highest watermark and the number of births before that.
    pub(super) fn load(&mut self, input: Piece<M>, watermark: i64, first_birth: u64) {
        let marks = own(&mut self.marks);
        marks.list.clear();
        marks.has_others = false;
        (marks.watermark, marks.first_birth, marks.len) = (watermark, first_birth, 0);
        (self.input, self.is_sorted, self.merged) = (input, false, (0, 0));
    }

    /// Which of its items has met the failure that ends its output, if any has.
    pub(super) fn failed_item(&self) -> Option<usize> {
        // A panic in sorting leaves the length at its item, and one in saving comes after the last.
        let position = self.reached().position.min(self.marks.len);
        let item = self.marks.item_at(position);
        (item != NO_ITEM && (position < self.marks.len || self.is_sort_failed))
            .then_some(item as usize)
    }

    /// Every result up to this rank is there.
    pub(super) fn reached(&self) -> Rank {
        self.shares.iter().map(|share| share.reached).min().unwrap_or(Rank::LAST)
    }
}

pub(super) fn ample_share(shards: usize, items: usize) -> usize {
    items.min(4 * items.div_ceil(shards))
}

pub(super) fn own(marks: &mut Arc<Marks>) -> &mut Marks {
    Arc::get_mut(marks).expect("every part has come back")
}
