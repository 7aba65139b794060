//! The items that a filter may deal with at once.

use std::collections::VecDeque;
use std::mem;

/// Adjacent items with no result or mark between them, for [`Filter::batch`](crate::Filter::batch).
///
/// Where runs begin and end depends on the schedule, so nothing else may depend on it.
///
/// ```
/// # use dynpipe::Run;
/// # struct Sieve(u64);
/// # impl Sieve {
/// fn batch(&mut self, run: Run<u64>) {
///     run.retain(|number| *number % self.0 != 0);
/// }
/// # }
/// ```
#[derive(Debug)]
pub struct Run<'a, T> {
    pub(crate) waiting: &'a mut VecDeque<T>,
    /// Empty at first.
    pub(crate) passed: &'a mut VecDeque<T>,
}

impl<T> Run<'_, T> {
    /// The items, to look at or to change.
    #[inline]
    pub fn items(&mut self) -> &mut [T] {
        self.waiting.make_contiguous()
    }

    /// Passes every item on.
    #[inline]
    pub fn pass(self) {
        mem::swap(self.waiting, self.passed);
    }

    /// Passes on the first `count` items, and drops the others.
    #[inline]
    pub fn pass_first(self, count: usize) {
        self.waiting.truncate(count);
        self.pass();
    }

    /// Drops every item.
    #[inline]
    pub fn discard(self) {
        self.waiting.clear();
    }

    /// Passes on the items for which `passes` is true, and drops the others.
    #[inline]
    pub fn retain(self, mut passes: impl FnMut(&mut T) -> bool) {
        mem::swap(self.waiting, self.passed);
        let items = Vec::from(mem::take(self.passed));
        let mut retained = Retained { items, kept: 0, passed: self.passed };
        let Retained { items, kept, .. } = &mut retained;
        items.retain_mut(|item| {
            let keep = passes(item);
            if keep {
                *kept += 1;
            }
            keep
        });
    }
}

/// Hands over the kept items even after a panic, as calls on single items would have.
struct Retained<'a, T> {
    items: Vec<T>,
    kept: usize,
    passed: &'a mut VecDeque<T>,
}

impl<T> Drop for Retained<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.items.truncate(self.kept);
        *self.passed = mem::take(&mut self.items).into();
    }
}
