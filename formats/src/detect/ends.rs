//! Whether the first two columns are the ends, where no header says so.

use std::cmp::Reverse;

use super::candidates::Candidates;
use super::columns::twins;
use super::sample::SampleRow;
use super::values::SampleValues;
use crate::Error;
use crate::select::ValueKind;
use crate::syntax::{is_number, is_unix_time, simplify};

/// So many of the first columns may compete.
const MOST_COLUMNS: usize = 24;

/// Whether the rows have a row name before the fields that the header names, along which `ends` count. None
/// if it could be either.
pub(super) fn has_row_names(
    header: &SampleRow,
    data: &[SampleRow],
    ends: [usize; 2],
) -> Option<bool> {
    if data.is_empty() || data.iter().any(|row| row.width() != header.width() + 1) {
        return Some(false);
    }
    let first = SampleValues::of(data, 0);
    let is_numbered = first.are_consecutive() && matches!(data[0].field(0), b"0" | b"1");
    // R's `write.table` gives its row names no column name, and quotes them by default.
    if is_numbered && [header].into_iter().chain(data).all(|row| row.text.starts_with(b"\"")) {
        return Some(true);
    }
    let [as_is, shifted] = [0, 1].map(|shift| ends.map(|end| SampleValues::of(data, end + shift)));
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
    values: SampleValues,
    kind: Option<ValueKind>,
    distinct: usize,
    /// The least and the greatest, if they are integers.
    range: Option<(u64, u64)>,
    has_times: bool,
}

impl Candidate {
    fn of(values: SampleValues) -> Self {
        let (kind, distinct) = (values.kind(true), values.distinct().len());
        let range =
            values.integers().and_then(|all| Some((*all.iter().min()?, *all.iter().max()?)));
        let has_times = kind == Some(ValueKind::Time) || values.all(is_unix_time);
        Self { values, kind, distinct, range, has_times }
    }

    fn may_be_ids(&self) -> bool {
        self.kind.is_some_and(ValueKind::may_be_id)
    }

    fn overlaps(&self, other: &Self) -> Option<bool> {
        self.range.zip(other.range).map(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
    }
}

/// Refuses the first two columns if they differ in type, or another pair is a likelier edge.
pub(super) fn check_first_two(columns: &Candidates<'_>, has_sides: bool) -> Result<(), Error> {
    let data = columns.data;
    let width =
        data.iter().map(|row| 2 + row.further().count()).min().unwrap_or(0).min(MOST_COLUMNS);
    let all =
        Vec::from_iter((0..width).map(|column| Candidate::of(SampleValues::of(data, column))));
    let is_date = |at: usize| all.get(at).is_some_and(|it| it.kind == Some(ValueKind::Time));
    let [first, second, third, ..] = &all[..] else {
        if !is_date(0) || is_date(1) || has_sides {
            return Ok(());
        }
        let error = columns
            .ambiguous("the first column holds times, so the rows may be split at the wrong mark");
        let error = error
            .remedy("delimiter=space", "if they are")
            .and("columns=A,B")
            .remedy("columns=1,2", "if not");
        return Err(error);
    };
    let common = |[a, b]: [usize; 2]| all[a].values.shared_with(&all[b].values);
    let pairs = (2..width).flat_map(|b| (0..b).map(move |a| [a, b]));
    let pairs = pairs.filter(|&[a, b]| all[a].may_be_ids() && all[a].kind == all[b].kind);
    let (shared, mut pairs) = (common([0, 1]), Vec::from_iter(pairs.map(|it| (it, common(it)))));
    pairs.sort_by_key(|&([a, _], common)| (Reverse(common), all[a].kind != Some(ValueKind::Text)));

    // The top of a sorted list has only its first few sources, which share little with anything.
    let is_dense =
        |((least, most), (_, last))| least <= last && (most - least) / 4 < first.distinct as u64;
    let is_sorted_top =
        first.values.step(|a, b| a <= b) && first.range.zip(second.range).is_some_and(is_dense);
    let may_be_other =
        first.kind == Some(ValueKind::Integer) && first.distinct > 1 && !is_sorted_top;
    // Integers are shared by chance, as small weights are with ids, so they need more than names do.
    let beats = |&([a, b], common): &([usize; 2], usize)| {
        let (most, both) =
            (all[a].distinct.max(all[b].distinct), all[a].distinct + all[b].distinct);
        if all[a].kind == Some(ValueKind::Text) {
            common > shared && both - common > 2 && 2 * most >= first.distinct.min(second.distinct)
        } else {
            [a, b] == [1, 2] && may_be_other && common > (2 * shared).max(1) && 3 * common >= most
        }
    };
    let are_next_two_alike = third.distinct > 2
        && second.range.zip(third.range).is_some_and(|((_, a), (_, b))| a / 2 <= b && b / 2 <= a);
    let overlaps = [first.overlaps(second), second.overlaps(third)];
    let stands_apart = may_be_other && are_next_two_alike && overlaps == [Some(false), Some(true)];
    let is_row_number = data.len() > 3
        && first.values.are_consecutive()
        && !second.values.are_consecutive()
        && are_next_two_alike
        && (data.len() >= 20 || common([1, 2]) > shared);
    let named_pair = twins(columns.names).iter().map(|pair| pair.columns).min();
    let is_named_otherwise = columns.names.iter().take(2).any(|name| is_attribute_name(name))
        || (shared == 0 && named_pair.is_some_and(|it| it != [0, 1]));
    let have_one_length = second.values.all(|it| it.len() == data[0].field(0).len());
    let is_span = all[2..].iter().filter(|it| it.may_be_ids()).count() > 1
        && data.iter().all(|row| row.field(0) <= row.field(1));
    let differ = first.kind.zip(second.kind).is_some_and(|(a, b)| a != b);
    let has_next_names =
        third.distinct > 1 && third.kind == first.kind && !third.values.all(is_number);
    let cause = if is_named_otherwise {
        "a comment names them otherwise"
    } else if shared == 0 && (first.has_times != second.has_times || is_date(0)) && !have_one_length
    {
        "one of them looks like a time"
    } else if shared == 0 && first.has_times && second.has_times && is_span {
        "they look like a start and an end in time"
    } else if is_row_number {
        "the first looks like a row number"
    } else if shared == 0 && differ && !(has_sides && pairs.iter().all(|it| it.1 == 0)) {
        "they hold different things"
    } else if second.distinct == 1 && has_next_names {
        "the second is the same in every row"
    } else if stands_apart || pairs.iter().any(beats) {
        "another pair is a likelier edge"
    } else {
        return Ok(());
    };
    let mut error =
        columns.ambiguous(format!("the first two columns may not be the vertices, since {cause}"));
    let best = pairs.iter().map(|it| it.0).find(|&[a, _]| !all[a].has_times);
    if let Some([a, b]) = named_pair.or((is_row_number || stands_apart).then_some([1, 2])).or(best)
    {
        error = error.remedy(format!("columns={},{}", a + 1, b + 1), "if those are");
    }
    Err(error.remedy("columns=1,2", "to take them"))
}

/// Whether a column of this name holds no vertex.
fn is_attribute_name(name: &[u8]) -> bool {
    const NAMES: &str = "time ts timestamp date datetime count freq frequency weight score row rowid index idx edgeid interactionid";
    let name = simplify(name);
    NAMES.split(' ').any(|word| name == word || (word.len() > 8 && name.ends_with(word)))
}
