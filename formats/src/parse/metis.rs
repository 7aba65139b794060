//! METIS: row `v` lists the neighbours of vertex `v`, and a blank row is an isolated vertex.

use super::{Grammar, LineError, Parsed, Record, declared_vertex, edge_weight, one_line};
use crate::layout::Metis;
use crate::syntax::{is_comment, is_digits, is_number, trim, words};
use crate::{Error, ErrorKind};

pub(super) struct Rows {
    pub metis: Metis,
    pub declared: u64,
    pub rows: u64,
    pub has_weights: bool,
}

pub(super) fn is_row(line: &[u8]) -> bool {
    !is_comment(line)
}

impl Rows {
    fn row<'a>(&self, line: &'a [u8], out: &mut Parsed) -> Result<(), LineError> {
        if self.rows > self.declared {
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
            let ends = [self.rows, declared_vertex(word, self.declared)?];
            let word = self.metis.edge_weights.then(|| weight(words.next())).transpose()?;
            out.push_weighted(ends, self.has_weights.then(|| edge_weight(word)).transpose()?);
        }
        Ok(())
    }
}

impl Grammar for Rows {
    fn record(&mut self, text: &[u8], at: usize, out: &mut Parsed) -> Record {
        one_line(text, at, |line| {
            if is_row(line) {
                self.rows += 1;
                if !trim(line).is_empty() {
                    out.all_or_nothing(|out| self.row(line, out))?;
                }
            }
            Ok(None)
        })
    }

    fn end(&self) -> Result<(), Error> {
        // A blank last row without its newline is no bytes at all. If it was not blank, the count of
        // edges will tell.
        if self.rows + 1 >= self.declared {
            return Ok(());
        }
        let cause = format!(
            "the file ends after {} of the {} rows that its METIS header declares; if it is an edge \
             list, pass --format edges",
            self.rows, self.declared
        );
        Err(Error::new(ErrorKind::Mismatch, cause))
    }
}
