//! METIS: row `v` lists the neighbours of vertex `v`, and a blank row is an isolated vertex.

use super::{Cursor, Grammar, LineError, Outcome, Parsed, declared_vertex, edge_weight};
use crate::layout::{Layout, Metis};
use crate::syntax::{is_comment, is_digits, is_number, is_row, words};
use crate::{Error, ErrorKind};

pub(super) struct Rows<'a> {
    pub layout: &'a Layout,
    pub metis: Metis,
    pub rows: u64,
}

impl Rows<'_> {
    fn row<'a>(&self, line: &'a [u8], out: &mut Parsed) -> Result<(), LineError> {
        if self.rows > self.layout.declared[0] {
            let cause = "is a row beyond the vertices that the METIS header declares; if this is an \
                         edge list, pass --format edges";
            return Err(LineError::Fatal(ErrorKind::Mismatch, cause));
        }
        let weight = |word: Option<&'a [u8]>| match word {
            Some(word) if is_digits(word) || is_number(word) => Ok(word),
            _ => Err(LineError::Malformed("lacks a weight that the METIS header declares")),
        };
        let mut words = words(line);
        for _ in 0..self.metis.leading {
            weight(words.next())?;
        }
        while let Some(word) = words.next() {
            let ends = [self.rows, declared_vertex(word, self.layout.declared[0])?];
            let word = self.metis.edge_weights.then(|| weight(words.next())).transpose()?;
            out.push_weighted(ends, edge_weight(word, self.layout)?);
        }
        Ok(())
    }
}

impl Grammar for Rows<'_> {
    fn record<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t> {
        let line = from.line();
        self.rows += u64::from(!is_comment(line));
        if is_row(line) {
            out.all_or_nothing(|out| self.row(line, out))?;
        }
        Ok(None)
    }

    fn end(&self) -> Result<(), Error> {
        // A blank last row without its newline is no bytes at all. If it was not blank, the count of
        // edges will tell.
        if self.rows + 1 >= self.layout.declared[0] {
            return Ok(());
        }
        let cause = format!(
            "the file ends after {} of the {} rows that its METIS header declares; if it is an edge \
             list, pass --format edges",
            self.rows, self.layout.declared[0]
        );
        Err(Error::mismatch(cause))
    }
}
