//! From the top of a file to its [`Layout`].
//!
//! Detection looks at a fixed amount of text, so its verdict does not depend on the block size or on how reads
//! are split. It reads what the file shows, and otherwise refuses. docs/formats.md has the rules.

mod candidates;
mod columns;
mod comments;
mod declared;
mod delimiter;
mod ends;
mod first_row;
mod foreign;
mod format;
mod header;
mod id_spaces;
mod lists;
mod lookalike;
mod operations;
mod records;
mod refusals;
mod sample;
mod selection;
mod table;
mod titles;
mod values;
mod vertices;

use std::collections::HashMap;

use self::comments::HeadComments;
pub(crate) use self::first_row::RECURRENCE_BYTES;
use self::records::Samples;
pub(crate) use self::records::Typed;
pub(crate) use self::sample::MAX_ROWS;
use self::values::SampleValues;
use crate::layout::{Body, Layout};
use crate::stream::Source;
use crate::{Error, Format, Options};

pub(crate) const SAMPLE_BYTES: usize = 32 << 10;

/// Detects each file on its own, and remembers what must agree between them.
#[derive(Debug, Default)]
pub(crate) struct Detector {
    /// The first file with data, and what its names mean.
    first: Option<(String, NameMeaning)>,
    /// The names of the first table's ends, if it has a header.
    end_names: Option<[String; 2]>,
    /// Then also the columns of those ends, and how many columns that table has.
    end_columns: Option<([usize; 2], usize)>,
    /// The sampled values of the first table's ends.
    end_values: Option<[SampleValues; 2]>,
    /// The text rows that tables have started with and that were taken as data, with their files.
    first_rows: HashMap<Vec<Vec<u8>>, String>,
    samples: Option<Samples>,
}

/// What a name stands for, which must be the same in all files.
#[derive(Debug, Clone)]
struct NameMeaning {
    bipartite: bool,
    parts: usize,
    /// Neo4j's id spaces of the two ends.
    spaces: Option<[String; 2]>,
}

/// What is known of a file before its top is read.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub name: &'a str,
    pub options: &'a Options,
    /// The name and the value of each column that its folders give.
    pub folders: &'a [[Vec<u8>; 2]],
    pub lists_vertices: bool,
    /// The line that a printed table's rule marks as its header.
    pub header_line: Option<u64>,
    pub was_encoded: bool,
    /// Whether the source holds only the lines that have arrived so far.
    pub is_arriving: bool,
}

impl<'a> Origin<'a> {
    pub(crate) fn new(name: &'a str, options: &'a Options) -> Self {
        let (folders, lists_vertices, header_line, was_encoded, is_arriving) = Default::default();
        Self { name, options, folders, lists_vertices, header_line, was_encoded, is_arriving }
    }
}

/// A file while it is being detected.
struct Detection<'a, 'b> {
    known: &'a mut Detector,
    source: &'a mut Source<'b>,
    options: &'a Options,
    origin: Origin<'a>,
    /// In lower case, under any extension of an archive.
    extension: String,
    spaces: Option<[String; 2]>,
    layout: Layout,
}

impl Detector {
    pub(crate) fn text(
        &mut self,
        source: &mut Source<'_>,
        origin: Origin<'_>,
    ) -> Result<Layout, Error> {
        foreign::refuse_binary(source.peek(foreign::MAGIC_BYTES)?)?;
        // Whatever stands above a printed table is no part of it.
        while Some(source.line_number()) < origin.header_line && source.peek_line()?.is_some() {
            source.skip_line();
        }
        let mut comments = HeadComments::default();
        comments.read(source, origin.options)?;
        let mut file = Detection::new(self, source, origin);
        if origin.lists_vertices { file.vertex_list() } else { file.graph(comments) }?;
        file.finish()
    }
}

impl<'a, 'b> Detection<'a, 'b> {
    fn new(known: &'a mut Detector, source: &'a mut Source<'b>, origin: Origin<'a>) -> Self {
        let Origin { name, options, .. } = origin;
        let mut layout = Layout { is_settled: !origin.is_arriving, ..Layout::new(name, options) };
        if let Some((_, graph)) = known.first.as_ref().filter(|_| origin.lists_vertices) {
            (layout.report.bipartite, layout.parts) = (graph.bipartite, graph.parts);
        }
        let extension = format::extension(name);
        Self { known, source, options, origin, extension, spaces: None, layout }
    }

    fn graph(&mut self, mut comments: HeadComments) -> Result<(), Error> {
        let is_opened = comments.banner.is_some() || comments.describe_edge_list();
        if !is_opened && self.skip_above_opening()? {
            comments.read(self.source, self.options)?;
        }
        let Some(format) = self.format(&comments)? else { return self.table(&comments) };
        self.layout.report.format = format;
        // These declare their vertices, and so have said which names differ.
        self.layout.has_exact_names |=
            matches!(format, Format::Graphml | Format::Gml | Format::Matrix);
        match format {
            Format::Jsonl => return self.objects(),
            Format::Graphml | Format::Gml => return self.markup(),
            Format::Adjlist => self.adjacency_list()?,
            Format::Matrix => self.matrix()?,
            _ => self.declared(format, &comments)?,
        }
        self.without_columns()
    }

    fn finish(self) -> Result<Layout, Error> {
        let (lines_above, reports_above) = (self.source.line_number() - 1, self.source.reports);
        let layout = Layout { lines_above, reports_above, ..self.layout };
        if matches!(layout.body, Body::Empty) {
            return Ok(layout);
        }
        let (bipartite, parts) = (layout.report.bipartite, layout.parts);
        let own = NameMeaning { bipartite, parts, spaces: self.spaces };
        let (first, known) =
            self.known.first.get_or_insert_with(|| (layout.report.name.clone(), own.clone()));
        let cause = if known.spaces.as_ref().zip(own.spaces.as_ref()).is_some_and(|(a, b)| a != b) {
            format!("this file and {first} name different id spaces, whose ids would be merged")
        } else if known.bipartite != own.bipartite {
            format!("only one of this file and {first} is bipartite; pass --bipartite if both are")
        } else if known.parts != own.parts {
            format!("this file and {first} name a vertex by different numbers of columns")
        } else {
            return Ok(layout);
        };
        Err(Error::mismatch(cause))
    }

    /// Refuses a layout that could be another, unless a saved state has read the input in this one.
    fn ask(&self, refusal: Error) -> Result<(), Error> {
        if self.options.is_vouched_for { Ok(()) } else { Err(refusal) }
    }

    /// Takes in that the sample has so many rows, and tells whether those are all.
    fn note_sample(&mut self, rows: usize) -> Result<bool, Error> {
        let is_full = rows >= MAX_ROWS || self.source.peek(SAMPLE_BYTES)?.len() == SAMPLE_BYTES;
        let is_whole = self.layout.is_settled && !is_full;
        self.layout.is_settled |= is_full;
        Ok(is_whole)
    }

    fn sample(&mut self) -> Result<&[u8], Error> {
        self.source.peek_lines(SAMPLE_BYTES)
    }

    fn warn(&mut self, line: u64, text: &str) {
        self.layout.warnings.push(self.layout.note(line, text));
    }

    /// Consumes the sampled lines above this one.
    fn skip_to(&mut self, line: u64) {
        while self.source.line_number() < line {
            self.source.skip_line();
        }
    }
}
