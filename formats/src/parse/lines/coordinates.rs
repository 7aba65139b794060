//! Matrix Market and DIMACS: a pair of declared vertex numbers a line.

use super::{LineError, Lines, Outcome, Parsed};
use crate::ErrorKind::{Malformed, Unsupported};
use crate::syntax::words;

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

    /// Adds the edge between the vertices that two words number. Any weight is the word after them.
    #[inline]
    fn pair<'t>(&self, mut words: impl Iterator<Item = &'t [u8]>, out: &mut Parsed) -> Outcome<'t> {
        let (source, target) = words.next().zip(words.next()).ok_or(LineError::NO_VERTEX)?;
        self.push([self.vertex(source, 0)?, self.vertex(target, 1)?], words.next(), out)?;
        Ok(Some([source, target]))
    }
}
