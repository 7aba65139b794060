//! What was read, for a summary.

use std::fmt;

use crate::Format;

/// What reading found, beside the edges.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The edges that the files state, repeats and loops included.
    pub edges_read: u64,
    /// The malformed lines that [`Options::skip_bad_lines`](crate::Options::skip_bad_lines) let pass.
    pub skipped_lines: u64,
    /// The rows that had a missing value for an end, and so gave only their other vertex.
    pub missing_ends: u64,
    /// What was passed over, such as a title. None of it puts the answer in doubt.
    pub warnings: Vec<String>,
    /// How each graph file was read, in order.
    pub files: Vec<FileReport>,
}

/// How one file was read. It displays as one line, such as
/// `trips.csv: csv, comma-separated, columns 3 (from) and 2 (to), header row`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileReport {
    /// The name of the input.
    pub name: String,
    /// Its format.
    pub format: Format,
    /// The byte between the fields of an edge list or table; a space stands for any blanks.
    pub delimiter: Option<u8>,
    /// The source and target columns of an edge list or table, from 1.
    pub columns: Option<[usize; 2]>,
    /// The names of those columns, if a header row gave them.
    pub header: Option<[String; 2]>,
    /// Whether sources and targets are separate vertex sets.
    pub bipartite: bool,
}

impl fmt::Display for FileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.format)?;
        match self.delimiter {
            None => {}
            Some(b' ') => f.write_str(", space-separated")?,
            Some(b'\t') => f.write_str(", tab-separated")?,
            Some(b',') => f.write_str(", comma-separated")?,
            Some(b';') => f.write_str(", semicolon-separated")?,
            Some(other) => write!(f, ", separated by `{}`", other.escape_ascii())?,
        }
        match (self.columns, &self.header) {
            (Some([a, b]), Some([source, target])) => {
                write!(f, ", columns {a} ({source}) and {b} ({target}), header row")?;
            }
            (Some([a, b]), None) => write!(f, ", columns {a} and {b}, no header")?,
            (None, _) => {}
        }
        f.write_str(if self.bipartite { ", bipartite" } else { "" })
    }
}
