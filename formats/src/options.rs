//! What the caller can say about its files, in place of detection.

use std::path::PathBuf;
use std::time::Duration;

use encoding_rs::Encoding;

use crate::syntax::DecimalMark;
use crate::{Column, Condition, Error, Format, Side, TimeFormat};

/// How to read. The default detects everything.
///
/// ```
/// use dynpipe_formats::{Column, Options};
///
/// let options = Options::default().columns("payer".parse()?, Column::Number(4)).null("NULL");
/// # Ok::<(), dynpipe_formats::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
#[must_use]
pub struct Options {
    pub(crate) format: Option<Format>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) escape: Option<u8>,
    pub(crate) header: Option<bool>,
    pub(crate) columns: Option<[Column; 2]>,
    pub(crate) weighted: bool,
    pub(crate) weight_column: Option<Column>,
    pub(crate) time_column: Option<Column>,
    pub(crate) time_format: TimeFormat,
    pub(crate) lateness: Duration,
    pub(crate) absent_weight: Option<f64>,
    pub(crate) decimal_mark: Option<DecimalMark>,
    pub(crate) zeros_are_edges: Option<bool>,
    pub(crate) encoding: Option<&'static Encoding>,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) bipartite: bool,
    pub(crate) is_one_set: bool,
    pub(crate) exact_names: bool,
    pub(crate) partial: bool,
    pub(crate) vertex_side: Option<Side>,
    pub(crate) vertices: Option<PathBuf>,
    pub(crate) vertex_column: Option<Column>,
    pub(crate) nulls: Vec<Vec<u8>>,
    pub(crate) skip_bad_lines: bool,
    pub(crate) block_bytes: Option<usize>,
    /// Whether the rows are read as updates.
    pub(crate) is_live: bool,
    /// The input belongs to a state of format 1, which has read it so far. No doubt may refuse it now.
    pub(crate) is_vouched_for: bool,
}

impl Options {
    /// Reads every input in this format.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Splits rows at this byte. A space stands for any run of spaces and tabs.
    pub fn delimiter(self, delimiter: u8) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Takes the byte after this one literally, as in `"say \"hi\""`.
    pub fn escape(self, escape: u8) -> Self {
        // A quote that escapes a quote is the rule already.
        Self { escape: Some(escape).filter(|&byte| byte != b'"'), ..self }
    }

    /// Says whether the first row names the columns.
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Takes an edge's ends from these columns. A name such as `table+id` joins several columns into
    /// one [name with parts](crate::Name::parts), unless a column has that very name.
    pub fn columns(self, source: Column, target: Column) -> Self {
        Self { columns: Some([source, target]), ..self }
    }

    /// Reads a [weight](crate::Block::weights) for each edge: the format's own, or from a column
    /// named like `weight`, or from the third of exactly three. A row whose weight is missing or not
    /// finite is a bad line.
    pub fn weighted(self, weighted: bool) -> Self {
        Self { weighted, weight_column: self.weight_column.filter(|_| weighted), ..self }
    }

    /// Reads a weight for each edge from this column of a table.
    pub fn weight_column(self, column: Column) -> Self {
        Self { weighted: true, weight_column: Some(column), ..self }
    }

    /// Reads a [time](crate::Block::times) for each edge from this column of a table: a Unix time,
    /// or a date or time that has only one reading. It is in UTC unless it has an offset.
    pub fn time_column(self, column: Column) -> Self {
        Self { time_column: Some(column), ..self }
    }

    /// Says how those times are spelled, if otherwise.
    pub fn time_format(self, time_format: TimeFormat) -> Self {
        Self { time_format, ..self }
    }

    /// Lets the times of [updates](crate::UpdateReader) be this far behind the latest before them. A
    /// row that is further behind is a bad line. The default is zero.
    pub fn lateness(self, lateness: Duration) -> Self {
        Self { lateness, ..self }
    }

    /// Adds a condition that a row must meet to be an edge. The ends of a row that fails one are still
    /// vertices. A cell that is no number where one is needed makes a bad line, unless it is a
    /// [null](Self::null), which fails.
    pub fn condition(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }

    /// Makes the two columns separate vertex sets: customer 7 is not device 7.
    pub fn bipartite(self, bipartite: bool) -> Self {
        Self { bipartite, ..self }
    }

    /// Adds the vertices that this file names, one a line or in a column of a table.
    pub fn vertices(self, path: impl Into<PathBuf>) -> Self {
        Self { vertices: Some(path.into()), ..self }
    }

    /// Says which column of the [list of vertices](Self::vertices) holds their names.
    pub fn vertex_column(self, column: Column) -> Self {
        Self { vertex_column: Some(column), ..self }
    }

    /// Adds a spelling of a missing value. A row with one gives only its other vertex.
    pub fn null(mut self, text: impl AsRef<[u8]>) -> Self {
        self.nulls.push(text.as_ref().to_vec());
        self
    }

    /// Goes on past malformed lines, and counts them.
    pub fn skip_bad_lines(self, skip_bad_lines: bool) -> Self {
        Self { skip_bad_lines, ..self }
    }

    /// Aims at blocks of this size, from 1 byte to 16 MiB; the default is 128 or 256 KiB. A block
    /// grows to hold a longer record.
    pub fn block_bytes(self, bytes: usize) -> Self {
        Self { block_bytes: Some(bytes.clamp(1, 16 << 20)), ..self }
    }

    /// Takes every cell as a name just as it is spelled, so that `NA`, `-1`, `007` and `7.0` are four vertices.
    pub fn exact_names(self, exact_names: bool) -> Self {
        Self { exact_names, ..self }
    }

    /// Takes a row with this weight as no edge: infinity for a minimum forest, and its negative for a
    /// maximum one.
    pub fn absent_weight(self, weight: f64) -> Self {
        Self { absent_weight: Some(weight), ..self }
    }

    /// Applies one of the command's reading flags, without its dashes and with `=` before any value:
    /// `no-bipartite`, `encoding=utf-16le` or `columns=2,3`. A [`Remedy`](crate::Remedy) has this form.
    ///
    /// # Errors
    ///
    /// If there is no such flag, or it cannot have that value.
    pub fn set(self, setting: &str) -> Result<Self, Error> {
        Ok(match setting.split_once('=').unwrap_or((setting, "")) {
            ("header", "") => self.header(true),
            ("no-header", "") => self.header(false),
            ("bipartite", "") => self.bipartite(true),
            ("no-bipartite", "") => Self { is_one_set: true, bipartite: false, ..self },
            ("exact-names", "") => self.exact_names(true),
            ("partial", "") => Self { partial: true, ..self },
            ("skip-bad-lines", "") => self.skip_bad_lines(true),
            ("format", format) => self.format(format.parse()?),
            ("delimiter", text) => self.delimiter(parse_byte(text)?),
            ("escape", text) => self.escape(parse_byte(text)?),
            ("null", text) => self.null(text),
            ("where", condition) => self.condition(condition.parse()?),
            ("weight", column) => self.weight_column(column.parse()?),
            ("time", column) => self.time_column(column.parse()?),
            ("time-format", format) => self.time_format(format.parse()?),
            ("vertices", path) => self.vertices(path),
            ("vertex-column", column) => self.vertex_column(column.parse()?),
            ("vertex-side", "left") => Self { vertex_side: Some(Side::Left), ..self },
            ("vertex-side", "right") => Self { vertex_side: Some(Side::Right), ..self },
            ("zeros", "edges") => Self { zeros_are_edges: Some(true), ..self },
            ("zeros", "gaps") => Self { zeros_are_edges: Some(false), ..self },
            ("decimal-mark", "point") => Self { decimal_mark: Some(DecimalMark::Point), ..self },
            ("decimal-mark", "comma") => Self { decimal_mark: Some(DecimalMark::Comma), ..self },
            ("encoding", label)
                if let Some(it) = Encoding::for_label_no_replacement(label.as_ref()) =>
            {
                Self { encoding: Some(it), ..self }
            }
            ("columns", both) => Self { columns: Some(parse_columns(both)?.into()), ..self },
            _ => return Err(Error::options(format!("`{setting}` is no setting for reading"))),
        })
    }

    pub(crate) fn bytes_per_block(&self) -> usize {
        self.block_bytes.unwrap_or(128 << 10)
    }

    /// The columns that are read beside the ends.
    pub(crate) fn attribute_columns(&self) -> impl Iterator<Item = &Column> {
        let tested = self.conditions.iter().map(|condition| &condition.column);
        tested.chain(&self.weight_column).chain(&self.time_column)
    }

    /// The same for edges that have attributes, where the weight is by default the one of that name.
    pub(crate) fn attribute_keys(&self) -> impl Iterator<Item = Column> {
        let is_guessed = self.weighted && self.weight_column.is_none();
        self.attribute_columns().cloned().chain(is_guessed.then(|| Column::Name("weight".into())))
    }

    /// Whether the ends are chosen by position, which leaves nothing to guess or to doubt.
    pub(crate) fn numbers_its_columns(&self) -> bool {
        self.columns.as_ref().is_some_and(|ends| ends.iter().all(Column::is_positional))
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let reserved = |byte| matches!(byte, b'\n' | b'\r' | b'"' | b'0'..=b'9' | 0x80..);
        let others = [&self.weight_column, &self.time_column, &self.vertex_column];
        let mut columns = self.columns.iter().flatten().chain(others.into_iter().flatten());
        let cause = if self.delimiter.is_some_and(reserved) {
            "--delimiter must be an ASCII character other than a digit, a quote or a line end"
        } else if self.escape.is_some_and(|byte| reserved(byte) || byte <= b' ') {
            "--escape must be a visible ASCII character other than a digit"
        } else if self.escape.is_some() && self.escape == self.delimiter {
            "--escape and --delimiter must differ"
        } else if columns.any(|column| *column == Column::Number(0)) {
            "columns count from 1"
        } else {
            return Ok(());
        };
        Err(Error::options(cause))
    }
}

pub(crate) fn parse_columns(text: &str) -> Result<(Column, Column), Error> {
    match text.split(',').collect::<Vec<_>>()[..] {
        [source, target] => Ok((source.parse()?, target.parse()?)),
        _ => Err(Error::options("expected two columns, such as 1,3 or from,to")),
    }
}

pub(crate) fn parse_byte(text: &str) -> Result<u8, Error> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] => Ok(byte),
        _ => Err(Error::options(format!("`{text}` is not one ASCII character, `tab` or `space`"))),
    }
}
