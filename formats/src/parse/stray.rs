//! Lines below the first row that split like rows but are none: the header of another part, or a footer.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::{Cells, Cursor, MAX_COLUMNS};
use crate::layout::TableLayout;
use crate::select::LineError;
use crate::syntax::{contains, decode, excerpt, is_digits, is_number, line_at, stated_rows};
use crate::{Error, ErrorKind};

/// A row with these ends is a header, whatever the first one was.
const USUAL_HEADERS: [[&str; 2]; 3] = [["source", "target"], ["from", "to"], ["src", "dst"]];
/// The words with which spreadsheets label a total, in lower case.
const TOTALS: &str = "total subtotal sum totale totaal totalt summe gesamt gesamtsumme ergebnis gesamtergebnis somme \
    somma suma summa razem celkem toplam yhteensä итог итого всего 合計 総計 集計 合计 总计 汇总 합계";

/// Keeps the words by which such lines are known from passing for names.
pub(crate) fn reserve_words(table: &mut TableLayout) {
    let usual =
        USUAL_HEADERS.map(|[source, _]| source).into_iter().chain(["row", "rows", "row)", "rows)"]);
    let own = table.header.iter().flatten().chain(table.names.iter().take(32));
    own.map(Vec::as_slice)
        .filter(|name| !is_digits(name))
        .chain(usual.map(str::as_bytes))
        .for_each(|word| table.selection.sieve.reserve(word));
}

/// Whether a row with these ends needs the closer look of [`repeats_header`].
#[inline(always)]
pub(super) fn is_suspect(table: &TableLayout, ends: [&[u8]; 2]) -> bool {
    ends.iter().any(|end| table.selection.sieve.is_reserved(end)) || has_total(ends)
}

/// Whether one end is empty, and the other is a label such as `Summe` or `ann Total`.
#[inline(always)]
fn has_total(ends: [&[u8]; 2]) -> bool {
    let ([label, []] | [[], label]) = ends else { return false };
    !is_digits(label) && is_total(label)
}

#[cold]
fn is_total(label: &[u8]) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| TOTALS.split(' ').collect());
    let label = decode(label).to_lowercase();
    let last = label.trim_end_matches(':').rsplit(' ').next().unwrap_or_default();
    // As in `Total général`.
    WORDS.contains(last) || label.starts_with("total ")
}

/// Whether a row with these ends repeats the header. It fails if the row is likely another header, or a footer.
#[cold]
pub(super) fn repeats_header(
    table: &TableLayout,
    mut row: Cursor<'_>,
    ends: [&[u8]; 2],
) -> Result<bool, LineError> {
    let (line, mut cells) = (line_at(row.text, row.at).0, Cells::default());
    cells.split(table.dialect, &mut row, MAX_COLUMNS);
    let is = |cell: &[u8], name: &[u8]| cell.eq_ignore_ascii_case(name);
    let are_ends = |[a, b]: [&[u8]; 2]| is(ends[0], a) && is(ends[1], b);
    let is_name = |cell: &[u8]| table.names.iter().any(|name| is(cell, name));
    let is_exact = table.selection.type_of(table.selection.columns()[0]).is_exact;
    let is_header = match table.header.as_ref().map(|names| names.each_ref().map(Vec::as_slice)) {
        // pandas numbers the columns that have no names.
        _ if ends.iter().all(|end| is_digits(end)) => false,
        Some(names) if names == ends => return Ok(true),
        Some([source, target]) if [target, source] == ends => {
            let cause =
                "is a header with the columns in another order; give its part a file of its own";
            return Err(LineError::Fatal(ErrorKind::Mismatch, cause));
        }
        _ if is_exact => return Ok(false),
        _ if !is(ends[0], ends[1]) && cells.iter(row.text).all(is_name) => true,
        _ if cells.iter(row.text).any(is_number) => false,
        _ => USUAL_HEADERS.iter().any(|pair| are_ends(pair.map(str::as_bytes))),
    };
    let has_figure = cells.iter(row.text).any(|cell| cell.iter().any(u8::is_ascii_digit));
    let is_sum = has_total(ends) && (has_figure || ends[0].ends_with(b" Total"));
    let is_sentence = ["(", " in set", " selected"].iter().any(|part| contains(line, part));
    if is_header {
        let cause = format!(
            "`{}` looks like another header; give its part a file of its own",
            excerpt(line)
        );
        Err(LineError::Refused(Error::ambiguous(cause).remedy("exact-names", "if it is an edge")))
    } else if is_sum || (is_sentence && stated_rows(line.trim_ascii()).is_some()) {
        Err(LineError::Misfit("looks like a footer"))
    } else {
        Ok(false)
    }
}
