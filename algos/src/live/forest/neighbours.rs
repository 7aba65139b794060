//! The edges at each vertex, and a walk over one tree of the forest.

use crate::live::Edge;

/// An edge as one of its ends sees it.
#[derive(Clone, Copy)]
pub(super) struct Neighbour {
    pub vertex: u32,
    pub slot: u32,
    pub is_in_forest: bool,
}

#[derive(Default)]
pub(super) struct Neighbours {
    /// By vertex.
    lists: Vec<Vec<Neighbour>>,
    /// By slot: where the edge is in the list of its lesser end, and in that of its greater.
    places: Vec<[u32; 2]>,
}

impl Neighbours {
    pub(super) fn insert(&mut self, slot: u32, [a, b]: Edge) {
        self.lists.resize(self.lists.len().max(b as usize + 1), Vec::new());
        self.places.resize(self.places.len().max(slot as usize + 1), [0; 2]);
        self.places[slot as usize] = [(a, b), (b, a)].map(|(end, vertex)| {
            let list = &mut self.lists[end as usize];
            list.push(Neighbour { vertex, slot, is_in_forest: false });
            list.len() as u32 - 1
        });
    }

    pub(super) fn remove(&mut self, slot: u32, ends: Edge) {
        for (end, place) in ends.into_iter().zip(self.places[slot as usize]) {
            let list = &mut self.lists[end as usize];
            list.swap_remove(place as usize);
            if let Some(moved) = list.get(place as usize) {
                self.places[moved.slot as usize][usize::from(moved.vertex < end)] = place;
            }
            // Ids are used again, so in time every list could have been a hub's.
            if list.capacity() > 8 + 4 * list.len() {
                list.shrink_to(2 * list.len());
            }
        }
    }

    pub(super) fn set_in_forest(&mut self, slot: u32, ends: Edge, is_in_forest: bool) {
        for (end, place) in ends.into_iter().zip(self.places[slot as usize]) {
            self.lists[end as usize][place as usize].is_in_forest = is_in_forest;
        }
    }
}

/// A breadth-first walk over a tree, which can pause after any edge.
#[derive(Default)]
pub(super) struct Walk {
    reached: Vec<u32>,
    /// By vertex.
    is_reached: Vec<bool>,
    /// The next edge to look at: an index in `reached`, and one in that vertex's list.
    next: (usize, usize),
    /// The edges that it has met and that are not in the forest.
    spares: Vec<Neighbour>,
}

impl Walk {
    pub(super) fn start(&mut self, vertex: u32, neighbours: &Neighbours) {
        self.reached.drain(..).for_each(|vertex| self.is_reached[vertex as usize] = false);
        self.is_reached.resize(neighbours.lists.len(), false);
        self.is_reached[vertex as usize] = true;
        self.reached.push(vertex);
        self.spares.clear();
        self.next = (0, 0);
    }

    /// Looks at up to so many edges, and tells whether the tree has been covered.
    pub(super) fn advance(&mut self, mut edges: usize, neighbours: &Neighbours) -> bool {
        while let Some(&vertex) = self.reached.get(self.next.0) {
            let rest = &neighbours.lists[vertex as usize][self.next.1..];
            for &neighbour in rest.iter().take(edges) {
                if !neighbour.is_in_forest {
                    self.spares.push(neighbour);
                } else if !std::mem::replace(&mut self.is_reached[neighbour.vertex as usize], true)
                {
                    self.reached.push(neighbour.vertex);
                }
            }
            if rest.len() > edges {
                self.next.1 += edges;
                return false;
            }
            edges -= rest.len();
            self.next = (self.next.0 + 1, 0);
        }
        true
    }

    /// Once the tree has been covered: the slots of the edges that leave it.
    pub(super) fn exits(&self) -> impl Iterator<Item = u32> {
        let exits = self.spares.iter().filter(|spare| !self.is_reached[spare.vertex as usize]);
        exits.map(|spare| spare.slot)
    }
}
