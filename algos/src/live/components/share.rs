//! A range of slots, and which of their edges span it.

use super::sets::Sets;
use crate::live::Edge;
use crate::live::chunk::Change;

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Vacant,
    /// Needed edges join its ends, so it can go unnoticed.
    Spare,
    /// It is in the forest, or has come since that was built.
    Needed,
}

#[derive(Default)]
pub(in crate::live) struct Edges {
    pub(super) index: u32,
    edges: Vec<Edge>,
    roles: Vec<Role>,
    len: usize,
    /// Since the forest was built: whether an edge has come, and whether a needed one has gone.
    has_grown: bool,
    pub(super) is_broken: bool,
}

impl Edges {
    pub(super) fn new(index: u32) -> Self {
        Self { index, ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn is_stale(&self) -> bool {
        self.has_grown || self.is_broken
    }

    /// Applies a change to the slot that is `at` places into the range.
    #[inline]
    pub(super) fn change(&mut self, at: usize, change: Change) {
        if at >= self.edges.len() {
            self.edges.resize(at + 1, Edge::default());
            self.roles.resize(at + 1, Role::Vacant);
        }
        if change.is_insert {
            (self.edges[at], self.roles[at]) = (change.edge, Role::Needed);
            self.has_grown = true;
            self.len += 1;
        } else {
            self.is_broken |= std::mem::take(&mut self.roles[at]) == Role::Needed;
            self.len -= 1;
        }
    }

    /// Builds the spanning forest anew. `scratch` is empty before and after.
    pub(super) fn forest(&mut self, scratch: &mut Sets) -> Vec<Edge> {
        let mut forest = Vec::new();
        for (&edge, role) in self.edges.iter().zip(&mut self.roles) {
            if *role == Role::Needed || (*role == Role::Spare && self.is_broken) {
                *role = if scratch.union(edge) { Role::Needed } else { Role::Spare };
                forest.extend((*role == Role::Needed).then_some(edge));
            }
        }
        scratch.undo(&forest);
        (self.has_grown, self.is_broken) = (false, false);
        forest
    }
}
