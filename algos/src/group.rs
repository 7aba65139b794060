//! A counting sort.

/// Items in the order of their groups, and within a group in the order in which they came.
#[derive(Default)]
pub(crate) struct Groups<T> {
    pub(crate) items: Vec<T>,
    /// Where each group starts, and last where they end.
    pub(crate) starts: Vec<usize>,
}

impl<T: Copy + Default> Groups<T> {
    /// `items` is called twice, and must give the same `(group, item)` pairs. Each group is below `groups`.
    #[inline(always)]
    pub(crate) fn new<I: Iterator<Item = (usize, T)>>(
        groups: usize,
        items: impl Fn() -> I,
    ) -> Self {
        let mut new = Self::default();
        new.refill(groups, items);
        new
    }

    /// The same, in the memory that it has.
    #[inline(always)]
    pub(crate) fn refill<I: Iterator<Item = (usize, T)>>(
        &mut self,
        groups: usize,
        items: impl Fn() -> I,
    ) {
        self.starts.clear();
        self.starts.resize(groups + 1, 0);
        // A group's size becomes its start, and then its end, which is the start of the next.
        let (next, mut total) = (&mut self.starts[1..], 0);
        items().for_each(|(group, _)| next[group] += 1);
        next.iter_mut().for_each(|size| total += std::mem::replace(size, total));
        self.items.resize(total, T::default());
        let places = &mut self.items[..];
        items().for_each(|(group, item)| {
            places[next[group]] = item;
            next[group] += 1;
        });
    }

    #[inline(always)]
    pub(crate) fn get(&self, group: usize) -> &[T] {
        &self.items[self.starts[group]..self.starts[group + 1]]
    }

    pub(crate) fn sizes(&self) -> impl Iterator<Item = usize> {
        self.starts.array_windows().map(|[start, end]| end - start)
    }
}
