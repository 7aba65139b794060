//! The paths of two edges from one vertex, by their far end.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ranked::Ranked;

/// The second vertex `b` of some paths `top–a–b–end`, and each `a` that leads there.
pub(super) type Middle = (u32, Arc<[u32]>);

/// The middles of the paths `start–a–b` that keep below `bound`. Their `a` are in ascending order.
pub(super) fn middles(graph: &Ranked, start: u32, bound: u32) -> BTreeMap<u32, Arc<[u32]>> {
    let mut firsts = BTreeMap::<_, Vec<_>>::new();
    for &a in graph.below(start, bound) {
        graph.below(a, bound).iter().for_each(|&b| firsts.entry(b).or_default().push(a));
    }
    firsts.into_iter().map(|(b, firsts)| (b, firsts.into())).collect()
}
