//! Rows of names and numbers, tab-separated or as CSV.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use dynpipe_formats::Name;

use super::Output;

const BUFFER_BYTES: usize = 1 << 16;

pub(crate) struct Table {
    pub(crate) output: BufWriter<Output>,
    pub(crate) format: RowFormat,
}

/// How a table's fields are written. Any thread may use it.
pub(crate) struct RowFormat {
    delimiter: u8,
    escapes_formulas: bool,
    escaped: AtomicU64,
}

/// Appends fields to some text, each with a delimiter after it.
pub(crate) struct Row<'a> {
    format: &'a RowFormat,
    text: &'a mut Vec<u8>,
}

impl Table {
    pub(crate) fn new(output: Output, raw_names: bool) -> Self {
        let is_csv = output.name.to_ascii_lowercase().ends_with(".csv");
        let format = RowFormat {
            delimiter: if is_csv { b',' } else { b'\t' },
            escapes_formulas: is_csv && !raw_names,
            escaped: AtomicU64::new(0),
        };
        Self { output: BufWriter::with_capacity(BUFFER_BYTES, output), format }
    }

    pub(crate) fn header(&mut self, columns: &[&str]) -> io::Result<()> {
        let mut text = Vec::new();
        columns.iter().fold(self.format.row(&mut text), Row::plain).end();
        self.output.write_all(&text)
    }

    /// Gives back the output, with a warning if names were changed.
    pub(super) fn finish(self) -> io::Result<(Output, Option<String>)> {
        let (output, count) = (self.output.into_inner()?, self.format.escaped.into_inner());
        let warning = (count > 0).then(|| {
            format!(
                "{}: put ' before names that a spreadsheet would run as formulas ({count} in all); \
                 --raw-names keeps them as they are",
                output.name
            )
        });
        Ok((output, warning))
    }
}

impl RowFormat {
    pub(crate) fn row<'a>(&'a self, text: &'a mut Vec<u8>) -> Row<'a> {
        Row { format: self, text }
    }
}

impl Row<'_> {
    /// Adds a field that needs no quoting.
    pub(crate) fn plain(self, value: impl Display) -> Self {
        write!(self.text, "{value}").expect("a vector takes any write");
        self.end_field()
    }

    /// Adds the vertex's side, if it has one.
    pub(crate) fn side(self, name: Name<'_>) -> Self {
        name.side().into_iter().fold(self, Self::plain)
    }

    pub(crate) fn name(self, name: Name<'_>) -> Self {
        let (format, text) = (self.format, &mut *self.text);
        let start = text.len();
        name.write_to(text);
        if format.escapes_formulas && is_formula(&text[start..]) {
            text.insert(start, b'\'');
            format.escaped.fetch_add(1, Relaxed);
        }
        if needs_quotes(&text[start..], format.delimiter) {
            let bare = text.split_off(start);
            text.push(b'"');
            for byte in bare {
                text.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"')));
            }
            text.push(b'"');
        }
        self.end_field()
    }

    /// Puts a line end in place of the last delimiter.
    pub(crate) fn end(self) {
        self.text.pop();
        self.text.push(b'\n');
    }

    fn end_field(self) -> Self {
        self.text.push(self.format.delimiter);
        self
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
