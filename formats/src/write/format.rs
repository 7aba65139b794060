//! What the name of an output asks for.

use super::compress::Compression;
use crate::Error;

/// The extensions that promise something other than a table that can be written.
const UNWRITABLE: [&str; 32] = [
    "7z", "arrow", "avro", "br", "bz2", "db", "dot", "duckdb", "feather", "gexf", "gml", "graphml",
    "h5", "html", "ipc", "json", "lz4", "mtx", "npy", "npz", "ods", "orc", "pdf", "pkl", "sqlite",
    "tar", "tgz", "xls", "xlsx", "xml", "xz", "zip",
];

/// How a table is written. The default is tab-separated text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TableFormat {
    pub(super) syntax: Syntax,
    pub(super) compression: Option<Compression>,
    pub(super) has_raw_names: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Delimited(u8),
    JsonLines,
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "it is refused by name"))]
    Parquet,
}

impl Default for Syntax {
    fn default() -> Self {
        Self::Delimited(b'\t')
    }
}

impl TableFormat {
    /// The format that a file's name promises: `.csv`, `.jsonl` or `.parquet`, or else the default.
    /// Text is compressed if `.gz` or `.zst` follows.
    ///
    /// # Errors
    ///
    /// If it promises a format that cannot be written, such as `.xlsx`.
    pub fn of_name(name: &str) -> Result<Self, Error> {
        let (extension, compression) = Compression::split(name);
        let refuse = |what: &str| {
            let cause = format!(
                "{what} cannot be written; use .tsv, .csv, .jsonl or .parquet, and .gz or .zst to compress text"
            );
            Err(Error::options(cause).in_file(name))
        };
        let syntax = match &*extension {
            "csv" => Syntax::Delimited(b','),
            "jsonl" | "ndjson" => Syntax::JsonLines,
            "parquet" | "pq" if compression.is_some() => return refuse("Parquet in an archive"),
            #[cfg(feature = "parquet")]
            "parquet" | "pq" => Syntax::Parquet,
            #[cfg(not(feature = "parquet"))]
            "parquet" | "pq" => return Err(Error::not_built(crate::Format::Parquet)),
            other if UNWRITABLE.contains(&other) => return refuse(&format!("a table as .{other}")),
            _ => Syntax::default(),
        };
        Ok(Self { syntax, compression, has_raw_names: false })
    }

    /// Leaves alone the names that a spreadsheet would run as formulas. Otherwise CSV puts a `'`
    /// before them.
    #[must_use]
    pub fn raw_names(self, has_raw_names: bool) -> Self {
        Self { has_raw_names, ..self }
    }

    /// Whether rows may differ in length, as lists of members do. In Parquet they may not.
    pub fn holds_lists(self) -> bool {
        matches!(self.syntax, Syntax::Delimited(_) | Syntax::JsonLines)
    }
}
