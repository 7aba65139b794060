//! Lays out an adjacency list or an adjacency matrix.

use super::columns::{PairKind, known_pair};
use super::lookalike::opens_bracket;
use super::values::SampleValues;
use super::{Detection, sample};
use crate::Error;
use crate::layout::{Body, Lists, Matrix};
use crate::syntax::{Dialect, is_comment, is_digits, is_number, lines};

impl Detection<'_, '_> {
    pub(super) fn adjacency_list(&mut self) -> Result<(), Error> {
        if self.options.header == Some(true) && self.source.peek_line()?.is_some() {
            self.source.skip_line();
        }
        let Some(dialect) = self.dialect_of_lines()? else { return Ok(()) };
        let has_relation = self.extension == "sif";
        let (line, top) = (self.source.line_number(), self.source.peek_line()?.unwrap_or_default());
        if let [first] = &sample::rows(top, line, dialect)[..]
            && !self.options.is_vouched_for
        {
            if self.options.format.is_none() && opens_bracket(first.field(0)) {
                let cause = "the names look like tuples, which hold the delimiter; write an edge a line, as CSV";
                return Err(Error::ambiguous(cause).at_line(line));
            }
            let is_header = has_relation
                && self.options.header.is_none()
                && known_pair(&first.fields)
                    .is_some_and(|it| it.kind == PairKind::Roles && it.columns == [0, 2])
                && !self.recurs(first, [0, 2], dialect.delimiter);
            self.skip_to(line + u64::from(is_header));
        }
        let is_in_list = |byte: &u8| byte.is_ascii_digit() || Lists::GAPS.contains(byte);
        let has_only_integers = self.options.delimiter.is_none()
            && lines(self.sample()?).filter(|line| !is_comment(line)).flatten().all(is_in_list);
        self.layout.body = Body::Lists(Lists { dialect, has_only_integers, has_relation });
        Ok(())
    }

    pub(super) fn matrix(&mut self) -> Result<(), Error> {
        let Some(dialect) = self.dialect_of_lines()? else { return Ok(()) };
        let fields =
            |line: Option<&[u8]>| line.map_or(Vec::new(), |it| sample::fields(it, dialect));
        let mut names = fields(self.source.peek_line()?);
        if matches!(&names[..], [count] if is_digits(count) && count != b"0" && count != b"1") {
            let cause = "this looks like a PHYLIP matrix, whose columns have no names; put those in place of its count";
            return Err(Error::unsupported(cause).at_line(self.source.line_number()));
        }
        let is_text = |field: &Vec<u8>| !field.is_empty() && !is_number(field);
        let has_corner = names.first().is_some_and(Vec::is_empty);
        let has_header =
            self.options.header.unwrap_or(has_corner || names.iter().skip(1).any(is_text));
        if has_header {
            self.source.skip_line();
        }
        let row = fields(self.source.peek_line()?);
        let has_row_names = row.first().is_some_and(is_text)
            || (has_header && (has_corner || row.len() > names.len()));
        let leading = usize::from(has_row_names);
        if !has_header {
            names = (1..=row.len() - leading).map(|number| number.to_string().into()).collect();
        } else if has_row_names && names.len() >= row.len() {
            names.remove(0);
        }
        let rows = sample::rows(self.sample()?, 1, dialect).into_iter();
        let entries =
            SampleValues(rows.flat_map(|row| row.fields.into_iter().skip(leading)).collect());
        let mark = self.decimal_mark(&entries);
        self.layout.body = Body::Matrix(Matrix { dialect, names, has_row_names, mark });
        Ok(())
    }

    /// For a format whose every record is one line.
    fn dialect_of_lines(&mut self) -> Result<Option<Dialect>, Error> {
        let dialect = self.dialect()?;
        self.layout.report.delimiter = dialect.map(|dialect| dialect.delimiter);
        Ok(dialect.map(|dialect| Dialect { multiline: false, has_signs: false, ..dialect }))
    }
}
