//! Tells at a glance that a cell is a name just as it stands, which nearly all are.
//!
//! Composition is left to the table of names, which checks each name only once.

use super::types::{End, FOOTERS, Type, ValueKind};
use crate::syntax::{
    MISSING_WORDS, WIDE_BLANKS, is_digits, is_integer, is_sentinel, may_hide, plain_integer, unpad,
};

/// Catches each cell that needs a closer look, and few others.
///
/// A kind of odd cell has one bit, in a table for each of four [telling bytes](telling_bytes). One test of all four
/// is cheap, and is rarely mispredicted.
#[derive(Debug)]
pub(crate) struct Sieve {
    tables: Box<[[u64; 256]; 4]>,
    kinds: u32,
    reserved: Vec<Vec<u8>>,
}

impl Default for Sieve {
    fn default() -> Self {
        let mut sieve = Self { tables: Box::new([[0; 256]; 4]), kinds: 0, reserved: Vec::new() };
        let (any, blanks) = (&Vec::from_iter(0..=u8::MAX), &Vec::from_iter(0..=b' '));
        sieve.catch([&[blanks, &b"+-?\\"[..]].concat(), any, any, any]);
        sieve.catch([any, any, any, blanks]);
        // As in `1.2E+18`, and `Smith...`.
        sieve.catch([any, any, b"+", any]);
        sieve.catch([any, any, b".", b"."]);
        for blank in WIDE_BLANKS.map(str::as_bytes) {
            sieve.catch([&blank[..1], &blank[2..], any, any]);
            sieve.catch([any, any, &blank[..1], &blank[2..]]);
        }
        MISSING_WORDS
            .into_iter()
            .flatten()
            .chain(&FOOTERS)
            .for_each(|it| sieve.catch_word(it.as_bytes()));
        sieve
    }
}

impl Sieve {
    /// Keeps a word, such as one of the header, from passing for a name.
    pub(crate) fn reserve(&mut self, word: &[u8]) {
        self.catch_word(word);
        self.reserved.push(word.into());
    }

    /// The end that a cell is just as it stands, unless that takes all the rules to tell. `is_tidy` says that
    /// [`may_hide`] is known not to hold for it.
    #[inline(always)]
    pub(crate) fn pass<'a>(&self, cell: &'a [u8], column: &Type, is_tidy: bool) -> Option<End<'a>> {
        if let Some(integer) = plain_integer(cell) {
            return Some(End::Integer(integer));
        }
        let is_usual = !self.catches(cell)?
            && column.kind != ValueKind::Integer
            && (is_tidy || !may_hide(cell));
        (is_usual || self.is_usual_after_all(cell, column)).then_some(End::Text(cell))
    }

    /// Nothing for an empty cell.
    #[inline(always)]
    fn catches(&self, cell: &[u8]) -> Option<bool> {
        let ([a, b, c, d], [first, third, third_last, last]) =
            (telling_bytes(cell)?.map(usize::from), &*self.tables);
        Some(first[a] & third[b] & third_last[c] & last[d] != 0)
    }

    #[inline(always)]
    pub(crate) fn is_reserved(&self, cell: &[u8]) -> bool {
        self.catches(cell) == Some(true)
            && self.reserved.iter().any(|word| word.eq_ignore_ascii_case(cell))
    }

    #[inline(never)]
    fn is_usual_after_all(&self, cell: &[u8], column: &Type) -> bool {
        match cell {
            [b'+' | b'-' | b'?'] | [b'+' | b'-' | b'?', b' ', ..] => false,
            _ if self.is_reserved(cell) => false,
            // Telephone numbers, and negative and huge ids, which the other rules would only slow down.
            [b'+', digits @ ..] if is_digits(digits) => true,
            _ if is_integer(cell) && !is_sentinel(cell) => true,
            _ if column.kind == ValueKind::Integer => false,
            _ if unpad(cell.trim_ascii()).len() < cell.len() => false,
            _ => matches!(column.name(cell), Ok(Some(name)) if *name == *cell),
        }
    }

    /// Catches a word in any letter case.
    fn catch_word(&mut self, word: &[u8]) {
        let bytes = telling_bytes(word).unwrap_or_default();
        let cases = bytes.map(|byte| [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()]);
        self.catch(cases.each_ref().map(|both| &both[..]));
    }

    /// Catches the cells whose telling bytes are each among these. Once the bits are used up, words share them.
    fn catch(&mut self, bytes: [&[u8]; 4]) {
        let bit = if self.kinds < 64 { self.kinds } else { 32 + self.kinds % 32 };
        for (table, bytes) in self.tables.iter_mut().zip(bytes) {
            bytes.iter().for_each(|&byte| table[usize::from(byte)] |= 1 << bit);
        }
        self.kinds += 1;
    }
}

/// The first and the third, from the start and from the end.
#[inline(always)]
fn telling_bytes(cell: &[u8]) -> Option<[u8; 4]> {
    let last = cell.len().checked_sub(1)?;
    Some([cell[0], cell[last.min(2)], cell[last.saturating_sub(2)], cell[last]])
}
