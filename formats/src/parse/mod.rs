//! Step 2: from records to edges.
//!
//! Each format has a [`Grammar`], which takes one record at a time and makes every check. When it
//! has accepted a line, a [`kernel`] races through the following lines of the same shape, and hands
//! back at the first that differs. There is one for small integers, and one for any names.

mod cells;
mod columns;
mod dictionary;
mod kernel;
mod lines;
mod objects;
mod parsed;
pub(crate) mod stray;
mod table;

use std::ops::Range;

pub(crate) use cells::{Cells, MAX_COLUMNS, for_each_field};
pub(crate) use columns::{ColumnValues, EndColumn, parse_rows};
#[cfg(feature = "parquet")]
pub(crate) use dictionary::{EntryEnds, EntryIds};
pub(crate) use kernel::Kernel;
pub(crate) use lines::LineContext;
pub(crate) use objects::{cell_of, for_each_member};
pub(crate) use parsed::{LineCounts, Parsed, Remark, RowMark};
pub(crate) use table::{comment_or_row, ends_columns, reach, uneven};

use self::kernel::{Line, Shape};
use self::lines::Lines;
use self::parsed::KERNEL_EDGES;
use crate::Error;
use crate::layout::{Body, Layout};
use crate::select::LineError;
use crate::stream::WholeRecords;
use crate::syntax::{line_at, weight, words};

/// Stands in an edge until step 3 has looked its name up.
pub(crate) const PENDING: u32 = u32::MAX;

/// A kernel that takes more than this has paid for its start.
const GOOD_RUN_BYTES: usize = 512;

/// A text, and how far it has been parsed.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'t> {
    pub text: &'t [u8],
    pub at: usize,
    /// How many the last record had.
    pub lines: u64,
}

impl<'t> Cursor<'t> {
    pub(crate) fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }

    /// Takes a record that is one line.
    #[inline]
    pub(crate) fn line(&mut self) -> &'t [u8] {
        let (line, next) = line_at(self.text, self.at);
        (self.at, self.lines) = (next, 1);
        line
    }

    fn skip_line(&mut self) -> Outcome<'t> {
        self.line();
        Ok(None)
    }
}

trait Grammar {
    /// Whether vertices may have any names, and not only numbers.
    const HAS_NAMES: bool = false;

    /// Parses the next record. A flawed one is taken too, and adds no edge.
    fn record<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t>;

    /// The one byte from `+` up that means something in a line, if there is one.
    fn mark(&self, _line: &[u8]) -> u8 {
        b' '
    }

    /// Adds the edge between two names that a kernel has found, if they are one just as they stand.
    fn push_usual(&self, _names: Ends<'_>, _out: &mut Parsed) -> Option<()> {
        None
    }

    /// Whether a kernel must read a number beside the ends, as if it were a weight, for conditions to test.
    fn tests_number(&self) -> bool {
        false
    }

    /// Takes the numbers that a kernel has read beside the last edges.
    #[inline(always)]
    fn take_numbers(&self, numbers: &[f64], out: &mut Parsed) {
        out.set_weights(numbers);
    }

    /// That number in the last record, which gave these ends, if a kernel may read it. By default it is the word
    /// after them.
    fn weight<'t>(&self, text: &'t [u8], [_, target]: Ends<'t>) -> Option<&'t [u8]> {
        words(line_at(text, span_in(text, target).end).0).next()
    }

    /// Checks that the file may end here.
    fn end(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// An edge's two ends, as parts of the text.
type Ends<'t> = [&'t [u8]; 2];

/// A grammar gives the ends as a promise: any line of the same [`Shape`] is an edge too, if its numbers are in the
/// declared range, or its names are [usual](Grammar::push_usual).
type Outcome<'t> = Result<Option<Ends<'t>>, LineError>;

pub(crate) fn parse(
    text: &WholeRecords,
    layout: &Layout,
    position: LineContext,
    kernel: Option<Kernel>,
    out: &mut Parsed,
) {
    out.reset(layout, text.records());
    let suits_kernel = layout.options.time_column.is_none() && layout.weight_conditions.is_empty();
    let kernel = kernel.filter(|_| suits_kernel);
    let parser = Parser { text, layout, kernel };
    let result = match layout.body {
        Body::Empty | Body::Records(_) => Ok(()),
        Body::Table(ref table) => {
            parser.run(table::TableGrammar::new(table, text.records(), out.may_defer_failed), out)
        }
        Body::Objects(ref records) => parser.run(objects::Objects::new(records), out),
        _ => parser.run(Lines { layout, position }, out),
    };
    out.finish(layout, result);
}

struct Parser<'a> {
    text: &'a WholeRecords,
    layout: &'a Layout,
    kernel: Option<Kernel>,
}

impl Parser<'_> {
    fn run<G: Grammar>(&self, mut grammar: G, out: &mut Parsed) -> Result<(), Error> {
        let (text, has_weights) =
            (self.text.records(), self.layout.options.weighted || grammar.tests_number());
        let mut cursor = Cursor { text, at: 0, lines: 1 };
        // Where shapes keep changing, the kernel is tried ever more rarely.
        let (mut wait, mut backoff) = (0u32, 1);
        while cursor.at < text.len() {
            let start = cursor.at;
            let outcome = grammar.record(&mut cursor, out);
            let skip = |fault| out.skip(fault, line_at(text, start).0, cursor.lines).map(|()| None);
            let ends = outcome.or_else(skip)?;
            out.counts.lines += cursor.lines;
            wait = wait.saturating_sub(1);
            let (0, Some(kernel), Some(ends)) = (wait, self.kernel, ends) else { continue };
            let weight = has_weights.then(|| grammar.weight(text, ends)).flatten();
            if has_weights && weight.is_none() {
                continue;
            }
            let (text, rest) = (&text[start..cursor.at], cursor.rest());
            let (ends, weight) =
                (ends.map(|it| span_in(text, it)), weight.map(|it| span_in(text, it)));
            let line = Line { text, ends, weight, extra_mark: grammar.mark(text) };
            let mut taken = Shape::of_integers(&line)
                .map_or(0, |it| self.race(kernel, &it, rest, &grammar, out));
            if G::HAS_NAMES
                && taken <= GOOD_RUN_BYTES
                && let Some(shape) = Shape::of_names(&line)
            {
                let race = if has_weights { race_names::<true> } else { race_names::<false> };
                taken += race(kernel, &shape, &rest[taken..], &grammar, out);
            }
            backoff = if taken > GOOD_RUN_BYTES { 1 } else { (2 * backoff).min(1024) };
            (cursor.at, wait) = (cursor.at + taken, backoff);
        }
        if let Some(failure) = &self.text.failure {
            return Err(failure.clone().at_line(out.counts.lines + 1));
        }
        let ended = if self.text.ends_file { grammar.end() } else { Ok(()) };
        ended.map_err(|error| error.at_line(out.counts.lines))
    }

    /// Runs the kernel for as long as it goes, and returns the bytes that it took.
    fn race(
        &self,
        kernel: Kernel,
        shape: &Shape,
        text: &[u8],
        grammar: &impl Grammar,
        out: &mut Parsed,
    ) -> usize {
        let (mut at, declared) = (0, self.layout.declared);
        // Only batches that pass the range check count, and the grammar finds the line in one that
        // fails. They start small, so that a file full of such lines wastes little.
        let checked = declared != [0; 2];
        let mut batch = if checked { 4 * kernel::SLACK } else { KERNEL_EDGES };
        let mut weights = vec![0.0; if shape.has_weight() { KERNEL_EDGES } else { 0 }];
        loop {
            let room = &mut out.room(batch)[..batch];
            let run = kernel.parse(shape, &text[at..], room, &mut weights);
            if run.edges == 0 || (checked && !all_declared(&room[..run.edges], declared)) {
                return at;
            }
            out.commit(run.edges, run.max);
            grammar.take_numbers(weights.get(..run.edges).unwrap_or_default(), out);
            at += run.bytes;
            if run.edges + kernel::SLACK <= batch {
                return at;
            }
            batch = KERNEL_EDGES.min(4 * batch);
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
            let is_taken = weight.is_some() == WEIGHTED && grammar.push_usual(names, out).is_some();
            if let (Some(weight), true) = (weight, is_taken) {
                grammar.take_numbers(&[weight], out);
            }
            is_taken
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

/// Where a part of a text stands in it.
#[inline]
fn span_in(text: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
