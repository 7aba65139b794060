//! From the cells of a row to an edge. Every format that has columns shares this.

mod cell;
mod condition;
mod line_error;
mod operations;
mod sieve;
mod types;

use std::borrow::Cow;

pub(crate) use self::cell::Cell;
use self::cell::Number;
pub use self::condition::Condition;
pub(crate) use self::line_error::{LineError, SKIP_ADVICE};
pub(crate) use self::operations::Operations;
pub(crate) use self::sieve::Sieve;
pub(crate) use self::types::{End, Type, ValueKind};
use crate::syntax::{
    DecimalMark, PART_SEPARATOR, TimeFormat, decode, exact, excerpt, is_integer, is_number,
    may_delete, whole_float,
};
use crate::{Error, Side};

/// Which columns of a row matter, counted from 0.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    /// The columns that name the source, and as many that name the target.
    pub ends: [Vec<usize>; 2],
    pub weight: Option<usize>,
    /// The weight that stands for no edge.
    pub absent_weight: Option<f64>,
    pub time: Option<usize>,
    pub time_format: TimeFormat,
    pub conditions: Vec<(usize, Condition)>,
    /// A row removes its edge if any of these columns says so.
    pub operations: Vec<(usize, Operations)>,
    pub nulls: Vec<Vec<u8>>,
    pub sieve: Sieve,
    /// Each row names one vertex of this side, and no edge.
    pub listed_side: Option<Side>,
    /// That of each column that is read.
    pub types: Vec<(usize, Type)>,
    /// The columns whose one value is in a folder's name. They come after the file's own.
    pub constants: Vec<(usize, Vec<u8>)>,
}

/// What a row says.
#[derive(Default)]
pub(crate) struct SelectedRow<'a> {
    /// None for a missing value.
    pub ends: [Option<End<'a>>; 2],
    pub has_missing_end: bool,
    /// Otherwise the ends are only vertices.
    pub is_edge: bool,
    pub is_removal: bool,
    /// Its weight says that the edge is not there.
    pub is_absent: bool,
    pub weight: Option<f64>,
    pub time: Option<i64>,
}

impl Selection {
    /// The first column of each end.
    pub(crate) fn columns(&self) -> [usize; 2] {
        [self.ends[0][0], self.ends[1][0]]
    }

    pub(crate) fn is_end(&self, column: usize) -> bool {
        self.ends.iter().any(|end| end.contains(&column))
    }

    /// The columns of the conditions.
    pub(crate) fn tested(&self) -> impl Iterator<Item = usize> {
        self.conditions.iter().map(|(column, _)| *column)
    }

    /// Every column that is read.
    pub(crate) fn all_columns(&self) -> impl Iterator<Item = usize> {
        let operations = self.operations.iter().map(|(column, _)| *column);
        let others = self.weight.into_iter().chain(self.time).chain(operations);
        self.ends.iter().flatten().copied().chain(self.tested()).chain(others)
    }

    /// Whether a column is in the file.
    pub(crate) fn is_own(&self, column: usize) -> bool {
        self.constants.iter().all(|(constant, _)| *constant != column)
    }

    #[inline]
    pub(crate) fn type_of(&self, column: usize) -> Type {
        self.types.iter().find(|(at, _)| *at == column).map_or_else(Type::default, |it| it.1)
    }

    /// Whether so many cells of the file are all that is read, of which two are the ends.
    pub(crate) fn reads_only(&self, cells: usize) -> bool {
        self.all_columns().count() == cells
            && self.listed_side.is_none()
            && self.constants.is_empty()
    }

    /// How many columns of operations can say nothing about the rows of this text.
    pub(crate) fn idle_operations(&self, text: &[u8]) -> usize {
        let vague = self.operations.iter().filter(|it| it.1 == Operations::Deletions).count();
        if vague > 0 && may_delete(text) { 0 } else { vague }
    }

    /// Reads the row whose columns `cell` gives. One with a minus before it removes its edge, and needs no
    /// weight. Names that no cell holds as they are go to `scratch`.
    #[inline(always)]
    pub(crate) fn read<'a>(
        &'a self,
        has_minus: bool,
        own_cell: impl Fn(usize) -> Cell<'a>,
        [first, second]: &'a mut [Vec<u8>; 2],
    ) -> Result<SelectedRow<'a>, LineError> {
        // Only an argument can have this attribute.
        let cell = std::convert::identity(
            #[inline(always)]
            |column| {
                let constant = self.constants.iter().find(|(constant, _)| *constant == column);
                if let Some((_, value)) = constant { Cell::Text(value) } else { own_cell(column) }
            },
        );
        let ends = match (self.end(&self.ends[0], cell, first)?, self.listed_side) {
            (source, None) => [source, self.end(&self.ends[1], cell, second)?],
            (vertex, Some(Side::Left)) => [vertex, None],
            (vertex, Some(Side::Right)) => [None, vertex],
        };
        let has_both = ends.iter().all(Option::is_some);
        let (has_missing_end, is_edge) =
            (!has_both && self.listed_side.is_none(), has_both && self.passes(cell)?);
        let mut row = SelectedRow {
            ends,
            has_missing_end,
            is_edge,
            is_removal: has_minus,
            ..SelectedRow::default()
        };
        if is_edge {
            for &(column, operations) in &self.operations {
                row.is_removal = row.is_removal || operations.is_removal(cell(column))?;
            }
            if let (Some(column), false) = (self.weight, row.is_removal) {
                row.weight = self.weight(cell(column), self.type_of(column).mark)?;
                row.is_absent = row.weight.is_none();
            }
            row.time = self.time.map(|column| self.time(cell(column))).transpose()?;
        }
        Ok(row)
    }

    /// A row that fails one condition needs no number for the others, whatever their order.
    #[inline(always)]
    fn passes<'a>(&self, cell: impl Fn(usize) -> Cell<'a>) -> Result<bool, LineError> {
        let mut outcome = Ok(true);
        for &(column, ref condition) in &self.conditions {
            match condition.holds(cell(column), self.type_of(column)) {
                Some(true) => {}
                None if !self.is_null(cell(column)) => {
                    outcome = Err(no_number(cell(column), LineError::NO_NUMBER))
                }
                _ => return Ok(false),
            }
        }
        outcome
    }

    pub(crate) fn is_null(&self, cell: Cell<'_>) -> bool {
        let is = |text: &[u8]| self.nulls.iter().any(|null| null == text);
        match cell {
            Cell::Null => !self.nulls.is_empty(),
            Cell::Single(value) if value.is_nan() => !self.nulls.is_empty(),
            Cell::Double(value) if value.is_nan() => !self.nulls.is_empty(),
            _ => cell.text().is_some_and(is),
        }
    }

    fn time(&self, cell: Cell<'_>) -> Result<i64, LineError> {
        let found = self.time_format.read(cell.to_bytes().trim_ascii());
        found.ok_or(LineError::Malformed(
            "has no time from 1678 to 2262 with one reading (see --time-format)",
        ))
    }

    /// None if it stands for no edge.
    #[inline]
    pub(crate) fn weight(
        &self,
        cell: Cell<'_>,
        mark: DecimalMark,
    ) -> Result<Option<f64>, LineError> {
        let is_long = |number: Number| match number.integer {
            Some(integer) => exact(integer.unsigned_abs() as u64).is_none(),
            None => cell.text().is_some_and(|it| it.len() > 19 && is_integer(it)),
        };
        match cell.number(mark) {
            Some(number) if is_long(number) => Err(LineError::LONG_WEIGHT),
            Some(number) if Some(number.value) == self.absent_weight => Ok(None),
            Some(number) if number.value.is_finite() => Ok(Some(number.value)),
            _ if cell.text() == Some(b"") => Err(LineError::NO_WEIGHT),
            _ => Err(no_number(cell, LineError::BAD_WEIGHT)),
        }
    }

    #[inline(always)]
    fn end<'a>(
        &self,
        columns: &[usize],
        cell: impl Fn(usize) -> Cell<'a>,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Option<End<'a>>, LineError> {
        if let [column] = *columns {
            let pass = |text| self.sieve.pass(text, &self.type_of(column), false);
            let usual = match cell(column) {
                cell if !self.nulls.is_empty() && (cell.text().is_none() || self.is_null(cell)) => {
                    None
                }
                Cell::Text(text) => pass(text),
                Cell::Entry(text, index) => match pass(text) {
                    Some(End::Text(_)) => Some(End::Entry(text, index)),
                    other => other,
                },
                Cell::Unsigned(value) => Some(End::Integer(value)),
                Cell::Signed(value @ 0..) => Some(End::Integer(value as u64)),
                _ => None,
            };
            if usual.is_some() {
                return Ok(usual);
            }
        }
        scratch.clear();
        for (index, &column) in columns.iter().enumerate() {
            let Some(part) = self.part(cell(column), self.type_of(column))? else {
                return Ok(None);
            };
            if columns.len() > 1 && part.contains(&PART_SEPARATOR) {
                return Err(LineError::Malformed(
                    "holds the control character 0x1f in a part of a name",
                ));
            }
            scratch.extend((index > 0).then_some(PART_SEPARATOR));
            scratch.extend_from_slice(&part);
        }
        Ok(Some(End::of(scratch)))
    }

    /// None if the value is missing.
    fn part<'a>(&self, cell: Cell<'a>, column: Type) -> Result<Option<Cow<'a, [u8]>>, LineError> {
        let is_null = |text: &[u8]| self.is_null(Cell::Text(text));
        let as_integer =
            |text: &[u8]| whole_float(text).filter(|_| column.kind == ValueKind::Integer);
        let is_declared = |text: &[u8]| {
            !self.nulls.is_empty()
                && (is_null(text)
                    || as_integer(text).is_some_and(|it| is_null(it.to_string().as_ref())))
        };
        match (cell, cell.text()) {
            (_, Some(text)) if is_declared(text) => Ok(None),
            (_, Some(text)) => column.name(text),
            (Cell::Single(value), _) if value.abs() >= 2f32.powi(24) => Err(LineError::ROUNDED_ID),
            (Cell::Double(value), _) if value.abs() >= 2f64.powi(53) => Err(LineError::ROUNDED_ID),
            _ if cell.number(column.mark).is_none() => Ok(None),
            _ if is_declared(cell.to_string().as_bytes()) => Ok(None),
            _ => column.owned_name(&cell.to_string()),
        }
    }
}

/// Why a cell could not be read as a number of its column.
#[cold]
fn no_number(cell: Cell<'_>, otherwise: LineError) -> LineError {
    let number = cell.text().unwrap_or_default();
    let text = decode(number);
    let bare = text.trim_matches(['$', '€', '£', '¥', '%', ' ', '\u{a0}']);
    if bare.len() < text.trim().len() && is_number(bare.as_bytes()) {
        let cause =
            "has a currency or a percent sign beside a number; save that column as plain numbers";
        return LineError::Malformed(cause);
    } else if !is_number(number)
        || DecimalMark::Unknown.read(number).is_some_and(|it| !it.is_finite())
    {
        return otherwise;
    }
    let misfit = "does not fit one decimal mark and one separator of thousands for its column";
    let error = Error::ambiguous(format!("`{}` {misfit}", excerpt(number)));
    let error = error.remedy("decimal-mark=point", "if 1,250 is over a thousand");
    LineError::Refused(error.remedy("decimal-mark=comma", "if 1.250 is"))
}
