//! Adds up the blocks of one file, and holds it to the counts that its top stated.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::layout::{Body, Layout, StatedCount};
use crate::parse::{Parsed, Remark};

pub(crate) struct Tally {
    pub layout: Arc<Layout>,
    pub lines: u64,
    pub edges: u64,
    /// Rows that gave no edge: bad ones, and those with a missing value.
    pub other_rows: u64,
    /// The bad ones among those, and in a block that has a fault.
    pub skipped_lines: u64,
    /// Those of the layout, and then the first remark of each kind.
    pub notes: Vec<String>,
    /// Those remarks: each one's kind, line and text.
    remarks: Vec<(String, u64, String)>,
}

/// The tally of one share of a file. Its lines count from the start of the share.
#[derive(Serialize, Deserialize)]
pub(crate) struct ShareTally {
    lines: u64,
    edges: u64,
    other_rows: u64,
    remarks: Vec<(String, u64, String)>,
}

impl Tally {
    pub(crate) fn new(layout: Arc<Layout>) -> Self {
        let (lines, notes) = (layout.lines_above, layout.warnings.clone());
        Self { layout, lines, edges: 0, other_rows: 0, skipped_lines: 0, notes, remarks: vec![] }
    }

    /// Takes in the next block, and gives its fault.
    pub(crate) fn add(&mut self, parsed: &mut Parsed) -> Result<(), Error> {
        for Remark { kind, line, text } in parsed.remarks.drain(..) {
            self.remark(kind, line, text);
        }
        self.skipped_lines += parsed.counts.skipped_lines;
        if let Some(fault) = parsed.fault.take() {
            return Err(fault.after_lines(self.lines));
        }
        let counts = parsed.counts;
        self.lines += counts.lines;
        self.edges += parsed.edges().len() as u64 - counts.lone_vertices;
        self.other_rows += counts.skipped_lines + counts.lone_vertices + counts.failed_edges;
        Ok(())
    }

    /// `line` counts from the end of the lines so far.
    fn remark(&mut self, kind: &str, line: u64, text: String) {
        if self.remarks.iter().all(|(known, ..)| known != kind) {
            self.notes.push(self.layout.note(self.lines + line, &format!("{kind}{text}")));
            self.remarks.push((kind.into(), self.lines + line - self.layout.lines_above, text));
        }
    }

    pub(crate) fn into_share(self) -> ShareTally {
        let Self { layout, lines, edges, other_rows, remarks, .. } = self;
        ShareTally { lines: lines - layout.lines_above, edges, other_rows, remarks }
    }

    /// Takes in the next share of the file.
    pub(crate) fn append(&mut self, share: ShareTally) {
        share.remarks.into_iter().for_each(|(kind, line, text)| self.remark(&kind, line, text));
        self.lines += share.lines;
        self.edges += share.edges;
        self.other_rows += share.other_rows;
    }

    /// Checks the file at its end. Gives how many rows it has beyond those that a comment states, and the
    /// error if that is negative: the rest may be in the next file, as after `split`.
    pub(crate) fn end(&self) -> Result<(i128, Option<Error>), Error> {
        let (layout, found, skipped) = (&*self.layout, self.edges, self.other_rows);
        if let Some(counts) = layout.counts.filter(|it| Some(it.entries) == found.checked_sub(1)) {
            return Err(counts.could_be_edge());
        }
        let rows = i128::from(found + skipped);
        let Some(StatedCount { entries, line }) = layout.stated_count else {
            return Ok((rows, None));
        };
        // A skipped line may have been an entry.
        let fits = |expected: u64| (found..=found + skipped).contains(&expected);
        let ends = entries.saturating_mul(2);
        let (holds, stated) = match layout.body {
            Body::MatrixMarket { .. } => (fits(entries), format!("{entries} entries")),
            // Writers disagree on whether an edge listed in both directions counts once or twice.
            Body::Dimacs { .. } => {
                let fits_half = entries % 2 == 0 && fits(entries / 2);
                (fits(entries) || fits(ends) || fits_half, format!("{entries} edges"))
            }
            Body::Metis(_) => {
                let holds = found == ends || (skipped > 0 && found < ends);
                (holds, format!("{entries} edges, so {ends} neighbours"))
            }
            _ => {
                let cause =
                    format!("the comment states {entries} edges, but the file has only {found}");
                let error = Error::mismatch(cause).remedy("partial", "if it is meant to be a part");
                let error = error.at_line(line).in_file(&layout.report.name);
                let surplus = rows - i128::from(entries);
                return Ok((surplus.min(0), (surplus < 0).then_some(error)));
            }
        };
        if holds {
            return Ok((0, None));
        }
        let cause = format!(
            "the header declares {stated}, but the file has {found}; it is truncated or damaged, or \
             needs another --format"
        );
        Err(Error::mismatch(cause).at_line(line))
    }
}
