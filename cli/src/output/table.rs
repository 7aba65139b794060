//! Rows of names and numbers, tab-separated or as CSV.

use std::fmt::Display;
use std::io::{self, Write};

use dynpipe_formats::Name;

use super::Output;

const BUFFER_BYTES: usize = 1 << 16;

pub(crate) struct Table {
    output: Output,
    buffer: Vec<u8>,
    delimiter: u8,
    is_in_row: bool,
    escapes_formulas: bool,
    escaped: u64,
}

impl Table {
    pub(crate) fn new(output: Output, raw_names: bool) -> Self {
        let is_csv = output.name.to_ascii_lowercase().ends_with(".csv");
        Self {
            output,
            buffer: Vec::new(),
            delimiter: if is_csv { b',' } else { b'\t' },
            is_in_row: false,
            escapes_formulas: is_csv && !raw_names,
            escaped: 0,
        }
    }

    pub(crate) fn header(&mut self, columns: &[&str]) -> io::Result<()> {
        columns.iter().fold(self, Self::plain).end_row()
    }

    /// Adds a field that needs no quoting.
    pub(crate) fn plain(&mut self, value: impl Display) -> &mut Self {
        self.begin_field();
        write!(self.buffer, "{value}").expect("a vector takes any write");
        self
    }

    /// Adds the vertex's side, if it has one.
    pub(crate) fn side(&mut self, name: Name<'_>) -> &mut Self {
        name.side().into_iter().fold(self, Self::plain)
    }

    pub(crate) fn name(&mut self, name: Name<'_>) -> &mut Self {
        let start = self.begin_field();
        name.write_to(&mut self.buffer);
        if self.escapes_formulas && is_formula(&self.buffer[start..]) {
            self.buffer.insert(start, b'\'');
            self.escaped += 1;
        }
        if needs_quotes(&self.buffer[start..], self.delimiter) {
            let text = self.buffer.split_off(start);
            self.buffer.push(b'"');
            for byte in text {
                self.buffer.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"')));
            }
            self.buffer.push(b'"');
        }
        self
    }

    pub(crate) fn end_row(&mut self) -> io::Result<()> {
        self.buffer.push(b'\n');
        self.is_in_row = false;
        self.spill()
    }

    /// Writes out the buffer if it is full. A row of any length must call this as it grows.
    pub(crate) fn spill(&mut self) -> io::Result<()> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.output.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    /// Gives back the output, with a warning if names were changed.
    pub(super) fn finish(mut self) -> io::Result<(Output, Option<String>)> {
        self.output.write_all(&self.buffer)?;
        let warning = (self.escaped > 0).then(|| {
            let (name, count) = (&self.output.name, self.escaped);
            format!(
                "{name}: put ' before names that a spreadsheet would run as formulas \
                 ({count} in all); --raw-names keeps them as they are"
            )
        });
        Ok((self.output, warning))
    }

    fn begin_field(&mut self) -> usize {
        if self.is_in_row {
            self.buffer.push(self.delimiter);
        }
        self.is_in_row = true;
        self.buffer.len()
    }
}

/// A signed number starts like a formula, but is harmless.
fn is_formula(name: &[u8]) -> bool {
    match name.trim_ascii_start() {
        [b'+' | b'-', rest @ ..] => !rest.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.')),
        [b'=' | b'@', ..] => true,
        _ => matches!(name, [b'\t' | b'\r', ..]),
    }
}

/// Readers trim blanks, and take a line that starts with `#` or `%` for a comment.
fn needs_quotes(name: &[u8], delimiter: u8) -> bool {
    matches!(name, [] | [b' ' | b'\t' | b'#' | b'%', ..] | [.., b' ' | b'\t'])
        || name.iter().any(|&byte| byte == delimiter || matches!(byte, b'"' | b'\n' | b'\r'))
}
