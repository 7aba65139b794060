//! Whether the first two columns are the ends, where no header says so.

use super::columns::{simplify, twins};
use super::sample::Row;
use super::selection::Columns;
use super::values::Values;
use crate::select::Kind;
use crate::syntax::{is_number, is_unix_time};
use crate::{Error, ErrorKind};

/// So many of the first columns may compete.
const MOST_COLUMNS: usize = 24;

/// Whether the rows have a row name before the fields that the header names, along which `ends` count. None
/// if it could be either.
pub(super) fn has_row_names(header: &Row, data: &[Row], ends: [usize; 2]) -> Option<bool> {
    if data.is_empty() || data.iter().any(|row| row.width() != header.width() + 1) {
        return Some(false);
    }
    let first = Values::of(data, 0);
    let is_numbered = first.are_consecutive() && matches!(data[0].field(0), b"0" | b"1");
    // R's `write.table` gives its row names no column name, and quotes them by default.
    if is_numbered && [header].into_iter().chain(data).all(|row| row.text.starts_with(b"\"")) {
        return Some(true);
    }
    let [as_is, shifted] = [0, 1].map(|shift| ends.map(|end| Values::of(data, end + shift)));
    let [is_alike, is_alike_shifted] =
        [&as_is, &shifted].map(|[a, b]| a.kind(true) == b.kind(true));
    let [shared, shared_if_shifted] = [&as_is, &shifted].map(|[a, b]| a.shared_with(b));
    if first.distinct().len() < data.len() || !is_alike_shifted {
        Some(false)
    } else if !is_alike || (shared == 0 && shared_if_shifted > 1) {
        Some(true)
    } else {
        let could_be = is_numbered || (first.step(|a, b| a < b) && shared_if_shifted >= shared);
        (!could_be).then_some(false)
    }
}

struct Candidate {
    values: Values,
    kind: Option<Kind>,
    distinct: usize,
}

/// Refuses the first two columns if they differ in type, or another pair is a likelier edge.
pub(super) fn check_first_two(
    columns: &Columns<'_>,
    data: &[Row],
    is_bipartite: bool,
) -> Result<(), Error> {
    let own_width = |row: &Row| 2 + row.further().count();
    let width = data.iter().map(own_width).min().unwrap_or(0).min(MOST_COLUMNS);
    if width < 3 {
        return Ok(());
    }
    let all = Vec::from_iter((0..width).map(|column| {
        let values = Values::of(data, column);
        Candidate { kind: values.kind(true), distinct: values.distinct().len(), values }
    }));
    let (first, second, third) = (&all[0], &all[1], &all[2]);
    let shared = first.values.shared_with(&second.values);
    let are_ids = |it: &Candidate| matches!(it.kind, Some(Kind::Integer | Kind::Text));
    let pairs = (2..width).flat_map(|b| (0..b).map(move |a| [a, b]));
    let pairs = pairs.filter(|&[a, b]| are_ids(&all[a]) && all[a].kind == all[b].kind);
    let mut pairs =
        Vec::from_iter(pairs.map(|[a, b]| ([a, b], all[a].values.shared_with(&all[b].values))));
    pairs.sort_by_key(|&([a, _], common)| {
        (std::cmp::Reverse(common), all[a].kind != Some(Kind::Text))
    });

    let range = |it: &Candidate| {
        it.values.integers().and_then(|all| Some(*all.iter().min()?..=*all.iter().max()?))
    };
    let overlap =
        |a, b| range(a).zip(range(b)).map(|(a, b)| a.start() <= b.end() && b.start() <= a.end());
    // The top of a sorted list has only its first few sources, which share little with anything.
    let is_sorted_top = first.values.step(|a, b| a <= b)
        && range(first).zip(range(second)).is_some_and(|(own, ids)| {
            own.start() <= ids.end() && (own.end() - own.start()) / 4 < first.distinct as u64
        });
    let may_be_other = first.kind == Some(Kind::Integer) && first.distinct > 1 && !is_sorted_top;
    // Integers are shared by chance, as small weights are with ids, so they need more than names do.
    let beats = |&([a, b], common): &([usize; 2], usize)| {
        let most = all[a].distinct.max(all[b].distinct);
        match all[a].kind {
            Some(Kind::Text) => {
                common > shared
                    && all[a].distinct + all[b].distinct - common > 2
                    && 2 * most >= first.distinct.min(second.distinct)
            }
            _ => {
                [a, b] == [1, 2]
                    && may_be_other
                    && common > (2 * shared).max(1)
                    && 3 * common >= most
            }
        }
    };
    let largest = |it| range(it).map(|range| *range.end());
    let are_next_two_alike = third.distinct > 2
        && largest(second).zip(largest(third)).is_some_and(|(a, b)| a / 2 <= b && b / 2 <= a);
    let stands_apart = may_be_other
        && are_next_two_alike
        && overlap(first, second) == Some(false)
        && overlap(second, third) == Some(true);
    let is_row_number = data.len() > 3
        && first.values.are_consecutive()
        && !second.values.are_consecutive()
        && are_next_two_alike
        && (data.len() >= 20 || second.values.shared_with(&third.values) > shared);
    let has_times = |it: &Candidate| it.kind == Some(Kind::Time) || it.values.all(is_unix_time);
    let named_pair = twins(columns.names).map(|(pair, _)| pair).min();
    let cause = if columns.names.iter().take(2).any(|name| is_attribute_name(name))
        || (shared == 0 && named_pair.is_some_and(|it| it != [0, 1]))
    {
        "a comment names them otherwise"
    } else if has_times(first) != has_times(second)
        && shared == 0
        && !second.values.all(|it| it.len() == data[0].field(0).len())
    {
        "one of them looks like a time"
    } else if width > 3
        && shared == 0
        && has_times(first)
        && has_times(second)
        && all[2..].iter().filter(|it| are_ids(it)).count() > 1
        && data.iter().all(|row| row.field(0) <= row.field(1))
    {
        "they look like a start and an end in time"
    } else if is_row_number {
        "the first looks like a row number"
    } else if first.kind.zip(second.kind).is_some_and(|(a, b)| a != b)
        && shared == 0
        && !(is_bipartite && pairs.iter().all(|it| it.1 == 0))
    {
        "they hold different things"
    } else if data.len() > 1
        && second.distinct == 1
        && third.distinct > 1
        && third.kind == first.kind
        && !third.values.all(is_number)
    {
        "the second is the same in every row"
    } else if stands_apart || pairs.iter().any(beats) {
        "another pair is a likelier edge"
    } else {
        return Ok(());
    };
    let error = columns.refuse(
        ErrorKind::Ambiguous,
        &format!("the first two columns may not be the vertices, since {cause}"),
    );
    let likely = named_pair
        .into_iter()
        .chain((is_row_number || stands_apart).then_some([1, 2]))
        .chain(pairs.iter().map(|it| it.0).filter(|&[a, _]| !has_times(&all[a])));
    let error = likely.take(1).fold(error, |error, [a, b]| {
        error.remedy(&[&format!("columns={},{}", a + 1, b + 1)], "if those are")
    });
    Err(error.remedy(&["columns=1,2"], "to take them"))
}

/// Whether a column of this name holds no vertex.
fn is_attribute_name(name: &[u8]) -> bool {
    const NAMES: &str = "time ts timestamp date datetime count freq frequency weight score row rowid index idx edgeid interactionid";
    let name = simplify(name);
    NAMES.split(' ').any(|word| name == word || (word.len() > 8 && name.ends_with(word)))
}
