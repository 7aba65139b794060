//! The formats that have no columns: a record is one line, and the file's top says how many there are.

mod lists;
mod numbered;
mod pajek;

use self::pajek::Section;
use super::{Cursor, Grammar, Outcome, Parsed};
use crate::layout::{Body, Layout};
use crate::select::{Cell, End, LineError, Type};
use crate::syntax::{integer, is_comment, is_integer, is_row, lines, weight};
use crate::{Condition, Error};

/// What the meaning of a line depends on, in the formats where it depends on the lines above.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct LineContext {
    section: Section,
    /// The rows so far of a METIS file or of a matrix.
    rows: u64,
    /// Another share has the rows, and checks their number.
    pub is_elsewhere: bool,
}

impl LineContext {
    /// Moves past a block without parsing it, so that the next block need not wait for this one.
    pub(crate) fn advance(&mut self, body: &Body, text: &[u8]) {
        match body {
            Body::Metis(_) => self.rows += lines(text).filter(|it| !is_comment(it)).count() as u64,
            Body::Matrix(_) => self.rows += lines(text).filter(|it| is_row(it)).count() as u64,
            Body::Pajek { .. } => pajek::advance(self, text),
            _ => {}
        }
    }
}

pub(super) struct Lines<'a> {
    pub layout: &'a Layout,
    pub position: LineContext,
}

type Checked = Result<(), LineError>;

impl Grammar for Lines<'_> {
    fn record<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t> {
        let line = from.line();
        match &self.layout.body {
            Body::Dimacs { bounds } => return self.dimacs(line, *bounds, out),
            Body::Metis(metis) => out.all_or_nothing(|out| self.metis(line, *metis, out))?,
            _ if !is_row(line) => {}
            Body::MatrixMarket { values } => return self.mtx(line, *values, out),
            Body::Pajek { .. } => return self.pajek(line.trim_ascii(), out),
            Body::Lists(lists) => out.all_or_nothing(|out| self.list(line, lists, out))?,
            Body::Matrix(matrix) => self.matrix(line, matrix, out)?,
            _ => unreachable!("it has columns"),
        }
        Ok(None)
    }

    /// The tag of a DIMACS edge. In the other formats, an edge starts with a digit.
    fn mark(&self, line: &[u8]) -> u8 {
        line.trim_ascii().first().copied().filter(|tag| !tag.is_ascii_digit()).unwrap_or(b' ')
    }

    fn end(&self) -> Result<(), Error> {
        let (Layout { body, declared, report, .. }, rows) = (self.layout, self.position.rows);
        let (expected, advice) = match body {
            _ if self.position.is_elsewhere => return Ok(()),
            // A blank last row without its newline is no bytes at all. If it was not blank, the count of
            // edges will tell.
            Body::Metis(_) if rows + 1 < declared[0] => {
                (declared[0], "; if it is an edge list, pass --format edges")
            }
            Body::Matrix(matrix) if !report.bipartite && rows != matrix.names.len() as u64 => {
                (matrix.names.len() as u64, "; it is truncated, or needs --bipartite")
            }
            _ if self.lacks_pajek_rows() => (self.pajek_rows(), ""),
            _ => return Ok(()),
        };
        let cause = format!("the file ends after {rows} of the {expected} rows that it declares");
        Err(Error::mismatch(cause + advice))
    }
}

impl Lines<'_> {
    /// The number of a vertex that the header has declared for this end.
    #[inline]
    fn vertex(&self, word: &[u8], end: usize) -> Result<u64, LineError> {
        let declared = self.layout.declared[end];
        match integer(word) {
            Some(number) if (1..=declared).contains(&number) => Ok(number),
            Some(number) => Err(LineError::OutOfRange { number, declared }),
            None => Err(LineError::Malformed("has something else where a vertex number should be")),
        }
    }

    /// Adds an edge. A word spells its weight, if weights are read.
    #[inline]
    fn push(&self, ends: [u64; 2], word: Option<&[u8]>, out: &mut Parsed) -> Checked {
        let weight = match word {
            _ if !self.layout.reads_weights() => None,
            None => return Err(LineError::NO_WEIGHT),
            Some(word) if let Some(weight) = weight(word) => Some(weight),
            Some(word) if is_integer(word) => return Err(LineError::LONG_WEIGHT),
            Some(_) => return Err(LineError::BAD_WEIGHT),
        };
        self.push_if_passing(ends.map(End::Integer), weight, out);
        Ok(())
    }

    /// Adds an edge, or counts it if its weight fails a condition.
    #[inline(always)]
    fn push_if_passing(&self, ends: [End<'_>; 2], weight: Option<f64>, out: &mut Parsed) {
        let cell = weight.map_or(Cell::Null, Cell::Double);
        let fails = |it: &Condition| it.holds(cell, Type::default()) != Some(true);
        if self.layout.weight_conditions.iter().any(fails) {
            out.counts.other_rows += 1;
        } else {
            out.push_ends(ends);
            out.set_weights(weight.as_slice());
        }
    }
}
