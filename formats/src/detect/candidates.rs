//! The columns that there are to choose from, and how a flag or an error refers to them.

use super::columns::by_name;
use super::sample::SampleRow;
use super::values::SampleValues;
use crate::syntax::excerpt;
use crate::{Column, Error, Options};

/// The columns that there are to choose from.
pub(super) struct Candidates<'a> {
    pub options: &'a Options,
    /// None without a header.
    pub names: &'a [Vec<u8>],
    /// How many fields each row has before the first that the header names.
    pub shift: usize,
    pub width: usize,
    /// The name and the value of each that comes after those, from the file's folders.
    pub folders: &'a [[Vec<u8>; 2]],
    pub values: Sampler<'a>,
    /// Whether `values` costs little.
    pub is_at_hand: bool,
    /// Whether the sample has every row.
    pub is_whole: bool,
    /// The sample of a text: its header, and the rows below that.
    pub header: Option<&'a SampleRow>,
    pub data: &'a [SampleRow],
}

pub(super) type Sampler<'a> = &'a dyn Fn(usize) -> SampleValues;

impl<'a> Candidates<'a> {
    pub(super) fn new(names: &'a [Vec<u8>], values: Sampler<'a>, options: &'a Options) -> Self {
        Self {
            options,
            names,
            shift: 0,
            width: names.len(),
            folders: &[],
            values,
            is_at_hand: true,
            is_whole: false,
            header: None,
            data: &[],
        }
    }

    pub(super) fn ambiguous(&self, cause: impl Into<String>) -> Error {
        self.show(Error::ambiguous(cause))
    }

    pub(super) fn mismatch(&self, cause: impl Into<String>) -> Error {
        self.show(Error::mismatch(cause))
    }

    /// Gives an error the first rows, under the numbers of their columns, and their line unless it has one.
    pub(super) fn show(&self, error: Error) -> Error {
        let rows = Vec::from_iter(self.header.into_iter().chain(self.data).take(4));
        let mut shown = Vec::from_iter(rows.iter().map(|row| &row.fields[..]));
        shown.extend(rows.is_empty().then_some(self.names));
        let line = error.line().or(rows.first().map(|row| row.line));
        line.into_iter().fold(error, Error::at_line).showing(grid(&shown))
    }

    pub(super) fn name(&self, column: usize) -> Option<&[u8]> {
        let of_folder = || Some(&self.folders.get(column.checked_sub(self.width)?)?[0]);
        self.names.get(column.wrapping_sub(self.shift)).or_else(of_folder).map(Vec::as_slice)
    }

    pub(super) fn by_name(&self, name: &str) -> Option<usize> {
        let keys = Vec::from_iter(self.folders.iter().map(|[key, _]| key.clone()));
        let own = by_name(self.names, name).map(|at| at + self.shift);
        own.or_else(|| Some(self.width + by_name(&keys, name)?))
    }

    /// The column that `flag` names.
    pub(super) fn find(&self, flag: &str, column: &Column) -> Result<usize, Error> {
        let absent = || self.mismatch(format!("{flag} names `{column}`, but no header has it"));
        match column {
            Column::Number(number) => Ok(number - 1),
            Column::Name(name) => self.by_name(name).ok_or_else(absent),
        }
    }

    /// The columns of a name such as `table+id`, unless one column has that very name.
    pub(super) fn find_parts(&self, flag: &str, column: &Column) -> Result<Vec<usize>, Error> {
        match (self.find(flag, column), column.parts()) {
            (Err(_), Some(parts)) => parts.iter().map(|part| self.find(flag, part)).collect(),
            (found, _) => Ok(vec![found?]),
        }
    }
}

/// Rows under the numbers of their columns, each after a line end.
fn grid(rows: &[&[Vec<u8>]]) -> String {
    let mut lines = vec![String::from("\n "); 1 + rows.len()];
    for at in 0..rows.iter().map(|row| row.len()).max().unwrap_or(0).min(24) {
        let cells = rows.iter().map(|row| row.get(at).map_or(String::new(), |it| excerpt(it)));
        let cells = Vec::from_iter([(at + 1).to_string()].into_iter().chain(cells));
        let room = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0).min(24);
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!(" {cell:room$.room$} |");
        }
    }
    let text = String::from_iter(lines.iter().map(|line| line.trim_end_matches([' ', '|'])));
    text.trim_ascii_end().into()
}
