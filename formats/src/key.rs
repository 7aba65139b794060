//! A name made ready in step 2, so that step 3 has only to look it up.
//!
//! A key is twelve bytes. The first tells the side and the kind of name, and the others hold an
//! integer, a short text, or the hash of a long text.

use std::hash::Hasher;

use bytemuck::cast_slice;
use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;
use serde::{Deserialize, Serialize};

use crate::Side;

/// A name as a key or the store holds it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stored<'a> {
    Integer(u64),
    Text(&'a [u8]),
}

/// Text up to this long is kept in the key.
pub(crate) const SHORT: usize = 11;

/// The parts of the first byte. Its low bits are the length of a short text, or one of two kinds.
const ALWAYS_SET: u8 = 0x80;
const RIGHT_SIDE: u8 = 0x40;
/// Keeps an exact name from finding an alias with the same bytes, which leads to the composed name.
pub(crate) const VERBATIM: u64 = 0x20;
const KIND: u8 = 0x0f;
const INTEGER: u8 = 12;
const LONG: u8 = 13;

impl<'a> Stored<'a> {
    /// What the twelve bytes of a key hold, unless they are zeros. `long` finds a long text by its seven bytes.
    #[inline]
    pub(crate) fn of(key: &'a [u8], long: impl FnOnce(u64) -> &'a [u8]) -> Option<(Self, Side)> {
        let (&first_byte, rest) = key.split_first().filter(|(first, _)| **first != 0)?;
        let number = u64::from_le_bytes(*rest.first_chunk()?);
        let name = match first_byte & KIND {
            INTEGER => Self::Integer(number),
            LONG => Self::Text(long(number << 8 >> 8)),
            len => Self::Text(&rest[..len.into()]),
        };
        Some((name, Side::from_bit((first_byte & RIGHT_SIDE != 0).into())))
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Key {
    /// The first eight bytes, little-endian.
    pub(crate) head: u64,
    /// The other four. For long text, its place in the block's [`LongTexts`] instead.
    pub(crate) tail: u32,
    /// Which end of which edge waits for the id.
    pub(crate) end: u32,
}

/// Texts that are too long for a key: each is a word with its length, and then its bytes in words,
/// padded with zeros.
#[derive(Debug, Default)]
pub(crate) struct LongTexts(pub(crate) Vec<u64>);

impl LongTexts {
    /// The length and the words of a long key's text.
    #[inline]
    pub(crate) fn get(&self, key: &Key) -> (usize, &[u64]) {
        let len = self.0[key.tail as usize] as usize;
        (len, &self.0[key.tail as usize + 1..][..len.div_ceil(8)])
    }

    #[inline]
    fn push(&mut self, text: &[u8]) -> u32 {
        let (place, (words, rest)) = (self.0.len() as u32, text.as_chunks());
        self.0.push(text.len() as u64);
        self.0.extend(words.iter().map(|&word| u64::from_ne_bytes(word)));
        if let (1.., Some(&last)) = (rest.len(), text.last_chunk()) {
            self.0.push((u64::from_le_bytes(last) >> (64 - 8 * rest.len())).to_le());
        }
        place
    }
}

impl Key {
    #[inline(always)]
    fn new(end: usize, side: Side, kind: u8, first_seven: u64, tail: u32) -> Self {
        let first_byte = ALWAYS_SET | (side as u8 * RIGHT_SIDE) | kind;
        Self { head: first_seven << 8 | u64::from(first_byte), tail, end: end as u32 }
    }

    pub(crate) fn of(end: usize, side: Side, name: Stored<'_>, long: &mut LongTexts) -> Self {
        match name {
            Stored::Integer(value) => Self::integer(end, side, value),
            Stored::Text(text) => Self::text(end, side, text, long),
        }
    }

    #[inline]
    pub(crate) fn integer(end: usize, side: Side, value: u64) -> Self {
        Self::new(end, side, INTEGER, value, (value >> 56) as u32)
    }

    #[inline(always)]
    pub(crate) fn text(end: usize, side: Side, text: &[u8], long: &mut LongTexts) -> Self {
        let len = text.len();
        if len > SHORT {
            let mut hasher = hasher();
            hasher.write(text);
            return Self::new(end, side, LONG, hasher.finish(), long.push(text));
        }
        // Loads that overlap, instead of a loop of varying length.
        let (first, tail) = match (text.first_chunk(), text.first_chunk(), text.last_chunk()) {
            (Some(&eight), _, Some(&last)) => {
                (u64::from_le_bytes(eight), u32::from_le_bytes(last) >> (8 * (SHORT - len)))
            }
            (None, Some(&four), Some(&last)) => {
                let [four, last] = [four, last].map(|bytes| u64::from(u32::from_le_bytes(bytes)));
                (four | last << (8 * (len - 4)), 0)
            }
            _ => (text.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0),
        };
        Self::new(end, side, len as u8, first, tail)
    }

    /// Hands `take` the name.
    #[inline]
    pub(crate) fn with_name<T>(
        &self,
        long: &LongTexts,
        take: impl FnOnce(Stored<'_>, Side) -> T,
    ) -> T {
        let bytes = (u128::from(self.tail) << 64 | u128::from(self.head)).to_le_bytes();
        let name = Stored::of(&bytes, |_| &cast_slice(long.get(self).1)[..long.get(self).0]);
        name.map(|(name, side)| take(name, side)).expect("the first byte of a key is never zero")
    }

    #[inline(always)]
    pub(crate) fn hash(&self) -> u64 {
        hash(self.head, self.tail)
    }
}

#[inline(always)]
pub(crate) fn is_long(head: u64) -> bool {
    head as u8 & KIND == LONG
}

#[inline(always)]
pub(crate) fn hash(head: u64, tail: u32) -> u64 {
    let mut hasher = hasher();
    hasher.write_u64(head);
    hasher.write_u32(if is_long(head) { 0 } else { tail });
    hasher.finish()
}

/// The seed is random, so that no file can be made to collide, and one for the process, so that
/// blocks need no state.
#[inline(always)]
fn hasher() -> FoldHasher<'static> {
    FoldHasher::with_seed(0, SharedSeed::global_random())
}
