//! Matrix Market and DIMACS: a pair of declared vertex numbers a line.

use super::{Cursor, Grammar, LineError, Outcome, Parsed, declared_edge};
use crate::ErrorKind::{Malformed, Unsupported};
use crate::layout::Layout;
use crate::syntax::{is_row, trim, words};

pub(super) struct MatrixMarket<'a> {
    pub layout: &'a Layout,
    pub values: usize,
}

impl Grammar for MatrixMarket<'_> {
    fn record<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t> {
        let line = from.line();
        if !is_row(line) {
            Ok(None)
        } else if self.values > 0 && words(line).nth(1 + self.values).is_none() {
            let cause = "is not a row, a column and the value that the banner declares";
            Err(LineError::Malformed(cause))
        } else if self.values > 1 && self.layout.reads_weights() {
            Err(LineError::Fatal(Unsupported, "has a complex value, which is no weight"))
        } else {
            declared_edge(words(line), self.layout, out)
        }
    }
}

pub(super) struct Dimacs<'a> {
    pub layout: &'a Layout,
    pub bounds: usize,
}

impl Grammar for Dimacs<'_> {
    fn record<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t> {
        let line = from.line();
        let mut rest = words(line);
        match rest.next() {
            // PACE gives its edges no tag.
            Some([b'0'..=b'9', ..]) => declared_edge(words(line), self.layout, out),
            Some(b"a") if self.bounds > 0 && self.layout.reads_weights() => {
                let words = rest.clone().take(2).chain(rest.skip(2 + self.bounds));
                declared_edge(words, self.layout, out).map(|_| None)
            }
            Some(b"e" | b"a") => declared_edge(rest, self.layout, out),
            // Comments, and vertex weights, coordinates and parameters.
            None | Some([b'c' | b'#' | b'%', ..] | b"n" | b"v" | b"d" | b"x") => Ok(None),
            Some(b"p") => Err(LineError::Fatal(Malformed, "is a second problem line")),
            Some(_) => Err(LineError::Malformed("is not a DIMACS line")),
        }
    }

    fn mark(&self, line: &[u8]) -> u8 {
        trim(line).first().copied().filter(|tag| !tag.is_ascii_digit()).unwrap_or(b' ')
    }
}
