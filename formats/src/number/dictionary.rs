//! From names to their places in the [`Store`].
//!
//! A large table costs a cache miss a lookup. This one is open-addressed, so the slot of a key is
//! known in advance, and is fetched while earlier keys are looked up.

use prefetch_index::prefetch_index;

use super::store::{Store, has_tag};
use crate::key::{Class, Key};

/// How many keys ahead slots are fetched. The text of a long name follows at half the distance.
const AHEAD: usize = 32;
const VACANT: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(super) struct Dictionary {
    pub store: Store,
    indexes: [Index; Class::COUNT],
}

/// Linear probing at a load of 1/2 to 3/4, so 16 to 24 bytes a name.
#[derive(Debug, Default)]
struct Index {
    slots: Vec<Slot>,
    len: usize,
}

#[derive(Debug, Clone, Copy)]
#[repr(C, packed(4))]
struct Slot {
    word: u64,
    place: u32,
}

impl Index {
    #[inline]
    fn home(&self, hash: u64) -> usize {
        ((u128::from(hash) * self.slots.len() as u128) >> 64) as usize
    }

    /// Fetches the home of a hash, and the next cache line, into which a probe often runs.
    #[inline]
    fn prefetch(&self, hash: u64) {
        let home = self.home(hash);
        prefetch_index(&self.slots, home);
        prefetch_index(&self.slots, home + 4);
    }

    /// The first slot from the hash's home on that is vacant or accepted.
    #[inline]
    fn probe(&self, hash: u64, accept: impl Fn(u64) -> bool) -> usize {
        let mut at = self.home(hash);
        while self.slots[at].place != VACANT && !accept(self.slots[at].word) {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }

    #[cold]
    fn grow(&mut self, store: &Store, class: Class) {
        // While the table fits a cache, short probes matter more than its size.
        let slots = if self.len < 1 << 16 { (6 * self.len).max(64) } else { 2 * self.len };
        // The store has every name, so the old slots can go before the new ones come.
        self.slots = Vec::new();
        self.slots = vec![Slot { word: 0, place: VACANT }; slots];
        let mut entries = store.entries(class);
        let mut group = Vec::with_capacity(AHEAD);
        loop {
            group.extend(entries.by_ref().take(AHEAD));
            if group.is_empty() {
                return;
            }
            group.iter().for_each(|&(_, _, hash)| self.prefetch(hash));
            for (place, word, hash) in group.drain(..) {
                let at = self.probe(hash, |_| false);
                self.slots[at] = Slot { word, place };
            }
        }
    }

    #[inline]
    fn is_full(&self) -> bool {
        4 * self.len >= if self.len < 1 << 16 { self.slots.len() } else { 3 * self.slots.len() }
    }
}

impl Dictionary {
    /// Writes `first_id` plus each key's place to the end that waits for it. New names are added.
    pub(super) fn resolve(&mut self, keys: &[Key], names: &[u8], first_id: u32, ends: &mut [u32]) {
        for (at, key) in keys.iter().enumerate() {
            if let Some(later) = keys.get(at + AHEAD) {
                self.indexes[later.class.index()].prefetch(later.hash);
            }
            if let Some(later) = keys.get(at + AHEAD / 2).filter(|later| later.is_long) {
                self.prefetch_text(later);
            }
            // The caller refuses a block that takes the ids too far.
            ends[key.end as usize] = first_id.wrapping_add(self.place(key, names));
        }
    }

    pub(super) fn contains(&self, key: &Key, names: &[u8]) -> bool {
        let index = &self.indexes[key.class.index()];
        let matches = |word| self.store.matches(word, key, names);
        index.len > 0 && index.slots[index.probe(key.hash, matches)].place != VACANT
    }

    #[inline]
    fn prefetch_text(&self, key: &Key) {
        let index = &self.indexes[key.class.index()];
        if index.len > 0 {
            let at = index.probe(key.hash, |word| has_tag(word, key));
            self.store.prefetch_text(index.slots[at].word, key);
        }
    }

    #[inline]
    fn place(&mut self, key: &Key, names: &[u8]) -> u32 {
        let index = &mut self.indexes[key.class.index()];
        if index.is_full() {
            index.grow(&self.store, key.class);
        }
        let at = index.probe(key.hash, |word| self.store.matches(word, key, names));
        if index.slots[at].place == VACANT {
            let place = self.store.len() as u32;
            index.slots[at] = Slot { word: self.store.push(key, names), place };
            index.len += 1;
        }
        index.slots[at].place
    }
}
