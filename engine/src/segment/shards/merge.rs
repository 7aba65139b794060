//! Putting the shards' results in the order of the input.

use std::mem;
use std::ops::RangeInclusive;

use super::block::ShardBlock;
use super::part::{Marks, Part};
use crate::model::batch::{Event, weigh};
use crate::model::cursor::Appender;
use crate::model::emitter::{BlockPosition, Rank};
use crate::model::partition::MarkCounts;
use crate::model::saved::{Barrier, SavedPipe};
use crate::model::saved_keys::SavedKeys;
use crate::model::step::{Mark, NO_WATERMARK, Token};
use crate::preallocation::touched;
use crate::segment::spread::batches::Batches;
use crate::segment::spread::mapper::Batching;

/// A position at which no shard has results.
const NO_SHARD: u32 = u32::MAX;

/// What the shards of a stage are, which decides how marks leave it and how it is saved.
pub(crate) enum Order {
    /// No part of the program. Every mark leaves, and the keys are saved as one pipe.
    Births,
    /// The lanes of a partition, which pass on every mark at once.
    Keyed,
    /// The lanes of a partition, which give marks as they like. They are counted in the hub.
    Pipes(MarkCounts),
}

impl Order {
    /// The marks that a lane has let out and the partition has not, given its highest watermark.
    pub(crate) fn marks_ahead(&self, lane: usize, watermark: i64) -> Vec<Mark> {
        match self {
            Self::Pipes(counts) => counts.ahead_in(lane),
            Self::Keyed if watermark > NO_WATERMARK => vec![Mark::Watermark(watermark)],
            _ => Vec::new(),
        }
    }
}

type Parts<'a, E, O> = [Option<Box<Part<'a, E, O>>>];

pub(super) struct Merger<O> {
    pub(super) format: Batching<O>,
    pub(super) order: Order,
    /// For each position, the shard that has results for that item.
    shards: Vec<u32>,
    /// The rank and the shard of each result that is not an item's.
    ranked: Vec<(Rank, u32)>,
}

impl<O> Merger<O> {
    pub(super) fn new(format: Batching<O>, order: Order) -> Self {
        Self { format, order, shards: Vec::new(), ranked: Vec::new() }
    }

    pub(super) fn preallocate(&mut self, items: usize) {
        (self.shards, self.ranked) = (touched(items + 2), touched(items));
    }

    /// Moves the results to the block's output, as far as all the shards have reached.
    pub(super) fn merge<M, E>(&mut self, block: &mut ShardBlock<M, E, O>) {
        let until = block.reached();
        self.index(block, until);
        let ShardBlock { marks, parts, merged: (from, next_mark), output, causes, .. } = block;
        let passes_marks = !matches!(self.order, Order::Pipes(_));
        let (ranked, mut next_ranked) = (mem::take(&mut self.ranked), 0);
        loop {
            let mark = marks
                .list
                .get(*next_mark)
                .filter(|it| passes_marks && it.position < until.position);
            let position = match (ranked.get(next_ranked), mark) {
                (Some((rank, _)), _) => {
                    rank.position.min(mark.map_or(rank.position, |it| it.position))
                }
                (None, Some(mark)) => mark.position,
                (None, None) => break,
            };
            let positions = mem::replace(from, position)..=position;
            self.move_results(
                parts,
                positions,
                causes.as_mut().map(|it| (it, &**marks)),
                &mut output.batches,
            );
            while let Some(&(_, shard)) =
                ranked.get(next_ranked).filter(|it| it.0.position == position)
            {
                if self.move_ranked(parts, shard as usize, &mut output.batches) {
                    causes.iter_mut().for_each(|causes| causes.push(marks.item_at(position)));
                }
                next_ranked += 1;
            }
            if let Some(placed) = mark.filter(|mark| mark.position == position) {
                let before = marks.watermark.max(marks.highest_of(*next_mark));
                let leaves = match placed.mark {
                    Mark::Watermark(time) => time > before || matches!(self.order, Order::Births),
                    mark => mark != Mark::End,
                };
                if leaves {
                    self.push_mark(placed.mark, &mut output.batches);
                }
                *next_mark += 1;
            }
        }
        self.ranked = ranked;
        let last = until.position.min(marks.len);
        let positions = mem::replace(from, last)..=last;
        self.move_results(
            parts,
            positions,
            causes.as_mut().map(|it| (it, &**marks)),
            &mut output.batches,
        );
        self.conclude(block, until);
    }

    /// Notes which shard has each result up to `until`.
    fn index<M, E>(&mut self, block: &ShardBlock<M, E, O>, until: Rank) {
        self.shards.clear();
        self.ranked.clear();
        for share in &block.shares {
            let Some(Part { out, .. }) = block.parts[share.shard].as_deref() else { continue };
            if !out.results.is_empty() {
                self.shards.resize(usize::from(block.marks.len) + 1, NO_SHARD);
            }
            for (position, _) in &out.results {
                self.shards[usize::from(*position)] = share.shard as u32;
            }
            let ranks = out.ranked.iter().map(|(rank, _)| *rank).take_while(|rank| *rank <= until);
            self.ranked.extend(ranks.map(|rank| (rank, share.shard as u32)));
        }
        if block.shares.len() > 1 {
            // Results of one rank are one shard's, and leave it in its own order.
            self.ranked.sort_unstable_by_key(|(rank, _)| *rank);
        }
    }

    /// Moves the results of the items at these positions, and notes their `causes` if those are wanted.
    #[inline]
    fn move_results<E>(
        &self,
        parts: &mut Parts<E, O>,
        positions: RangeInclusive<BlockPosition>,
        mut causes: Option<(&mut Vec<u32>, &Marks)>,
        output: &mut Batches<O>,
    ) {
        let (first, last) = positions.into_inner();
        let Some(shards) = self.shards.get(first.into()..=last.into()) else { return };
        let Batching { limits, weigher, .. } = self.format;
        let (mut position, mut shards) = (first, shards.iter().peekable());
        let mut marks_before = causes.as_ref().map_or(0, |(_, marks)| marks.before(first));
        while shards.peek().is_some() {
            let batch = output.back(limits);
            let (mut room, mut bytes) = (limits.count - batch.len(), batch.bytes);
            let mut items = Appender::of(&mut batch.items, room);
            while room > 0
                && bytes < limits.bytes
                && let Some(&&shard) = shards.peek()
            {
                let results = parts
                    .get_mut(shard as usize)
                    .and_then(|it| it.as_mut())
                    .map(|it| &mut it.out.results);
                let mut has_more = false;
                if let Some(results) = results
                    && let Some((_, result)) = results.pop_front_if(|it| it.0 == position)
                {
                    bytes = bytes.saturating_add(weigh(&result, |it| weigher.weigh(it)));
                    items.push(result);
                    if let Some((causes, marks)) = &mut causes {
                        while marks.list.get(marks_before).is_some_and(|it| it.position < position)
                        {
                            marks_before += 1;
                        }
                        causes.push(u32::from(position) - marks_before as u32);
                    }
                    (room, has_more) =
                        (room - 1, results.front().is_some_and(|it| it.0 == position));
                }
                if !has_more {
                    (position, _) = (position + 1, shards.next());
                }
            }
            batch.bytes = bytes;
        }
    }

    /// Tells whether it was a result, and no mark.
    #[inline]
    fn move_ranked<E>(
        &mut self,
        parts: &mut Parts<E, O>,
        shard: usize,
        output: &mut Batches<O>,
    ) -> bool {
        let (lanes, Batching { limits, weigher, .. }) = (parts.len(), self.format);
        match parts[shard].as_mut().and_then(|part| part.out.ranked.pop_front()) {
            Some((_, Token::Item(result))) => {
                output.back(limits).push_item(result, |it| weigher.weigh(it));
                return true;
            }
            Some((_, Token::Mark(mark))) => {
                if let Order::Pipes(counts) = &mut self.order
                    && let Some(mark) = counts.add(mark, shard, lanes)
                {
                    self.push_mark(mark, output);
                }
            }
            None => {}
        }
        false
    }

    #[inline]
    fn push_mark(&self, mark: Mark, output: &mut Batches<O>) {
        if self.format.has_watermarks || !matches!(mark, Mark::Watermark(_)) {
            output.back(self.format.limits).push_mark(mark);
        }
    }

    /// Ends the output with the block's ending, or with the failure that stopped the merge.
    fn conclude<M, E>(&self, block: &mut ShardBlock<M, E, O>, until: Rank) {
        let ShardBlock { input, marks, parts, shares, output, .. } = block;
        if until != Rank::LAST {
            let mut stopped = shares.iter().filter(|share| share.reached == until);
            let failure = stopped.find_map(|share| parts[share.shard].as_ref()?.failure.clone());
            output.ending = failure.map(Event::Failed);
            return;
        }
        output.ending = input.ending.take();
        if let Some(Event::Barrier(barrier)) = &mut output.ending {
            let watermark = marks.watermark.max(marks.highest_of(marks.list.len()));
            let saved = parts.iter_mut().filter_map(|part| part.as_mut()?.saved.take());
            self.save(barrier, saved.collect(), watermark);
        }
    }

    fn save(&self, barrier: &mut Barrier, mut shards: Vec<SavedPipe>, watermark: i64) {
        if let Order::Births = self.order {
            for other in shards.split_off(1) {
                if let (Some(SavedKeys::Promised(all)), Some(SavedKeys::Promised(more))) =
                    (&mut shards[0].keys, other.keys)
                {
                    all.extend(more);
                }
            }
        }
        for (lane, pipe) in shards.iter_mut().enumerate() {
            pipe.marks_ahead = self.order.marks_ahead(lane, watermark);
        }
        barrier.add_pipe(shards);
    }
}
