//! Adjacency lists and matrices: a row names a vertex and then all its neighbours.

use super::{Cursor, Grammar, LineError, Outcome, Parsed, for_each_field};
use crate::layout::{Layout, Lists, Matrix};
use crate::select::End;
use crate::syntax::{is_integer, is_missing_word, is_row, tidy, trim, weight};
use crate::{Error, ErrorKind, Options, Side};

pub(super) struct ListRows<'a> {
    pub layout: &'a Layout,
    pub lists: &'a Lists,
}

impl ListRows<'_> {
    fn row(&self, line: &[u8], out: &mut Parsed) -> Result<(), LineError> {
        let (mut source, mut names) = (Vec::new(), 0);
        let mut take = |name: &[u8]| {
            let name = &*if self.layout.has_exact_names { name.into() } else { tidy(name) };
            match name {
                [] | b":" => return Ok(()),
                _ if names == 0 => source.extend(name.strip_suffix(b":").unwrap_or(name)),
                _ if names == 1 && self.lists.has_relation => {}
                [b'{', ..] => {
                    return Err(LineError::Malformed("has attributes among its neighbours"));
                }
                _ if self.layout.reads_weights() => return Err(LineError::NO_WEIGHT),
                _ => out.push_ends([&source, name].map(End::of)),
            }
            names += 1;
            Ok(())
        };
        if self.lists.has_only_integers {
            line.split(|byte| Lists::GAPS.contains(byte)).try_for_each(&mut take)?;
        } else {
            // In `ann: bo, cy` the first field holds two names.
            let colon = memchr::memmem::find(line, b": ");
            let is_first = |&at: &usize| {
                !line[..at].contains(&self.lists.dialect.delimiter) && line[0] != b'"'
            };
            let (head, rest) =
                colon.filter(is_first).map_or((&[][..], line), |at| (&line[..at], &line[at + 1..]));
            take(trim(head))?;
            for_each_field(self.lists.dialect, rest, &mut take)?;
        }
        match names {
            1 => out.push_vertex(&source, Side::Left),
            2 if self.lists.has_relation => return Err(LineError::MissingColumn(3)),
            _ => {}
        }
        Ok(())
    }
}

impl Grammar for ListRows<'_> {
    fn record<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t> {
        let Some(line) = Some(from.line()).filter(|line| is_row(line)) else { return Ok(None) };
        out.all_or_nothing(|out| self.row(line, out)).map(|()| None)
    }
}

pub(super) struct MatrixRows<'a> {
    pub layout: &'a Layout,
    pub matrix: &'a Matrix,
    pub rows: u64,
}

impl MatrixRows<'_> {
    /// The weight of an entry that is an edge.
    fn entry(&self, field: &[u8], is_on_diagonal: bool) -> Result<Option<f64>, LineError> {
        let Options { zeros_are_edges, absent_weight, .. } = self.layout.options;
        let value = match field {
            _ if field.is_empty() || is_missing_word(field) => return Ok(None),
            _ if is_integer(field) => weight(field).ok_or(LineError::LONG_WEIGHT)?,
            _ => self.matrix.mark.read(field).ok_or(LineError::BAD_WEIGHT)?,
        };
        match zeros_are_edges {
            _ if Some(value) == absent_weight || (value == 0.0 && is_on_diagonal) => Ok(None),
            _ if !value.is_finite() => Err(LineError::BAD_WEIGHT),
            None if value == 0.0 && self.layout.reads_weights() => Err(LineError::Refused(
                Error::ambiguous("a zero off the diagonal could be a weight, or no edge")
                    .remedy("zeros=edges", "if the entries are distances")
                    .remedy("zeros=gaps", "if a zero is no edge"),
            )),
            _ => Ok((value != 0.0 || zeros_are_edges == Some(true)).then_some(value)),
        }
    }

    fn row(&self, line: &[u8], out: &mut Parsed) -> Result<(), LineError> {
        let Matrix { dialect, ref names, has_row_names, .. } = *self.matrix;
        let is_square = !self.layout.report.bipartite;
        let own_column = names.get(self.rows as usize - 1).filter(|_| is_square);
        let mut source = own_column.cloned().unwrap_or_else(|| self.rows.to_string().into_bytes());
        let (mut columns, mut lacks_name) = (names.iter(), has_row_names);
        for_each_field(dialect, line, |field| {
            if std::mem::take(&mut lacks_name) {
                source = field.to_vec();
                return Ok(());
            }
            let target =
                columns.next().ok_or(LineError::Malformed("is wider than the first row"))?;
            let value = self.entry(field, is_square && *target == source)?;
            if let Some(value) = value.filter(|&it| out.passes(it)) {
                out.push_ends([&source[..], target].map(End::of));
                out.set_weights(self.layout.options.weighted.then_some(value).as_slice());
            }
            Ok(())
        })?;
        if columns.next().is_some() {
            return Err(LineError::SHORT_MATRIX_ROW);
        }
        let has_column = own_column == Some(&source) || (has_row_names && names.contains(&source));
        if is_square && !has_column {
            let cause = "is a row without a column of its own; pass --bipartite if rows and columns \
                         are different vertices";
            return Err(LineError::Fatal(ErrorKind::Mismatch, cause));
        }
        out.push_vertex(&source, Side::Left);
        Ok(())
    }
}

impl Grammar for MatrixRows<'_> {
    fn record<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t> {
        let Some(line) = Some(from.line()).filter(|line| is_row(line)) else { return Ok(None) };
        self.rows += 1;
        if self.rows == 1 {
            self.matrix.names.iter().for_each(|name| out.push_vertex(name, Side::Right));
        }
        out.all_or_nothing(|out| self.row(line, out)).map(|()| None)
    }

    fn end(&self) -> Result<(), Error> {
        let (rows, columns) = (self.rows, self.matrix.names.len());
        if self.layout.report.bipartite || rows == columns as u64 {
            return Ok(());
        }
        let cause = format!(
            "the matrix has {rows} rows and {columns} columns; it is truncated, or needs --bipartite"
        );
        Err(Error::mismatch(cause))
    }
}
