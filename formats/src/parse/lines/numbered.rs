//! Matrix Market, DIMACS and METIS, whose lines hold the numbers of declared vertices.

use super::{Checked, LineError, Lines, Outcome, Parsed};
use crate::ErrorKind::{Malformed, Mismatch, Unsupported};
use crate::layout::Metis;
use crate::syntax::{is_comment, is_digits, is_number, is_row, words};

impl Lines<'_> {
    pub(super) fn mtx<'t>(&self, line: &'t [u8], values: usize, out: &mut Parsed) -> Outcome<'t> {
        if values > 0 && words(line).nth(1 + values).is_none() {
            let cause = "is not a row, a column and the value that the banner declares";
            Err(LineError::Malformed(cause))
        } else if values > 1 && self.layout.reads_weights() {
            Err(LineError::Fatal(Unsupported, "has a complex value, which is no weight"))
        } else {
            self.pair(words(line), out)
        }
    }

    pub(super) fn dimacs<'t>(
        &self,
        line: &'t [u8],
        bounds: usize,
        out: &mut Parsed,
    ) -> Outcome<'t> {
        let mut rest = words(line);
        match rest.next() {
            // PACE gives its edges no tag.
            Some([b'0'..=b'9', ..]) => self.pair(words(line), out),
            Some(b"a") if bounds > 0 && self.layout.reads_weights() => {
                self.pair(rest.clone().take(2).chain(rest.skip(2 + bounds)), out).map(|_| None)
            }
            Some(b"e" | b"a") => self.pair(rest, out),
            // Comments, and vertex weights, coordinates and parameters.
            None | Some([b'c' | b'#' | b'%', ..] | b"n" | b"v" | b"d" | b"x") => Ok(None),
            Some(b"p") => Err(LineError::Fatal(Malformed, "is a second problem line")),
            Some(_) => Err(LineError::Malformed("is not a DIMACS line")),
        }
    }

    /// Row `v` lists the neighbours of vertex `v`, and a blank row is an isolated vertex.
    pub(super) fn metis<'t>(&mut self, line: &'t [u8], metis: Metis, out: &mut Parsed) -> Checked {
        self.position.rows += u64::from(!is_comment(line));
        if !is_row(line) {
            return Ok(());
        } else if self.position.rows > self.layout.declared[0] {
            let cause = "is a row beyond the vertices that the METIS header declares; if this is an \
                         edge list, pass --format edges";
            return Err(LineError::Fatal(Mismatch, cause));
        }
        let weight = |word: Option<&'t [u8]>| match word {
            Some(word) if is_digits(word) || is_number(word) => Ok(word),
            _ => Err(LineError::Malformed("lacks a weight that the METIS header declares")),
        };
        let mut words = words(line);
        for _ in 0..metis.leading {
            weight(words.next())?;
        }
        while let Some(word) = words.next() {
            let ends = [self.position.rows, self.vertex(word, 1)?];
            self.push(ends, metis.edge_weights.then(|| weight(words.next())).transpose()?, out)?;
        }
        Ok(())
    }

    /// Adds the edge between the vertices that two words number. Any weight is the word after them.
    #[inline]
    fn pair<'t>(&self, mut words: impl Iterator<Item = &'t [u8]>, out: &mut Parsed) -> Outcome<'t> {
        let (source, target) = words.next().zip(words.next()).ok_or(LineError::NO_VERTEX)?;
        self.push([self.vertex(source, 0)?, self.vertex(target, 1)?], words.next(), out)?;
        Ok(Some([source, target]))
    }
}
