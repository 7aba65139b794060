//! The two steps of the sample sort.

use std::cmp::Ordering;
use std::io;

use crate::job::Job;
use crate::{Error, Phase};

/// Every run is cut for every range, so their product must stay small beside the input.
pub(super) const MOST_RUNS: usize = 512;

/// Makes a sorted run of each group's items.
pub(super) fn sort_runs<'a, G: Send + 'a, T: Send + 'a>(
    groups: impl Iterator<Item = G> + Send + 'a,
    load: impl Fn(G) -> Vec<T> + Copy + Send + Sync + 'a,
    compare: &'a (impl Fn(&T, &T) -> Ordering + Sync),
    job: &mut Job<'_, 'a>,
) -> Result<Vec<Vec<T>>, Error> {
    let sort = move |group| {
        let mut run = load(group);
        run.sort_by(compare);
        run
    };
    job.fold(Phase::Sorting, groups, move || sort, Vec::new(), Vec::push)
}

/// Hands `take` what `render` makes of each range of the sorted items, in order.
pub(super) fn merge<'a, T: Send + 'a, O: Send + 'a>(
    runs: Vec<Vec<T>>,
    compare: &'a (impl Fn(&T, &T) -> Ordering + Sync),
    render: fn(Vec<T>) -> O,
    job: &mut Job<'_, 'a>,
    take: impl FnMut(O) -> io::Result<()>,
) -> Result<(), Error> {
    let cuts = cuts(&runs, compare);
    let mut runs: Vec<_> = runs.into_iter().map(Vec::into_iter).collect();
    let ranges = cuts.into_iter().map(move |lengths| {
        let mut range = Vec::with_capacity(lengths.iter().sum());
        runs.iter_mut().zip(lengths).for_each(|(run, length)| range.extend(run.take(length)));
        range
    });
    let merge = move |mut range: Vec<T>| {
        range.sort_by(compare);
        render(range)
    };
    job.for_each(Phase::Merging, ranges, move || merge, take)
}

/// For each range, how many items it takes from each run. Equal items fall in one range, and there
/// stand in the order of the runs, which keeps the sort stable.
fn cuts<T>(runs: &[Vec<T>], compare: impl Fn(&T, &T) -> Ordering) -> Vec<Vec<usize>> {
    let step = (runs.iter().map(Vec::len).sum::<usize>() / runs.len().pow(2).max(1)).max(1);
    // Each run starts at another offset, or the samples of like runs would bunch.
    let sample = |(index, run)| <[T]>::iter(run).skip(index * step / runs.len()).step_by(step);
    let mut samples: Vec<_> = runs.iter().map(Vec::as_slice).enumerate().flat_map(sample).collect();
    samples.sort_by(|a, b| compare(a, b));
    let bounds = samples.into_iter().step_by(runs.len().max(1)).skip(1).map(Some).chain([None]);
    let mut rests: Vec<_> = runs.iter().map(Vec::as_slice).collect();
    let cut = |bound: Option<&T>| {
        let lengths = rests.iter_mut().map(|rest| {
            let length =
                rest.partition_point(|item| bound.is_none_or(|b| compare(item, b).is_lt()));
            *rest = &rest[length..];
            length
        });
        lengths.collect()
    };
    bounds.map(cut).collect()
}
