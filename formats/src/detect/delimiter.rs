//! Finds the one delimiter of a table.

use super::columns::known_pair;
use super::sample::{self, SampleRow, are_even};
use crate::syntax::{Dialect, contains, is_number};

/// Among equals the earlier wins, being less likely to be part of a name.
const CANDIDATES: [u8; 4] = *b"\t;|,";

/// `expected` is the delimiter that the file's name or the stated format suggests.
pub(super) fn detect(sample: &[u8], base: Dialect, expected: Option<u8>) -> u8 {
    let split = |delimiter| {
        sample::rows(sample, 1, Dialect { delimiter, multiline: delimiter != b' ', ..base })
    };
    // Where every quote opens after a blank, what stands between quotes is text.
    let outside = || sample.split(|&byte| byte == b'"').step_by(2);
    let openings = memchr::memchr_iter(b'"', sample).count().div_ceil(2);
    let is_after_blank = |text: &[u8]| text.last().is_none_or(u8::is_ascii_whitespace);
    let is_quoted = openings > 0 && outside().take(openings).all(is_after_blank);
    let is_text = |mark: &u8| is_quoted && !outside().any(|text| text.contains(mark));
    let occurs = |mark: &u8| Some(*mark) != base.escape && sample.contains(mark) && !is_text(mark);
    let mut candidates =
        Vec::from_iter(CANDIDATES.into_iter().rev().filter(occurs).map(|it| (it, split(it))));
    candidates.retain(|(delimiter, rows)| {
        // A title or a bad line may lack the delimiter, but not most lines.
        let split = count(rows, splits_well);
        let ends_well =
            rows.last().is_some_and(splits_well) && *delimiter != b'\t' && rows.len() < 8;
        split > 0 && (2 * split >= rows.len() || Some(*delimiter) == expected || ends_well)
    });
    let spaced = split(b' ');
    let is_in_ids = |inner: u8| {
        let mut outer =
            candidates.iter().map(|(outer, rows)| (*outer, rows)).chain([(b' ', &spaced)]);
        outer.any(|(outer, rows)| is_inside_ids(inner, outer, rows, expected))
    };
    let inside_ids: Vec<_> = CANDIDATES.into_iter().filter(|&inner| is_in_ids(inner)).collect();
    candidates.retain(|(delimiter, _)| !inside_ids.contains(delimiter));
    let has_rivals = candidates.len() > 1;
    let best = candidates.into_iter().max_by_key(|(delimiter, rows)| {
        let is_clean = |row: &SampleRow| {
            !row.fields.iter().take(2).flatten().any(|it| CANDIDATES.contains(it))
        };
        let usual_width = rows.last().map_or(0, SampleRow::width);
        let most = |count: usize| 4 * count / rows.len().max(1);
        (
            most(count(rows, SampleRow::starts_with_integers)) >= 2,
            has_rivals && known_pair(&rows[0].fields).is_some(),
            most(count(rows, |row| splits_well(row) && row.width() == usual_width)),
            count(rows, splits_well),
            count(rows, |row| row.is_split && is_clean(row)),
            // Spreadsheets write `.csv` with semicolons as well, so only tabs get this favour.
            Some(*delimiter) == expected && *delimiter == b'\t',
        )
    });
    let Some((delimiter, rows)) = best else {
        let is_spaced = spaced.iter().any(|row| row.is_split && !row.is_misquoted);
        // Names hold spaces, so a file that should have a delimiter is split at them only if it is even.
        let is_even = are_even(spaced.get(1..).unwrap_or_default());
        let has_numbers = spaced.iter().any(SampleRow::starts_with_numbers);
        return expected.filter(|_| !(is_spaced && (is_even || has_numbers))).unwrap_or(b' ');
    };
    // Blanks win only by giving integers where the candidate does not, as in `1 2 0,5`.
    let (by_blanks, by_candidate) = (
        count(&spaced, SampleRow::starts_with_integers),
        count(&rows, SampleRow::starts_with_integers),
    );
    let mut widths = spaced.iter().filter(|row| row.starts_with_integers()).map(SampleRow::width);
    let first_width = widths.next();
    let is_even = widths.all(|width| Some(width) == first_width);
    let blanks_win = by_blanks > by_candidate
        && 2 * by_blanks >= spaced.len()
        && (by_candidate == 0 || (delimiter == b'\t' && is_even));
    let is_no_delimiter = is_inside_names(delimiter, &spaced)
        || (delimiter == b',' && spaced.iter().all(has_commas_in_weight));
    // Blanks of both kinds may be mixed.
    let is_stray_tab =
        delimiter == b'\t' && 2 * count(&rows, splits_well) <= rows.len() && are_even(&spaced);
    let is_spaced = blanks_win || (expected.is_none() && (is_no_delimiter || is_stray_tab));
    if is_spaced { b' ' } else { delimiter }
}

/// Whether `outer` splits every row alike, into names such as `sp|P01308|INS_HUMAN` that hold `inner`.
fn is_inside_ids(inner: u8, outer: u8, rows: &[SampleRow], expected: Option<u8>) -> bool {
    let count_in =
        |row: &SampleRow, column| row.field(column).iter().filter(|&&byte| byte == inner).count();
    let is_padded = |row: &SampleRow| row.fields.iter().take(2).any(|it| it.starts_with(&[inner]));
    let is_sound = |row: &SampleRow| row.width() > 1 && !row.is_misquoted && !is_padded(row);
    if inner == outer || rows.is_empty() || !are_even(rows) || !rows.iter().all(is_sound) {
        return false;
    }
    let prefix = |row: &SampleRow, column| {
        row.field(column).split(|&byte| byte == inner).next().map(<[u8]>::to_vec)
    };
    let are_alike =
        rows.iter().all(|row| count_in(row, 0) > 0 && count_in(row, 0) == count_in(row, 1));
    let has_one_prefix = rows.len() > 1
        && rows.iter().all(|row| count_in(row, 0) > 1 && prefix(row, 0) == prefix(&rows[0], 0));
    match (outer, inner) {
        // As in `New York|San Jose`, blanks split many names, so they need more evidence.
        (b' ', b'|') => are_alike && rows.iter().any(|row| prefix(row, 0) == prefix(row, 1)),
        (b' ', _) | (_, b'\t') => false,
        (b'\t', _) => {
            let is_padding =
                |row: &SampleRow| row.field(0).ends_with(&[inner]) && count_in(row, 0) == 1;
            let is_pair =
                |row: &SampleRow| row.field(0).iter().all(|&it| it == inner || it.is_ascii_digit());
            !rows.iter().any(is_padding)
                && (are_alike || (expected != Some(inner) && !rows.iter().all(is_pair)))
        }
        (_, b'|') => are_alike || has_one_prefix,
        _ => false,
    }
}

/// Whether blanks give names such as `gi|12` that hold the candidate and occur in both columns.
fn is_inside_names(delimiter: u8, spaced: &[SampleRow]) -> bool {
    let is_target = |name: &[u8]| spaced.iter().any(|row| row.field(1) == name);
    let holds = |name: &[u8]| name.contains(&delimiter) && !name.ends_with(&[delimiter]);
    are_even(spaced)
        && !spaced.iter().any(|row| row.is_misquoted)
        && spaced.iter().any(|row| holds(row.field(0)) && is_target(row.field(0)))
}

/// As in `al bo 0,5`, or in such a row without one. A delete needs no weight.
fn has_commas_in_weight(row: &SampleRow) -> bool {
    let has_comma = |at| row.field(at).contains(&b',');
    (row.width() == 3 || (row.width() == 2 && row.sign == Some(b'-')))
        && !has_comma(0)
        && !has_comma(1)
        && (is_number(row.field(2)) || !has_comma(2))
}

fn count(rows: &[SampleRow], test: impl Fn(&SampleRow) -> bool) -> usize {
    rows.iter().filter(|row| test(row)).count()
}

fn splits_well(row: &SampleRow) -> bool {
    // NetworkX writes `a b {'weight': 1, 'colour': 2}`.
    let splits_attributes = contains(row.field(0), " {'") || contains(row.field(0), " {\"");
    // Broken quoting counts against a delimiter only if nothing was split off before it.
    let splits_quotes = row.is_misquoted && row.width() < 2;
    row.is_split && !splits_attributes && !splits_quotes
}
