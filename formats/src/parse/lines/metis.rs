//! METIS: row `v` lists the neighbours of vertex `v`, and a blank row is an isolated vertex.

use super::{Checked, LineError, Lines, Parsed};
use crate::ErrorKind;
use crate::layout::Metis;
use crate::syntax::{is_comment, is_digits, is_number, is_row, words};

impl Lines<'_> {
    pub(super) fn metis<'t>(&mut self, line: &'t [u8], metis: Metis, out: &mut Parsed) -> Checked {
        self.position.rows += u64::from(!is_comment(line));
        if !is_row(line) {
            return Ok(());
        } else if self.position.rows > self.layout.declared[0] {
            let cause = "is a row beyond the vertices that the METIS header declares; if this is an \
                         edge list, pass --format edges";
            return Err(LineError::Fatal(ErrorKind::Mismatch, cause));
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
}
