//! Tells at a glance that a cell is a name just as it stands, which nearly all are.

use super::types::{End, FOOTERS, Type, ValueKind};
use crate::syntax::{MISSING_WORDS, is_integer, is_sentinel, may_hide, plain_integer, unpad};

/// The bits of the cells that are odd by their form. Words share the others.
const ODD_START: u32 = 1 << 31;
const ODD_END: u32 = 1 << 30;
const ROUNDED: u32 = 1 << 29;
const CUT_SHORT: u32 = 1 << 28;
const WORD_BITS: usize = 28;

/// Catches each cell that needs a closer look, and few others.
///
/// A kind of odd cell has one bit, in a table each for its first byte, its third from the end, and its last.
/// One test of all three is cheap, and is rarely mispredicted.
#[derive(Debug)]
pub(crate) struct Sieve {
    tables: Box<[[u32; 256]; 3]>,
    words: usize,
    reserved: Vec<Vec<u8>>,
}

impl Default for Sieve {
    fn default() -> Self {
        let any = [ODD_END | ROUNDED | CUT_SHORT, ODD_START | ODD_END, ODD_START | ROUNDED];
        let mut tables = Box::new(any.map(|kinds| [kinds; 256]));
        let [first, third_last, last] = &mut *tables;
        // Blanks, control characters and signs.
        (0..=b' ').chain(*b"+-?\\").for_each(|byte| first[usize::from(byte)] |= ODD_START);
        (0..=b' ').for_each(|byte| last[usize::from(byte)] |= ODD_END);
        // As in `1.2E+18`, and `Smith...`.
        third_last[usize::from(b'+')] |= ROUNDED;
        [third_last, last].into_iter().for_each(|table| table[usize::from(b'.')] |= CUT_SHORT);
        let mut sieve = Self { tables, words: 0, reserved: Vec::new() };
        MISSING_WORDS
            .into_iter()
            .flatten()
            .chain(&FOOTERS)
            .for_each(|word| sieve.catch(word.as_bytes()));
        sieve
    }
}

impl Sieve {
    /// Keeps a word, such as one of the header, from passing for a name.
    pub(crate) fn reserve(&mut self, word: &[u8]) {
        self.catch(word);
        self.reserved.push(word.into());
    }

    /// The end that a cell is just as it stands, unless that takes all the rules to tell. `is_tidy` says that
    /// [`may_hide`] is known not to hold for it.
    #[inline(always)]
    pub(crate) fn pass<'a>(&self, cell: &'a [u8], column: &Type, is_tidy: bool) -> Option<End<'a>> {
        if let Some(integer) = plain_integer(cell) {
            return Some(End::Integer(integer));
        }
        let [a, b, c] = telling_bytes(cell)?.map(usize::from);
        let is_usual = self.tables[0][a] & self.tables[1][b] & self.tables[2][c] == 0
            && column.kind != ValueKind::Integer
            && (is_tidy || !may_hide(cell));
        (is_usual || self.is_usual_after_all(cell, column)).then_some(End::Text(cell))
    }

    #[inline(never)]
    fn is_usual_after_all(&self, cell: &[u8], column: &Type) -> bool {
        match cell {
            [b'+' | b'-' | b'?'] | [b'+' | b'-' | b'?', b' ', ..] => false,
            _ if self.reserved.iter().any(|word| word == cell) => false,
            // Negative and huge ids, which the other rules would only slow down.
            _ if is_integer(cell) && !is_sentinel(cell) => true,
            _ if column.kind == ValueKind::Integer => false,
            _ if unpad(cell.trim_ascii()).len() < cell.len() => false,
            _ => matches!(column.name(cell), Ok(Some(name)) if *name == *cell),
        }
    }

    /// Catches a word in any letter case.
    fn catch(&mut self, word: &[u8]) {
        let bit = 1 << (self.words % WORD_BITS);
        self.words += 1;
        for (table, byte) in self.tables.iter_mut().zip(telling_bytes(word).unwrap_or_default()) {
            table[usize::from(byte.to_ascii_lowercase())] |= bit;
            table[usize::from(byte.to_ascii_uppercase())] |= bit;
        }
    }
}

#[inline(always)]
fn telling_bytes(cell: &[u8]) -> Option<[u8; 3]> {
    Some([*cell.first()?, cell[cell.len().saturating_sub(3)], *cell.last()?])
}
