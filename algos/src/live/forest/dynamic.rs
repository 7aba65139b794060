//! A minimum spanning forest under inserts, deletes and changes of weight.
//!
//! An insert that closes a cycle pushes out the heaviest edge on it. An edge outside the forest is a
//! *spare*. When a forest edge goes, the lightest spare across the cut replaces it, and two searches for
//! that run side by side until one ends:
//!
//! - A walk over each of the two trees, which has met every such spare once it has covered the smaller.
//! - A scan of the spares by weight. It starts at the lost edge's, since no lighter one can cross the cut.
//!
//! The walk is short if one tree is small. If both are large, many spares usually cross, and the scan is
//! short.

use std::collections::BTreeSet;

use super::neighbours::{Neighbours, Walk};
use super::paths::{NodeId, Paths};
use crate::forest::{Sets, Sum, Total, Weighted};
use crate::live::Edge;

/// Each of the two walks looks at this many edges in about half the time of one step of the scan.
const WALK_EDGES: usize = 64;
/// The weight of a vertex's node, so that the heaviest node of a path is an edge's.
const NO_WEIGHT: f64 = f64::NEG_INFINITY;

#[derive(Clone, Copy)]
struct Link {
    edge: Weighted,
    /// Its node, if it is in the forest.
    node: Option<NodeId>,
}

#[derive(Default)]
pub(super) struct Dynamic {
    /// By slot.
    links: Vec<Option<Link>>,
    /// With their slots.
    spares: BTreeSet<(Weighted, u32)>,
    /// It has a node for each vertex, and one for each edge of the forest.
    paths: Paths,
    /// By vertex.
    vertex_nodes: Vec<NodeId>,
    /// By the node of an edge.
    slots: Vec<u32>,
    neighbours: Neighbours,
    walks: [Walk; 2],
    edge_count: u64,
    sum: Sum,
    /// Counts the rounds of the searches.
    pub rounds: u64,
}

impl Dynamic {
    /// Takes edges in order, with their slots.
    pub(super) fn of(edges: impl Iterator<Item = (Weighted, u32)> + Clone) -> Self {
        let (mut dynamic, mut spares) = (Self::default(), Vec::new());
        edges.clone().for_each(|(edge, slot)| dynamic.register(slot, edge));
        let sets = Sets::new(dynamic.vertex_nodes.len());
        for (edge, slot) in edges {
            match sets.unite(edge.ends()) {
                true => dynamic.link(slot),
                false => spares.push((edge, slot)),
            }
        }
        Self { spares: spares.into_iter().collect(), ..dynamic }
    }

    /// The number of edges, in the forest or not.
    pub(super) fn len(&self) -> usize {
        self.edge_count as usize + self.spares.len()
    }

    /// With their slots.
    pub(super) fn edges(&self) -> impl Iterator<Item = (Weighted, u32)> {
        self.links.iter().zip(0..).filter_map(|(link, slot)| Some(((*link)?.edge, slot)))
    }

    /// Those of the forest.
    pub(super) fn edges_and_weight(&self) -> (u64, Total) {
        (self.edge_count, self.sum.total())
    }

    /// Gives a slot an edge, gives its edge another weight, or takes its edge away.
    pub(super) fn set(&mut self, slot: u32, edge: Option<Weighted>) {
        match edge {
            Some(edge) => self.insert(slot, edge),
            None => self.delete(slot),
        }
    }

    fn insert(&mut self, slot: u32, edge: Weighted) {
        match self.links.get(slot as usize).copied().flatten() {
            None => self.register(slot, edge),
            Some(Link { edge: old, node: None }) => {
                self.spares.remove(&(old, slot));
                self.at(slot).edge = edge;
            }
            Some(Link { edge: old, node: Some(node) }) if edge <= old => {
                self.paths.set_weight(node, edge.weight());
                self.sum.remove(old.weight());
                self.sum.add(edge.weight());
                self.at(slot).edge = edge;
                return;
            }
            Some(Link { edge: old, node: Some(_) }) => {
                self.cut(slot);
                self.at(slot).edge = edge;
                self.spares.insert((edge, slot));
                return self.replace(old);
            }
        }
        let heaviest = self.paths.heaviest(self.nodes(edge.ends()));
        match heaviest.map(|node| self.slots[node as usize]) {
            None => self.link(slot),
            Some(rival) if self.at(rival).edge.weight() > edge.weight() => {
                let pushed_out = self.cut(rival);
                self.spares.insert((pushed_out, rival));
                self.link(slot);
            }
            Some(_) => _ = self.spares.insert((edge, slot)),
        }
    }

    fn delete(&mut self, slot: u32) {
        let Link { edge, node } = *self.at(slot);
        match node {
            None => _ = self.spares.remove(&(edge, slot)),
            Some(_) => _ = self.cut(slot),
        }
        self.neighbours.remove(slot, edge.ends());
        self.links[slot as usize] = None;
        node.into_iter().for_each(|_| self.replace(edge));
    }

    /// Links the lightest spare across the cut that this edge has left, if there is one.
    fn replace(&mut self, lost: Weighted) {
        if let Some(spare @ (_, slot)) = self.find_replacement(lost) {
            self.spares.remove(&spare);
            self.link(slot);
        }
    }

    fn find_replacement(&mut self, lost: Weighted) -> Option<(Weighted, u32)> {
        let Self { links, spares, paths, vertex_nodes, neighbours, walks, rounds, .. } = self;
        walks.iter_mut().zip(lost.ends()).for_each(|(walk, end)| walk.start(end, neighbours));
        let mut scan = None;
        loop {
            *rounds += 1;
            for walk in &mut *walks {
                if walk.advance(WALK_EDGES, neighbours) {
                    let spare = |slot| Some((links[slot as usize]?.edge, slot));
                    return walk.exits().filter_map(spare).min();
                }
            }
            let scan = scan.get_or_insert_with(|| spares.range((lost.with_ends([0, 0]), 0)..));
            let &spare = scan.next()?;
            if paths.heaviest(spare.0.ends().map(|end| vertex_nodes[end as usize])).is_none() {
                return Some(spare);
            }
        }
    }

    fn register(&mut self, slot: u32, edge: Weighted) {
        self.links.resize(self.links.len().max(slot as usize + 1), None);
        self.links[slot as usize] = Some(Link { edge, node: None });
        self.neighbours.insert(slot, edge.ends());
        let vertices = self.vertex_nodes.len().max(edge.ends()[1] as usize + 1);
        self.vertex_nodes.resize_with(vertices, || self.paths.add(NO_WEIGHT));
    }

    fn link(&mut self, slot: u32) {
        let edge = self.at(slot).edge;
        let node = self.paths.add(edge.weight());
        self.paths.link(self.nodes(edge.ends()), node);
        self.slots.resize(self.slots.len().max(node as usize + 1), 0);
        (self.slots[node as usize], self.at(slot).node) = (slot, Some(node));
        self.neighbours.set_in_forest(slot, edge.ends(), true);
        self.sum.add(edge.weight());
        self.edge_count += 1;
    }

    fn cut(&mut self, slot: u32) -> Weighted {
        let edge = self.at(slot).edge;
        let node = self.at(slot).node.take().expect("the edge is in the forest");
        self.paths.cut(self.nodes(edge.ends()), node);
        self.neighbours.set_in_forest(slot, edge.ends(), false);
        self.sum.remove(edge.weight());
        self.edge_count -= 1;
        edge
    }

    fn nodes(&self, ends: Edge) -> [NodeId; 2] {
        ends.map(|end| self.vertex_nodes[end as usize])
    }

    fn at(&mut self, slot: u32) -> &mut Link {
        self.links[slot as usize].as_mut().expect("the slot has an edge")
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{RandomGraph, by_kruskal};
    use super::*;

    /// The trees are long, so the scan often ends before the walks.
    #[test]
    fn it_weighs_what_kruskals_forest_weighs() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..8 {
            let (mut graph, mut forest) = (RandomGraph::new(&mut random, 400), Dynamic::default());
            for step in 0..3000 {
                graph
                    .change(&mut random)
                    .into_iter()
                    .for_each(|(slot, edge)| forest.set(slot, edge));
                if step % 1000 == 999 {
                    let mut edges = Vec::from_iter(forest.edges());
                    edges.sort_unstable();
                    forest = Dynamic::of(edges.into_iter());
                }
                assert_eq!(forest.edges_and_weight(), by_kruskal(&graph.edges));
            }
        }
    }

    #[test]
    fn a_search_is_short_on_a_path_and_beside_a_hub() {
        let path = (0..5000).map(|at| [at, at + 1]);
        let wheel = (1..5000).flat_map(|at| [[0, at], [at, at + 1]]);
        for edges in [Vec::from_iter(path), Vec::from_iter(wheel)] {
            let mut forest = Dynamic::default();
            let edge = |slot: u32| Weighted::new(edges[slot as usize], f64::from(slot % 2));
            let slots = 0..edges.len() as u32;
            slots.clone().for_each(|slot| forest.insert(slot, edge(slot)));
            for slot in slots {
                forest.delete(slot);
                forest.insert(slot, edge(slot));
            }
            assert!(forest.rounds < 2 * edges.len() as u64, "{} rounds", forest.rounds);
        }
    }
}
