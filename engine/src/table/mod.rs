//! The keys of one shard, with their states and timers.
//!
//! Entries stay in the order of their birth, which is the order in which timers must fire. An entry
//! that is removed leaves a gap. Gaps are closed a few at a time, and everything grows a page at a
//! time, so no call takes longer for a larger table.

mod index;
mod paged;
pub(crate) mod timers;

use std::num::NonZeroU64;

use self::index::Index;
use self::paged::Paged;
use self::timers::Timers;
use crate::model::discard::discard;
use crate::model::step::{Fault, NEVER};

/// Fewer gaps than this are not worth closing.
const FEW_GAPS: usize = 256;
/// Adjacent slots share a timer, which saves memory and keeps the timers in the cache.
const SLOTS_PER_TIMER: usize = 4;

pub(crate) struct Entry<K, S> {
    pub(crate) key: K,
    pub(crate) state: S,
    /// The position in the stream of the item that made the key.
    pub(crate) birth: NonZeroU64,
}

pub(crate) struct KeyTable<K, S> {
    slots: Paged<Option<Entry<K, S>>>,
    index: Index,
    /// Each is at or before the earliest time that its slots are due. So an entry whose time moves
    /// later costs nothing until its old time comes.
    timers: Timers,
    len: usize,
    /// While gaps are being closed: the first gap, and the next slot to move there.
    closing: Option<(usize, usize)>,
}

impl<K, S> Default for KeyTable<K, S> {
    fn default() -> Self {
        let (slots, index, timers) = Default::default();
        Self { slots, index, timers, len: 0, closing: None }
    }
}

impl<K, S> Drop for KeyTable<K, S> {
    fn drop(&mut self) {
        discard(self.drain());
    }
}

impl<K, S> KeyTable<K, S> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// One past the last slot.
    #[inline]
    pub(crate) fn end(&self) -> usize {
        self.slots.len()
    }

    /// The memory of each key and state with its birth and its cell of the index, heap aside.
    pub(crate) fn bytes(&self) -> usize {
        self.len * size_of::<(K, S, u64, u64)>()
    }

    #[inline]
    pub(crate) fn slot(&mut self, slot: usize) -> &mut Option<Entry<K, S>> {
        &mut self.slots[slot]
    }

    /// The slot of the key that has this hash and passes the test.
    #[inline]
    pub(crate) fn find(&self, hash: u32, is_wanted: impl Fn(&K) -> bool) -> Option<usize> {
        self.index.find(hash, |slot| self.key(slot).is_some_and(&is_wanted))
    }

    /// Starts to fetch the first thing that finding this hash will read.
    #[inline]
    pub(crate) fn prefetch_index(&self, hash: u32) {
        self.index.prefetch(hash);
    }

    /// A slot that probably has the key of this hash. Starts to fetch it.
    #[inline]
    pub(crate) fn guess(&self, hash: u32) -> Option<usize> {
        self.index.find(hash, |_| true).inspect(|&slot| self.slots.prefetch(slot))
    }

    #[inline]
    pub(crate) fn get(&self, slot: usize) -> Option<&Entry<K, S>> {
        self.slots.get(slot)?.as_ref()
    }

    #[inline]
    pub(crate) fn key(&self, slot: usize) -> Option<&K> {
        Some(&self.get(slot)?.key)
    }

    /// Adds a key that is younger than all the others, and gives its slot.
    #[inline]
    pub(crate) fn push(&mut self, hash: u32, entry: Entry<K, S>) -> Result<usize, Fault> {
        let slot = self.end();
        self.index.insert(hash, slot).ok_or("a shard cannot hold more than four billion keys")?;
        self.slots.push(Some(entry));
        self.len += 1;
        Ok(slot)
    }

    /// Empties a slot. Without its key's hash, nothing may be looked up afterwards.
    #[inline]
    pub(crate) fn remove(&mut self, slot: usize, hash: Option<u32>) -> Option<Entry<K, S>> {
        if let Some(hash) = hash {
            self.index.remove(hash, slot);
        }
        self.len -= 1;
        self.slots[slot].take()
    }

    /// Takes every entry, oldest first.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Entry<K, S>> + use<K, S> {
        (self.index, self.timers, self.len, self.closing) = Default::default();
        std::mem::take(&mut self.slots).into_values().flatten()
    }

    /// No entry is due before this.
    #[inline]
    pub(crate) fn earliest(&self) -> i64 {
        self.timers.earliest()
    }

    /// Notes when an entry is next due.
    #[inline]
    pub(crate) fn wake_by(&mut self, slot: usize, time: i64) {
        if time != NEVER {
            self.timers.lower(slot / SLOTS_PER_TIMER, time);
        }
    }

    /// The first slot at or after `from` that is due by `now`. Corrects the timers that it passes, so
    /// an entry that it has given needs no [`wake_by`](Self::wake_by) if the caller goes on to the end.
    #[inline]
    pub(crate) fn next_due(
        &mut self,
        from: usize,
        now: i64,
        due: impl Fn(&S) -> i64,
    ) -> Option<usize> {
        let due_in = |slots: &Paged<Option<Entry<K, S>>>, slot| {
            slots.get(slot).and_then(Option::as_ref).map_or(NEVER, |entry| due(&entry.state))
        };
        // A caller that goes on has just dealt with the slot before, whose timer is still low.
        let mut timer = match from.checked_sub(1) {
            Some(last) => last / SLOTS_PER_TIMER,
            None => self.timers.first_due(0, now)?,
        };
        loop {
            let (first, end) = (timer * SLOTS_PER_TIMER, (timer + 1) * SLOTS_PER_TIMER);
            let mut earliest = NEVER;
            for slot in from.max(first)..end {
                let time = due_in(&self.slots, slot);
                if time <= now {
                    return Some(slot);
                }
                earliest = earliest.min(time);
            }
            let passed = (first..from).map(|slot| due_in(&self.slots, slot));
            self.timers.set(timer, passed.fold(earliest, i64::min));
            timer = self.timers.first_due(timer + 1, now)?;
        }
    }

    /// Looks at up to `steps` slots, to close gaps if over half of the slots are gaps.
    pub(crate) fn close_gaps(
        &mut self,
        steps: usize,
        hash: impl Fn(&K) -> u32,
        due: impl Fn(&S) -> i64,
        mut before_write: impl FnMut(&Self, usize) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let is_sparse = self.end() - self.len > FEW_GAPS.max(self.len);
        let Some((mut gap, first)) = self.closing.or(is_sparse.then_some((0, 0))) else {
            return Ok(());
        };
        if self.len == 0 {
            self.closing = None;
            self.slots.truncate(0);
            return Ok(());
        }
        let end = self.end().min(first + steps);
        for slot in first..end {
            let Some(entry) = &self.slots[slot] else { continue };
            if gap < slot {
                let time = due(&entry.state);
                [slot, gap].into_iter().try_for_each(|slot| before_write(self, slot))?;
                self.index.renumber(hash(&entry.key), slot, gap);
                self.wake_by(gap, time);
                self.slots[gap] = self.slots[slot].take();
            }
            gap += 1;
        }
        self.closing = (end < self.end()).then_some((gap, end));
        if self.closing.is_none() {
            self.slots.truncate(gap);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Few hashes, so that the index has long runs to keep in order.
    fn hash(key: &u32) -> u32 {
        (key / 3).wrapping_mul(0x9E37_79B1).rotate_left(13).wrapping_mul(0x85EB_CA6B)
    }

    #[test]
    fn a_table_agrees_with_a_list_while_keys_come_and_go() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut table, mut list) = (KeyTable::<u32, i64>::default(), Vec::<(u32, i64)>::new());
        let mut is_listed = vec![false; 40_000];
        for now in 0..300 {
            for _ in 0..random.usize(..600) {
                let (key, due) = (random.u32(..40_000), now + random.i64(0..now / 2 + 2));
                let found = table.find(hash(&key), |known| *known == key);
                assert_eq!(found.is_some(), is_listed[key as usize]);
                if found.is_none() {
                    let entry = Entry { key, state: due, birth: NonZeroU64::MIN };
                    let slot = table.push(hash(&key), entry).unwrap();
                    table.wake_by(slot, due);
                    list.push((key, due));
                    is_listed[key as usize] = true;
                }
            }
            let (mut from, mut fired) = (0, Vec::new());
            while let Some(slot) = table.next_due(from, now, |due| *due) {
                let key = table.slot(slot).as_ref().unwrap().key;
                fired.push((key, table.remove(slot, Some(hash(&key))).unwrap().state));
                is_listed[key as usize] = false;
                from = slot + 1;
            }
            assert_eq!(fired, Vec::from_iter(list.extract_if(.., |(_, due)| *due <= now)));
            table.close_gaps(2_500, hash, |due| *due, |_, _| Ok(())).unwrap();
            assert!(table.end() < 3 * table.len() + 2_000, "gaps must be closed");
        }
        assert!(table.drain().map(|entry| (entry.key, entry.state)).eq(list));
    }
}
