//! A line with a key that settles most comparisons without a look at its text.

use std::cmp::Ordering;
use std::iter;

use prefetch_index::prefetch_index;

use super::Order;
use super::number::Number;
use crate::ahead::look_ahead;
use crate::bits::first_bytes;

/// How many lines ahead the text is fetched.
const LOOKAHEAD: usize = 16;

pub(super) struct Line<'a> {
    /// Lines with different keys are in the order of their keys.
    key: u64,
    /// Without the line feed.
    pub(super) text: &'a [u8],
}

impl<'a> Line<'a> {
    /// All lines have the same first `shared` bytes, which a key would waste.
    pub(super) fn new(line: &'a [u8], order: Order, shared: usize) -> Self {
        let text = line.strip_suffix(b"\n").unwrap_or(line);
        let key = match order {
            Order::Bytes => first_bytes(&text[shared..]),
            Order::Numeric => Number::leading(text).key(),
        };
        Self { key, text }
    }

    #[inline]
    pub(super) fn compare(&self, other: &Self, order: Order) -> Ordering {
        self.key.cmp(&other.key).then_with(|| match order {
            Order::Bytes => self.text.cmp(other.text),
            Order::Numeric if Number::is_exact(self.key) => Ordering::Equal,
            Order::Numeric => Number::leading(self.text).compare(&Number::leading(other.text)),
        })
    }
}

/// The number of bytes that all lines start with, as dates and addresses do.
pub(super) fn shared_start<'a>(mut lines: impl Iterator<Item = &'a [u8]>) -> usize {
    let first = lines.next().unwrap_or_default();
    let mut shared = first.strip_suffix(b"\n").unwrap_or(first);
    while !shared.is_empty()
        && let Some(line) = lines.find(|line| !line.starts_with(shared))
    {
        shared = &shared[..iter::zip(shared, line).take_while(|(a, b)| a == b).count()];
    }
    shared.len()
}

pub(super) fn join(lines: &[Line<'_>]) -> Vec<u8> {
    let mut joined = Vec::with_capacity(lines.iter().map(|line| line.text.len() + 1).sum());
    for line in look_ahead(lines, LOOKAHEAD, |later| prefetch_index(later.text, 0)) {
        joined.extend_from_slice(line.text);
        joined.push(b'\n');
    }
    joined
}
