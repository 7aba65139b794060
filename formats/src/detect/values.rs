//! The sampled cells of one column, and the type that they show.

use std::collections::HashSet;

use super::sample::{SampleRow, is_missing};
use crate::select::ValueKind;
use crate::syntax::{boolean, integer, is_integer, is_number, is_rounded, whole_float, words};

#[derive(Debug, Clone, Default)]
pub(crate) struct SampleValues(pub Vec<Vec<u8>>);

impl SampleValues {
    pub(super) fn of(rows: &[SampleRow], column: usize) -> Self {
        Self(rows.iter().map(|row| row.field(column).to_vec()).collect())
    }

    /// Those that are not missing.
    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.0.iter().map(Vec::as_slice).filter(|value| !is_missing(value))
    }

    /// False if there are none.
    pub(super) fn all(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        self.iter().next().is_some() && self.iter().all(test)
    }

    pub(super) fn distinct(&self) -> HashSet<&[u8]> {
        self.iter().collect()
    }

    /// How many distinct values also occur in the other column, as vertices do at both ends.
    pub(super) fn shared_with(&self, other: &Self) -> usize {
        self.distinct().intersection(&other.distinct()).count()
    }

    /// The type of over half of them, unless all are missing. Until the sample is whole, it must fit all.
    pub(super) fn kind(&self, is_settled: bool) -> Option<ValueKind> {
        type Test = fn(&[u8]) -> bool;
        let count = |test: Test| self.iter().filter(|value| test(value)).count();
        let all = count(|_| true);
        let tests: [(_, Test); 4] = [
            (ValueKind::Integer, |it| {
                is_integer(it) || is_rounded(it) || whole_float(it).is_some()
            }),
            (ValueKind::Number, is_number),
            (ValueKind::Boolean, |it| boolean(it).is_some()),
            (ValueKind::Time, is_date_or_clock),
        ];
        let least = if is_settled { all / 2 + 1 } else { all };
        let found = tests.into_iter().find(|&(_, test)| count(test) >= least);
        (all > 0).then(|| found.map_or(ValueKind::Text, |(kind, _)| kind))
    }

    pub(super) fn integers(&self) -> Option<Vec<u64>> {
        self.0.iter().map(|value| integer(value)).collect()
    }

    /// Whether they are integers, and each step from one to the next passes the test.
    pub(super) fn step(&self, test: impl Fn(u64, u64) -> bool) -> bool {
        self.integers().is_some_and(|numbers| numbers.array_windows().all(|&[a, b]| test(a, b)))
    }

    pub(super) fn are_consecutive(&self) -> bool {
        self.step(|a, b| a.checked_add(1) == Some(b))
    }
}

/// As `2031-05-06T10:00`, `06/05/2031` and `10:00:00` are.
fn is_date_or_clock(value: &[u8]) -> bool {
    let value = value.strip_prefix(b"[").unwrap_or(value);
    let zeroed = |&byte: &u8| if byte.is_ascii_digit() { b'0' } else { byte };
    let shape = Vec::from_iter(value.iter().take(10).map(zeroed));
    let is_clock = shape.starts_with(b"00:00:00") && shape.get(8) != Some(&b':');
    is_clock
        || words(b"0000-00-00 0000/00/00 00/00/0000 00.00.0000 00-00-0000").any(|it| it == shape)
}
