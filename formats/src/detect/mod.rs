//! From the top of a file to its [`Layout`].
//!
//! Detection looks at a fixed amount of text, so its verdict does not depend on the block size or on
//! how reads are split. Where a guess could be silently wrong, it warns or refuses.

mod columns;
mod comments;
mod declared;
mod delimiter;
mod doubts;
mod first_column;
mod foreign;
mod format;
mod header;
mod id_spaces;
mod kinds;
mod lists;
mod lookalike;
mod records;
mod sample;
mod selection;
mod table;
mod titles;
mod vertices;

use std::collections::HashMap;

use self::comments::Comments;
use self::sample::Row;
use self::selection::Columns;
use crate::layout::{Body, Layout, Removals};
use crate::select::Selection;
use crate::stream::Source;
use crate::syntax::excerpt;
use crate::{Error, ErrorKind, FileReport, Format, Options};

pub(crate) const SAMPLE_BYTES: usize = 32 << 10;

/// Detects each file on its own, and remembers what must agree between them.
#[derive(Debug, Default)]
pub(crate) struct Detector {
    /// The first file with data, and what its names mean.
    first: Option<(String, Meaning)>,
    /// The text rows that tables have started with and that were taken as data, with their files.
    first_rows: HashMap<Vec<Vec<u8>>, String>,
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
    /// The line that a printed table's rule marks as its header.
    pub header_line: Option<u64>,
}

/// A file while it is being detected.
struct Detection<'a, 'b> {
    source: &'a mut Source<'b>,
    options: &'a Options,
    /// In lower case, under any extension of an archive.
    extension: String,
    header_line: Option<u64>,
    /// Whether the source holds only the lines that have arrived so far.
    is_arriving: bool,
    spaces: Option<[String; 2]>,
    layout: Layout,
}

impl Detector {
    pub(crate) fn graph(&mut self, start: Start<'_, '_>) -> Result<Layout, Error> {
        let mut detection = Detection::new(start);
        let (comments, format) = detection.find_format()?;
        match format {
            Some(Format::Adjlist) => lists::adjacency_list(&mut detection)?,
            Some(Format::Matrix) => lists::matrix(&mut detection)?,
            Some(format @ (Format::Graphml | Format::Gml)) => {
                records::markup(&mut detection, format)?
            }
            Some(format) => declared::read_header(&mut detection, format, &comments)?,
            None => {
                if let Some((line, row)) = table::detect(&mut detection, &comments)? {
                    let name = &detection.layout.report.name;
                    self.check_first_row(name, row).map_err(|error| error.at_line(line))?;
                }
            }
        }
        selection::without_columns(&mut detection.layout, detection.options)?;
        self.finish(detection)
    }

    /// Like [`graph`](Self::graph) for a stream of updates, but gives nothing unless it is a table.
    pub(crate) fn updates(
        start: Start<'_, '_>,
        is_arriving: bool,
    ) -> Result<Option<Layout>, Error> {
        let mut detection = Detection { is_arriving, ..Detection::new(start) };
        let (comments, None) = detection.find_format()? else { return Ok(None) };
        table::detect(&mut detection, &comments)?;
        Self::default().finish(detection).map(Some)
    }

    pub(crate) fn vertex_list(&mut self, start: Start<'_, '_>) -> Result<Layout, Error> {
        let mut detection = self.top_of_vertex_list(start);
        detection.skip_to_table()?;
        Comments::default().read(detection.source)?;
        foreign::refuse_markup(detection.source.peek_lines(SAMPLE_BYTES)?, "")?;
        vertices::detect(&mut detection)?;
        self.finish(detection)
    }

    fn top_of_vertex_list<'a, 'b>(&self, start: Start<'a, 'b>) -> Detection<'a, 'b> {
        let mut detection = Detection::new(start);
        if let Some((_, meaning)) = &self.first {
            detection.layout.report.bipartite = meaning.bipartite;
            detection.layout.parts = meaning.parts;
        }
        detection
    }

    fn check_first_row(&mut self, name: &str, row: Vec<Vec<u8>>) -> Result<(), Error> {
        match self.first_rows.insert(row, name.to_owned()) {
            Some(other) if other != name => {
                let cause = format!(
                    "{other} starts with the same row, so it may be a header; pass --header or \
                     --no-header"
                );
                Err(Error::new(ErrorKind::Ambiguous, cause))
            }
            _ => Ok(()),
        }
    }

    fn finish(&mut self, detection: Detection<'_, '_>) -> Result<Layout, Error> {
        let layout = Layout { lines_above: detection.source.line_number() - 1, ..detection.layout };
        if matches!(layout.body, Body::Empty) {
            return Ok(layout);
        }
        let own = Meaning {
            bipartite: layout.report.bipartite,
            parts: layout.parts,
            spaces: detection.spaces,
        };
        let (first, known) =
            self.first.get_or_insert_with(|| (layout.report.name.clone(), own.clone()));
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
}

impl<'a, 'b> Detection<'a, 'b> {
    fn new(Start { name, source, options, header_line }: Start<'a, 'b>) -> Self {
        let report = FileReport {
            name: name.to_owned(),
            format: options.format.unwrap_or(Format::Edges),
            delimiter: None,
            columns: None,
            header: None,
            bipartite: options.bipartite,
        };
        let layout = Layout {
            report,
            body: Body::Empty,
            lines_above: 0,
            parts: 1,
            declared: [0; 2],
            stated_count: None,
            counts: None,
            skip_bad_lines: options.skip_bad_lines,
            has_weights: options.weighted,
            has_times: options.time_column.is_some(),
            lateness: options
                .is_live
                .then(|| options.lateness.as_nanos().try_into().unwrap_or(u64::MAX)),
            earlier_time: options.earlier_time,
            weight_conditions: Vec::new(),
            removals: if options.is_live { Removals::Applied } else { Removals::Refused },
            warnings: Vec::new(),
        };
        let extension = format::extension(name);
        Self { source, options, extension, header_line, is_arriving: false, spaces: None, layout }
    }

    /// Reads the comments at the top, and tells the format unless it is a table.
    fn find_format(&mut self) -> Result<(Comments, Option<Format>), Error> {
        self.skip_to_table()?;
        let mut comments = Comments::default();
        comments.read(self.source)?;
        if comments.banner.is_none()
            && !comments.describe_edge_list()
            && titles::skip_above_opening(self)?
        {
            comments.read(self.source)?;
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

    /// Notes which columns hold the ends, and their names if there is a `header`.
    fn report_columns(&mut self, selection: &Selection, header: Option<&Columns<'_>>) {
        self.layout.parts = selection.ends[0].len();
        self.layout.report.columns = Some(selection.columns().map(|column| column + 1));
        self.layout.report.header = header.map(|header| {
            let name =
                |&at: &usize| header.names.get(at.wrapping_sub(header.shift)).map(|it| excerpt(it));
            selection
                .ends
                .each_ref()
                .map(|end| end.iter().filter_map(name).collect::<Vec<_>>().join("+"))
        });
    }

    /// Obeys Neo4j's id spaces, and warns of other signs that the ends come from different tables.
    fn check_id_spaces(
        &mut self,
        selection: &Selection,
        header: &Columns<'_>,
        data: &[Row],
        is_whole: bool,
    ) {
        let (names, columns) = (header.names, selection.columns());
        let space = |column: usize| id_spaces::of_neo4j(names.get(column)?);
        if let [Some(source), Some(target)] = columns.map(space) {
            self.layout.report.bipartite |= source != target;
            self.spaces = Some([source, target]);
        } else if !self.layout.report.bipartite
            && selection.ends[0].len() == 1
            && !self.options.numbers_its_columns()
            && let Some(warning) = (id_spaces::Ends { names, columns, data, is_whole }).doubt()
        {
            self.warn(header.line.unwrap_or(1), &warning);
        }
    }
}
