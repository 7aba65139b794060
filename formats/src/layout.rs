//! What detection learns from the top of a file: all that its blocks need to be parsed alone.

use crate::select::Selection;
use crate::syntax::{DecimalMark, Dialect, last_line_end};
use crate::{Condition, Error, FileReport, Format, Options};

#[derive(Debug)]
pub(crate) struct Layout {
    pub options: Options,
    pub report: FileReport,
    pub body: Body,
    /// The lines above the first block.
    pub lines_above: u64,
    /// How many columns name one vertex.
    pub parts: usize,
    /// A header declares the vertices 1 to this number, for sources and for targets.
    pub declared: [u64; 2],
    /// The targets that it declares begin after this number.
    pub targets_after: u64,
    pub stated_count: Option<StatedCount>,
    /// What the first row of an edge list states, if it is a row of counts and no edge after all.
    pub counts: Option<StatedCount>,
    /// No two names are taken for spellings of one.
    pub has_exact_names: bool,
    /// The `?` among the lines above.
    pub reports_above: usize,
    /// No more rows could change it. Only a stream that is still arriving lacks this.
    pub is_settled: bool,
    /// For a format whose only column beside the ends is a weight.
    pub weight_conditions: Vec<Condition>,
    pub warnings: Vec<String>,
}

/// The grammar of a file below its header.
#[derive(Debug)]
pub(crate) enum Body {
    Empty,
    Table(TableLayout),
    Records(Records),
    /// JSON lines.
    Objects(Records),
    Lists(Lists),
    Matrix(Matrix),
    MatrixMarket {
        /// The numbers that follow an entry's row and column.
        values: usize,
    },
    Dimacs {
        /// The numbers between an arc's ends and its weight.
        bounds: usize,
    },
    Metis(Metis),
    Pajek {
        /// In a two-mode network, the number of vertices in the first mode.
        first_mode: Option<u64>,
    },
}

/// An edge list, a CSV or TSV file, or a list of vertices.
#[derive(Debug, Default)]
pub(crate) struct TableLayout {
    pub dialect: Dialect,
    pub selection: Selection,
    pub width: Width,
    pub comments: Comments,
    /// The names of the two columns, to know the header again where files were concatenated.
    pub header: Option<[Vec<u8>; 2]>,
    /// Those of all columns.
    pub names: Vec<Vec<u8>>,
    /// The number of fields in the header row, if there is one.
    pub header_width: Option<usize>,
    /// The columns from the third on are these keys of a dictionary, as NetworkX writes it.
    pub attributes: Vec<Vec<u8>>,
}

/// What a line below the first row is, if it starts with `#` or `%`.
#[derive(Debug, Default)]
pub(crate) enum Comments {
    Always,
    #[default]
    Never,
    /// It is one unless it could be a row of this width. Those of the top are known to be.
    UnlessRow {
        width: usize,
        top: Vec<Vec<u8>>,
    },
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
    pub mark: DecimalMark,
}

/// How many fields a row may have, not counting empty ones at its end.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) enum Width {
    #[default]
    Any,
    /// Without a header: that of the first row, and how many of its cells reach to the last that could be a
    /// vertex. A row that differs in both may list neighbours, or have a name that was split.
    Like { width: usize, reach: usize },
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

impl StatedCount {
    /// The refusal of a first row that may state it.
    pub(crate) fn could_be_edge(self) -> Error {
        Error::ambiguous("this row could be an edge, but also counts the rows below it")
            .remedy("header", "to skip it")
            .remedy("no-header", "if it is an edge")
            .at_line(self.line)
    }
}

impl Layout {
    /// That of an empty file.
    pub(crate) fn new(name: &str, options: &Options) -> Self {
        let (format, bipartite) = (options.format.unwrap_or(Format::Edges), options.bipartite);
        let (name, delimiter, columns, header) = (name.into(), None, None, None);
        Self {
            options: options.clone(),
            report: FileReport { name, format, delimiter, columns, header, bipartite },
            body: Body::Empty,
            lines_above: 0,
            parts: 1,
            declared: [0; 2],
            targets_after: 0,
            stated_count: None,
            counts: None,
            has_exact_names: options.exact_names,
            reports_above: 0,
            is_settled: true,
            weight_conditions: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// What a report says about a line that was passed over.
    pub(crate) fn note(&self, line: u64, text: &str) -> String {
        format!("{}: line {line}: {text}", self.report.name)
    }

    /// Whether an edge's weight is read, to be kept or to be tested.
    pub(crate) fn reads_weights(&self) -> bool {
        self.options.weighted || !self.weight_conditions.is_empty()
    }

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

    /// Whether each record is a row that may arrive, and be answered, alone.
    pub(crate) fn has_rows(&self) -> bool {
        matches!(self.body, Body::Table(_) | Body::Objects(_))
    }

    /// Otherwise what a line means depends on the lines above it.
    pub(crate) fn lines_stand_alone(&self) -> bool {
        self.has_rows()
            || matches!(self.body, Body::Lists(_) | Body::MatrixMarket { .. } | Body::Dimacs { .. })
    }

    /// For a reader of records, which only such a layout gets.
    pub(crate) fn records(&self) -> &Records {
        let Body::Records(records) = &self.body else { unreachable!("it has no records") };
        records
    }

    pub(crate) fn lists_vertices(&self) -> bool {
        match &self.body {
            Body::Table(TableLayout { selection, .. })
            | Body::Records(Records { selection, .. })
            | Body::Objects(Records { selection, .. }) => selection.listed_side.is_some(),
            _ => false,
        }
    }
}
