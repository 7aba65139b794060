//! A hash table from 64-bit keys to numbers, whose slots can be fetched ahead.
//!
//! It is open-addressed, and is in parts that grow one at a time, so that growing takes little
//! memory. An entry costs 16 to 24 bytes.

use std::hash::BuildHasher;
use std::mem;

use foldhash::quality::RandomState;
use prefetch_index::prefetch_index;

const PARTS: usize = 32;
const FEWEST_SLOTS: usize = 8;
/// No pool lends this number.
const VACANT: u32 = u32::MAX;

/// Several entries may have one key. The caller then tells them apart by their numbers.
#[derive(Default)]
pub(super) struct SlotIndex {
    parts: [Shard; PARTS],
    hasher: RandomState,
}

/// Linear probing, at a load of up to 3/4.
struct Shard {
    slots: Vec<Slot>,
    len: usize,
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Slot {
    key: u64,
    number: u32,
}

impl Default for Shard {
    fn default() -> Self {
        Self::with_slots(FEWEST_SLOTS)
    }
}

impl Shard {
    fn with_slots(slots: usize) -> Self {
        Self { slots: vec![Slot { key: 0, number: VACANT }; slots], len: 0 }
    }

    #[inline]
    fn home(&self, hash: u64) -> usize {
        ((u128::from(hash) * self.slots.len() as u128) >> 64) as usize
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.slots.len() { 0 } else { at + 1 }
    }

    /// The first slot from the hash's home on that is vacant or accepted.
    #[inline]
    fn probe(&self, hash: u64, accept: impl Fn(Slot) -> bool) -> usize {
        let mut at = self.home(hash);
        while self.slots[at].number != VACANT && !accept(self.slots[at]) {
            at = self.after(at);
        }
        at
    }

    #[inline]
    fn put(&mut self, hash: u64, slot: Slot) {
        let at = self.probe(hash, |_| false);
        self.slots[at] = slot;
        self.len += 1;
    }
}

impl SlotIndex {
    #[inline]
    fn locate(&self, key: u64) -> (usize, u64) {
        let hash = self.hasher.hash_one(key);
        (hash as usize % PARTS, hash)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = u64> {
        let slots = self.parts.iter().flat_map(|part| &part.slots);
        slots.filter(|slot| slot.number != VACANT).map(|slot| slot.key)
    }

    /// Fetches a key's home, and the next cache line, into which a probe often runs.
    #[inline]
    pub(super) fn prefetch(&self, key: u64) {
        let (part, hash) = self.locate(key);
        let (part, home) = (&self.parts[part], self.parts[part].home(hash));
        [home, home + 5].into_iter().for_each(|at| prefetch_index(&part.slots, at));
    }

    #[inline]
    pub(super) fn find(&self, key: u64, accept: impl Fn(u32) -> bool) -> Option<u32> {
        let (part, hash) = self.locate(key);
        let at = self.parts[part].probe(hash, |slot| slot.key == key && accept(slot.number));
        Some(self.parts[part].slots[at].number).filter(|&number| number != VACANT)
    }

    #[inline]
    pub(super) fn insert(&mut self, key: u64, number: u32) {
        let (part, hash) = self.locate(key);
        let part = &mut self.parts[part];
        if 4 * (part.len + 1) > 3 * part.slots.len() {
            let old = mem::replace(part, Shard::with_slots(part.slots.len() * 3 / 2)).slots;
            let entries = old.into_iter().filter(|slot| slot.number != VACANT);
            entries.for_each(|slot| part.put(self.hasher.hash_one(slot.key), slot));
        }
        part.put(hash, Slot { key, number });
    }

    #[inline]
    pub(super) fn remove(&mut self, key: u64, accept: impl Fn(u32) -> bool) -> Option<u32> {
        let (part, hash) = self.locate(key);
        let part = &mut self.parts[part];
        let mut hole = part.probe(hash, |slot| slot.key == key && accept(slot.number));
        let removed = Some(part.slots[hole].number).filter(|&number| number != VACANT)?;
        // A probe stops at a hole, so each later entry whose home is not after the hole moves into it.
        let mut at = part.after(hole);
        while part.slots[at].number != VACANT {
            let home = part.home(self.hasher.hash_one(part.slots[at].key));
            if at.wrapping_sub(home) >= at.wrapping_sub(hole) {
                (part.slots[hole], hole) = (part.slots[at], at);
            }
            at = part.after(at);
        }
        part.slots[hole].number = VACANT;
        part.len -= 1;
        Some(removed)
    }
}

#[test]
fn it_holds_what_a_set_of_pairs_holds() {
    let (mut table, mut pairs) = (SlotIndex::default(), std::collections::HashSet::new());
    let mut random = fastrand::Rng::with_seed(1);
    for step in 0..100_000 {
        let (key, number) = (random.u64(..10 + step / 100), random.u32(..3));
        let expected = pairs.contains(&(key, number)).then_some(number);
        assert_eq!(table.find(key, |found| found == number), expected);
        if random.bool() {
            assert_eq!(table.remove(key, |found| found == number), expected);
            pairs.remove(&(key, number));
        } else if pairs.insert((key, number)) {
            table.insert(key, number);
        }
    }
}
