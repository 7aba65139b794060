//! From the cells of a row to an edge. Text tables, Parquet, GraphML, GML and updates all share this.

mod cell;
mod condition;

use std::io::Write;

pub(crate) use cell::Cell;
pub use condition::Condition;

use crate::parse::LineError;
use crate::syntax::{PART_SEPARATOR, TimeFormat, operation};

/// Which columns of a row matter, counted from 0.
#[derive(Debug, Clone, Default)]
pub(crate) struct Selection {
    /// The columns that name the source, and as many that name the target.
    pub ends: [Vec<usize>; 2],
    pub weight: Option<usize>,
    pub time: Option<usize>,
    pub time_format: TimeFormat,
    pub conditions: Vec<(usize, Condition)>,
    /// The column that says whether the edge is added or removed.
    pub operation: Option<usize>,
    pub nulls: Vec<Vec<u8>>,
    /// Each row names one vertex and no edge.
    pub lists_vertices: bool,
    /// Spreadsheets write semicolons between fields where `0,9` is a number.
    pub has_decimal_comma: bool,
}

/// What a row says.
pub(crate) struct Row<'a> {
    /// None for a missing value.
    pub ends: [Option<End<'a>>; 2],
    /// Otherwise the ends are only vertices.
    pub is_edge: bool,
    pub is_removal: bool,
    pub weight: Option<f64>,
    pub time: Option<i64>,
}

/// The name of one end.
#[derive(Clone, Copy)]
pub(crate) enum End<'a> {
    Integer(u64),
    Text(&'a [u8]),
    /// See [`Cell::Entry`].
    Entry(&'a [u8], u32),
}

impl Selection {
    /// The first column of each end.
    pub(crate) fn columns(&self) -> [usize; 2] {
        [self.ends[0][0], self.ends[1][0]]
    }

    /// Every column that is read.
    pub(crate) fn all_columns(&self) -> impl Iterator<Item = usize> {
        let tested = self.conditions.iter().map(|(column, _)| *column);
        let others = [self.weight, self.time, self.operation].into_iter().flatten();
        self.ends.iter().flatten().copied().chain(tested).chain(others)
    }

    /// Whether two cells are all that is read.
    pub(crate) fn is_plain(&self) -> bool {
        self.all_columns().count() == 2 && !self.lists_vertices
    }

    /// The column of the weights, if that and two cells are all that is read.
    pub(crate) fn only_weight(&self) -> Option<usize> {
        self.weight.filter(|_| self.all_columns().count() == 3 && !self.lists_vertices)
    }

    /// Reads the row whose columns `cell` gives. Names that no cell holds as they are go to `scratch`.
    #[inline(always)]
    pub(crate) fn read<'a>(
        &self,
        cell: impl Fn(usize) -> Cell<'a>,
        scratch: &'a mut [Vec<u8>; 2],
    ) -> Result<Row<'a>, LineError> {
        self.read_signed(false, cell, scratch)
    }

    /// Like [`read`](Self::read). A row with a minus before it removes its edge, and needs no weight.
    #[inline(always)]
    pub(crate) fn read_signed<'a>(
        &self,
        has_minus: bool,
        cell: impl Fn(usize) -> Cell<'a>,
        [first, second]: &'a mut [Vec<u8>; 2],
    ) -> Result<Row<'a>, LineError> {
        let source = self.end(&self.ends[0], &cell, first)?;
        let target =
            if self.lists_vertices { None } else { self.end(&self.ends[1], &cell, second)? };
        let is_edge = source.is_some() && target.is_some() && self.passes(&cell)?;
        let mut row =
            Row { ends: [source, target], is_edge, is_removal: false, weight: None, time: None };
        if is_edge {
            row.is_removal =
                has_minus || self.operation.is_some_and(|column| is_removal(cell(column)));
            if let (Some(column), false) = (self.weight, row.is_removal) {
                row.weight = Some(self.weight(cell(column))?);
            }
            row.time = self.time.map(|column| self.time(cell(column))).transpose()?;
        }
        Ok(row)
    }

    /// A row that fails one condition needs no number for the others, whatever their order.
    #[inline(always)]
    fn passes<'a>(&self, cell: impl Fn(usize) -> Cell<'a>) -> Result<bool, LineError> {
        let mut outcome = Ok(true);
        for (column, condition) in &self.conditions {
            match condition.holds(cell(*column), self.has_decimal_comma) {
                Some(true) => {}
                None if !self.is_null(cell(*column)) => outcome = Err(LineError::NO_NUMBER),
                _ => return Ok(false),
            }
        }
        outcome
    }

    fn is_null(&self, cell: Cell<'_>) -> bool {
        let is = |text: &[u8]| self.nulls.iter().any(|null| null == text);
        match cell {
            Cell::Null => !self.nulls.is_empty(),
            Cell::Single(value) if value.is_nan() => !self.nulls.is_empty(),
            Cell::Double(value) if value.is_nan() => !self.nulls.is_empty(),
            _ => cell.text().is_some_and(is),
        }
    }

    fn time(&self, cell: Cell<'_>) -> Result<i64, LineError> {
        let found = match cell.text() {
            Some(text) => self.time_format.read(text.trim_ascii()),
            None => self.time_format.read(cell.to_string().as_bytes()),
        };
        let cause = "has no time from 1678 to 2262 (Unix seconds and ISO 8601 are read; other units and \
                     spellings need --time-format)";
        found.ok_or(LineError::Malformed(cause))
    }

    fn weight(&self, cell: Cell<'_>) -> Result<f64, LineError> {
        let value = cell.number(self.has_decimal_comma).map(|number| number.value());
        let line_error =
            if cell.text() == Some(b"") { LineError::NO_WEIGHT } else { LineError::BAD_WEIGHT };
        value.filter(|value| value.is_finite()).ok_or(line_error)
    }

    #[inline(always)]
    fn end<'a>(
        &self,
        columns: &[usize],
        cell: impl Fn(usize) -> Cell<'a>,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Option<End<'a>>, LineError> {
        if let [column] = *columns {
            match cell(column) {
                Cell::Text(text) => return Ok(self.is_present(text)?.then_some(End::Text(text))),
                Cell::Entry(text, index) => {
                    return Ok(self.is_present(text)?.then_some(End::Entry(text, index)));
                }
                Cell::Unsigned(value) if self.nulls.is_empty() => {
                    return Ok(Some(End::Integer(value)));
                }
                Cell::Signed(value @ 0..) if self.nulls.is_empty() => {
                    return Ok(Some(End::Integer(value as u64)));
                }
                _ => {}
            }
        }
        scratch.clear();
        for (index, &column) in columns.iter().enumerate() {
            scratch.extend((index > 0).then_some(PART_SEPARATOR));
            if !self.append_part(cell(column), scratch)? {
                return Ok(None);
            }
        }
        Ok(Some(End::Text(scratch)))
    }

    /// False if the value is missing.
    fn append_part(&self, cell: Cell<'_>, name: &mut Vec<u8>) -> Result<bool, LineError> {
        let start = name.len();
        match cell {
            _ if self.is_null(cell) => return Ok(false),
            Cell::Null => {}
            Cell::Text(text) | Cell::Entry(text, _) => name.extend_from_slice(text),
            Cell::Signed(value) => name.extend(itoa::Buffer::new().format(value).as_bytes()),
            Cell::Unsigned(value) => name.extend(itoa::Buffer::new().format(value).as_bytes()),
            Cell::Single(value) if value.abs() >= 2f32.powi(24) => {
                return Err(LineError::ROUNDED_ID);
            }
            Cell::Double(value) if value.abs() >= 2f64.powi(53) => {
                return Err(LineError::ROUNDED_ID);
            }
            Cell::Single(_) | Cell::Double(_) => _ = write!(name, "{cell}"),
        }
        if name[start..].contains(&PART_SEPARATOR) {
            return Err(LineError::Malformed(
                "holds the control character 0x1f in a part of a name",
            ));
        }
        self.is_present(&name[start..])
    }

    /// Whether a name is a vertex, and not a declared null.
    #[inline(always)]
    pub(crate) fn is_present(&self, name: &[u8]) -> Result<bool, LineError> {
        match name {
            _ if self.nulls.iter().any(|null| null == name) => Ok(false),
            _ if is_ordinary_name(name) => Ok(true),
            [] => Err(LineError::Malformed(
                "has an empty endpoint (--null '' keeps the other vertex)",
            )),
            b"\\N" => Err(LineError::Malformed(
                "has a missing endpoint (--null '\\N' keeps the other vertex)",
            )),
            _ => Err(LineError::Malformed("holds NUL bytes")),
        }
    }
}

/// Whether it is neither a missing value, nor the run of zeros that a crash or a failed download
/// leaves in place of data.
#[inline(always)]
pub(crate) fn is_ordinary_name(name: &[u8]) -> bool {
    !matches!(name, [] | b"\\N" | [0, ..] | [.., 0])
}

fn is_removal(cell: Cell<'_>) -> bool {
    match cell.text() {
        Some(word) => operation(word).is_some_and(|is_insert| !is_insert),
        None => cell.number(false).is_some_and(|number| number.value() == -1.0),
    }
}
