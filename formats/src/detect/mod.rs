//! From the top of a file to its [`Layout`].
//!
//! Detection looks at a fixed amount of text, so its verdict does not depend on the block size or on how reads
//! are split. It reads what the file shows, and otherwise refuses. docs/formats.md has the rules.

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
mod sample;
mod selection;
mod table;
mod titles;
mod values;
mod vertices;

use std::collections::HashMap;

use self::comments::Comments;
pub(crate) use self::first_row::RECURRENCE_BYTES;
use self::records::Samples;
pub(crate) use self::records::Typed;
pub(crate) use self::sample::MAX_ROWS;
use self::values::Values;
use crate::layout::{Body, Layout};
use crate::stream::Source;
use crate::{Error, ErrorKind, FileReport, Format, Options};

pub(crate) const SAMPLE_BYTES: usize = 32 << 10;

/// Detects each file on its own, and remembers what must agree between them.
#[derive(Debug, Default)]
pub(crate) struct Detector {
    /// The first file with data, and what its names mean.
    first: Option<(String, Meaning)>,
    /// The names of the first table's ends if it has a header, and their sampled values.
    ends: Option<(Option<[String; 2]>, [Values; 2])>,
    /// The text rows that tables have started with and that were taken as data, with their files.
    first_rows: HashMap<Vec<Vec<u8>>, String>,
    samples: Option<Samples>,
}

/// What a name stands for, which must be the same in all files.
#[derive(Debug, Clone)]
struct Meaning {
    bipartite: bool,
    parts: usize,
    /// Neo4j's id spaces of the two ends.
    spaces: Option<[String; 2]>,
}

/// A file that is about to be detected.
pub(crate) struct Start<'a, 'b> {
    pub name: &'a str,
    pub source: &'a mut Source<'b>,
    pub options: &'a Options,
    /// The name and the value of each column that its folders give.
    pub folders: &'a [[Vec<u8>; 2]],
    /// The line that a printed table's rule marks as its header.
    pub header_line: Option<u64>,
    pub was_encoded: bool,
    /// Whether the source holds only the lines that have arrived so far.
    pub is_arriving: bool,
}

impl<'a, 'b> Start<'a, 'b> {
    pub(crate) fn of(name: &'a str, source: &'a mut Source<'b>, options: &'a Options) -> Self {
        Self {
            name,
            source,
            options,
            folders: &[],
            header_line: None,
            was_encoded: false,
            is_arriving: false,
        }
    }
}

/// A file while it is being detected.
struct Detection<'a, 'b> {
    known: &'a mut Detector,
    source: &'a mut Source<'b>,
    options: &'a Options,
    folders: &'a [[Vec<u8>; 2]],
    /// In lower case, under any extension of an archive.
    extension: String,
    header_line: Option<u64>,
    was_encoded: bool,
    spaces: Option<[String; 2]>,
    layout: Layout,
}

impl Detector {
    pub(crate) fn graph(&mut self, start: Start<'_, '_>) -> Result<Layout, Error> {
        let mut detection = self.begin(start, false);
        let (comments, format) = detection.find_format()?;
        // These declare their vertices, and so have said which names differ.
        detection.layout.has_exact_names |=
            matches!(format, Some(Format::Graphml | Format::Gml | Format::Matrix));
        match format {
            Some(Format::Adjlist) => lists::adjacency_list(&mut detection)?,
            Some(Format::Matrix) => lists::matrix(&mut detection)?,
            Some(Format::Jsonl) => detection.objects(false)?,
            Some(format @ (Format::Graphml | Format::Gml)) => {
                records::markup(&mut detection, format)?
            }
            Some(format) => declared::read_header(&mut detection, format, &comments)?,
            None => table::detect(&mut detection, &comments)?,
        }
        selection::without_columns(&mut detection.layout, detection.options)?;
        detection.finish()
    }

    pub(crate) fn vertex_list(&mut self, start: Start<'_, '_>) -> Result<Layout, Error> {
        let mut detection = self.begin(start, true);
        detection.skip_to_table()?;
        Comments::default().read(detection.source, detection.options)?;
        if detection.source.peek_line()?.is_some_and(format::is_json_row) {
            detection.objects(true)?;
        } else {
            foreign::refuse_markup(detection.source.peek_lines(SAMPLE_BYTES)?, "")?;
            vertices::detect(&mut detection)?;
        }
        detection.finish()
    }

    fn begin<'a, 'b>(
        &'a mut self,
        start: Start<'a, 'b>,
        lists_vertices: bool,
    ) -> Detection<'a, 'b> {
        let Start { name, source, options, folders, header_line, was_encoded, is_arriving } = start;
        let graph = self.first.as_ref().filter(|_| lists_vertices).map(|(_, meaning)| meaning);
        let report = FileReport {
            name: name.to_owned(),
            format: options.format.unwrap_or(Format::Edges),
            delimiter: None,
            columns: None,
            header: None,
            bipartite: graph.map_or(options.bipartite, |graph| graph.bipartite),
        };
        let layout = Layout {
            report,
            body: Body::Empty,
            lines_above: 0,
            parts: graph.map_or(1, |graph| graph.parts),
            declared: [0; 2],
            targets_after: 0,
            stated_count: None,
            counts: None,
            skip_bad_lines: options.skip_bad_lines,
            has_weights: options.weighted,
            has_times: options.time_column.is_some(),
            has_exact_names: options.exact_names,
            is_live: options.is_live,
            reports_above: 0,
            is_settled: !is_arriving,
            weight_conditions: Vec::new(),
            warnings: Vec::new(),
        };
        let extension = format::extension(name);
        Detection {
            known: self,
            source,
            options,
            folders,
            extension,
            header_line,
            was_encoded,
            spaces: None,
            layout,
        }
    }
}

impl Detection<'_, '_> {
    fn finish(self) -> Result<Layout, Error> {
        let (lines_above, reports_above) = (self.source.line_number() - 1, self.source.reports);
        let layout = Layout { lines_above, reports_above, ..self.layout };
        if matches!(layout.body, Body::Empty) {
            return Ok(layout);
        }
        let own = Meaning {
            bipartite: layout.report.bipartite,
            parts: layout.parts,
            spaces: self.spaces,
        };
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
        Err(Error::new(ErrorKind::Mismatch, cause))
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

    /// Reads the comments at the top, and tells the format unless it is a table.
    fn find_format(&mut self) -> Result<(Comments, Option<Format>), Error> {
        self.skip_to_table()?;
        let mut comments = Comments::default();
        comments.read(self.source, self.options)?;
        if comments.banner.is_none()
            && !comments.describe_edge_list()
            && titles::skip_above_opening(self)?
        {
            comments.read(self.source, self.options)?;
        }
        let format = format::unless_table(self, &comments)?;
        Ok((comments, format))
    }

    /// Refuses what is no text, and skips whatever stands above a printed table.
    fn skip_to_table(&mut self) -> Result<(), Error> {
        foreign::refuse_binary(self.source.peek(foreign::MAGIC_BYTES)?)?;
        while self.header_line.is_some_and(|header| self.source.line_number() < header)
            && self.source.peek_line()?.is_some()
        {
            self.source.skip_line();
        }
        Ok(())
    }

    fn warn(&mut self, line: u64, text: &str) {
        self.layout.warnings.push(format!("{}: line {line}: {text}", self.layout.report.name));
    }

    /// Consumes the sampled lines above this one.
    fn skip_to(&mut self, line: u64) {
        while self.source.line_number() < line {
            self.source.skip_line();
        }
    }
}
