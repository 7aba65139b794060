//! Matrix Market and DIMACS: a pair of declared vertex numbers a line.

use super::{Grammar, LineError, Parsed, Record, declared_edge, one_line};
use crate::ErrorKind;
use crate::syntax::{is_comment, trim, words};

pub(super) struct MatrixMarket {
    pub declared: [u64; 2],
    pub values: usize,
    pub has_weights: bool,
}

impl Grammar for MatrixMarket {
    fn record(&mut self, text: &[u8], at: usize, out: &mut Parsed) -> Record {
        one_line(text, at, |line| {
            if trim(line).is_empty() || is_comment(line) {
                Ok(None)
            } else if self.values > 0 && words(line).nth(1 + self.values).is_none() {
                Err(LineError::Malformed(
                    "is not a row, a column and the value that the banner declares",
                ))
            } else if self.has_weights && self.values > 1 {
                Err(LineError::Fatal(
                    ErrorKind::Unsupported,
                    "has a complex value, which is no weight",
                ))
            } else {
                declared_edge(&mut words(line), self.declared, self.has_weights, out)
            }
        })
    }
}

pub(super) struct Dimacs {
    pub bounds: usize,
    pub declared: [u64; 2],
    pub has_weights: bool,
}

impl Grammar for Dimacs {
    fn record(&mut self, text: &[u8], at: usize, out: &mut Parsed) -> Record {
        one_line(text, at, |line| {
            let mut words = words(line);
            // PACE gives its edges no tag.
            if trim(line).first().is_some_and(u8::is_ascii_digit) {
                return declared_edge(&mut words, self.declared, self.has_weights, out);
            }
            match words.next() {
                Some(b"a") if self.has_weights && self.bounds > 0 => {
                    let mut words = words.clone().take(2).chain(words.skip(2 + self.bounds));
                    declared_edge(&mut words, self.declared, true, out).map(|_| None)
                }
                Some(b"e" | b"a") => {
                    declared_edge(&mut words, self.declared, self.has_weights, out)
                }
                // Comments, and vertex weights, coordinates and parameters.
                None | Some([b'c' | b'#' | b'%', ..] | b"n" | b"v" | b"d" | b"x") => Ok(None),
                Some(b"p") => {
                    Err(LineError::Fatal(ErrorKind::Malformed, "is a second problem line"))
                }
                Some(_) => Err(LineError::Malformed("is not a DIMACS line")),
            }
        })
    }

    fn mark(&self, line: &[u8]) -> u8 {
        trim(line).first().copied().filter(|tag| !tag.is_ascii_digit()).unwrap_or(b' ')
    }
}
