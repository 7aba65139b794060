//! The names that are not their own id, by *place*: the id less the direct range.
//!
//! Threads fill a [`SharedStore`] side by side. Each claims a range of places or of words, and is
//! the only one to write there. Others read a long text only after the table has given them its
//! offset, which orders the writes before their reads.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use bytemuck::{Zeroable, bytes_of, cast_slice, zeroed_vec};
use prefetch_index::prefetch_index;

use crate::Side;
use crate::key::{Key, Stored, is_long};

const FIRST_SEGMENT: usize = 1 << 10;

/// An array that grows without moving: each segment is twice as long as the one before it.
pub(super) struct Segments<T> {
    segments: [OnceLock<Vec<T>>; usize::BITS as usize],
    claimed: AtomicUsize,
}

impl<T> Default for Segments<T> {
    fn default() -> Self {
        Self { segments: [const { OnceLock::new() }; _], claimed: AtomicUsize::new(0) }
    }
}

/// The segment of an index, and its offset there.
#[inline(always)]
fn locate(index: usize) -> (usize, usize) {
    let segment = (index / FIRST_SEGMENT + 1).ilog2() as usize;
    (segment, index + FIRST_SEGMENT - (FIRST_SEGMENT << segment))
}

impl<T: Zeroable> Segments<T> {
    /// So many elements in one segment, which no other thread gets.
    pub(super) fn claim(&self, count: usize) -> Range<usize> {
        loop {
            let start = self.claimed.fetch_add(count, Relaxed);
            let (segment, offset) = locate(start);
            if offset + count <= FIRST_SEGMENT << segment {
                self.segments[segment].get_or_init(|| zeroed_vec(FIRST_SEGMENT << segment));
                return start..start + count;
            }
        }
    }

    pub(super) fn claimed(&self) -> usize {
        self.claimed.load(Relaxed)
    }

    /// The rest of the segment from a claimed index on.
    #[inline(always)]
    fn from(&self, index: usize) -> &[T] {
        let (segment, offset) = locate(index);
        &self.segments[segment].get().expect("the index was claimed")[offset..]
    }

    fn to_plain<U>(&self, plain: impl Fn(&T) -> U + Copy) -> Vec<Vec<U>> {
        let segments = self.segments.iter().map(|segment| segment.get().map_or(&[][..], |it| it));
        segments.map(|segment| segment.iter().map(plain).collect()).collect()
    }

    fn into_plain<U>(self, plain: impl Fn(T) -> U + Copy) -> Vec<Vec<U>> {
        let segments = self.segments.into_iter().map(|it| it.into_inner().unwrap_or_default());
        segments.map(|segment| segment.into_iter().map(plain).collect()).collect()
    }
}

#[derive(Default)]
pub(super) struct SharedStore {
    /// The twelve bytes of each key. A long one has its text's offset in place of the hash.
    pub(super) entries: Segments<[AtomicU32; 3]>,
    /// Each long text, after a word with its place and its length.
    pub(super) words: Segments<AtomicU64>,
}

impl SharedStore {
    /// `offset` counts only for a long key.
    pub(super) fn set_entry(&self, place: usize, key: &Key, offset: usize) {
        let head =
            if is_long(key.head) { (offset as u64) << 8 | key.head & 0xff } else { key.head };
        let parts = [head as u32, (head >> 32) as u32, key.tail];
        for (slot, part) in self.entries.from(place)[0].iter().zip(parts) {
            slot.store(part.to_le(), Relaxed);
        }
    }

    pub(super) fn set_text(&self, offset: usize, place: usize, (len, words): (usize, &[u64])) {
        let room = self.words.from(offset);
        room[0].store((place as u64) << 32 | len as u64, Relaxed);
        room[1..].iter().zip(words).for_each(|(slot, word)| slot.store(*word, Relaxed));
    }

    #[inline(always)]
    pub(super) fn has_text(&self, offset: usize, (len, words): (usize, &[u64])) -> bool {
        let stored = self.words.from(offset);
        let differences = stored[1..].iter().zip(words).map(|(a, b)| a.load(Relaxed) ^ b);
        stored[0].load(Relaxed) as u32 as usize == len && differences.fold(0, |a, b| a | b) == 0
    }

    #[inline(always)]
    pub(super) fn place_of_text(&self, offset: usize) -> u32 {
        (self.words.from(offset)[0].load(Relaxed) >> 32) as u32
    }

    #[inline(always)]
    pub(super) fn prefetch_text(&self, offset: usize, words: usize) {
        let stored = self.words.from(offset);
        [0, words].into_iter().for_each(|word| prefetch_index(stored, word));
    }

    /// Like [`finish`](Self::finish), for a moment when no thread writes.
    pub(super) fn copy(&self, len: usize) -> NameStore {
        let entries = self.entries.to_plain(|entry| entry.each_ref().map(|it| it.load(Relaxed)));
        NameStore { entries, words: self.words.to_plain(|word| word.load(Relaxed)), len }
    }

    /// Every place that is in use is below `len`.
    pub(super) fn finish(self, len: usize) -> NameStore {
        let entries = self.entries.into_plain(|entry| entry.map(AtomicU32::into_inner));
        NameStore { entries, words: self.words.into_plain(AtomicU64::into_inner), len }
    }
}

/// The same once no thread writes, so that text can be borrowed.
#[derive(Default)]
pub(super) struct NameStore {
    entries: Vec<Vec<[u32; 3]>>,
    words: Vec<Vec<u64>>,
    len: usize,
}

impl NameStore {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Nothing for a place that an alias has used up, or that a thread claimed and did not need.
    #[inline]
    pub(super) fn get(&self, place: usize) -> Option<(Stored<'_>, Side)> {
        let (segment, offset) = locate(place);
        self.decode(&self.entries[segment][offset])
    }

    /// All the names, in an order that depends on the threads.
    pub(super) fn names(&self) -> impl Iterator<Item = (Stored<'_>, Side)> + Clone {
        self.entries.iter().flatten().take(self.len).filter_map(|entry| self.decode(entry))
    }

    #[inline]
    pub(super) fn text_at(&self, offset: usize) -> &[u8] {
        let (segment, offset) = locate(offset);
        let words = &self.words[segment][offset..];
        &cast_slice(&words[1..])[..words[0] as u32 as usize]
    }

    #[inline]
    fn decode<'a>(&'a self, entry: &'a [u32; 3]) -> Option<(Stored<'a>, Side)> {
        Stored::of(bytes_of(entry), |offset| self.text_at(offset as usize))
    }
}
