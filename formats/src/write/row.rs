//! From the fields of a row to bytes.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::format::{Syntax, TableFormat};
use crate::syntax::decode;
use crate::{Name, Naming};

/// Many readers of JSON take every number as a float.
const LARGEST_JSON_INTEGER: u64 = 1 << 53;

/// A field of every row, with the name of its column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Field {
    /// A vertex. One with several [parts](Name::parts) gets a column for each: `vertex_1`, `vertex_2`.
    Name(&'static str),
    /// A vertex's side. Only a bipartite graph has this column.
    Side(&'static str),
    /// A whole number.
    Count(&'static str),
    /// Any finite number.
    Number(&'static str),
}

#[derive(Debug, Clone)]
pub(super) struct OutputColumn {
    pub name: String,
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "text has no types"))]
    pub kind: FieldKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FieldKind {
    Text,
    Signed,
    Unsigned,
    Double,
}

/// How the rows of one table become bytes. Any thread may use it.
#[derive(Debug, Clone)]
pub struct RowFormat {
    syntax: Syntax,
    columns: Vec<OutputColumn>,
    name_kind: FieldKind,
    escapes_formulas: bool,
    escaped: Arc<AtomicU64>,
}

/// A row that is being appended to some bytes. It takes the [fields](Field) in their order.
#[derive(Debug)]
#[must_use = "a row must be ended"]
pub struct Row<'a> {
    format: &'a RowFormat,
    bytes: &'a mut Vec<u8>,
    /// The next column, unless this is a list, whose items have no keys.
    column: Option<usize>,
}

impl RowFormat {
    pub(super) fn new(
        format: TableFormat,
        fields: &[Field],
        naming: Naming,
        escaped: Arc<AtomicU64>,
    ) -> Self {
        let name_kind = match (format.syntax, naming.integers_up_to) {
            (Syntax::Delimited(_), _) | (_, None) => FieldKind::Text,
            (Syntax::JsonLines, Some(most)) if most > LARGEST_JSON_INTEGER => FieldKind::Text,
            (_, Some(most)) if i64::try_from(most).is_ok() => FieldKind::Signed,
            _ => FieldKind::Unsigned,
        };
        let mut columns = Vec::new();
        let mut add = |name: String, kind| columns.push(OutputColumn { name, kind });
        for &field in fields {
            match field {
                Field::Name(name) if naming.parts > 1 => {
                    (1..=naming.parts).for_each(|part| add(format!("{name}_{part}"), name_kind));
                }
                Field::Name(name) => add(name.into(), name_kind),
                Field::Side(name) if naming.bipartite => add(name.into(), FieldKind::Text),
                Field::Side(_) => {}
                Field::Count(name) => add(name.into(), FieldKind::Signed),
                Field::Number(name) => add(name.into(), FieldKind::Double),
            }
        }
        let escapes_formulas = format.syntax == Syntax::Delimited(b',') && !format.has_raw_names;
        Self { syntax: format.syntax, columns, name_kind, escapes_formulas, escaped }
    }

    pub(super) fn columns(&self) -> &[OutputColumn] {
        &self.columns
    }

    /// Starts a row at the end of `bytes`.
    #[inline]
    pub fn row<'a>(&'a self, bytes: &'a mut Vec<u8>) -> Row<'a> {
        Row { format: self, bytes, column: Some(0) }
    }

    /// Appends one member of a list, which is a row of its own. In JSON a member with parts or a side
    /// is a list of those.
    pub fn member(&self, bytes: &mut Vec<u8>, name: Name<'_>, is_first: bool, is_last: bool) {
        let is_json = self.syntax == Syntax::JsonLines;
        let is_nested = is_json && self.columns.len() > 1;
        if is_json && is_first {
            bytes.extend(b"{\"members\":[");
        }
        bytes.extend(is_nested.then_some(b'['));
        let row = Row { format: self, bytes, column: None }.name(name).side(name);
        if is_nested {
            row.bytes.pop();
            row.bytes.extend(b"],");
        }
        if is_last {
            row.bytes.pop();
            row.bytes.extend(if is_json { &b"]}\n"[..] } else { b"\n" });
        }
    }
}

impl Row<'_> {
    /// Adds a vertex.
    #[inline]
    pub fn name(self, name: Name<'_>) -> Self {
        name.parts().fold(self, |row, part| match part.as_integer() {
            Some(value) if row.format.name_kind != FieldKind::Text => row.count(value),
            _ => row.text(|bytes| part.write_to(bytes)),
        })
    }

    /// Adds the side of a vertex, if it has one.
    #[inline]
    pub fn side(self, name: Name<'_>) -> Self {
        let Some(side) = name.side() else { return self };
        self.text(|bytes| _ = write!(bytes, "{side}"))
    }

    /// Adds a whole number.
    #[inline]
    pub fn count(self, value: u64) -> Self {
        self.field(|format, bytes| match format.syntax {
            Syntax::Parquet => bytes.extend(value.to_le_bytes()),
            _ => bytes.extend(itoa::Buffer::new().format(value).as_bytes()),
        })
    }

    /// Adds a finite number.
    pub fn number(self, value: f64) -> Self {
        self.field(|format, bytes| match format.syntax {
            Syntax::Delimited(_) => _ = write!(bytes, "{value}"),
            // With a point, so that no reader takes the column for integers.
            Syntax::JsonLines => _ = write!(bytes, "{value:?}"),
            Syntax::Parquet => bytes.extend(value.to_le_bytes()),
        })
    }

    /// Ends the row.
    #[inline]
    pub fn end(self) {
        let ending: &[u8] = match self.format.syntax {
            Syntax::Delimited(_) => b"\n",
            Syntax::JsonLines => b"}\n",
            Syntax::Parquet => return,
        };
        self.bytes.pop();
        self.bytes.extend(ending);
    }

    #[inline]
    fn text(self, write: impl FnOnce(&mut Vec<u8>)) -> Self {
        self.field(|format, bytes| {
            let start = bytes.len();
            write(bytes);
            match format.syntax {
                Syntax::Delimited(delimiter) => {
                    if format.escapes_formulas && is_formula(&bytes[start..]) {
                        bytes.insert(start, b'\'');
                        format.escaped.fetch_add(1, Relaxed);
                    }
                    if needs_quotes(&bytes[start..], delimiter) {
                        quote(&bytes.split_off(start), bytes);
                    }
                }
                Syntax::JsonLines => json_string(&decode(&bytes.split_off(start)), bytes),
                Syntax::Parquet => {
                    let raw = bytes.split_off(start);
                    let text = decode(&raw);
                    bytes.extend((text.len() as u64).to_le_bytes());
                    bytes.extend(text.as_bytes());
                }
            }
        })
    }

    /// In text, each field has a separator after it, which the end of the row replaces.
    #[inline]
    fn field(mut self, write: impl FnOnce(&RowFormat, &mut Vec<u8>)) -> Self {
        let (format, bytes) = (self.format, &mut *self.bytes);
        if let (Syntax::JsonLines, Some(column)) = (format.syntax, self.column) {
            bytes.extend((column == 0).then_some(b'{'));
            json_string(format.columns.get(column).map_or("", |column| &column.name), bytes);
            bytes.push(b':');
        }
        write(format, bytes);
        match format.syntax {
            Syntax::Delimited(delimiter) => bytes.push(delimiter),
            Syntax::JsonLines => bytes.push(b','),
            Syntax::Parquet => {}
        }
        self.column = self.column.map(|column| column + 1);
        self
    }
}

/// A signed number starts like a formula, but is harmless. A name that looks escaped already is escaped again,
/// so that `=1` and `'=1` stay two.
fn is_formula(name: &[u8]) -> bool {
    let name = &name[name.iter().take_while(|&&byte| byte == b'\'').count()..];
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

fn quote(text: &[u8], bytes: &mut Vec<u8>) {
    bytes.push(b'"');
    for &byte in text {
        bytes.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"')));
    }
    bytes.push(b'"');
}

fn json_string(text: &str, bytes: &mut Vec<u8>) {
    serde_json::to_writer(bytes, text).expect("memory takes any text");
}
