//! What the caller can say about its files, in place of detection.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::{Condition, Error, ErrorKind, TimeFormat};

/// How to read. The default detects everything.
///
/// ```
/// use dynpipe_formats::{Column, Options};
///
/// let options = Options::default().columns("payer".parse()?, Column::Number(4)).null("NULL");
/// # Ok::<(), dynpipe_formats::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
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
    /// The latest time before the first row.
    pub(crate) earlier_time: Option<i64>,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) bipartite: bool,
    pub(crate) vertices: Option<PathBuf>,
    pub(crate) vertex_column: Option<Column>,
    pub(crate) nulls: Vec<Vec<u8>>,
    pub(crate) skip_bad_lines: bool,
    pub(crate) block_bytes: usize,
    /// Whether the rows are read as updates.
    pub(crate) is_live: bool,
    /// Whether the first row is known to be an edge.
    pub(crate) has_no_titles: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: None,
            delimiter: None,
            escape: None,
            header: None,
            columns: None,
            weighted: false,
            weight_column: None,
            time_column: None,
            time_format: TimeFormat::default(),
            lateness: Duration::ZERO,
            earlier_time: None,
            conditions: Vec::new(),
            bipartite: false,
            vertices: None,
            vertex_column: None,
            nulls: Vec::new(),
            skip_bad_lines: false,
            block_bytes: 128 << 10,
            is_live: false,
            has_no_titles: false,
        }
    }
}

impl Options {
    /// Reads every input in this format.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Splits rows at this byte. A space stands for any run of spaces and tabs.
    #[must_use]
    pub fn delimiter(self, delimiter: u8) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Takes the byte after this one literally, as in `"say \"hi\""`.
    #[must_use]
    pub fn escape(self, escape: u8) -> Self {
        // A quote that escapes a quote is the rule already.
        Self { escape: Some(escape).filter(|&byte| byte != b'"'), ..self }
    }

    /// Says whether the first row names the columns.
    #[must_use]
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Takes an edge's ends from these columns. A name such as `table+id` joins several columns into
    /// one [name with parts](crate::Name::parts), unless a column has that very name.
    #[must_use]
    pub fn columns(self, source: Column, target: Column) -> Self {
        Self { columns: Some([source, target]), ..self }
    }

    /// Reads a [weight](crate::Block::weights) for each edge: the format's own, or from a column
    /// named like `weight`, or from the third of exactly three. A row whose weight is missing or not
    /// finite is a bad line.
    #[must_use]
    pub fn weighted(self, weighted: bool) -> Self {
        Self { weighted, weight_column: self.weight_column.filter(|_| weighted), ..self }
    }

    /// Reads a weight for each edge from this column of a table.
    #[must_use]
    pub fn weight_column(self, column: Column) -> Self {
        Self { weighted: true, weight_column: Some(column), ..self }
    }

    /// Reads a [time](crate::Block::times) for each edge from this column of a table: Unix seconds,
    /// with or without a fraction, or an ISO 8601 date or time, in UTC unless it has an offset.
    #[must_use]
    pub fn time_column(self, column: Column) -> Self {
        Self { time_column: Some(column), ..self }
    }

    /// Says how those times are spelled, if otherwise.
    #[must_use]
    pub fn time_format(self, time_format: TimeFormat) -> Self {
        Self { time_format, ..self }
    }

    /// Lets the times of [updates](crate::UpdateReader) be this far behind the latest before them. A
    /// row that is further behind is a bad line. The default is zero.
    #[must_use]
    pub fn lateness(self, lateness: Duration) -> Self {
        Self { lateness, ..self }
    }

    /// Adds a condition that a row must meet to be an edge. The ends of a row that fails one are still
    /// vertices. A cell that is no number where one is needed makes a bad line, unless it is a
    /// [null](Self::null), which fails.
    #[must_use]
    pub fn condition(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }

    /// Makes the two columns separate vertex sets: customer 7 is not device 7.
    #[must_use]
    pub fn bipartite(self, bipartite: bool) -> Self {
        Self { bipartite, ..self }
    }

    /// Adds the vertices that this file names, one a line or in a column of a table.
    #[must_use]
    pub fn vertices(self, path: impl Into<PathBuf>) -> Self {
        Self { vertices: Some(path.into()), ..self }
    }

    /// Says which column of the [list of vertices](Self::vertices) holds their names.
    #[must_use]
    pub fn vertex_column(self, column: Column) -> Self {
        Self { vertex_column: Some(column), ..self }
    }

    /// Adds a spelling of a missing value. A row with one gives only its other vertex.
    #[must_use]
    pub fn null(mut self, text: impl AsRef<[u8]>) -> Self {
        self.nulls.push(text.as_ref().to_vec());
        self
    }

    /// Goes on past malformed lines, and counts them.
    #[must_use]
    pub fn skip_bad_lines(self, skip_bad_lines: bool) -> Self {
        Self { skip_bad_lines, ..self }
    }

    /// Aims at blocks of this size, from 1 byte to 16 MiB; the default is 128 KiB. A block grows to
    /// hold a longer record.
    #[must_use]
    pub fn block_bytes(self, bytes: usize) -> Self {
        Self { block_bytes: bytes.clamp(1, 16 << 20), ..self }
    }

    /// The columns that are read beside the ends.
    pub(crate) fn attribute_columns(&self) -> impl Iterator<Item = &Column> {
        let tested = self.conditions.iter().map(|condition| &condition.column);
        tested.chain(&self.weight_column).chain(&self.time_column)
    }

    /// Whether the ends are chosen by position, which leaves nothing to guess or to doubt.
    pub(crate) fn numbers_its_columns(&self) -> bool {
        self.columns.as_ref().is_some_and(|ends| ends.iter().all(Column::is_positional))
    }

    pub(crate) fn has_weighted_updates(&self) -> bool {
        self.is_live && self.weighted
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let reserved = |byte| matches!(byte, b'\n' | b'\r' | b'"' | b'0'..=b'9' | 0x80..);
        let cause = if self.delimiter.is_some_and(reserved) {
            "--delimiter must be an ASCII character other than a digit, a quote or a line end"
        } else if self.escape.is_some_and(|byte| reserved(byte) || byte <= b' ') {
            "--escape must be a visible ASCII character other than a digit"
        } else if self.escape.is_some() && self.escape == self.delimiter {
            "--escape and --delimiter must differ"
        } else if self.columns.iter().flatten().any(|column| *column == Column::Number(0)) {
            "--columns counts from 1"
        } else if [&self.weight_column, &self.time_column].contains(&&Some(Column::Number(0))) {
            "the columns of weights and times count from 1"
        } else if self.vertex_column == Some(Column::Number(0)) {
            "--vertex-column counts from 1"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Options, cause))
    }
}

/// A file format. It parses from and displays as `edges`, `csv`, `tsv`, `mtx`, `dimacs`, `metis`,
/// `pajek`, `adjlist`, `matrix`, `parquet`, `graphml` or `gml`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// An edge a line, with comments anywhere: SNAP, KONECT, LDBC, NetworkX.
    Edges,
    /// A table whose quoted fields may span lines, with comments only above it.
    Csv,
    /// The same with tabs.
    Tsv,
    /// Matrix Market, in coordinate form.
    Mtx,
    /// DIMACS: a `p` line, then `e` or `a` lines, or bare pairs as in PACE.
    Dimacs,
    /// METIS: a row of neighbours for each vertex.
    Metis,
    /// A Pajek network.
    Pajek,
    /// A vertex and its neighbours on each line.
    Adjlist,
    /// An adjacency matrix, with or without names for its rows and columns.
    Matrix,
    /// Parquet. It needs a file or bytes, and the feature `parquet`.
    Parquet,
    /// GraphML. It needs the feature `graphml`.
    Graphml,
    /// GML, the Graph Modelling Language.
    Gml,
    /// A [table in memory](crate::Columns). Reports name it, but no file can be said to have it.
    Columns,
}

impl Format {
    /// Every format of a file.
    pub const ALL: &[Self] = &[
        Self::Edges,
        Self::Csv,
        Self::Tsv,
        Self::Mtx,
        Self::Dimacs,
        Self::Metis,
        Self::Pajek,
        Self::Adjlist,
        Self::Matrix,
        Self::Parquet,
        Self::Graphml,
        Self::Gml,
    ];

    /// The name that it parses from and displays as.
    pub fn name(self) -> &'static str {
        match self {
            Self::Edges => "edges",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Mtx => "mtx",
            Self::Dimacs => "dimacs",
            Self::Metis => "metis",
            Self::Pajek => "pajek",
            Self::Adjlist => "adjlist",
            Self::Matrix => "matrix",
            Self::Parquet => "parquet",
            Self::Graphml => "graphml",
            Self::Gml => "gml",
            Self::Columns => "columns",
        }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL
            .iter()
            .copied()
            .find(|format| format.name().eq_ignore_ascii_case(text))
            .ok_or_else(|| {
                let known = Vec::from_iter(Self::ALL.iter().map(|format| format.name())).join(", ");
                Error::new(ErrorKind::Options, format!("`{text}` is not one of {known}"))
            })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A column of a table. Digits parse as a number, and anything else as a name.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Column {
    /// By position, from 1.
    Number(usize),
    /// By its name in the header, in any letter case.
    Name(String),
}

impl Column {
    /// The columns that a name such as `table+id` or `1+2` joins.
    pub(crate) fn parts(&self) -> Option<Vec<Self>> {
        let Self::Name(name) = self else { return None };
        name.contains('+').then(|| name.split('+').map(|part| part.parse().ok()).collect())?
    }

    pub(crate) fn is_positional(&self) -> bool {
        matches!(self, Self::Number(_))
            || self.parts().is_some_and(|parts| parts.iter().all(Self::is_positional))
    }
}

impl FromStr for Column {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text.trim(), text.trim().parse()) {
            ("", _) | (_, Ok(0)) => {
                Err(Error::new(ErrorKind::Options, "a column is a name, or a number from 1"))
            }
            (_, Ok(number)) => Ok(Self::Number(number)),
            (name, Err(_)) => Ok(Self::Name(name.to_owned())),
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => f.pad(name),
        }
    }
}
