//! The jobs of sorting and merging a block.

use std::mem;
use std::sync::Arc;

use super::block::{PartStatus, ShardBlock, ample_share, own};
use super::merge::{Merger, Order};
use super::part::{Part, PlacedMark, Sorted};
use super::sorter::BoxedSorter;
use crate::error::{Failure, PipeLabel, Stage};
use crate::model::batch::Event;
use crate::model::discard::discard;
use crate::model::step::Mark;
use crate::preallocation::touched;
use crate::segment::clock::TurnClock;
use crate::segment::spread::MOST_ITEMS;
use crate::segment::spread::lanes::Job;
use crate::segment::spread::mapper::Batching;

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
        (format, order): (Batching<O>, Order),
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

    fn sort(&mut self, block: &mut ShardBlock<'a, M, E, O>) {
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
            marks.list.push(PlacedMark { mark, position: marks.len, highest });
            marks.len += 1;
        }
        // Under a hot key that moves, every part of every block would in time keep room for a block.
        let plenty = (4 * MOST_ITEMS / block.parts.len()).max(4096);
        for PartStatus { shard, .. } in block.shares.drain(..) {
            let most = plenty + 4 * self.sorted[shard].len();
            block.parts[shard].take_if(|it| it.items.capacity().max(it.out.capacity()) > most);
        }
        for (shard, sorted) in self.sorted.iter_mut().enumerate().filter(|it| !it.1.is_empty()) {
            block.shares.push(PartStatus::new(shard, sorted.len()));
            let weigher = self.merger.format.weigher;
            let part = block.parts[shard].get_or_insert_with(|| Part::boxed(weigher));
            *sorted = mem::replace(&mut part.items, mem::take(sorted).into()).into();
        }
        block.is_sorted = true;
    }
}

impl<'a, M: Send, E: Send, O: Send> Job for ShardBlock<'a, M, E, O> {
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
