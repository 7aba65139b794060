//! From the top of a file to its [`Layout`].
//!
//! Detection looks at a fixed amount of text, so its verdict does not depend on the block size or on
//! how reads are split. Where a guess could be silently wrong, it warns or refuses.

mod attributes;
mod columns;
mod comments;
mod declared;
mod delimiter;
mod doubts;
pub(crate) mod first_row;
mod foreign;
mod format;
mod header;
mod lookalike;
mod sample;
mod table;
mod titles;
mod vertices;

use std::collections::HashMap;

use self::comments::Comments;
use crate::layout::{Body, Layout};
use crate::stream::Source;
use crate::{Error, ErrorKind, FileReport, Format, Options};

const SAMPLE_BYTES: usize = 32 << 10;

/// Detects each file on its own, and remembers what must agree between them.
#[derive(Debug, Default)]
pub(crate) struct Detector {
    /// The first file with data, and whether it is bipartite.
    first: Option<(String, bool)>,
    /// The text rows that tables have started with and that were taken as data, with their files.
    first_rows: HashMap<Vec<Vec<u8>>, String>,
}

/// A file while it is being detected.
struct Top<'a, 'b> {
    source: &'a mut Source<'b>,
    options: &'a Options,
    /// In lower case, under any extension of an archive.
    extension: String,
    layout: Layout,
}

impl Detector {
    pub(crate) fn graph(
        &mut self,
        name: &str,
        source: &mut Source<'_>,
        options: &Options,
    ) -> Result<Layout, Error> {
        let mut top = Top::open(name, source, options)?;
        let mut comments = Comments::default();
        comments.read(top.source)?;
        if comments.banner.is_none()
            && !comments.describe_edge_list()
            && titles::skip_above_opening(&mut top)?
        {
            comments.read(top.source)?;
        }
        match format::with_header(&mut top, &comments)? {
            Some(format) => declared::read_header(&mut top, format, &comments)?,
            None => {
                if let Some((line, row)) = table::detect(&mut top, &comments)? {
                    self.check_first_row(name, row).map_err(|error| error.at_line(line))?;
                }
            }
        }
        attributes::check_format(&top.layout, options)?;
        if !matches!(top.layout.body, Body::Empty) {
            self.check_sides(name, top.layout.report.bipartite)?;
        }
        Ok(top.finish())
    }

    pub(crate) fn vertex_list(
        &self,
        name: &str,
        source: &mut Source<'_>,
        options: &Options,
    ) -> Result<Layout, Error> {
        let mut top = Top::open(name, source, options)?;
        top.layout.report.bipartite |= matches!(self.first, Some((_, true)));
        Comments::default().read(top.source)?;
        vertices::detect(&mut top)?;
        Ok(top.finish())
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

    fn check_sides(&mut self, name: &str, bipartite: bool) -> Result<(), Error> {
        let (first, first_bipartite) =
            self.first.get_or_insert_with(|| (name.to_owned(), bipartite));
        if *first_bipartite == bipartite {
            return Ok(());
        }
        let cause =
            format!("only one of this file and {first} is bipartite; pass --bipartite if both are");
        Err(Error::new(ErrorKind::Mismatch, cause))
    }
}

impl<'a, 'b> Top<'a, 'b> {
    fn open(name: &str, source: &'a mut Source<'b>, options: &'a Options) -> Result<Self, Error> {
        foreign::refuse_binary(source.peek(foreign::MAGIC_BYTES)?)?;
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
            declared: [0; 2],
            claim: None,
            counts: None,
            skip_bad_lines: options.skip_bad_lines,
            has_weights: options.weighted,
            has_times: options.time_column.is_some(),
            warnings: Vec::new(),
        };
        Ok(Self { source, options, extension: format::extension(name), layout })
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

    fn finish(self) -> Layout {
        Layout { lines_above: self.source.line_number() - 1, ..self.layout }
    }
}
