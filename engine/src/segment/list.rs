//! The filters of one segment, in pipe order.
//!
//! A filter has a *slot*, its position here, and a *number*, its place in the order of birth, which
//! never changes. A dead filter leaves a gap until there are enough gaps to pay for closing them.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::{hint, mem};

use super::index::WatchIndex;
use crate::model::discard::discard;
use crate::model::filter::{Filter, Request};
use crate::model::generator::PendingFilters;
use crate::model::saved::SavedPipe;
use crate::model::step::NEVER;
use crate::stats::FilterCounts;
use crate::table::timers::Timers;

/// An index up to this size stays in the cache.
const CACHED_WATCHES: usize = 1 << 15;
/// How many keys are looked up ahead of their items.
const LOOKAHEAD: usize = 128;

enum Slot<F> {
    Alive(F),
    /// Every slot from here up to the given one is dead too.
    Dead(usize),
}

pub(super) struct FilterList<F> {
    slots: Vec<Slot<F>>,
    numbers: Vec<u64>,
    /// Holds the watches of dead filters until a lookup or a compaction finds them.
    index: WatchIndex,
    timers: Timers,
    /// How many more items the last look ahead covers.
    looked_ahead: usize,
    dead: usize,
    /// Every filter here is numbered below this. In the generator's segment, the next to be born.
    end: u64,
    /// Scratch for `compact`.
    new_slots: Vec<usize>,
    pub(super) counts: FilterCounts,
    /// This list's part of the bytes that the metrics show.
    reported_bytes: usize,
}

impl<F> Drop for FilterList<F> {
    fn drop(&mut self) {
        discard(self.slots.drain(..));
    }
}

impl<F: Filter> FilterList<F> {
    pub(super) fn new(mut given: PendingFilters<F>) -> Self {
        let mut filters = Self {
            slots: Vec::new(),
            numbers: Vec::new(),
            index: WatchIndex::default(),
            timers: Timers::default(),
            looked_ahead: 0,
            dead: 0,
            end: 0,
            new_slots: Vec::new(),
            counts: FilterCounts::default(),
            reported_bytes: 0,
        };
        filters.adopt(&mut given);
        filters.counts = FilterCounts::default();
        filters
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// The number of the filter in `slot`, or the end for whatever lies beyond the filters.
    #[inline]
    pub(super) fn number(&self, slot: usize) -> u64 {
        self.numbers.get(slot).copied().unwrap_or(self.end)
    }

    #[inline]
    pub(super) fn get(&mut self, slot: usize) -> &mut F {
        match &mut self.slots[slot] {
            Slot::Alive(filter) => filter,
            Slot::Dead(_) => unreachable!("only living filters are called"),
        }
    }

    pub(super) fn adopt(&mut self, pending: &mut PendingFilters<F>) {
        let (first, count) = (self.len(), pending.filters.len() as u64);
        self.slots.extend(pending.filters.drain(..).map(Slot::Alive));
        self.numbers.extend(self.end..self.end + count);
        self.end += count;
        self.counts.add_births(count);
        for (offset, key) in pending.watches.drain(..) {
            self.index.watch(key, first + offset);
        }
        for (offset, time) in pending.timers.drain(..) {
            self.timers.set(first + offset, time);
        }
    }

    pub(super) fn kill(&mut self, slot: usize) {
        self.dead += 1;
        self.counts.died += 1;
        self.timers.set(slot, NEVER);
        // Dropped last, so that a panic in its destructor leaves the list whole.
        drop(mem::replace(&mut self.slots[slot], Slot::Dead(slot + 1)));
    }

    pub(super) fn grant(&mut self, slot: usize, requests: &mut Vec<Request>) {
        for request in requests.drain(..) {
            match request {
                Request::Watch(key) => self.index.watch(key, slot),
                Request::Unwatch(key) => self.index.unwatch(key, slot),
                Request::WakeAt(time) => self.timers.set(slot, time),
            }
        }
    }

    /// The first filter at or after `from` whose timer is due, or `len()`. It clears that timer.
    #[inline]
    pub(super) fn take_due(&mut self, from: usize, now: i64) -> usize {
        let due = self.timers.first_due(from, now.min(NEVER - 1));
        due.inspect(|&slot| self.timers.set(slot, NEVER)).unwrap_or(self.len())
    }

    /// The first living filter at or after `from`, or `len()`.
    #[inline]
    pub(super) fn next_alive(&mut self, from: usize) -> usize {
        let mut found = from;
        while let Some(&Slot::Dead(next)) = self.slots.get(found) {
            found = next;
        }
        // Shortening the path keeps a long row of dead filters from being walked twice.
        let mut walked = from;
        while let Some(Slot::Dead(next)) = self.slots.get_mut(walked) {
            walked = mem::replace(next, found);
        }
        found
    }

    /// The first living filter at or after `from` that watches a key of `item`, or `len()`.
    #[inline]
    pub(super) fn next_watcher(&mut self, item: &F::Item, from: usize) -> usize {
        let mut first = self.len();
        for key in F::keys(item) {
            while let Some(slot) = self.index.next_watcher(key, from) {
                if self.dead == 0 || matches!(self.slots[slot], Slot::Alive(_)) {
                    first = first.min(slot);
                    break;
                }
                self.index.unwatch(key, slot);
            }
        }
        first
    }

    /// Called before each item with keys: now and then, brings the watchers of the next few into
    /// the cache. Here the misses overlap; between calls on filters, each would be waited for.
    #[inline]
    pub(super) fn look_ahead(&mut self, coming: &VecDeque<F::Item>) {
        if self.index.len() > CACHED_WATCHES {
            if self.looked_ahead == 0 {
                // A panic in `keys` is reported when that item's turn comes.
                let _ = panic::catch_unwind(AssertUnwindSafe(|| self.touch_watchers(coming)));
            }
            self.looked_ahead = self.looked_ahead.saturating_sub(1);
        }
    }

    /// One short loop for each step of a lookup, so that many loads are under way at once.
    fn touch_watchers(&mut self, coming: &VecDeque<F::Item>) {
        let (mut places, mut count) = ([0; LOOKAHEAD], 0);
        for item in coming.iter().take(LOOKAHEAD) {
            for (bucket, key) in places[count..].iter_mut().zip(F::keys(item)) {
                *bucket = self.index.likely_bucket(key);
                count += 1;
            }
            self.looked_ahead += 1;
            if count == LOOKAHEAD {
                break;
            }
        }
        let places = &mut places[..count];
        places.iter_mut().for_each(|place| *place = self.index.watcher_in(*place));
        let is_alive = |slot: &&usize| matches!(self.slots.get(**slot), Some(Slot::Alive(_)));
        hint::black_box(places.iter().filter(is_alive).count());
    }

    /// Whether there are gaps, and enough deaths or new watches to pay for a pass over the slots
    /// and the index. Deaths alone never would, if each filter left many watches behind.
    pub(super) fn is_sparse(&self) -> bool {
        let (slots, watches) = (self.len(), self.index.len());
        let has_doubled = self.index.added() > 1024 + (slots + watches) / 2;
        self.dead > 32.max(slots / 2).max(watches / 16) || (self.dead > 0 && has_doubled)
    }

    /// Closes the gaps. Gives, for each old slot and for the old `len()`, what it has become.
    pub(super) fn compact(&mut self) -> &[usize] {
        let Self { slots, numbers, index, timers, new_slots, .. } = self;
        new_slots.clear();
        let mut alive = 0;
        for (old, slot) in slots.iter().enumerate() {
            new_slots.push(alive);
            numbers[alive] = numbers[old];
            alive += usize::from(matches!(slot, Slot::Alive(_)));
        }
        new_slots.push(alive);
        numbers.truncate(alive);
        slots.retain(|slot| matches!(slot, Slot::Alive(_)));
        index.renumber(|old| (new_slots[old] < new_slots[old + 1]).then(|| new_slots[old]));
        timers.renumber(|old, _| Some(new_slots[old]));
        self.dead = 0;
        new_slots
    }

    /// Takes the filters numbered `number` and up. There must be no gaps.
    pub(super) fn split_off(&mut self, number: u64) -> Self {
        debug_assert_eq!(self.dead, 0);
        let at = self.numbers.partition_point(|&n| n < number);
        let mut later = Self::new(PendingFilters::default());
        later.slots = self.slots.split_off(at);
        later.numbers = self.numbers.split_off(at);
        later.end = mem::replace(&mut self.end, number);
        later.index = self.index.split_off(at);
        self.timers.renumber(|slot, time| {
            if slot >= at {
                later.timers.set(slot - at, time);
            }
            (slot < at).then_some(slot)
        });
        // An estimate, so that the sum holds until both parts have been measured again.
        later.reported_bytes = self.reported_bytes / (at + later.len()).max(1) * later.len();
        self.reported_bytes -= later.reported_bytes;
        later
    }

    /// Puts the filters of the next segment after these. They must have no gaps.
    pub(super) fn append(&mut self, mut later: Self) {
        debug_assert_eq!(later.dead, 0);
        let offset = self.len();
        self.slots.append(&mut later.slots);
        self.numbers.append(&mut later.numbers);
        self.end = later.end;
        self.index.append(&later.index, offset);
        later.timers.iter().for_each(|(slot, time)| self.timers.set(slot + offset, time));
        self.reported_bytes += later.reported_bytes;
    }

    /// The living filters at or after `from`, with their slots.
    fn living(&self, from: usize) -> impl Iterator<Item = (usize, &F)> {
        self.slots.iter().enumerate().skip(from).filter_map(|(at, slot)| match slot {
            Slot::Alive(filter) => Some((at, filter)),
            Slot::Dead(_) => None,
        })
    }

    /// By how much [`Filter::bytes`] has grown in all since the last call.
    pub(super) fn measure_growth(&mut self) -> i64 {
        let bytes =
            self.living(0).fold(0usize, |sum, (_, filter)| sum.saturating_add(filter.bytes()));
        (bytes as i64).wrapping_sub(mem::replace(&mut self.reported_bytes, bytes) as i64)
    }

    /// Adds the filters at or after `from` to a checkpoint. `write` gets each with its slot.
    pub(super) fn save<E>(
        &self,
        from: usize,
        saved: &mut SavedPipe,
        mut write: impl FnMut(usize, &F, &mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut indices = vec![None; self.len()];
        for (slot, filter) in self.living(from) {
            write(slot, filter, &mut saved.filters)?;
            indices[slot] = Some(saved.filter_ends.len());
            saved.filter_ends.push(saved.filters.len());
        }
        saved
            .watches
            .extend(self.index.iter().filter_map(|(slot, key)| Some((indices[slot]?, key))));
        saved
            .timers
            .extend(self.timers.iter().filter_map(|(slot, time)| Some((indices[slot]?, time))));
        Ok(())
    }

    /// Empties the list, and gives the living filters with their watches and timers.
    pub(super) fn take_all(&mut self) -> PendingFilters<F> {
        self.compact();
        self.numbers.clear();
        let watches = mem::take(&mut self.index).iter().collect();
        let timers = mem::take(&mut self.timers).iter().collect();
        let filters = self.slots.drain(..).filter_map(|slot| match slot {
            Slot::Alive(filter) => Some(filter),
            Slot::Dead(_) => None,
        });
        PendingFilters { filters: filters.collect(), watches, timers }
    }
}
