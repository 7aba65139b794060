//! The sample sort for items of any type.

use std::cmp::Ordering;

use crate::job::Job;
use crate::{Error, Phase};

/// A run of this many items is sorted within the cache.
const RUN_ITEMS: usize = 1 << 15;
/// Every run is cut for every range, so their product must stay small beside the input.
const MOST_RUNS: usize = 512;

pub(super) fn sort<'a, T: Send + 'a>(
    items: Vec<T>,
    compare: &'a (impl Fn(&T, &T) -> Ordering + Sync),
    job: &mut Job<'_, 'a>,
) -> Result<Vec<T>, Error> {
    let (count, mut items) = (items.len(), items.into_iter());
    let length = count.div_ceil(MOST_RUNS).max(RUN_ITEMS);
    let groups = (0..count.div_ceil(length)).map(move |_| items.by_ref().take(length).collect());
    let sort = move |mut items: Vec<T>| {
        items.sort_by(compare);
        items
    };
    let runs = job.fold(Phase::Sorting, groups, move || sort, Vec::new(), Vec::push)?;

    let cuts = cuts(&runs, compare);
    let mut runs: Vec<_> = runs.into_iter().map(Vec::into_iter).collect();
    let ranges = cuts.into_iter().map(move |lengths| {
        let mut range = Vec::with_capacity(lengths.iter().sum());
        runs.iter_mut().zip(lengths).for_each(|(run, length)| range.extend(run.take(length)));
        range
    });
    job.fold(Phase::Merging, ranges, move || sort, Vec::with_capacity(count), Vec::extend)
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
