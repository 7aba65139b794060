//! The second half of a counting sort.

/// Writes each item to the next place of its group in `grouped`, given the size of every group. Gives
/// where each group starts, and last where they end.
#[inline(always)]
pub(crate) fn scatter<T>(
    sizes: Vec<usize>,
    items: impl Iterator<Item = (usize, T)>,
    grouped: &mut [T],
) -> Vec<usize> {
    // A group's start is kept one place on, and has become its end once the group is filled.
    let (mut starts, mut total) = (Vec::with_capacity(sizes.len() + 1), 0);
    starts.push(0);
    for size in sizes {
        starts.push(total);
        total += size;
    }
    items.for_each(|(group, item)| {
        let next = &mut starts[group + 1];
        grouped[*next] = item;
        *next += 1;
    });
    starts
}
