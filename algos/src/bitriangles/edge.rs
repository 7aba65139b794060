//! The bitriangles through one edge, whose ends have the last two ranks.
//!
//! Each is `left–a–b–c–d–right`. Once the opposite edge `b–c` is fixed, `a` and `d` are of different
//! sides, and so are chosen independently.

use std::sync::Arc;

use super::Cycle;
use super::middles::{Middle, middles};
use super::ranked::Ranked;
use crate::{Error, Phase, Runner};

/// Takes at most one pass over the edges, so it stays on this thread.
pub(super) fn count(graph: &Ranked, edge: [u32; 2], runner: &mut Runner) -> Result<u128, Error> {
    runner.control.begin(Phase::Counting, None);
    opposites(graph, edge)
        .try_fold(0, |count, ends| runner.control.check().map(|()| count + choices(&ends)))
}

pub(super) fn cycles(graph: &Ranked, edge: [u32; 2]) -> impl Iterator<Item = Cycle> + Send {
    // Those that close no cycle are skipped whole, since their pairs can be far more than the answers.
    let closing = opposites(graph, edge).filter(|ends| choices(ends) > 0);
    closing.flat_map(move |[(b, firsts), (c, lasts)]| {
        (0..firsts.len() * lasts.len()).filter_map(move |at| {
            let (a, d) = (firsts[at / lasts.len()], lasts[at % lasts.len()]);
            (a != c && d != b).then_some([edge[0], a, b, c, d, edge[1]])
        })
    })
}

/// Each edge `b–c`, with the `a` that lead to its `b` and the `d` that lead to its `c`.
fn opposites(graph: &Ranked, [left, right]: [u32; 2]) -> impl Iterator<Item = [Middle; 2]> + Send {
    let [from_left, from_right] = [left, right].map(|end| middles(graph, end, left.min(right)));
    from_left.into_iter().flat_map(move |(b, firsts)| {
        let onward = graph.neighbours(b).iter().filter_map(|c| from_right.get_key_value(c));
        let ends = onward.map(|(&c, lasts)| [(b, Arc::clone(&firsts)), (c, Arc::clone(lasts))]);
        Vec::from_iter(ends)
    })
}

/// The number of bitriangles that have this opposite edge.
fn choices([(b, firsts), (c, lasts)]: &[Middle; 2]) -> u128 {
    let without = |set: &[u32], vertex| set.len() - usize::from(set.binary_search(vertex).is_ok());
    without(firsts, c) as u128 * without(lasts, b) as u128
}
