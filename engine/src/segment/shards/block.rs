//! A block on its way through the shards, and the jobs of sorting and merging it.

use std::mem;
use std::sync::Arc;

use super::merge::{Merger, Order};
use super::part::{Marks, Part, Placed, Sorted};
use super::sorter::BoxedSorter;
use crate::error::{Failure, PipeLabel, Stage};
use crate::model::batch::Event;
use crate::model::discard::discard;
use crate::model::emitter::{Position, Rank};
use crate::model::step::Mark;
use crate::preallocation::touched;
use crate::segment::clock::TurnClock;
use crate::segment::spread::MOST_ITEMS;
use crate::segment::spread::batches::Batches;
use crate::segment::spread::lanes::Job;
use crate::segment::spread::mapper::Format;
use crate::segment::spread::onward::Piece;
use crate::segment::trail::NO_ITEM;

/// What the hub knows of a part that is in use.
pub(super) struct Share {
    pub(super) shard: usize,
    pub(super) items: usize,
    pub(super) reached: Rank,
    /// How many it held when it came back.
    pub(super) results: usize,
}

impl Share {
    pub(super) fn new(shard: usize, items: usize) -> Self {
        Self { shard, items, reached: Rank::LAST, results: 0 }
    }
}

pub(super) struct Block<'a, M, E, O> {
    pub(super) input: Piece<M>,
    pub(super) is_sorted: bool,
    is_sort_failed: bool,
    pub(super) marks: Arc<Marks>,
    /// For each shard. One is missing while its shard has it, and until it is first needed.
    pub(super) parts: Vec<Option<Box<Part<'a, E, O>>>>,
    pub(super) shares: Vec<Share>,
    /// The first position, and the first mark, that may not have been merged.
    pub(super) merged: (Position, usize),
    pub(super) output: Piece<O>,
    /// If a trail is kept: for each result in the output, which of the block's items caused it.
    pub(super) causes: Option<Vec<u32>>,
}

impl<M, E, O> Block<'_, M, E, O> {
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
    pub(super) fn preallocated(shards: usize, items: usize, format: Format<O>) -> Box<Self> {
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

fn ample_share(shards: usize, items: usize) -> usize {
    items.min(4 * items.div_ceil(shards))
}

fn own(marks: &mut Arc<Marks>) -> &mut Marks {
    Arc::get_mut(marks).expect("every part has come back")
}

/// What a lane or the hub needs to sort and merge blocks.
pub(super) struct Tools<'a, M, E, O> {
    /// Missing in a lane if only the hub can sort.
    pub(super) sorter: Option<BoxedSorter<'a, M, E>>,
    sorted: Vec<Vec<Sorted<E>>>,
    pub(super) merger: Merger<O>,
    pub(super) label: PipeLabel,
}

impl<'a, M, E, O> Tools<'a, M, E, O> {
    pub(super) fn new(
        sorter: Option<BoxedSorter<'a, M, E>>,
        (format, order): (Format<O>, Order),
        label: PipeLabel,
    ) -> Self {
        Self { sorter, sorted: Vec::new(), merger: Merger::new(format, order), label }
    }

    pub(super) fn another(&self) -> Self {
        let sorter = self.sorter.as_ref().and_then(|sorter| sorter.another());
        // Marks are counted only in the hub, so no lane is given such a block to merge.
        let order =
            if let Order::Births = self.merger.order { Order::Births } else { Order::Keyed };
        Self::new(sorter, (self.merger.format, order), self.label.clone())
    }

    pub(super) fn preallocate(&mut self, shards: usize, items: usize) {
        self.sorted.resize_with(shards, || touched(ample_share(shards, items)));
        self.merger.preallocate(items);
    }

    fn sort(&mut self, block: &mut Block<'a, M, E, O>) {
        let (marks, input) = (own(&mut block.marks), &mut block.input);
        self.sorted.resize_with(block.parts.len(), Vec::new);
        let sorter = self.sorter.as_mut().expect("a block is sent only to where it can be sorted");
        let pipe = self.label.pipe;
        let stage =
            if sorter.combines() { Stage::Generator { pipe } } else { Stage::Keys { pipe } };
        let sort = || sorter.sort(&mut input.batches, marks, &mut self.sorted);
        if let Err(failure) = Failure::catch_panic(sort) {
            let error = failure.at(stage, &self.label);
            discard(input.ending.replace(Event::Failed(error)));
            block.is_sort_failed = true;
        }
        marks.has_barrier = matches!(input.ending, Some(Event::Barrier(_)));
        if let Some(Event::Barrier(barrier)) = &input.ending {
            marks.in_flight = barrier.in_flight.as_ref().map(Arc::downgrade);
            marks.is_upgrade = barrier.upgrade.is_some();
        }
        if let Some(Event::Mark(mark @ Mark::End)) = input.ending {
            let highest = marks.highest_of(marks.list.len());
            marks.list.push(Placed { mark, position: marks.len, highest });
            marks.len += 1;
        }
        // Under a hot key that moves, every part of every block would in time keep room for a block.
        let plenty = (4 * MOST_ITEMS / block.parts.len()).max(4096);
        for Share { shard, .. } in block.shares.drain(..) {
            let most = plenty + 4 * self.sorted[shard].len();
            block.parts[shard].take_if(|it| it.items.capacity().max(it.out.capacity()) > most);
        }
        for (shard, sorted) in self.sorted.iter_mut().enumerate().filter(|it| !it.1.is_empty()) {
            block.shares.push(Share::new(shard, sorted.len()));
            let weigher = self.merger.format.weigher;
            let part = block.parts[shard].get_or_insert_with(|| Part::boxed(weigher));
            *sorted = mem::replace(&mut part.items, mem::take(sorted).into()).into();
        }
        block.is_sorted = true;
    }
}

impl<'a, M: Send, E: Send, O: Send> Job for Block<'a, M, E, O> {
    type Tools = Tools<'a, M, E, O>;

    fn work(&mut self, tools: &mut Self::Tools, clock: &mut TurnClock) -> bool {
        if !self.is_sorted {
            tools.sort(self);
        } else if let Err(failure) = Failure::catch_panic(|| tools.merger.merge(self)) {
            self.output.ending = Some(Event::Failed(failure.at_generator(&tools.label)));
        }
        clock.count(self.marks.len.into());
        true
    }
}
