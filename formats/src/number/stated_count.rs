//! Holds a file to the number of entries that its top stated.

use crate::layout::{Body, Layout, StatedCount};
use crate::{Error, ErrorKind};

/// A header's count must hold. A comment's gives at most a warning.
pub(super) fn check(layout: &Layout, found: u64, skipped: u64) -> Result<Option<String>, Error> {
    let Some(StatedCount { entries, line }) = layout.stated_count else { return Ok(None) };
    // A skipped line may have been an entry.
    let fits = |expected: u64| (found..=found + skipped).contains(&expected);
    let (holds, stated) = match layout.body {
        Body::MatrixMarket { .. } => (fits(entries), format!("{entries} entries")),
        // Writers disagree on whether an edge listed in both directions counts once or twice.
        Body::Dimacs => {
            let holds = fits(entries)
                || fits(entries.saturating_mul(2))
                || (entries % 2 == 0 && fits(entries / 2));
            (holds, format!("{entries} edges"))
        }
        Body::Metis(_) => {
            let ends = entries.saturating_mul(2);
            (
                found == ends || (skipped > 0 && found < ends),
                format!("{entries} edges, so {ends} neighbours"),
            )
        }
        _ => {
            let warning = format!(
                "{}: line {line}: the comment states {entries} edges, but the file has only {found}",
                layout.report.name
            );
            return Ok((found + skipped < entries).then_some(warning));
        }
    };
    if holds {
        return Ok(None);
    }
    let cause = format!(
        "the header declares {stated}, but the file has {found}; it is truncated or damaged, or \
         needs another --format"
    );
    Err(Error::new(ErrorKind::Mismatch, cause).at_line(line))
}

/// Warns if the first row of an edge list turns out to count the rows below it.
pub(super) fn doubt_counts(layout: &Layout, found: u64) -> Option<String> {
    let StatedCount { line, .. } =
        layout.counts.filter(|counts| Some(counts.entries) == found.checked_sub(1))?;
    Some(format!(
        "{}: line {line}: took this row as an edge, though it also counts the rows below it; if it \
         is no edge, pass --header --columns 1,2",
        layout.report.name
    ))
}
