//! Adjacency lists and matrices: a row names a vertex and then all its neighbours.

use std::borrow::Cow;

use super::{Checked, LineError, Lines, Parsed};
use crate::layout::{Lists, Matrix};
use crate::parse::for_each_field;
use crate::select::{End, SelectedRow, Type};
use crate::syntax::{
    DecimalMark, is_digits, is_integer, is_missing_word, opens_attributes, trim, weight,
};
use crate::{Error, ErrorKind, Options, Side};

impl Lines<'_> {
    pub(super) fn list(&self, line: &[u8], lists: &Lists, out: &mut Parsed) -> Checked {
        let (mut source, mut names) = (None, 0);
        let mut take = |cell: &[u8]| {
            match cell {
                [] | b":" => return Ok(()),
                _ if names == 0 => {
                    source =
                        self.name(cell.strip_suffix(b":").unwrap_or(cell))?.map(Cow::into_owned);
                }
                _ if names == 1 && lists.has_relation => {}
                _ if opens_attributes(cell) => {
                    let cause =
                        "has attributes, as a multiline adjacency list does; write an edge a line";
                    return Err(LineError::Fatal(ErrorKind::Unsupported, cause));
                }
                [b'{', ..] => {
                    return Err(LineError::Malformed("has attributes among its neighbours"));
                }
                _ if self.layout.reads_weights() => return Err(LineError::NO_WEIGHT),
                _ => match [source.as_deref(), self.name(cell)?.as_deref()]
                    .map(|it| it.map(End::of))
                {
                    [Some(source), Some(target)] => out.push_ends([source, target]),
                    ends => out.push_row(&SelectedRow {
                        ends,
                        has_missing_end: true,
                        ..SelectedRow::default()
                    })?,
                },
            }
            names += 1;
            Ok(())
        };
        if lists.has_only_integers {
            line.split(|byte| Lists::GAPS.contains(byte)).try_for_each(&mut take)?;
        } else {
            // In `ann: bo, cy` the first field holds two names.
            let colon = memchr::memmem::find(line, b": ");
            let is_first =
                |&at: &usize| !line[..at].contains(&lists.dialect.delimiter) && line[0] != b'"';
            let (head, rest) =
                colon.filter(is_first).map_or((&[][..], line), |at| (&line[..at], &line[at + 1..]));
            take(trim(head))?;
            for_each_field(lists.dialect, rest, &mut take)?;
        }
        match (names, source) {
            (1, Some(source)) => out.push_vertex(&source, Side::Left),
            (2, _) if lists.has_relation => return Err(LineError::MissingColumn(3)),
            _ => {}
        }
        Ok(())
    }

    /// The name that a cell of a list gives, or none for a missing value.
    #[inline]
    fn name<'c>(&self, cell: &'c [u8]) -> Result<Option<Cow<'c, [u8]>>, LineError> {
        match cell {
            _ if self.layout.options.nulls.iter().any(|null| null == cell) => Ok(None),
            _ if is_digits(cell) => Ok(Some(cell.into())),
            _ => Type { is_exact: self.layout.has_exact_names, ..Type::default() }.name(cell),
        }
    }

    pub(super) fn matrix(&mut self, line: &[u8], matrix: &Matrix, out: &mut Parsed) -> Checked {
        self.position.rows += 1;
        if self.position.rows == 1 {
            matrix.names.iter().for_each(|name| out.push_vertex(name, Side::Right));
        }
        out.all_or_nothing(|out| self.matrix_row(line, matrix, out))
    }

    /// The weight of an entry that is an edge.
    fn entry(
        &self,
        field: &[u8],
        mark: DecimalMark,
        is_loop: bool,
    ) -> Result<Option<f64>, LineError> {
        let Options { zeros_are_edges, absent_weight, .. } = self.layout.options;
        let value = match field {
            _ if field.is_empty() || is_missing_word(field) => return Ok(None),
            _ if is_integer(field) => weight(field).ok_or(LineError::LONG_WEIGHT)?,
            _ => mark.read(field).ok_or(LineError::BAD_WEIGHT)?,
        };
        match zeros_are_edges {
            _ if Some(value) == absent_weight || (value == 0.0 && is_loop) => Ok(None),
            _ if !value.is_finite() => Err(LineError::BAD_WEIGHT),
            None if value == 0.0 && self.layout.reads_weights() => Err(LineError::Refused(
                Error::ambiguous("a zero off the diagonal could be a weight, or no edge")
                    .remedy("zeros=edges", "if the entries are distances")
                    .remedy("zeros=gaps", "if a zero is no edge"),
            )),
            _ => Ok((value != 0.0 || zeros_are_edges == Some(true)).then_some(value)),
        }
    }

    fn matrix_row(&self, line: &[u8], matrix: &Matrix, out: &mut Parsed) -> Checked {
        let Matrix { dialect, ref names, has_row_names, mark } = *matrix;
        let (is_square, row) = (!self.layout.report.bipartite, self.position.rows);
        let own_column = names.get(row as usize - 1).filter(|_| is_square);
        let mut source = own_column.cloned().unwrap_or_else(|| row.to_string().into_bytes());
        let (mut columns, mut lacks_name) = (names.iter(), has_row_names);
        for_each_field(dialect, line, |field| {
            if std::mem::take(&mut lacks_name) {
                source = field.to_vec();
                return Ok(());
            }
            let target =
                columns.next().ok_or(LineError::Malformed("is wider than the first row"))?;
            if let Some(value) = self.entry(field, mark, is_square && *target == source)? {
                let weight = self.layout.reads_weights().then_some(value);
                self.push_if_passing([&source[..], target].map(End::of), weight, out);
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
