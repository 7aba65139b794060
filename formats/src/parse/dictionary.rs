//! Names that a column stores once, in a dictionary, and that are therefore looked up once.
//!
//! Several blocks may share a dictionary, and run on different threads. Each looks up the entries
//! whose ids it does not find there yet, and then publishes those. Two that race for an entry both
//! look it up and get the same id, so any store is as good as any other. The store releases, so
//! that a block which copies an id also sees that id counted in the bound of all ids.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use foldhash::HashMap;

use super::PENDING;

/// The id of each entry, or [`PENDING`].
pub(crate) type EntryIds = Arc<[AtomicU32]>;

/// The ends of a block that name entries of one dictionary.
#[derive(Default)]
pub(crate) struct EntryEnds {
    ids: EntryIds,
    /// Whether an earlier end of this block looks the entry up.
    is_asked_for: Vec<bool>,
    /// Ends with their entries: those that are looked up, and those that copy the id.
    looked_up: Vec<[u32; 2]>,
    copied: Vec<[u32; 2]>,
}

impl EntryEnds {
    #[cfg(feature = "parquet")]
    pub(crate) fn new(ids: EntryIds) -> Self {
        Self { is_asked_for: vec![false; ids.len()], ids, ..Self::default() }
    }

    /// Notes that an end names an entry. True if that end must be looked up.
    #[inline(always)]
    pub(super) fn add(&mut self, end: usize, entry: u32) -> bool {
        let at = entry as usize;
        let is_known = self.is_asked_for[at] || self.ids[at].load(Relaxed) != PENDING;
        self.is_asked_for[at] = true;
        if is_known { &mut self.copied } else { &mut self.looked_up }.push([end as u32, entry]);
        !is_known
    }

    /// Like [`add`](Self::add) for every other end from `first` on. Gives the ends that must be looked
    /// up, with their entries.
    #[cfg(feature = "parquet")]
    pub(super) fn add_all(&mut self, first: usize, entries: &[u32]) -> &[[u32; 2]] {
        let (start, mut copies) = (self.looked_up.len(), self.copied.len());
        self.looked_up.resize(start + entries.len(), [0; 2]);
        self.copied.resize(copies + entries.len(), [0; 2]);
        let mut lookups = start;
        // Whether an entry is new cannot be predicted, so both lists get it and one of them keeps it.
        for (end, &entry) in (first as u32..).step_by(2).zip(entries) {
            let at = entry as usize;
            let is_known = self.is_asked_for[at] | (self.ids[at].load(Relaxed) != PENDING);
            self.is_asked_for[at] = true;
            (self.looked_up[lookups], self.copied[copies]) = ([end, entry], [end, entry]);
            (lookups, copies) = (lookups + usize::from(!is_known), copies + usize::from(is_known));
        }
        self.looked_up.truncate(lookups);
        self.copied.truncate(copies);
        &self.looked_up[start..]
    }

    /// Forgets the ends from `first` on.
    pub(super) fn truncate(&mut self, first: usize) {
        let is_later = |[end, _]: &mut [u32; 2]| *end as usize >= first;
        while self.copied.pop_if(is_later).is_some() {}
        while let Some([_, entry]) = self.looked_up.pop_if(is_later) {
            self.is_asked_for[entry as usize] = false;
        }
    }

    /// For each end that was not looked up: one of this block that was, and that end.
    pub(crate) fn copies(&self) -> impl Iterator<Item = [u32; 2]> {
        let first = HashMap::from_iter(self.looked_up.iter().map(|&[end, entry]| (entry, end)));
        self.copied.iter().filter_map(move |[end, entry]| Some([*first.get(entry)?, *end]))
    }

    pub(super) fn has_copies(&self) -> bool {
        !self.copied.is_empty()
    }

    /// Completes the ends, once those that are looked up have their ids.
    pub(super) fn complete(&self, ends: &mut [u32]) {
        for &[end, entry] in &self.looked_up {
            self.ids[entry as usize].store(ends[end as usize], Release);
        }
        for &[end, entry] in &self.copied {
            ends[end as usize] = self.ids[entry as usize].load(Acquire);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.is_asked_for.capacity() + 8 * (self.looked_up.capacity() + self.copied.capacity())
    }
}
