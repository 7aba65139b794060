//! What detection learns from the top of a file: all that its blocks need to be parsed alone.

use crate::select::Selection;
use crate::syntax::{Dialect, last_line_end};
use crate::{Condition, FileReport};

#[derive(Debug)]
pub(crate) struct Layout {
    pub report: FileReport,
    pub body: Body,
    /// The lines above the first block.
    pub lines_above: u64,
    /// How many columns name one vertex.
    pub parts: usize,
    /// A header declares the vertices 1 to this number, for sources and for targets.
    pub declared: [u64; 2],
    pub stated_count: Option<StatedCount>,
    /// What the first row of an edge list states, if it is a row of counts and no edge after all.
    pub counts: Option<StatedCount>,
    pub skip_bad_lines: bool,
    pub has_weights: bool,
    pub has_times: bool,
    /// For updates: by how many nanoseconds their times may be out of order.
    pub lateness: Option<u64>,
    pub earlier_time: Option<i64>,
    /// For a format whose only column beside the ends is a weight.
    pub weight_conditions: Vec<Condition>,
    pub removals: Removals,
    pub warnings: Vec<String>,
}

/// What becomes of a row that removes its edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Removals {
    /// The file is read as updates.
    Applied,
    /// The row is an edge, with a warning, since its column may mean something else.
    Doubted,
    #[default]
    Refused,
}

/// The grammar of a file below its header.
#[derive(Debug)]
pub(crate) enum Body {
    Empty,
    Table(Table),
    Records(Records),
    Lists(Lists),
    Matrix(Matrix),
    MatrixMarket {
        /// The numbers that follow an entry's row and column.
        values: usize,
    },
    Dimacs,
    Metis(Metis),
    Pajek {
        /// In a two-mode network, the number of vertices in the first mode.
        first_mode: Option<u64>,
    },
}

/// An edge list, a CSV or TSV file, or a list of vertices.
#[derive(Debug)]
pub(crate) struct Table {
    pub dialect: Dialect,
    pub selection: Selection,
    pub width: Width,
    /// Whether `#` and `%` start a comment below the first row too.
    pub comments: bool,
    /// The names of the two columns, to know the header again where files were concatenated.
    pub header: Option<[Vec<u8>; 2]>,
    /// The number of fields in the header row, if there is one.
    pub header_width: Option<usize>,
}

/// Parquet, GraphML or GML, whose own readers give the cells.
#[derive(Debug)]
pub(crate) struct Records {
    pub selection: Selection,
    pub names: Vec<Vec<u8>>,
}

/// An adjacency list.
#[derive(Debug)]
pub(crate) struct Lists {
    pub dialect: Dialect,
    /// Then any of [`Self::GAPS`] parts two vertices.
    pub has_only_integers: bool,
    /// In SIF, the second field names the relation.
    pub has_relation: bool,
}

impl Lists {
    pub(crate) const GAPS: &[u8] = b" \t,;:|[]";
}

/// An adjacency matrix.
#[derive(Debug)]
pub(crate) struct Matrix {
    pub dialect: Dialect,
    /// The vertex of each column.
    pub names: Vec<Vec<u8>>,
    pub has_row_names: bool,
}

/// How many fields a row may have, not counting empty ones at its end.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Width {
    Any,
    /// A row of integers with another width suggests an adjacency list.
    Integers(usize),
    /// After many pairs of names, so does a row with a third.
    Pairs,
    /// A row wider than its header suggests a delimiter in a name.
    AtMost(usize),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Metis {
    /// The vertex's size and weights, which come before its neighbours.
    pub leading: u64,
    pub edge_weights: bool,
}

impl Metis {
    /// The vertices, the edges and the layout that `VERTICES EDGES [FMT [NCON]]` declares.
    pub(crate) fn from_header(counts: &[u64]) -> Option<(u64, u64, Self)> {
        let (vertices, edges, flags, weights) = match *counts {
            [vertices, edges] => (vertices, edges, 0, 1),
            [vertices, edges, flags] => (vertices, edges, flags, 1),
            [vertices, edges, flags, weights] => (vertices, edges, flags, weights.max(1)),
            _ => return None,
        };
        let [sizes @ 0..=1, vertex_weights @ 0..=1, edge_weights @ 0..=1] =
            [flags / 100, flags / 10 % 10, flags % 10]
        else {
            return None;
        };
        let leading = sizes.saturating_add(vertex_weights * weights);
        Some((vertices, edges, Self { leading, edge_weights: edge_weights == 1 }))
    }
}

/// The number of entries that a header or a comment states.
#[derive(Debug, Clone, Copy)]
pub(crate) struct StatedCount {
    pub entries: u64,
    pub line: u64,
}

impl Layout {
    /// Whether a quoted field may hold a line end.
    pub(crate) fn has_multiline_records(&self) -> bool {
        matches!(&self.body, Body::Table(table) if table.dialect.multiline)
    }

    /// The length of the records that are sure to be whole, whatever follows the text.
    pub(crate) fn last_record_end(&self, text: &[u8]) -> Option<usize> {
        match &self.body {
            Body::Table(table) => table.dialect.last_record_end(text),
            _ => last_line_end(text),
        }
    }

    pub(crate) fn lists_vertices(&self) -> bool {
        match &self.body {
            Body::Table(Table { selection, .. }) | Body::Records(Records { selection, .. }) => {
                selection.lists_vertices
            }
            _ => false,
        }
    }
}
