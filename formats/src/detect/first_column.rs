//! First columns that hold no vertex: row names, times, counts and operations.

use super::columns::{simplify, twins};
use super::kinds::Values;
use super::sample::Row;
use crate::syntax::{excerpt, is_number, operation};

const NO_VERTEX_NAMES: [&str; 16] = [
    "time",
    "ts",
    "timestamp",
    "date",
    "datetime",
    "count",
    "freq",
    "frequency",
    "weight",
    "score",
    "row",
    "rowid",
    "index",
    "idx",
    "edgeid",
    "interactionid",
];

/// What to make of a header that is one field short of every row.
#[derive(PartialEq, Eq)]
pub(super) enum ShortHeader {
    /// R's `write.table` gives its row names no column name, and quotes them by default.
    OverQuotedRowNames,
    /// The ends look like vertices only if the first field is taken as a row name.
    OverRowNames,
    Doubtful,
}

/// Nothing if the header starts where the rows do. `ends` count along the header.
pub(super) fn short_header(header: &Row, data: &[Row], ends: [usize; 2]) -> Option<ShortHeader> {
    let first = Values::of(data, 0);
    if data.is_empty() || data.iter().any(|row| row.width() != header.width() + 1) {
        return None;
    }
    let is_quoted = |row: &Row| row.text.starts_with(b"\"");
    let is_numbered = first.are_consecutive() && matches!(data[0].field(0), b"0" | b"1");
    if is_quoted(header) && data.iter().all(is_quoted) && is_numbered {
        return Some(ShortHeader::OverQuotedRowNames);
    }
    let [as_is, shifted] = [0, 1].map(|shift| ends.map(|end| Values::of(data, end + shift)));
    let are_alike = |[a, b]: [Values<'_>; 2]| a.are_numbers() == b.are_numbers();
    if data.len() < 2 || !first.are_unique() || (are_alike(as_is) && !are_alike(shifted)) {
        return None;
    }
    let [shared, shared_if_shifted] = [as_is, shifted].map(|[a, b]| a.shared_with(b));
    if shared == 0 && (shared_if_shifted > 1 || (are_alike(shifted) && !are_alike(as_is))) {
        return Some(ShortHeader::OverRowNames);
    }
    let has_fractions = !shifted[1].all(|value| !value.contains(&b'.') || !is_number(value));
    (is_numbered || (first.rise() && shared_if_shifted >= shared && !has_fractions))
        .then_some(ShortHeader::Doubtful)
}

/// A warning, if the first two columns were taken for want of better and look like no edge. A
/// comment may have given them `names`.
pub(super) fn doubt(data: &[Row], names: &[Vec<u8>]) -> Option<String> {
    let row = data.first().filter(|_| data.iter().all(|row| row.width() > 2))?;
    let column = |at: usize| Values::of(data, at);
    let (first, second, third) = (column(0), column(1), column(2));
    let is_named_so = |at: usize| {
        let name = names.get(at).map(|name| simplify(name)).unwrap_or_default();
        NO_VERTEX_NAMES.iter().any(|word| name == *word || (word.len() > 8 && name.ends_with(word)))
    };
    let is_fraction = |value: &[u8]| value.starts_with(b"0.") && is_number(value);
    let (shared, later_shared) = (first.shared_with(second), second.shared_with(third));
    let are_names_after = second.are_words() && third.are_words();
    let is_counted = data.len() > 1 && first.are_consecutive();
    let named_pairs: Vec<_> = twins(names).map(|(columns, _)| columns).collect();

    let what = if is_named_so(0) || is_named_so(1) {
        "a comment names them otherwise"
    } else if shared == 0 && !named_pairs.is_empty() && !named_pairs.contains(&[0, 1]) {
        "a comment names another pair"
    } else if first.are_times() && shared == 0 && !second.all(|it| it.len() == row.field(0).len()) {
        "the first looks like a time"
    } else if is_counted && (are_names_after || later_shared > 2 * shared + 1) {
        "the first looks like a row number"
    } else if first.are_numbers() && are_names_after && (later_shared > 0 || row.text[0] == b' ')
        || (data.len() > 1 && first.all(is_fraction) && !second.all(is_fraction))
    {
        "the first looks like a count or a weight"
    } else {
        return None;
    };
    // Numbers are shared by chance, so those must be the next two columns.
    let pairs = (1..row.width().min(32)).flat_map(|b| (1..b).map(move |a| [a, b]));
    let mut pairs = pairs.filter(|&[a, b]| {
        column(a).shared_with(column(b)) > 0 && (row.width() == 3 || column(a).are_words())
    });
    let advice = match named_pairs.first().copied().or_else(|| pairs.next()) {
        Some([a, b]) => {
            format!("if the vertices are elsewhere, pass --columns {},{}", a + 1, b + 1)
        }
        None => "--columns A,B says where the vertices are".into(),
    };
    Some(format!("took the first two columns of `{}`, but {what}; {advice}", excerpt(&row.text)))
}

/// Whether each row of a table without a header starts with a word such as `insert` or `-`.
pub(super) fn holds_operations(data: &[Row]) -> bool {
    let is_sure = |word: &[u8]| word.len() > 2 || matches!(word, b"+" | b"-");
    let is_update = |row: &Row| row.width() > 2 && is_sure(row.field(0));
    let operations = data.iter().map(|row| operation(row.field(0)).filter(|_| is_update(row)));
    let is_vertex = Values::of(data, 0).shared_with(Values::of(data, 1)) > 0;
    operations.collect::<Option<Vec<_>>>().is_some_and(|all| all.contains(&true)) && !is_vertex
}

/// The column that a header calls `op` or the like, if its sampled values fit that.
pub(super) fn named_operation(names: &[Vec<u8>], data: &[Row], shift: usize) -> Option<usize> {
    let is_operation = |&at: &usize| match simplify(&names[at]).as_str() {
        "op" | "operation" => true,
        // Numbers under these names are more often the signs of a signed network.
        "action" | "change" | "event" | "update" => {
            Values::of(data, at + shift).all(|word| operation(word).is_some() && !is_number(word))
        }
        _ => false,
    };
    (0..names.len()).find(is_operation).map(|at| at + shift)
}
