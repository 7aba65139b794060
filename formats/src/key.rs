//! A name made ready in step 2, so that step 3 has only to look it up.

use std::hash::Hasher;

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;

use crate::Side;

/// Text up to this long fits a word, beside its length.
pub(crate) const SHORT: usize = 7;

/// Integer or text, on either side. Each class has an index of its own, so a word can use all 64
/// bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Class(u8);

impl Class {
    pub(crate) const COUNT: usize = 4;

    pub(crate) fn new(is_text: bool, side: Side) -> Self {
        Self(u8::from(is_text) << 1 | side as u8)
    }

    pub(crate) fn is_text(self) -> bool {
        self.0 & 2 != 0
    }

    pub(crate) fn side(self) -> Side {
        Side::from_bit(self.0.into())
    }

    pub(crate) fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Key {
    /// An integer or short text itself; for long text, its start and length in the block's names.
    pub(crate) word: u64,
    pub(crate) hash: u64,
    /// Which end of which edge waits for the id.
    pub(crate) end: u32,
    pub(crate) class: Class,
    pub(crate) is_long: bool,
}

impl Key {
    #[inline]
    pub(crate) fn integer(end: usize, side: Side, value: u64) -> Self {
        let class = Class::new(false, side);
        Self { word: value, hash: hash_word(value), end: end as u32, class, is_long: false }
    }

    #[inline(always)]
    pub(crate) fn text(end: usize, side: Side, text: &[u8], names: &mut Vec<u8>) -> Self {
        let is_long = text.len() > SHORT;
        let (word, hash) = if is_long {
            let word = (names.len() as u64) << 32 | text.len() as u64;
            names.extend_from_slice(text);
            (word, hash_text(text))
        } else {
            let word = pack(text) | (text.len() as u64) << 56;
            (word, hash_word(word))
        };
        Self { word, hash, end: end as u32, class: Class::new(true, side), is_long }
    }

    #[inline]
    pub(crate) fn long_text<'a>(&self, names: &'a [u8]) -> &'a [u8] {
        &names[(self.word >> 32) as usize..][..self.word as u32 as usize]
    }
}

/// Up to seven bytes as a little-endian word, by loads that overlap instead of a loop.
#[inline]
fn pack(text: &[u8]) -> u64 {
    match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first))
                | u64::from(u32::from_le_bytes(last)) << (8 * (text.len() - 4))
        }
        _ => text.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The seed is random, so that no file can be made to collide, and one for the process, so that
/// blocks need no state.
#[inline]
fn hasher() -> FoldHasher<'static> {
    FoldHasher::with_seed(0, SharedSeed::global_random())
}

#[inline]
pub(crate) fn hash_word(word: u64) -> u64 {
    let mut hasher = hasher();
    hasher.write_u64(word);
    hasher.finish()
}

#[inline]
pub(crate) fn hash_text(text: &[u8]) -> u64 {
    let mut hasher = hasher();
    hasher.write(text);
    hasher.finish()
}
