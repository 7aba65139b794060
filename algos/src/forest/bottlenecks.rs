//! A quick test for edges that cannot improve a forest.
//!
//! Each vertex knows the heaviest edge on its path to the root of its tree. Two vertices of one tree
//! are joined through that root, by edges no heavier than the greater of their two bottlenecks. A new
//! edge between them that is heavier still is the heaviest on a cycle, and so in no later forest.

use dynpipe_formats::Edge;

use super::edge::Weighted;
use crate::group::Groups;

/// By id. The default knows no vertex, and rules nothing out.
#[derive(Default)]
pub(super) struct Bottlenecks(Vec<Bottleneck>);

#[derive(Clone, Copy)]
struct Bottleneck {
    root: u32,
    weight: f64,
}

const IN_NO_TREE: Bottleneck = Bottleneck { root: u32::MAX, weight: f64::INFINITY };

impl Bottlenecks {
    /// The forest is in order, so each tree's root is at its lightest edge.
    pub(super) fn new(forest: &[Vec<Weighted>], id_bound: usize) -> Self {
        let ends = || forest.iter().flatten().flat_map(|edge| edge.ends().map(|end| (end, *edge)));
        let incident = Groups::new(id_bound, || ends().map(|(end, edge)| (end as usize, edge)));

        let (mut known, mut stack) = (vec![IN_NO_TREE; id_bound], Vec::new());
        for (root, _) in ends() {
            stack.push((root as usize, Bottleneck { root, weight: f64::NEG_INFINITY }));
            while let Some((vertex, reached)) = stack.pop() {
                if known[vertex].root != IN_NO_TREE.root {
                    continue;
                }
                known[vertex] = reached;
                stack.extend(incident.get(vertex).iter().map(|edge| {
                    let ([a, b], weight) = (edge.ends(), reached.weight.max(edge.weight()));
                    ((a ^ b) as usize ^ vertex, Bottleneck { root, weight })
                }));
            }
        }
        Self(known)
    }

    /// An edge that only ties is not ruled out, since names decide between equal weights.
    #[inline]
    pub(super) fn rule_out(&self, [a, b]: Edge, weight: f64) -> bool {
        let (Some(a), Some(b)) = (self.0.get(a as usize), self.0.get(b as usize)) else {
            return false;
        };
        (a.root == b.root) & (weight > a.weight) & (weight > b.weight)
    }
}

#[test]
fn only_an_edge_heavier_than_a_path_between_its_ends_is_ruled_out() {
    let forest = [([0, 1], 1.0), ([4, 5], 2.0), ([1, 2], 3.0), ([2, 3], 5.0)];
    let known = Bottlenecks::new(&[forest.map(|(ends, w)| Weighted::new(ends, w)).into()], 8);
    assert!(known.rule_out([0, 2], 4.0) && known.rule_out([3, 1], 6.0));
    for (ends, weight) in
        [([0, 2], 3.0), ([0, 3], 4.0), ([0, 4], 9.0), ([6, 7], 9.0), ([0, 8], 9.0)]
    {
        assert!(!known.rule_out(ends, weight), "{ends:?}");
    }
}
