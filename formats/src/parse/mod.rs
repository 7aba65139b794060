//! Step 2: from records to edges.
//!
//! Each format has a [`Grammar`], which takes one record at a time and makes every check. When it
//! has accepted a line, a [`kernel`] races through the following lines of the same shape, and hands
//! back at the first that differs. There is one for small integers, and one for any names.

mod cells;
#[cfg(feature = "parquet")]
mod columns;
mod coordinates;
mod dictionary;
mod kernel;
mod lists;
mod metis;
mod objects;
mod pajek;
mod parsed;
mod records;
mod table;

use std::ops::Range;

#[cfg(feature = "parquet")]
pub(crate) use self::columns::{EndColumn, Texts};
pub(crate) use cells::Cells;
#[cfg(feature = "parquet")]
pub(crate) use dictionary::EntryIds;
pub(crate) use kernel::Kernel;
pub(crate) use objects::{cell_of, for_each_member};
pub(crate) use parsed::{Mark, PENDING, Parsed, REMARK_KINDS};
pub(crate) use records::{parse_rows, rows_are_plain};
pub(crate) use table::{comment_or_row, reach, uneven};

use self::kernel::Shape;
pub(crate) use self::parsed::RemarkKind;
use crate::Error;
use crate::layout::{Body, Layout};
use crate::select::{End, LineError};
use crate::stream::Text;
use crate::syntax::{integer, line_at, lines, weight, words};

/// A kernel that takes more than this has paid for its start.
const GOOD_RUN_BYTES: usize = 512;

/// What the meaning of a line depends on, in the formats where it depends on the lines above.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Position {
    section: pajek::Section,
    /// The rows so far of a METIS file or of a matrix.
    rows: u64,
}

impl Position {
    /// Moves past a block without parsing it, so that the next block need not wait for this one.
    pub(crate) fn advance(&mut self, body: &Body, text: &[u8]) {
        match body {
            Body::Metis(_) => {
                self.rows += lines(text).filter(|line| metis::is_row(line)).count() as u64
            }
            Body::Matrix(_) => {
                self.rows += lines(text).filter(|line| lists::is_row(line)).count() as u64
            }
            Body::Pajek { .. } => pajek::advance(self, text),
            _ => {}
        }
    }
}

trait Grammar {
    /// Whether vertices may have any names, and not only numbers.
    const HAS_NAMES: bool = false;

    /// Parses the record at `at`. A flawed record adds no edge.
    fn record(&mut self, text: &[u8], at: usize, out: &mut Parsed) -> Record;

    /// The one byte from `+` up that means something in a line, if there is one.
    fn mark(&self, _line: &[u8]) -> u8 {
        b' '
    }

    /// The ends, if two names that a kernel has found are an edge just as they stand.
    fn usual_ends<'n>(&self, _names: [&'n [u8]; 2]) -> Option<[End<'n>; 2]> {
        None
    }

    /// Where the weight stood in the last record, which gave these ends, if a kernel may read it. By
    /// default it is the word after them.
    fn weight_span(&self, text: &[u8], [_, target]: &Ends) -> Option<Range<usize>> {
        words(line_at(text, target.end).0).next().map(|word| span_in(text, word))
    }

    /// Checks that the file may end here.
    fn end(&self) -> Result<(), Error> {
        Ok(())
    }
}

struct Record {
    next: usize,
    lines: u64,
    outcome: Result<Option<Ends>, LineError>,
}

/// Where an edge's two ends stand in the text. A grammar gives them as a promise: any line of the
/// same [`Shape`] is an edge too, if its numbers are in the declared range, or its names
/// are [usual](Grammar::usual_ends).
type Ends = [Range<usize>; 2];

pub(crate) fn parse(
    text: &Text,
    layout: &Layout,
    position: Position,
    kernel: Option<Kernel>,
    out: &mut Parsed,
) {
    out.reset(layout, text.records());
    let Layout { declared, has_times, .. } = *layout;
    let has_weights = layout.has_weights || !layout.weight_conditions.is_empty();
    let kernel = kernel.filter(|_| !has_times && layout.weight_conditions.is_empty());
    let parser = Parser { text, layout, has_weights, kernel };
    let result = match layout.body {
        Body::Empty | Body::Records(_) => Ok(()),
        Body::Lists(ref lists) => parser
            .run(lists::ListRows { lists, has_weights, is_exact: layout.has_exact_names }, out),
        Body::Matrix(ref matrix) => {
            let (rows, is_bipartite) = (position.rows, layout.report.bipartite);
            parser.run(lists::MatrixRows { matrix, rows, has_weights, is_bipartite }, out)
        }
        Body::Table(ref table) => parser.run(table::Rows::new(table, text.records()), out),
        Body::Objects(ref records) => {
            parser.run(objects::Objects::new(records, layout.is_live), out)
        }
        Body::MatrixMarket { values } => {
            parser.run(coordinates::MatrixMarket { declared, values, has_weights }, out)
        }
        Body::Dimacs { bounds } => {
            parser.run(coordinates::Dimacs { declared, has_weights, bounds }, out)
        }
        Body::Metis(metis) => parser.run(
            metis::Rows { metis, declared: declared[0], rows: position.rows, has_weights },
            out,
        ),
        Body::Pajek { first_mode } => parser.run(
            pajek::Network {
                declared: declared[0].max(declared[1]),
                first_mode,
                is_bipartite: layout.report.bipartite,
                position,
                has_weights,
            },
            out,
        ),
    };
    out.finish(layout, result);
}

/// Counts a bad record of so many lines, if those may be skipped, and otherwise gives its error.
#[cold]
pub(crate) fn skip(
    layout: &Layout,
    line_error: LineError,
    line: &[u8],
    lines: u64,
    out: &mut Parsed,
) -> Result<(), Error> {
    if !(layout.skip_bad_lines && line_error.can_be_skipped()) {
        return Err(line_error.into_error(line).at_line(out.counts.lines + 1));
    }
    out.remark(RemarkKind::SkippedLine, || {
        format!("first skipped line: {}", line_error.describe(line))
    });
    out.counts.skipped_lines += lines;
    Ok(())
}

struct Parser<'a> {
    text: &'a Text,
    layout: &'a Layout,
    has_weights: bool,
    kernel: Option<Kernel>,
}

impl Parser<'_> {
    fn run<G: Grammar>(&self, mut grammar: G, out: &mut Parsed) -> Result<(), Error> {
        let text = self.text.records();
        // Where shapes keep changing, the kernel is tried ever more rarely.
        let (mut at, mut wait, mut backoff) = (0, 0u32, 1);
        while at < text.len() {
            let Record { next, lines, outcome } = grammar.record(text, at, out);
            let start = std::mem::replace(&mut at, next);
            let ends = match outcome {
                Ok(ends) => ends,
                Err(line_error) => {
                    skip(self.layout, line_error, line_at(text, start).0, lines, out)
                        .map(|()| None)?
                }
            };
            out.counts.lines += lines;
            wait = wait.saturating_sub(1);
            if let (0, Some(kernel), Some(ends)) = (wait, self.kernel, ends)
                && let weight = self.has_weights.then(|| grammar.weight_span(text, &ends)).flatten()
                && self.has_weights == weight.is_some()
            {
                let line = &text[start..next];
                let in_line = |span: Range<usize>| span.start - start..span.end - start;
                let (ends, weight) = (ends.map(in_line), weight.map(in_line));
                if let Some(shape) =
                    Shape::of_integers(line, &ends, weight.clone(), grammar.mark(line))
                {
                    at += self.race(kernel, &shape, &text[at..], out);
                }
                if G::HAS_NAMES
                    && at - next <= GOOD_RUN_BYTES
                    && let Some(shape) = Shape::of_names(line, &ends, weight, grammar.mark(line))
                {
                    at += match self.has_weights {
                        true => race_names::<true>(kernel, &shape, &text[at..], &grammar, out),
                        false => race_names::<false>(kernel, &shape, &text[at..], &grammar, out),
                    };
                }
                backoff = if at - next > GOOD_RUN_BYTES { 1 } else { (2 * backoff).min(1024) };
                wait = backoff;
            }
        }
        match &self.text.failure {
            Some(failure) => Err(failure.clone().at_line(out.counts.lines + 1)),
            None if self.text.ends_file => {
                grammar.end().map_err(|error| error.at_line(out.counts.lines))
            }
            None => Ok(()),
        }
    }

    /// Runs the kernel for as long as it goes, and returns the bytes that it took.
    fn race(&self, kernel: Kernel, shape: &Shape, text: &[u8], out: &mut Parsed) -> usize {
        const BATCH: usize = 2048;
        let mut at = 0;
        // Only batches that pass the range check count, and the grammar finds the line in one that
        // fails. They start small, so that a file full of such lines wastes little.
        let checked = self.layout.declared != [0; 2];
        let mut batch = if checked { 4 * kernel::SLACK } else { BATCH };
        let mut weights = vec![0.0; if self.has_weights { BATCH } else { 0 }];
        loop {
            let room = &mut out.room(batch)[..batch];
            let run = kernel.parse(shape, &text[at..], room, &mut weights);
            if run.edges == 0
                || (checked && !all_declared(&room[..run.edges], self.layout.declared))
            {
                return at;
            }
            out.commit(run.edges, run.max);
            weights.get(..run.edges).into_iter().for_each(|weights| out.set_weights(weights));
            at += run.bytes;
            if run.edges + kernel::SLACK <= batch {
                return at;
            }
            batch = BATCH.min(4 * batch);
        }
    }
}

fn race_names<const WEIGHTED: bool>(
    kernel: Kernel,
    shape: &Shape,
    text: &[u8],
    grammar: &impl Grammar,
    out: &mut Parsed,
) -> usize {
    out.expect_names();
    let before = out.edges().len();
    let bytes = kernel.parse_names(
        shape,
        text,
        #[inline(always)]
        |names, weight_text| {
            let weight = WEIGHTED.then(|| weight(weight_text)).flatten();
            let Some(ends) = grammar.usual_ends(names).filter(|_| weight.is_some() == WEIGHTED)
            else {
                return false;
            };
            out.push_ends(ends);
            weight.into_iter().for_each(|weight| out.set_weight(weight));
            true
        },
    );
    out.counts.lines += (out.edges().len() - before) as u64;
    bytes
}

fn all_declared(edges: &[crate::Edge], declared: [u64; 2]) -> bool {
    let [rows, columns] = declared.map(|count| count as u32);
    // No early exit, so that the loop is vectorised.
    edges.iter().fold(true, |all, &[row, column]| {
        all & (row.wrapping_sub(1) < rows) & (column.wrapping_sub(1) < columns)
    })
}

/// Parses a record that is one line.
#[inline]
fn one_line<'a>(
    text: &'a [u8],
    at: usize,
    parse: impl FnOnce(&'a [u8]) -> Result<Option<[&'a [u8]; 2]>, LineError>,
) -> Record {
    let (line, next) = line_at(text, at);
    let spans = |ends: [&[u8]; 2]| ends.map(|end| span_in(text, end));
    Record { next, lines: 1, outcome: parse(line).map(|ends| ends.map(spans)) }
}

/// Where a part of a text stands in it.
#[inline]
fn span_in(text: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The number of a vertex that a header has declared.
#[inline]
fn declared_vertex(word: &[u8], declared: u64) -> Result<u64, LineError> {
    match integer(word) {
        Some(number) if (1..=declared).contains(&number) => Ok(number),
        Some(number) => Err(LineError::OutOfRange { number, declared }),
        None => Err(LineError::Malformed("has something else where a vertex number should be")),
    }
}

/// The weight that a word spells.
#[inline]
fn edge_weight(word: Option<&[u8]>) -> Result<f64, LineError> {
    let word = word.filter(|word| !word.is_empty()).ok_or(LineError::NO_WEIGHT)?;
    weight(word).ok_or(if crate::syntax::is_integer(word) {
        LineError::LONG_WEIGHT
    } else {
        LineError::BAD_WEIGHT
    })
}

/// Adds the edge between the vertices that the next two words number. If it `has_weight`, that is
/// the word after them.
#[inline]
fn declared_edge<'a>(
    words: &mut impl Iterator<Item = &'a [u8]>,
    declared: [u64; 2],
    has_weight: bool,
    out: &mut Parsed,
) -> Result<Option<[&'a [u8]; 2]>, LineError> {
    let (Some(source), Some(target)) = (words.next(), words.next()) else {
        return Err(LineError::Malformed("lacks a vertex number"));
    };
    let ends = [declared_vertex(source, declared[0])?, declared_vertex(target, declared[1])?];
    out.push_weighted(ends, has_weight.then(|| edge_weight(words.next())).transpose()?);
    Ok(Some([source, target]))
}
