//! Taking each block through sorting, the shards and merging, and out in order.

use std::collections::VecDeque;
use std::mem;

use super::block::{PartStatus, ShardBlock};
use super::lane_check::{LaneCheck, Regroup};
use super::merge::Order;
use super::part::{Part, Shard};
use super::placement::LaneRule;
use super::sorter::BoxedSorter;
use super::stations::{Dealt, Stations};
use super::tools::Tools;
use crate::error::{Failure, PipeLabel};
use crate::link::signals::Owner;
use crate::model::batch::{Event, Limits};
use crate::model::emitter::{BlockPosition, Rank};
use crate::model::persist::cannot_restore;
use crate::preallocation::Room;
use crate::segment::clock::TurnClock;
use crate::segment::interface::Turn;
use crate::segment::spread::batches::Spares;
use crate::segment::spread::cost::Cost;
use crate::segment::spread::dealer::{Dealer, JOB_NANOS, LEAST_NANOS, Spot};
use crate::segment::spread::lanes::{Done, Lanes};
use crate::segment::spread::mapper::Batching;
use crate::segment::spread::onward::{Onward, Piece};
use crate::segment::trail::Tracer;

/// What a part may hold before it pauses, in batches.
const BATCHES_PER_PART: usize = 2;
/// The weight that a block's results should have, in batches. Each part alone may hold that of one.
const BATCHES_OF_RESULTS: usize = 4;

type BlockOf<'a, M, S> = ShardBlock<'a, M, <S as Shard<'a>>::Item, <S as Shard<'a>>::Out>;

/// What a cut leaves of a stage, besides its shards.
pub(crate) struct Left<'s> {
    /// The highest.
    pub(crate) watermark: i64,
    pub(crate) order: &'s Order,
    /// Its keys may be in the wrong lanes.
    pub(crate) is_unchecked: bool,
}

type OnCut<'a, S> = Box<dyn FnOnce(Vec<S>, Left) + Send + 'a>;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// It waits for a job, or is in one.
    Working,
    Sorted,
    /// So many of its parts are with their shards.
    Dealt(usize),
    /// It may be merged only when it is first.
    Held,
    Merged,
}

struct BlockEntry<'a, M, S: Shard<'a>> {
    /// Unless it is in a lane.
    block: Option<Box<BlockOf<'a, M, S>>>,
    phase: Phase,
    /// Its items and marks.
    len: usize,
    has_results: bool,
    /// The keys must move before it is dealt.
    regroups: Option<(Regroup<S>, LaneRule)>,
    /// The weight of those that have been merged.
    result_bytes: usize,
}

pub(crate) struct Sharded<'a, M: Send, S: Shard<'a>> {
    queue: VecDeque<BlockEntry<'a, M, S>>,
    /// The ticket of the first entry, and of the first that has not been dealt.
    first: u64,
    undealt: u64,
    /// The tickets of the blocks that wait for a job.
    ready: VecDeque<u64>,
    #[expect(clippy::vec_box, reason = "jobs travel in their boxes")]
    spare_blocks: Vec<Box<BlockOf<'a, M, S>>>,
    stations: Stations<'a, S>,
    lanes: Lanes<BlockOf<'a, M, S>>,
    tools: Tools<'a, M, S::Item, S::Out>,
    sorts_anywhere: bool,
    /// For each shard, the ticket of the last block that had items for it.
    last_dealt: Vec<u64>,
    /// After the last piece.
    watermark: i64,
    births: u64,
    /// For each item or mark of a block.
    sort_cost: Cost,
    shard_cost: Cost,
    merge_cost: Cost,
    result_bytes: Cost,
    given_filters: u64,
    on_cut: Option<OnCut<'a, S>>,
    tracer: Tracer,
    pub(crate) lane_check: Option<LaneCheck<M, S>>,
}

impl<'a, M: Send + 'a, S: Shard<'a> + 'a> Sharded<'a, M, S> {
    /// The shards' keys have the births from 1 on. `watermark` is the highest that has left the stage.
    pub(crate) fn new(
        (sorter, shards): (BoxedSorter<'a, M, S::Item>, Vec<S>),
        (format, order): (Batching<S::Out>, Order),
        (label, tracer): (PipeLabel, Tracer),
        watermark: i64,
        on_cut: Option<OnCut<'a, S>>,
    ) -> Self {
        let given_filters = shards.iter().map(Shard::filters).sum();
        let Limits { count, bytes } = format.limits;
        let limits = Limits { count: count * BATCHES_PER_PART, bytes };
        Self {
            queue: VecDeque::new(),
            first: 0,
            undealt: 0,
            ready: VecDeque::new(),
            spare_blocks: Vec::new(),
            last_dealt: vec![u64::MAX; shards.len()],
            stations: Stations::new(shards, limits, !matches!(order, Order::Births)),
            lanes: Lanes::new(1),
            sorts_anywhere: sorter.another().is_some(),
            tools: Tools::new(Some(sorter), (format, order), label),
            watermark,
            births: given_filters,
            sort_cost: Cost::default(),
            shard_cost: Cost::default(),
            merge_cost: Cost::default(),
            result_bytes: Cost::default(),
            given_filters,
            on_cut,
            tracer,
            lane_check: None,
        }
    }

    fn entry(&mut self, ticket: u64) -> &mut BlockEntry<'a, M, S> {
        &mut self.queue[(ticket - self.first) as usize]
    }

    fn is_unchecked(&self) -> bool {
        self.lane_check.as_ref().is_some_and(|check| check.placement.is_in_doubt())
    }

    fn counts_marks(&self) -> bool {
        matches!(self.tools.merger.order, Order::Pipes(_))
    }

    /// Starts sorting or merging the blocks that wait for it, and tells whether there were any.
    fn start_jobs(
        &mut self,
        dealer: &mut Dealer<'a>,
        spares: &mut Spares<M>,
        clock: &mut TurnClock,
    ) -> bool {
        let mut has_started = false;
        while clock.has_time()
            && let Some(&ticket) = self.ready.front()
        {
            let merges_anywhere = !self.counts_marks();
            let entry = &mut self.queue[(ticket - self.first) as usize];
            let Some(block) = &entry.block else { break };
            let (cost, may_leave, near) = match block.is_sorted {
                true => (&self.merge_cost, merges_anywhere, None),
                false => (&self.sort_cost, self.sorts_anywhere, block.input.spot),
            };
            let estimate = cost.of(entry.len);
            let pays = near.is_some() || estimate.is_some_and(|nanos| nanos >= LEAST_NANOS);
            let spot = may_leave.then(|| dealer.choose(pays, near)).flatten();
            let Some(block) = entry.block.take_if(|_| self.lanes.has_room(spot, dealer)) else {
                break;
            };
            self.ready.pop_front();
            has_started = true;
            if let Some(lane) = spot {
                self.lanes.send(lane, (block, ticket), estimate, dealer, || self.tools.another());
            } else {
                let done = Done::here((block, ticket), estimate, &mut self.tools, dealer, clock);
                self.finish(done, spares);
            }
        }
        has_started
    }

    fn finish(&mut self, done: Done<BlockOf<'a, M, S>>, spares: &mut Spares<M>) {
        let Done { job: mut block, ticket, nanos, .. } = done;
        let len = self.entry(ticket).len;
        let phase = if ticket < self.undealt {
            let output = block.output.batches.size();
            self.merge_cost.add(nanos, len.max(output.count));
            let bytes = &mut self.entry(ticket).result_bytes;
            *bytes = bytes.saturating_add(output.bytes);
            Phase::Merged
        } else {
            self.sort_cost.add(nanos, len);
            spares.put(block.input.spot, mem::take(&mut block.input.batches));
            Phase::Sorted
        };
        let entry = self.entry(ticket);
        (entry.block, entry.phase) = (Some(block), phase);
        self.deal_sorted();
    }

    /// Deals blocks in order. Before one for which keys must move, all the others have to leave.
    fn deal_sorted(&mut self) {
        while self.queue.get((self.undealt - self.first) as usize).is_some_and(|it| {
            it.phase == Phase::Sorted && (it.regroups.is_none() || self.undealt == self.first)
        }) {
            if let Some((regroup, rule)) = self.entry(self.undealt).regroups {
                // No key is in two lanes, so only a key's own `Eq` or a full table can fail this.
                let moved = self.stations.change(|shards| regroup(shards, rule));
                moved
                    .unwrap_or_else(|fault| panic!("{}", cannot_restore(&self.tools.label, fault)));
            }
            self.undealt += 1;
            self.deal(self.undealt - 1);
        }
    }

    #[cold]
    fn check_lanes(&mut self, piece: &mut Piece<M>) -> Option<(Regroup<S>, LaneRule)> {
        let (check, sorter) = self.lane_check.as_mut().zip(self.tools.sorter.as_ref())?;
        let regroups = check.compare(piece, |item| sorter.lane_value(item), &self.tools.label);
        self.lane_check.take_if(|it| it.placement.is_settled());
        regroups
    }

    /// Gives a part to each shard that has items in the block, or that must see its marks.
    fn deal(&mut self, ticket: u64) {
        let entry = &mut self.queue[(ticket - self.first) as usize];
        let Some(ShardBlock { marks, parts, shares, .. }) = entry.block.as_deref_mut() else {
            return;
        };
        let is_for_all = marks.has_barrier || marks.has_end();
        if is_for_all || !marks.list.is_empty() {
            shares.iter().for_each(|share| self.last_dealt[share.shard] = ticket);
            let highest = marks.highest_of(marks.list.len());
            let others = (0..parts.len()).filter(|&shard| {
                self.last_dealt[shard] != ticket
                    && (is_for_all || self.stations.may_be_due(shard, highest))
            });
            shares.extend(others.map(|shard| PartStatus::new(shard, 0)));
        }
        for (at, share) in shares.iter().enumerate() {
            let weigher = self.tools.merger.format.weigher;
            let part = parts[share.shard].take().unwrap_or_else(|| Part::boxed(weigher));
            self.stations
                .deal(share.shard, Dealt::new(part, (ticket, at), marks, Some(share.items)));
        }
        entry.phase = Phase::Dealt(shares.len());
        self.settle(ticket);
    }

    /// Gives the parts that are back to their blocks.
    fn take_parts(&mut self) {
        while let Some(dealt) = self.stations.returned.pop() {
            let (ticket, at) = dealt.from;
            let entry = self.entry(ticket);
            if let (Some(block), Phase::Dealt(away)) = (&mut entry.block, &mut entry.phase) {
                (block.shares[at].reached, block.shares[at].results) =
                    (dealt.reached, dealt.results);
                block.parts[block.shares[at].shard] = Some(dealt.part);
                entry.has_results |= dealt.results > 0;
                *away -= 1;
            }
            self.settle(ticket);
        }
    }

    /// Decides what comes next for a block, if all its parts are back.
    fn settle(&mut self, ticket: u64) {
        let (is_first, counts_marks) = (ticket == self.first, self.counts_marks());
        let has_watermarks = self.tools.merger.format.has_watermarks;
        let entry = &mut self.queue[(ticket - self.first) as usize];
        let (Some(block), Phase::Dealt(0) | Phase::Held) = (&mut entry.block, entry.phase) else {
            return;
        };
        let is_done = block.reached() == Rank::LAST;
        let marks = &block.marks;
        let has_marks =
            marks.has_barrier || marks.has_others || (has_watermarks && !marks.list.is_empty());
        if is_done && !entry.has_results && !has_marks {
            block.output.ending = block.input.ending.take();
            entry.phase = Phase::Merged;
        } else if is_first || (is_done && !counts_marks) {
            entry.phase = Phase::Working;
            self.ready.push_back(ticket);
        } else {
            entry.phase = Phase::Held;
        }
    }
}

impl<'a, M: Send + 'a, S: Shard<'a> + 'a> Onward<'a, M, S::Out> for Sharded<'a, M, S> {
    fn most_items(&self) -> usize {
        let shards = self.stations.len() as u64;
        // However costly the items are, a block has enough to give the shards even shares.
        let bytes = self.tools.merger.format.limits.bytes.saturating_mul(BATCHES_OF_RESULTS);
        let for_shards = (self.shard_cost.fitting(JOB_NANOS * shards))
            .min(self.result_bytes.fitting(bytes as u64))
            .max(4 * (shards as usize - 1));
        self.sort_cost.fitting(2 * JOB_NANOS).min(for_shards)
    }

    fn preallocate(&mut self, room: Room, dealer: &mut Dealer<'a>) {
        let (shards, format) = (self.stations.len(), self.tools.merger.format);
        self.spare_blocks
            .extend((0..room.blocks).map(|_| ShardBlock::preallocated(shards, room.items, format)));
        self.queue.reserve(room.blocks);
        self.tracer.preallocate(room);
        self.tools.preallocate(shards, room.items);
        self.lanes.open_all(dealer, || {
            let mut tools = self.tools.another();
            tools.preallocate(shards, room.items);
            tools
        });
        self.stations.open_lanes(dealer);
    }

    fn len(&self) -> usize {
        self.queue.len()
    }

    fn push(&mut self, mut piece: Piece<M>) {
        let regroups = self.lane_check.is_some().then(|| self.check_lanes(&mut piece)).flatten();
        if let Some(Event::Barrier(barrier)) = &mut piece.ending {
            barrier.is_unchecked = self.is_unchecked();
        }
        let mut block =
            self.spare_blocks.pop().unwrap_or_else(|| ShardBlock::boxed(self.stations.len()));
        block.causes = self.tracer.needs_causes().then(|| block.causes.take().unwrap_or_default());
        let (len, highest) = (piece.batches.size().count, piece.highest);
        assert!(len < BlockPosition::MAX.into(), "a hub's blocks are smaller");
        block.load(piece, self.watermark, self.births);
        (self.watermark, self.births) = (self.watermark.max(highest), self.births + len as u64);
        self.ready.push_back(self.first + self.queue.len() as u64);
        let (block, phase) = (Some(block), Phase::Working);
        self.queue.push_back(BlockEntry {
            block,
            phase,
            len,
            has_results: false,
            regroups,
            result_bytes: 0,
        });
    }

    fn advance(
        &mut self,
        dealer: &mut Dealer<'a>,
        spares: &mut Spares<M>,
        clock: &mut TurnClock,
    ) -> bool {
        let mut has_worked = self.stations.collect(dealer);
        self.take_parts();
        while let Some(done) = self.lanes.receive(dealer) {
            self.finish(done, spares);
            has_worked = true;
        }
        has_worked |= self.start_jobs(dealer, spares, clock);
        has_worked |= self.stations.start_jobs(dealer, clock);
        self.take_parts();
        has_worked | self.start_jobs(dealer, spares, clock)
    }

    fn output(&mut self) -> Option<&mut Piece<S::Out>> {
        let first = self.queue.front_mut().filter(|first| first.phase == Phase::Merged)?;
        let block = first.block.as_mut()?;
        if let Some(causes) = &mut block.causes {
            self.tracer.log(causes.len(), causes);
            causes.clear();
        }
        if let Some(Event::Failed(error)) = &block.output.ending {
            self.tracer.blame(error, block.failed_item());
        }
        Some(&mut block.output)
    }

    fn release(&mut self, _: &mut Spares<M>) {
        let Some(BlockEntry { block: Some(block), phase, len, result_bytes, .. }) =
            self.queue.front_mut()
        else {
            return;
        };
        let ShardBlock { marks, parts, shares, .. } = &mut **block;
        let mut away = 0;
        for (at, share) in shares.iter().enumerate().filter(|(_, it)| it.reached != Rank::LAST) {
            let can_go_on = |part: &mut Box<Part<_, _>>| {
                let has_room = !part.out.is_full() || part.out.len() < share.results.max(1);
                has_room && part.failure.is_none()
            };
            if let Some(part) = parts[share.shard].take_if(can_go_on) {
                self.stations.deal(share.shard, Dealt::new(part, (self.first, at), marks, None));
                away += 1;
            }
        }
        if block.reached() != Rank::LAST {
            *phase = Phase::Dealt(away);
            return;
        }
        self.tracer.advance(usize::from(block.marks.len).saturating_sub(block.marks.list.len()));
        if *len > 0 {
            self.shard_cost.add(mem::take(&mut self.stations.nanos), *len);
            self.result_bytes.add(*result_bytes as u64, *len);
        }
        self.spare_blocks.extend(self.queue.pop_front().and_then(|first| first.block));
        self.first += 1;
        if self.queue.front().is_some_and(|next| next.phase == Phase::Held) {
            self.settle(self.first);
        }
        self.deal_sorted();
    }

    fn retire(&mut self, is_cut: bool) -> Result<bool, Failure> {
        let (shards, on_cut) = (self.stations.take_shards(), self.on_cut.take());
        let (watermark, is_unchecked) = (self.watermark, self.is_unchecked());
        Failure::catch_panic(|| {
            self.tools.sorter = None;
            if let Some(on_cut) = on_cut.filter(|_| is_cut) {
                on_cut(shards, Left { watermark, order: &self.tools.merger.order, is_unchecked });
            }
        })?;
        Ok(self.lanes.retire()? & self.stations.lanes.retire()?)
    }

    fn is_saving(&self) -> bool {
        self.stations.is_saving()
    }

    fn can_save(&self) -> bool {
        self.stations.next_to_save().is_some()
    }

    fn save(&mut self, clock: &mut TurnClock) {
        self.stations.save(clock);
    }

    fn has_shard_back(&self) -> bool {
        self.stations.lanes.has_reply()
    }

    fn collect(&mut self, dealer: &mut Dealer<'a>) {
        self.stations.collect(dealer);
    }

    fn claim(&self, owner: Owner) {
        self.lanes.claim(owner);
        self.stations.lanes.claim(owner);
    }

    fn has_reply(&self) -> bool {
        self.lanes.has_reply() || self.stations.lanes.has_reply()
    }

    fn report(&mut self, turn: &mut Turn) {
        turn.counts = mem::take(&mut self.stations.counts);
        turn.migrations = mem::take(&mut self.stations.migrations);
    }

    fn moved_shard(&mut self) -> Option<(usize, Spot)> {
        self.stations.moved_shard()
    }

    fn given_filters(&self) -> u64 {
        self.given_filters
    }

    fn measure_growth(&mut self) -> i64 {
        self.stations.shards().map(Shard::measure_growth).sum()
    }
}
