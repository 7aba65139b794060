//! The segment that takes a spread stage's input, deals out its jobs and sends on its output.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;

use super::dealer::{Dealer, SharedLoads};
use super::mapping::{Functions, Mapping};
use super::onward::Onward;
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::balance::sizing::Work;
use crate::config::Migration;
use crate::error::{Failure, PipeLabel};
use crate::link::feed::Feed;
use crate::link::ring::{LinkSettings, Outlet};
use crate::link::signals::Owner;
use crate::model::batch::{Batch, Event, Limits};
use crate::preallocation::Room;
use crate::segment::clock::TurnClock;
use crate::segment::interface::{NextStep, Segment, Turn, Wait, Wiring};

/// The most items and marks in a block. Twice as many still fit in a position.
pub(crate) const MOST_ITEMS: usize = 1 << 14;
/// The most batches in a block. On one worker a block is smaller, so that it stays in the nearest caches.
const BATCHES: usize = 16;
const BATCHES_ON_ONE_WORKER: usize = 4;

/// From this many workers on, the hub's own is spared.
const WORKERS_TO_SPARE_HUB: usize = 8;
/// So is that of a stage next to the hub, for so many turns after it has held the hub up.
const SPARED_TURNS: u8 = 200;

pub(crate) struct HubSettings {
    pub(crate) label: PipeLabel,
    pub(crate) links: LinkSettings,
    pub(crate) loads: SharedLoads,
    pub(crate) migration: Migration,
    /// For a parallel map, whose every batch goes to a lane.
    pub(crate) always_spreads: bool,
}

/// Takes items `I`, maps them to `M`, and gives results `O`.
pub(crate) struct Hub<'a, I: Send, M: Send, O> {
    feed: Feed<I>,
    /// What has come off the link, and is in no job yet.
    received: Batch<I>,
    mapping: Mapping<'a, I, M>,
    onward: Box<dyn Onward<'a, M, O> + 'a>,
    outlet: Outlet<O>,
    dealer: Dealer<'a>,
    /// The most blocks under way, and the size of each.
    window: usize,
    block: Limits,
    has_all_input: bool,
    /// The end or the cut, while the stage's state is being dropped.
    last_event: Option<Event<Infallible>>,
    /// The last turn ended with something still to do.
    has_more: bool,
    /// The turns for which the stages before and after are still spared. None for a parallel map,
    /// whose jobs are often so long that every core counts for more.
    spared_turns: Option<[u8; 2]>,
    is_output: bool,
}

impl<'a, I: Send + 'a, M: Send + 'a, O: Send> Hub<'a, I, M, O> {
    pub(crate) fn new(
        functions: Functions<'a, I, M>,
        onward: Box<dyn Onward<'a, M, O> + 'a>,
        wiring: Wiring<I, O>,
        settings: HubSettings,
    ) -> Self {
        let HubSettings { label, links, loads, migration, always_spreads } = settings;
        let workers = loads.len();
        // Lanes may work this far past a block that is slow.
        let (batches, window) = match workers {
            1 => (BATCHES_ON_ONE_WORKER, 2),
            _ if always_spreads => (1, workers * 2 * links.slots),
            _ if links.preallocates => (BATCHES_ON_ONE_WORKER.min(links.slots), workers * 4),
            _ => (BATCHES.min(links.slots), workers * (links.slots / 2).max(2)),
        };
        let Limits { count, bytes } = functions.format.limits;
        let mut hub = Self {
            feed: wiring.feed,
            received: links.batch(),
            mapping: Mapping::new(functions, always_spreads && workers > 1),
            onward,
            outlet: wiring.outlet,
            dealer: Dealer::new(label, links, loads, migration),
            window,
            block: Limits { count: MOST_ITEMS.min(count * batches), bytes },
            has_all_input: false,
            last_event: None,
            has_more: false,
            spared_turns: (!always_spreads).then_some([0; 2]),
            is_output: wiring.is_output,
        };
        if hub.dealer.links.preallocates {
            // A job that leaves input is followed by another.
            let room = Room { blocks: window + 2, items: hub.block.count };
            hub.mapping.preallocate(room, &mut hub.dealer);
            hub.onward.preallocate(room, &mut hub.dealer);
            // Its first turn starts the lanes, and need not wait for an item.
            hub.has_more = true;
        }
        hub
    }

    fn has_input(&self) -> bool {
        !self.received.is_empty() || self.feed.has_message()
    }

    fn has_room(&self) -> bool {
        self.mapping.len() + self.onward.len() < self.window
    }

    /// Lanes that stopped whenever the link was full would take turns with its consumer, and never
    /// work beside it. A hub that does its own jobs has nothing to gain.
    fn may_work_ahead(&self) -> bool {
        self.outlet.accepts() || self.dealer.uses_lanes()
    }

    fn can_take_input(&self) -> bool {
        !self.has_all_input
            && self.mapping.wants_input()
            && self.has_room()
            && self.may_work_ahead()
            && self.has_input()
    }

    /// Takes input, and starts a job on it or on what an earlier job has left.
    fn map(&mut self, clock: &mut TurnClock) -> bool {
        let most = Limits { count: self.block.count.min(self.onward.most_items()), ..self.block };
        // In a full window the first job must still run if little is ahead of it, or the shards run dry
        // while all the later jobs wait for it.
        let allowed = if self.has_room() { usize::MAX } else { usize::from(self.onward.len() < 2) };
        let takes_input = self.can_take_input();
        if takes_input {
            let refill = |received: &mut _| self.feed.receive(received);
            self.has_all_input = self.mapping.take(&mut self.received, most, &self.dealer, refill);
        }
        let results_travel = self.onward.is_direct();
        let mut has_worked = self.may_work_ahead()
            && self.mapping.start_job(allowed, most, results_travel, &mut self.dealer, clock);
        has_worked |= self.mapping.collect(&mut self.dealer);
        loop {
            has_worked |= self.mapping.divert();
            let Some(piece) = self.mapping.pop() else { break };
            self.onward.push(piece);
        }
        self.mapping.sides.flush() || has_worked || takes_input
    }

    /// Moves output to the link, as far as there is room. Tells whether it moved any.
    fn send(&mut self) -> bool {
        let mut has_moved = false;
        while self.outlet.accepts()
            && let Some(piece) = self.onward.output()
        {
            let outlet = &mut self.outlet;
            if let Some(batch) = piece.batches.front() {
                if !outlet.batch.is_empty() && outlet.flush() {
                    continue;
                }
                // A batch of about the size that the consumer wants is not copied.
                if outlet.batch.len() + batch.len() <= 2 * outlet.limits.count {
                    batch.append_to(&mut outlet.batch);
                } else {
                    outlet.batch.bytes = outlet.batch.bytes.saturating_add(batch.bytes);
                    batch.move_front(outlet.limits.count - outlet.batch.len(), &mut outlet.batch);
                }
            } else {
                match piece.ending.take() {
                    Some(event @ (Event::Barrier(_) | Event::Failed(_))) => {
                        outlet.batch.push_event(event);
                    }
                    last_event => self.last_event = last_event,
                }
                self.onward.release(&mut self.mapping.spares);
            }
            has_moved = true;
            if !self.outlet.accepts() {
                self.outlet.flush();
            }
            if self.outlet.has_ended() {
                break;
            }
        }
        has_moved
    }

    /// Sends the end or the cut, once the stage's state is gone.
    fn end(&mut self) {
        let is_cut = matches!(self.last_event, Some(Event::Cut));
        let retired = (|| Ok::<_, Failure>(self.mapping.retire()? & self.onward.retire(is_cut)?))();
        let blame = |it: Failure| Event::Failed(it.at_generator(&self.dealer.label));
        if !matches!(retired, Ok(false))
            && let Some(event) = self.last_event.take()
        {
            self.outlet.batch.push_event(retired.map_or_else(blame, |_| event));
        }
    }

    /// A link holds less work than one job, so a stage that has to wait for a job stalls the hub.
    fn spare_workers(&mut self) {
        let is_starved = !self.has_all_input && self.has_room() && !self.has_input();
        let is_blocked = !self.outlet.accepts();
        let Some([before, after]) = &mut self.spared_turns else { return };
        for (turns, holds_up) in [(&mut *before, is_starved), (&mut *after, is_blocked)] {
            *turns = if holds_up { SPARED_TURNS } else { turns.saturating_sub(1) };
        }
        self.dealer.spared = [
            (*before > 0).then(|| self.feed.producer()),
            (*after > 0).then(|| self.outlet.consumer()),
            (self.dealer.lanes() >= WORKERS_TO_SPARE_HUB).then_some(self.dealer.owner),
        ];
    }

    fn is_over(&self) -> bool {
        self.outlet.has_ended() || self.outlet.batch.is_last()
    }

    fn is_stopping(&self) -> bool {
        self.last_event.is_some() || self.is_over()
    }

    /// Saves until there is other work. Tells whether the last key has just been saved.
    fn save(&mut self, clock: &mut TurnClock) -> bool {
        let was_saving = self.onward.is_saving();
        while self.onward.can_save() && clock.has_time() {
            self.onward.save(clock);
            if self.has_news() {
                break;
            }
        }
        was_saving && !self.onward.is_saving()
    }

    fn can_divert(&self) -> bool {
        let sides = &self.mapping.sides;
        !sides.is_empty() && (sides.can_flush() || (self.mapping.has_diverted() && sides.accept()))
    }

    fn has_news(&self) -> bool {
        let has_reply = || self.mapping.lanes.has_reply() || self.onward.has_reply();
        self.outlet.can_flush()
            || match self.is_stopping() {
                true if self.onward.is_saving() => self.onward.has_shard_back(),
                true => !self.is_over() && has_reply(),
                false => self.can_take_input() || has_reply() || self.can_divert(),
            }
    }

    /// Does a little of everything. Tells whether there was anything to do.
    fn work(&mut self, clock: &mut TurnClock) -> bool {
        let mut has_worked = self.outlet.flush();
        if !self.is_stopping() {
            let spares = &mut self.mapping.spares;
            has_worked |= self.onward.advance(&mut self.dealer, spares, clock);
            has_worked |= self.send();
            // These results must not wait for the next job.
            has_worked |= self.outlet.flush();
        }
        if self.is_stopping() {
            if self.onward.is_saving() {
                self.onward.collect(&mut self.dealer);
            }
            if self.last_event.is_some() && !self.onward.is_saving() {
                self.end();
            }
        } else if clock.has_time() {
            has_worked |= self.map(clock);
        }
        self.outlet.flush() || has_worked
    }
}

impl<'a, I: Send + 'a, M: Send + 'a, O: Send> Segment<'a> for Hub<'a, I, M, O> {
    fn claim(&mut self, owner: Owner) {
        self.dealer.owner = owner;
        self.feed.claim(owner);
        self.outlet.claim(owner);
        self.mapping.lanes.claim(owner);
        self.mapping.sides.claim(owner);
        self.onward.claim(owner);
    }

    fn place_lanes(&mut self, worker: &dyn Fn(usize) -> usize) {
        self.dealer.place_lanes(worker);
    }

    fn is_ready(&self) -> bool {
        (self.has_more && !self.is_over()) || self.has_news()
    }

    fn can_save(&self) -> bool {
        self.onward.can_save()
    }

    fn wait(&self) -> Option<Wait> {
        let is_side_full = self.mapping.has_diverted() && !self.mapping.sides.accept();
        Wait::of(!self.outlet.accepts() || is_side_full, || !self.has_input())
    }

    fn turn(&mut self, _: usize, mut clock: TurnClock, _: &mut Meter) -> Turn<'a> {
        self.outlet.update_size();
        // After a turn that had no time to spare, a shard that gets no items would never be saved.
        if self.has_more && self.onward.can_save() {
            self.onward.save(&mut clock);
        }
        // A new lane must be started before the hub can wait for it.
        while self.work(&mut clock) && clock.has_time() && self.dealer.new_lanes.is_empty() {
            clock.count(1);
        }
        let new_lanes = mem::take(&mut self.dealer.new_lanes);
        self.has_more = !clock.has_time() || !new_lanes.is_empty();
        if new_lanes.is_empty() {
            self.has_more |= self.save(&mut clock);
        }
        self.feed.end_turn();
        self.spare_workers();
        let work = Work { taken: 1, calls: 0 };
        let mut turn = Turn { work, completes_batch: true, ..Turn::default() };
        self.onward.report(&mut turn);
        // A shard that is in a lane would not be dropped, and its checkpoint would never be whole.
        if self.outlet.has_ended() && !self.onward.is_saving() {
            turn.next = NextStep::Ended;
            if self.is_output {
                self.dealer.links.signals.halt();
            }
        } else if !new_lanes.is_empty() {
            turn.next = NextStep::StartLanes(new_lanes);
        }
        turn
    }

    fn extent(&self) -> Extent {
        Extent::single(Role::Hub, Place::new(self.dealer.label.pipe, 0))
    }

    fn name(&self) -> Arc<str> {
        Arc::clone(&self.dealer.label.name)
    }

    fn moved_shard(&mut self) -> Option<(usize, Option<usize>)> {
        self.onward.moved_shard()
    }

    fn given_filters(&self) -> u64 {
        self.onward.given_filters()
    }

    fn measure_growth(&mut self) -> i64 {
        self.onward.measure_growth()
    }
}
