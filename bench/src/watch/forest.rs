//! A spanning forest after each update. The answer is the digest of every weight.

use std::collections::HashSet;
use std::rc::Rc;

use dynpipe_algos::generate;
use dynpipe_algos::live::{Watch, WeightedUpdate};

use crate::comparison::{digest, lazy};
use crate::cores::pinned;
use crate::{Comparison, Size};

/// The weight first, so that edges sort by it.
type Weighted = (u32, [u32; 2]);

/// A graph, and then changes that in turn delete a random edge and insert a new one.
struct Stream {
    first: Vec<Weighted>,
    changes: Vec<(bool, Weighted)>,
}

impl Stream {
    fn new(edges: impl Iterator<Item = [u32; 2]>, count: usize, changes: usize) -> Self {
        let (mut seen, mut random) = (HashSet::new(), fastrand::Rng::with_seed(1));
        let distinct = edges.filter(|&[a, b]| a != b && seen.insert([a.min(b), a.max(b)]));
        let mut all = Vec::from_iter(distinct.map(|ends| (random.u32(..1_000_000), ends)));
        random.shuffle(&mut all);
        let (first, mut present) = (all[..count].to_vec(), all[..count].to_vec());
        let changes = all[count..count + changes / 2].iter().flat_map(|&new| {
            let old = std::mem::replace(&mut present[random.usize(..count)], new);
            [(false, old), (true, new)]
        });
        Self { first, changes: changes.collect() }
    }

    fn updates(&self) -> impl Iterator<Item = WeightedUpdate<u32>> + Send {
        let insert = |(weight, [a, b]): Weighted| WeightedUpdate::Insert(a, b, weight.into());
        let changes = self.changes.iter().flat_map(move |&(is_insert, edge @ (_, [a, b]))| {
            let change = if is_insert { insert(edge) } else { WeightedUpdate::Delete(a, b) };
            [change, WeightedUpdate::Report]
        });
        self.first.iter().copied().map(insert).chain(changes)
    }

    fn piped(&self, workers: usize) -> u64 {
        (Watch::minimum_forest().config(pinned(workers)))
            .run_weighted(self.updates(), |reports| {
                // The pipe reports once more at the end.
                let weights = reports.take(self.changes.len()).filter_map(|report| report.weight());
                digest(weights.map(|weight| weight as u64))
            })
            .expect("the engine starts")
    }

    fn sequential(&self) -> u64 {
        let mut graph = Watch::minimum_forest().sequential();
        let reports =
            self.updates().filter_map(|update| graph.apply_weighted(update).expect("it fits"));
        digest(reports.filter_map(|report| report.weight()).map(|weight| weight as u64))
    }

    /// Keeps the edges sorted, so that a report costs only the unions.
    fn kruskal(&self) -> u64 {
        let mut sorted = self.first.clone();
        sorted.sort_unstable();
        let all = sorted.iter().chain(self.changes.iter().map(|(_, edge)| edge));
        let bound = all.flat_map(|&(_, ends)| ends).max().map_or(0, |last| last + 1);
        let mut parents = Vec::new();
        digest(self.changes.iter().map(|&(_, edge)| {
            match sorted.binary_search(&edge) {
                Ok(at) => _ = sorted.remove(at),
                Err(at) => sorted.insert(at, edge),
            }
            parents.clear();
            parents.extend(0..bound);
            let kept = sorted.iter().filter(|&&(_, ends)| unite(&mut parents, ends));
            kept.map(|&(weight, _)| u64::from(weight)).sum()
        }))
    }
}

/// Rem's union with splicing. Tells whether the ends were in different sets.
fn unite(parents: &mut [u32], [mut a, mut b]: [u32; 2]) -> bool {
    while parents[a as usize] != parents[b as usize] {
        if parents[a as usize] < parents[b as usize] {
            (a, b) = (b, a);
        }
        let lower = parents[b as usize];
        let above = std::mem::replace(&mut parents[a as usize], lower);
        if above == a {
            return true;
        }
        a = above;
    }
    false
}

pub(super) fn comparisons(size: Size) -> impl Iterator<Item = Comparison> {
    let (count, changes, scale, side) = size.pick((1000, 200, 9, 32), (100_000, 20_000, 14, 300));
    ["uniform", "kron", "grid", "band"].into_iter().map(move |shape| {
        let lines = 2 * count as u64;
        let stream = lazy(move || match shape {
            "uniform" => Stream::new(generate::uniform(1 << scale, lines, 1), count, changes),
            "kron" => Stream::new(generate::kron(scale, lines, 1), count, changes),
            "grid" => Stream::new(generate::grid([side; 2], 0.65, 0.05, 1), count, changes),
            // Every cut has few edges and two large sides, which is the worst for a search.
            _ => {
                let band = (0..(count + changes) as u32).map(|at| [at / 6, at / 6 + 1 + at % 6]);
                Stream::new(band, count, changes)
            }
        });
        let about = format!("{count} edges, and then {changes} updates with a report after each.");
        let known = Rc::clone(&stream);
        Comparison::new(format!("watch/forest/{shape}"), about, lazy(move || known.sequential()))
            .with_input("pipe, 2 workers", &stream, |stream| stream.piped(2))
            .with_input("pipe, 1 worker", &stream, |stream| stream.piped(1))
            .with_input("sequential, one report at a time", &stream, Stream::sequential)
            .with_input("Kruskal on sorted edges", &stream, Stream::kruskal)
    })
}
