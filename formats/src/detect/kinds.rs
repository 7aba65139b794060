//! What the sampled values of a column are like.

use std::collections::HashSet;

use super::sample::{Row, is_missing};
use crate::syntax::{integer, is_number};

#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    rows: &'a [Row],
    column: usize,
}

impl<'a> Values<'a> {
    pub(super) fn of(rows: &'a [Row], column: usize) -> Self {
        Self { rows, column }
    }

    fn iter(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        self.rows.iter().map(move |row| row.field(self.column))
    }

    pub(super) fn all(self, test: impl Fn(&[u8]) -> bool) -> bool {
        self.iter().all(test)
    }

    fn distinct(self) -> HashSet<&'a [u8]> {
        self.iter().filter(|value| !is_missing(value)).collect()
    }

    /// How many distinct values also occur in the other column, as vertices do at both ends.
    pub(super) fn shared_with(self, other: Self) -> usize {
        self.distinct().intersection(&other.distinct()).count()
    }

    pub(super) fn are_unique(self) -> bool {
        self.distinct().len() == self.rows.len()
    }

    pub(super) fn are_numbers(self) -> bool {
        self.all(is_number)
    }

    pub(super) fn are_words(self) -> bool {
        self.all(|value| !value.is_empty() && !is_number(value))
    }

    /// Whether they are integers, and each step from one to the next passes the test.
    fn step(self, test: impl Fn(u64, u64) -> bool) -> bool {
        let numbers = self.iter().map(integer).collect::<Option<Vec<_>>>();
        numbers.is_some_and(|numbers| numbers.array_windows().all(|&[a, b]| test(a, b)))
    }

    pub(super) fn rise(self) -> bool {
        self.step(|a, b| a < b)
    }

    pub(super) fn are_consecutive(self) -> bool {
        self.step(|a, b| a.checked_add(1) == Some(b))
    }

    /// Whether they are dates, times of day, or Unix times.
    pub(super) fn are_times(self) -> bool {
        self.all(is_date_or_clock) || self.all(is_unix_time)
    }
}

/// As `2031-05-06T10:00`, `06/05/2031` and `10:00:00` are.
fn is_date_or_clock(value: &[u8]) -> bool {
    let value = value.strip_prefix(b"[").unwrap_or(value);
    let shape: Vec<_> = value
        .iter()
        .take(10)
        .map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte })
        .collect();
    let is_clock = shape.starts_with(b"00:00:00") && shape.get(8) != Some(&b':');
    is_clock
        || ["0000-00-00", "0000/00/00", "00/00/0000", "00.00.0000", "00-00-0000"]
            .iter()
            .any(|date| shape == date.as_bytes())
}

/// Seconds from 2001 to 2033, or a thousandth, a millionth or a billionth of them.
fn is_unix_time(value: &[u8]) -> bool {
    let digits = value.iter().take_while(|byte| byte.is_ascii_digit()).count();
    value.starts_with(b"1") && matches!(digits, 10 | 13 | 16 | 19) && is_number(value)
}
