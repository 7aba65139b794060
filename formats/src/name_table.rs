//! A hash table that many threads search, add to and grow at once, without a lock.
//!
//! Two threads may meet the same new name at the same time, and must agree on one value for it.
//! They do, because **each word of a slot is written once**, by a compare-and-swap from zero, and a
//! search never passes a word that is still zero. So all searches for one key walk the same slots,
//! find the same contents there, and stop at the same slot.
//!
//! A slot has two words: the key's head, and a value that tells keys with one head apart. A search
//! that finds its head and no value does not wait for the thread that wrote the head. It offers its
//! own value, and whichever offer loses is compared with the winner like any other.
//!
//! To grow, a table gets a successor. From then on a zero word is *sealed* instead of filled. A
//! search that reaches a sealed head knows that its key is not in this table and never will be, and
//! goes on in the successor. Meanwhile threads take parts of the table, seal them, and copy their
//! entries across. A copy cannot meet its own key there, since searches for it still stop here.
//! Only when every part has been copied may a search begin in the successor.
//!
//! A search ends, because a table never fills: see [`ProbeTable::make_room`].

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use bytemuck::zeroed_slice_box;
use prefetch_index::prefetch_index;

use crate::key::hash;

/// No head and no value is either of these.
const EMPTY: u64 = 0;
const SEALED: u64 = u64::MAX;

const FIRST_SLOTS: usize = 1 << 10;
/// Up to this size a table grows fourfold, since short searches matter more than its memory.
const SMALL_SLOTS: usize = 1 << 17;
/// The slots that a thread copies at a time.
const PART_SLOTS: usize = 1 << 10;

/// What a block needs to be resolved.
pub(crate) struct Unresolved {
    /// It travels with the block, so that an idle resolver keeps no outgrown table alive.
    pub table: Arc<ProbeTable>,
    pub direct: u32,
    /// Tells the resolvers of another numbering to leave the block alone.
    pub owner: usize,
}

/// Linear probing, at a load of 1/3 to 2/3 once it is large.
pub(crate) struct ProbeTable {
    /// Their number is a power of two.
    slots: Box<[[AtomicU64; 2]]>,
    /// A hash shifted by this is its first slot, so a copy fills the successor from front to back.
    shift: u32,
    successor: OnceLock<Arc<ProbeTable>>,
    parts_taken: AtomicUsize,
    parts_copied: AtomicUsize,
}

impl Default for ProbeTable {
    fn default() -> Self {
        Self::with_slots(FIRST_SLOTS)
    }
}

impl ProbeTable {
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.slots)
    }

    fn with_slots(slots: usize) -> Self {
        Self {
            slots: zeroed_slice_box(slots),
            shift: u64::BITS - slots.ilog2(),
            successor: OnceLock::new(),
            parts_taken: AtomicUsize::new(0),
            parts_copied: AtomicUsize::new(0),
        }
    }

    /// The newest table in which a search may begin.
    pub(crate) fn newest(self: &Arc<Self>) -> &Arc<Self> {
        match self.successor.get() {
            Some(next) if self.parts_copied.load(Acquire) == self.parts() => next.newest(),
            _ => self,
        }
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash >> self.shift) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        (at + 1) & (self.slots.len() - 1)
    }

    /// Fetches a hash's first slot, and the one into which a search most often runs on.
    #[inline(always)]
    pub(crate) fn prefetch(&self, hash: u64) {
        prefetch_index(&self.slots, self.home(hash));
        prefetch_index(&self.slots, self.home(hash) + 1);
    }

    /// The first value under `head` that matches. While others write, it may miss one.
    #[inline(always)]
    pub(crate) fn find(&self, head: u64, hash: u64, matches: impl Fn(u64) -> bool) -> Option<u64> {
        let mut at = self.home(hash);
        loop {
            let [found, value] = [0, 1].map(|word| self.slots[at][word].load(Acquire));
            if value == EMPTY || value == SEALED {
                return None;
            } else if found == head && matches(value) {
                return Some(value);
            }
            at = self.after(at);
        }
    }

    /// The value under `head` that matches, or else `offer`, which is then in the table.
    pub(crate) fn insert(
        &self,
        head: u64,
        hash: u64,
        matches: impl Fn(u64) -> bool,
        offer: u64,
    ) -> u64 {
        let (mut table, mut at) = (self, self.home(hash));
        loop {
            let [slot_head, slot_value] = &table.slots[at];
            let found = table.settle(slot_head, head);
            if found == SEALED {
                table = table.successor.get().expect("a seal comes after the successor");
                at = table.home(hash);
                continue;
            }
            if found == head {
                let value = table.settle(slot_value, offer);
                if value == offer || (value != SEALED && matches(value)) {
                    return value;
                }
            }
            at = table.after(at);
        }
    }

    /// What a word holds for good: `offer`, if it was still empty and the table takes entries.
    #[inline]
    fn settle(&self, word: &AtomicU64, offer: u64) -> u64 {
        let found = word.load(Acquire);
        if found != EMPTY {
            return found;
        }
        let offer = if self.successor.get().is_some() { SEALED } else { offer };
        word.compare_exchange(EMPTY, offer, AcqRel, Acquire).map_or_else(|won| won, |_| offer)
    }

    /// Grows until there is room for `entries`, and helps with any copying that is left.
    ///
    /// Callers number their entries from one counter, and call this before they use a number. So a
    /// table takes only entries whose numbers are within its limit, however threads are delayed.
    pub(crate) fn make_room(&self, entries: usize) {
        let slots = self.slots.len();
        let (limit, larger) =
            if slots <= SMALL_SLOTS { (slots / 3, 4 * slots) } else { (slots / 3 * 2, 2 * slots) };
        if entries > limit {
            self.successor.get_or_init(|| Arc::new(Self::with_slots(larger)));
        }
        if let Some(successor) = self.successor.get() {
            self.copy_parts(successor);
            successor.make_room(entries);
        }
    }

    fn parts(&self) -> usize {
        self.slots.len() / PART_SLOTS
    }

    fn copy_parts(&self, successor: &Self) {
        let take = |taken| (taken < self.parts()).then_some(taken + 1);
        while let Ok(part) = self.parts_taken.fetch_update(Relaxed, Relaxed, take) {
            for [head, value] in &self.slots[part * PART_SLOTS..][..PART_SLOTS] {
                let head = self.settle(head, SEALED);
                let value = if head == SEALED { SEALED } else { self.settle(value, SEALED) };
                if value != SEALED {
                    successor.insert(head, hash(head, value as u32), |_| false, value);
                }
            }
            self.parts_copied.fetch_add(1, Release);
        }
    }
}
