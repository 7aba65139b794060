//! Putting ids in the order of their names.
//!
//! Samples cut the names into ranges. Within one, names mostly differ soon after the start that they
//! share, so eight bytes from there settle most comparisons without a look at the text.

use std::iter;
use std::sync::Arc;

use dynpipe_formats::Name;

use super::VertexNames;
use crate::bits::first_bytes;
use crate::group::Groups;
use crate::job::Job;
use crate::{Error, Phase};

/// A part and a range each fit the cache.
const PART_IDS: usize = if cfg!(test) { 1 << 6 } else { 1 << 15 };
const RANGE_IDS: usize = PART_IDS / 4;
/// Every part is cut for every range, so their product must stay small beside the ids.
const MOST_RANGES: usize = 1 << 10;
const SAMPLES_PER_RANGE: usize = 8;

pub(super) fn sort<'a>(
    names: &'a VertexNames,
    ids: Vec<u32>,
    job: &mut Job<'_, 'a>,
) -> Result<Vec<u32>, Error> {
    let wanted = (ids.len() / RANGE_IDS).clamp(1, MOST_RANGES) * SAMPLES_PER_RANGE;
    let mut samples =
        Vec::from_iter(ids.iter().step_by(ids.len() / wanted + 1).map(|&id| names.name(id)));
    samples.sort_unstable();
    let cuts = Arc::<[_]>::from_iter(samples.into_iter().step_by(SAMPLES_PER_RANGE).skip(1));

    let (ranges, count, ids) = (cuts.len() + 1, ids.len(), Arc::new(ids));
    let cut = move |first| {
        let part = &ids[first..count.min(first + PART_IDS)];
        let range = |name| cuts.partition_point(|cut| *cut <= name);
        let of_ids = Vec::from_iter(part.iter().map(|&id| range(names.name(id))));
        Groups::new(ranges, || of_ids.iter().copied().zip(part.iter().copied()))
    };
    let firsts = (0..count).step_by(PART_IDS);
    let parts =
        Arc::new(job.fold(Phase::Sorting, firsts, move || cut.clone(), Vec::new(), Vec::push)?);

    let sort = move |range| {
        sort_range(names, Vec::from_iter(parts.iter().flat_map(|part| part.get(range)).copied()))
    };
    job.fold(
        Phase::Merging,
        0..ranges,
        move || sort.clone(),
        Vec::with_capacity(count),
        Vec::extend,
    )
}

fn sort_range(names: &VertexNames, ids: Vec<u32>) -> Vec<u32> {
    let named = Vec::from_iter(ids.iter().map(|&id| names.name(id)));
    let mut keyed = Vec::from_iter(keys(&named).into_iter().zip(0u32..));
    keyed.sort_unstable_by_key(|&(key, _)| key);
    for ties in keyed.chunk_by_mut(|a, b| a.0 == b.0) {
        ties.sort_unstable_by_key(|&(_, at)| named[at as usize]);
    }
    keyed.into_iter().map(|(_, at)| ids[at as usize]).collect()
}

/// Names with different keys are in the order of their keys.
fn keys(names: &[Name<'_>]) -> Vec<u64> {
    let Some(texts) = names.iter().map(Name::as_text).collect::<Option<Vec<_>>>() else {
        // Integers come before all other names.
        return names.iter().map(|name| name.as_integer().unwrap_or(u64::MAX)).collect();
    };
    let shared = |a: &[u8], b: &[u8]| iter::zip(a, b).take_while(|(a, b)| a == b).count();
    let first = texts.first().copied().unwrap_or_default();
    let start = texts.iter().fold(first.len(), |start, text| shared(&first[..start], text));
    texts.into_iter().map(|text| first_bytes(&text[start..])).collect()
}

#[test]
fn ids_come_in_the_order_of_their_names() {
    use dynpipe_formats::{Input, Options};

    use crate::{Graph, Runner};

    let mut random = fastrand::Rng::with_seed(1);
    let starts =
        ["", "9999999999999999999", "u", "a start that is long ", "a start that is longer"];
    for kinds in 1..=starts.len() {
        let mut name =
            || format!("{}{}", starts[random.usize(..kinds)], random.u64(..) >> random.u32(..64));
        let text = String::from_iter((0..500).map(|_| format!("{},{}\n", name(), name())));
        let text = format!("from,to\n{text}");
        let graph = Graph::read(
            [Input::bytes("g.csv", text.as_bytes())],
            &Options::default().exact_names(true),
        );
        let mut runner = Runner::default().config(dynpipe::Config::new().workers(3));
        let (edges, names) = runner.job(None, |job| graph?.load(job)).unwrap();
        let mut ids = edges.into_flattened();
        let sorted = runner.job(None, |job| sort(&names, ids.clone(), job)).unwrap();
        ids.sort_by_key(|&id| names.name(id));
        assert_eq!(sorted, ids);
    }
}
