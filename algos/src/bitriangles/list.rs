//! Listing, lazily, in memory that follows the edges and never the answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use dynpipe_formats::Name;

use super::middles::{Middle, middles};
use super::ranked::Ranked;
use super::sides::Sides;
use super::{Cycle, edge};

/// Every bitriangle that the query is about.
pub(super) fn cycles(graph: &Ranked) -> impl Iterator<Item = Cycle> + Send {
    let tops = if graph.edge.is_some() { 0..0 } else { graph.tops.clone() };
    let of_tops = tops.flat_map(move |top| {
        ends(graph, top).into_iter().flat_map(move |(end, middles)| between(top, end, middles))
    });
    of_tops.chain(graph.edge.into_iter().flat_map(move |ends| edge::cycles(graph, ends)))
}

/// The middles before each end of a path from `top`.
fn ends(graph: &Ranked, top: u32) -> BTreeMap<u32, Vec<Middle>> {
    let mut ends = BTreeMap::<_, Vec<_>>::new();
    for (b, firsts) in middles(graph, top, top) {
        for &end in graph.below(b, top).iter().filter(|&&end| *firsts != [end]) {
            ends.entry(end).or_default().push((b, Arc::clone(&firsts)));
        }
    }
    ends
}

/// The bitriangles in which `end` is opposite `top`.
fn between(top: u32, end: u32, mut middles: Vec<Middle>) -> impl Iterator<Item = Cycle> {
    // Two middles close a cycle unless both have only one `a`, and the same. Such pairs are skipped
    // together, since they can be far more than the answers.
    let only_first = move |(_, firsts): &Middle| {
        let mut others = firsts.iter().filter(|&&a| a != end);
        others.next().copied().filter(|_| others.next().is_none())
    };
    middles.sort_by_key(only_first);
    let middles = Arc::<[Middle]>::from(middles);
    (0..middles.len()).flat_map(move |one| {
        let (middles, only) = (Arc::clone(&middles), only_first(&middles[one]));
        let alike = only.map_or(one + 1, |_| middles.partition_point(|it| only_first(it) <= only));
        (alike..middles.len()).flat_map(move |other| {
            let [(b, firsts), (other_b, others)] = [one, other].map(|at| middles[at].clone());
            (0..firsts.len() * others.len()).filter_map(move |at| {
                let (a, other_a) = (firsts[at / others.len()], others[at % others.len()]);
                let are_distinct = a != end && other_a != end && a != other_a;
                are_distinct.then_some([top, a, b, end, other_b, other_a])
            })
        })
    })
}

/// A bitriangle from its least left vertex, on to the lesser neighbour of that.
pub(super) fn names<'a>(mut cycle: Cycle, graph: &Ranked, sides: &'a Sides) -> [Name<'a>; 6] {
    let right_first = usize::from(!graph.is_left(cycle[0]));
    cycle.rotate_left(right_first);
    let mut names = cycle.map(|vertex| sides.name(graph.id(vertex)));
    let least =
        [2, 4].into_iter().fold(0, |least, at| if names[at] < names[least] { at } else { least });
    names.rotate_left(least);
    if names[5] < names[1] {
        names[1..].reverse();
    }
    names
}
