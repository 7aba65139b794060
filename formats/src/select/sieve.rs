//! Tells at a glance that a cell is a name just as it stands, which nearly all are.

use super::types::{End, FOOTERS, Kind, Type};
use crate::syntax::{MISSING_WORDS, may_hide, plain_integer, unpad};

/// The bits of the cells that are odd by one byte alone. Words share the others.
const ODD_START: u32 = 1 << 31;
const ODD_END: u32 = 1 << 30;
const ROUNDED: u32 = 1 << 29;
const WORD_BITS: usize = 29;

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
        let any = [ODD_END | ROUNDED, ODD_START | ODD_END, ODD_START | ROUNDED];
        let mut tables = Box::new(any.map(|kinds| [kinds; 256]));
        // Blanks, signs and punctuation.
        for byte in (0..=b'.').chain(*b":?\\").map(usize::from) {
            tables[0][byte] |= ODD_START;
            tables[2][byte] |= ODD_END;
        }
        // As in `1.2E+18`.
        tables[1][usize::from(b'+')] |= ROUNDED;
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
            && column.kind != Kind::Integer
            && (is_tidy || !may_hide(cell));
        (is_usual || self.is_usual_after_all(cell, column)).then_some(End::Text(cell))
    }

    #[cold]
    fn is_usual_after_all(&self, cell: &[u8], column: &Type) -> bool {
        let may_be_sign = matches!(cell, [b'+' | b'-' | b'?'] | [b'+' | b'-' | b'?', b' ', ..]);
        !may_be_sign
            && unpad(cell.trim_ascii()).len() == cell.len()
            && self.reserved.iter().all(|word| word != cell)
            && matches!(column.name(cell), Ok(Some(name)) if *name == *cell)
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
