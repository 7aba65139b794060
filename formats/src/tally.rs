//! Adds up the blocks of one file, and holds it to the counts that its top stated.

use std::sync::Arc;

use crate::Error;
use crate::layout::{Body, Layout, StatedCount};
use crate::parse::{LineCounts, Parsed, Remark};

pub(crate) struct Tally {
    pub layout: Arc<Layout>,
    pub counts: LineCounts,
    /// The first of each kind.
    pub remarks: Vec<Remark>,
}

impl Tally {
    pub(crate) fn new(layout: Arc<Layout>) -> Self {
        let counts = LineCounts { lines: layout.lines_above, ..LineCounts::default() };
        Self { layout, counts, remarks: Vec::new() }
    }

    /// Takes in the next block, and gives its fault.
    pub(crate) fn add(&mut self, parsed: &mut Parsed) -> Result<(), Error> {
        let fault = parsed.fault.take().map(|fault| fault.after_lines(self.counts.lines));
        self.append(parsed.counts, std::mem::take(&mut parsed.remarks));
        fault.map_or(Ok(()), Err)
    }

    /// Takes in the next part of the file, whose lines count from its own start.
    pub(crate) fn append(&mut self, counts: LineCounts, remarks: Vec<Remark>) {
        for remark in remarks {
            if self.remarks.iter().all(|known| known.kind != remark.kind) {
                self.remarks.push(Remark { line: self.counts.lines + remark.line, ..remark });
            }
        }
        self.counts += counts;
    }

    /// What another tally of the file can [append](Self::append).
    pub(crate) fn into_share(mut self) -> (LineCounts, Vec<Remark>) {
        self.counts.lines -= self.layout.lines_above;
        self.remarks.iter_mut().for_each(|remark| remark.line -= self.layout.lines_above);
        (self.counts, self.remarks)
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        let note = |it: &Remark| self.layout.note(it.line, &format!("{}{}", it.kind, it.text));
        self.layout.warnings.iter().cloned().chain(self.remarks.iter().map(note))
    }

    /// Checks the file at its end. Gives how many rows it has beyond those that a comment states, and the
    /// error if that is negative: the rest may be in the next file, as after `split`.
    pub(crate) fn end(&self) -> Result<(i128, Option<Error>), Error> {
        let (layout, found, skipped) = (&*self.layout, self.counts.edges, self.counts.other_rows);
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
