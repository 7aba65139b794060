//! A spanning forest under inserts and deletes, in amortised O(log² n): the method of Holm, de
//! Lichtenberg and Thorup.
//!
//! Each edge has a level, and level `i` has a forest of the tree edges of that level and above. When a
//! tree edge goes, the smaller side is searched for a spare edge that reconnects it, from the edge's level
//! down. Each edge that the search has looked at in vain rises a level, which pays for looking. A tree at
//! level `i` has at most n / 2^i vertices, so no edge rises more than log n times.
//!
//! Most searches end within a few edges, so those few are tried first, and raise nothing.

use super::VACANT;
use super::tours::{NONE, NodeId, Tours};
use crate::live::Edge;

/// On a vertex that has spare edges of the tour's level, and on a tree edge of exactly that level.
const HAS_SPARES: u8 = 2;
const IS_OF_LEVEL: u8 = 4;

/// How many spare edges a search tries before it raises any.
const FREE_TRIES: usize = 16;

/// One end of a spare edge, as twice its slot plus the end, in the list of that end's vertex.
type Half = u32;
const NO_HALF: Half = Half::MAX;

#[derive(Clone, Copy, Default)]
struct Link {
    ends: Edge,
    level: u8,
    /// For a tree edge, its first arc at level 0. Each arc leads to the one `above` it.
    arc: NodeId,
    /// For a spare edge, the halves before and after each of its own.
    neighbours: [[Half; 2]; 2],
}

/// A vertex's node has the first of its halves as its value, and an arc its slot.
#[derive(Default)]
pub(super) struct DynamicForest {
    tours: Tours,
    /// The node of each vertex at level 0. Each leads to the one `above` it.
    vertices: Vec<NodeId>,
    /// By slot.
    links: Vec<Link>,
    tree_edges: u64,
}

impl DynamicForest {
    /// Builds the tours in linear time, by a depth-first search that takes spare edges into the trees.
    pub(super) fn of(edges: &[Edge]) -> Self {
        let links = edges.iter().map(|&ends| Link { ends, ..Link::default() }).collect();
        let mut forest = Self { links, ..Self::default() };
        (0..)
            .zip(edges)
            .filter(|(_, edge)| **edge != VACANT)
            .for_each(|(slot, _)| forest.add_spare(slot));
        let (mut is_reached, mut tour, mut path) =
            (vec![false; forest.vertices.len()], Vec::new(), Vec::new());
        for root in 0..is_reached.len() {
            if std::mem::replace(&mut is_reached[root], true) || forest.vertices[root] == NONE {
                continue;
            }
            tour.clear();
            tour.push(forest.vertices[root]);
            // For each vertex on the way down, its next half and the arc back from it.
            path.push((forest.tours[forest.vertices[root]].value, None));
            while let Some((half, back)) = path.pop() {
                if half == NO_HALF {
                    tour.extend(back);
                    continue;
                }
                let (slot, other) = (
                    half / 2,
                    forest.links[half as usize / 2].ends[1 - half as usize % 2] as usize,
                );
                path.push((forest.neighbours(half)[1], back));
                if !std::mem::replace(&mut is_reached[other], true) {
                    forest.remove_spare(slot);
                    let (arc, node) =
                        (forest.tours.new_arcs(slot, IS_OF_LEVEL), forest.vertices[other]);
                    (forest.links[slot as usize].arc, forest.tree_edges) =
                        (arc, forest.tree_edges + 1);
                    tour.extend([arc, node]);
                    path.push((forest.tours[node].value, Some(arc + 1)));
                }
            }
            forest.tours.build(&tour);
        }
        forest
    }

    pub(super) fn tree_edges(&self) -> u64 {
        self.tree_edges
    }

    pub(super) fn insert(&mut self, slot: u32, ends: Edge) {
        self.links.resize(self.links.len().max(slot as usize + 1), Link::default());
        self.links[slot as usize] = Link { ends, ..Link::default() };
        if self.crosses(slot) { self.add_to_trees(slot) } else { self.add_spare(slot) }
    }

    pub(super) fn delete(&mut self, slot: u32) {
        let Link { ends, level, mut arc, .. } = self.links[slot as usize];
        if arc == NONE {
            return self.remove_spare(slot);
        }
        while arc != NONE {
            self.tours.cut(arc);
            arc = self.tours[arc].above;
        }
        self.tree_edges -= 1;
        if let Some(spare) = (0..=level).rev().find_map(|level| self.find_replacement(ends, level))
        {
            self.remove_spare(spare);
            self.add_to_trees(spare);
        }
    }

    /// A spare edge of this level between the two trees that a cut has left.
    fn find_replacement(&mut self, ends: Edge, level: u8) -> Option<u32> {
        let [a, b] = ends.map(|end| self.node(end, level));
        let smaller = if self.tours.size(a) <= self.tours.size(b) { a } else { b };
        let mut vertex = self.tours.first_with(smaller, HAS_SPARES)?;
        let mut half = self.tours[vertex].value;
        for _ in 0..FREE_TRIES {
            if self.crosses(half / 2) {
                return Some(half / 2);
            }
            half = self.neighbours(half)[1];
            if half == NO_HALF {
                vertex = self.tours.next_with(vertex, HAS_SPARES)?;
                half = self.tours[vertex].value;
            }
        }
        // The tree rises first, so that the ends of each spare edge are connected at its new level.
        while let Some(arc) = self.tours.first_with(smaller, IS_OF_LEVEL) {
            let slot = self.tours[arc].value;
            self.tours.set_flag(arc, IS_OF_LEVEL, false);
            self.links[slot as usize].level += 1;
            self.tours[arc].above = self.link(slot, level + 1);
        }
        loop {
            let vertex = self.tours.first_with(smaller, HAS_SPARES)?;
            let slot = self.tours[vertex].value / 2;
            if self.crosses(slot) {
                return Some(slot);
            }
            self.remove_spare(slot);
            self.links[slot as usize].level += 1;
            self.add_spare(slot);
        }
    }

    /// Whether an edge's ends are in different trees at its level.
    fn crosses(&mut self, slot: u32) -> bool {
        let [a, b] = self.end_nodes(slot);
        !self.tours.are_connected(a, b)
    }

    /// Links an edge's ends at its level and at all below.
    fn add_to_trees(&mut self, slot: u32) {
        let mut above = NONE;
        for level in (0..=self.links[slot as usize].level).rev() {
            let arc = self.link(slot, level);
            self.tours[arc].above = std::mem::replace(&mut above, arc);
        }
        self.links[slot as usize].arc = above;
        self.tree_edges += 1;
    }

    fn link(&mut self, slot: u32, level: u8) -> NodeId {
        let link = self.links[slot as usize];
        let ends = link.ends.map(|end| self.node(end, level));
        let arc = self.tours.new_arcs(slot, if level == link.level { IS_OF_LEVEL } else { 0 });
        self.tours.link(ends, arc);
        arc
    }

    fn add_spare(&mut self, slot: u32) {
        assert!(slot < Half::MAX / 2, "a forest has fewer than 2^31 edges");
        for (vertex, half) in self.end_nodes(slot).into_iter().zip(2 * slot..) {
            let next = std::mem::replace(&mut self.tours[vertex].value, half);
            *self.neighbours(half) = [NO_HALF, next];
            match next {
                NO_HALF => self.tours.set_flag(vertex, HAS_SPARES, true),
                _ => self.neighbours(next)[0] = half,
            }
        }
    }

    fn remove_spare(&mut self, slot: u32) {
        for (vertex, half) in self.end_nodes(slot).into_iter().zip(2 * slot..) {
            let [previous, next] = *self.neighbours(half);
            match previous {
                NO_HALF => self.tours[vertex].value = next,
                _ => self.neighbours(previous)[1] = next,
            }
            match (previous, next) {
                (NO_HALF, NO_HALF) => self.tours.set_flag(vertex, HAS_SPARES, false),
                (_, NO_HALF) => {}
                _ => self.neighbours(next)[0] = previous,
            }
        }
    }

    fn neighbours(&mut self, half: Half) -> &mut [Half; 2] {
        &mut self.links[half as usize / 2].neighbours[half as usize % 2]
    }

    fn end_nodes(&mut self, slot: u32) -> [NodeId; 2] {
        let Link { ends, level, .. } = self.links[slot as usize];
        ends.map(|end| self.node(end, level))
    }

    /// A vertex's node at a level, which is made if need be.
    fn node(&mut self, vertex: u32, level: u8) -> NodeId {
        if vertex as usize >= self.vertices.len() {
            self.vertices.resize(vertex as usize + 1, NONE);
        }
        if self.vertices[vertex as usize] == NONE {
            self.vertices[vertex as usize] = self.tours.new_vertex(NO_HALF);
        }
        (0..level).fold(self.vertices[vertex as usize], |node, _| {
            if self.tours[node].above == NONE {
                self.tours[node].above = self.tours.new_vertex(NO_HALF);
            }
            self.tours[node].above
        })
    }
}

#[test]
fn it_spans_what_a_union_find_spans() {
    let (mut random, mut highest) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..30 {
        // Dense clusters with few edges between them make the long searches that raise edges.
        let (vertices, slots) = (random.u32(4..150), random.usize(1..500));
        let (mut edges, mut forest) = (vec![VACANT; slots], DynamicForest::default());
        for _ in 0..4000 {
            let (slot, a) = (random.usize(..slots), random.u32(..vertices));
            let reach = if random.u8(..40) == 0 { random.u32(4..7) } else { 3 };
            let b = a ^ random.u32(1..2 << reach);
            if edges[slot] == VACANT {
                edges[slot] = [a.min(b), a.max(b)];
                forest.insert(slot as u32, edges[slot]);
            } else {
                edges[slot] = VACANT;
                forest.delete(slot as u32);
            }
            highest = forest.links.iter().map(|link| link.level).fold(highest, u8::max);
            if random.u16(..2000) == 0 {
                forest = DynamicForest::of(&edges);
            }
            assert_eq!(forest.tree_edges(), super::sets::GrowingSets::of(&edges).unions());
        }
    }
    assert!(highest >= 2, "the searches reached only level {highest}");
}
