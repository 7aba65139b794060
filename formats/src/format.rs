//! The formats that are read.

use std::str::FromStr;

use crate::Error;

/// A file format. It parses from and displays as `edges`, `csv`, `tsv`, `mtx`, `dimacs`, `metis`,
/// `pajek`, `adjlist`, `matrix`, `parquet`, `graphml`, `gml` or `jsonl`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, derive_more::Display)]
#[display("{}", self.name())]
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
    /// A JSON object on each line, whose keys are the columns.
    Jsonl,
    /// A [table in memory](crate::Columns). Reports name it, but no file can be said to have it.
    Columns,
}

impl Format {
    /// Every format of a file.
    pub const ALL: &[Self] = {
        use Format::*;
        &[Edges, Csv, Tsv, Mtx, Dimacs, Metis, Pajek, Adjlist, Matrix, Parquet, Graphml, Gml, Jsonl]
    };

    /// The name that it parses from and displays as.
    pub fn name(self) -> &'static str {
        const NAMES: [&str; 14] = [
            "edges", "csv", "tsv", "mtx", "dimacs", "metis", "pajek", "adjlist", "matrix",
            "parquet", "graphml", "gml", "jsonl", "columns",
        ];
        NAMES[self as usize]
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let names = Vec::from_iter(Self::ALL.iter().map(|format| format.name()));
        let at = names.iter().position(|name| name.eq_ignore_ascii_case(text));
        let unknown = || Error::options(format!("`{text}` is not one of {}", names.join(", ")));
        at.map(|at| Self::ALL[at]).ok_or_else(unknown)
    }
}
