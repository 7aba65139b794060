//! Looking ahead in a list, so that the cache misses of its lookups overlap.

/// The items in order. Before each, `fetch` gets the one that comes `distance` later, if there is one.
#[inline(always)]
pub(crate) fn look_ahead<T>(
    items: &[T],
    distance: usize,
    mut fetch: impl FnMut(&T),
) -> impl Iterator<Item = &T> {
    items.iter().enumerate().map(
        #[inline(always)]
        move |(at, item)| {
            if let Some(later) = items.get(at + distance) {
                fetch(later);
            }
            item
        },
    )
}
