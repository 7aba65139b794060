//! From updates of named vertices to the changes that they really make.
//!
//! An id is reused once its vertex has left. Nothing flows back up a pipe, so the stage that gives
//! out the ids must itself know when that happens, and for that it keeps the set of edges.

mod pool;
mod stage;
mod table;
mod vertices;
mod window;

use std::hash::Hash;
use std::io;
use std::num::NonZeroU64;

use self::pool::Pool;
pub(super) use self::stage::LedgerStage;
use self::table::Table;
use self::vertices::Vertices;
use self::window::Window;
use super::chunk::{Change, Query};
use super::{Edge, Report, Update};
use crate::graph::key;

/// The most updates whose cache misses [overlap](Ledger::look_ahead).
const LOOKAHEAD: usize = 32;

/// Where changes go.
pub(super) trait Graph {
    /// False if the change made no difference, which only an [unchecked](Ledger::unchecked) one can.
    fn change(&mut self, change: Change) -> bool;
}

pub(super) struct Ledger<V> {
    vertices: Vertices<V>,
    /// The slot of each edge. None if the graph tells for itself which edges it has.
    edges: Option<Table>,
    slots: Pool,
    window: Option<Window>,
    every: Option<NonZeroU64>,
    updates: u64,
    /// The vertices that count even without an edge.
    declared: u64,
    /// The value of `updates` at the next periodic report, or 0 if there are none.
    next_report: u64,
    /// Since the last report.
    has_lost_edges: bool,
}

impl<V: Hash + Eq> Ledger<V> {
    pub(super) fn new(
        every: Option<NonZeroU64>,
        window: Option<NonZeroU64>,
        declared: u64,
    ) -> Self {
        Self {
            vertices: Vertices::new(),
            edges: Some(Table::default()),
            slots: Pool::default(),
            window: window.map(Window::new),
            every,
            updates: 0,
            declared,
            next_report: every.map_or(0, NonZeroU64::get),
            has_lost_edges: false,
        }
    }

    /// Does without the set of edges, unless the window needs it. For a graph that needs no slots,
    /// and is at hand to answer.
    pub(super) fn unchecked(self) -> Self {
        Self { edges: self.edges.filter(|_| self.window.is_some()), ..self }
    }

    /// Fetches what the first updates will read, with one short loop for each step of a lookup.
    fn look_ahead(&self, updates: &[Update<V>]) {
        let mut hashes = [None; LOOKAHEAD];
        for (hashes, update) in hashes.iter_mut().zip(updates) {
            if let Update::Insert(a, b) | Update::Delete(a, b) = update {
                *hashes = Some([a, b].map(|name| self.vertices.prefetch(name)));
            }
        }
        for hashes in hashes.into_iter().flatten() {
            let [a, b] = hashes.map(|hash| self.vertices.guess(hash));
            if let (Some(a), Some(b), Some(edges)) = (a, b, &self.edges) {
                edges.prefetch(key([a, b]));
            }
        }
    }

    /// Hands the graph an update's changes, and tells whether a report is due.
    #[inline]
    pub(super) fn apply(&mut self, update: Update<V>, graph: &mut impl Graph) -> io::Result<bool> {
        match update {
            Update::Report => return Ok(true),
            Update::Insert(a, b) => {
                let named = if a == b { None } else { Some(self.insert(a, b, graph)?) };
                if let Some(expired) = self.window.as_mut().and_then(|window| window.slide(named)) {
                    self.remove(expired, graph);
                }
            }
            Update::Delete(a, b) => {
                if let Some((a, b)) = self.vertices.find(&a).zip(self.vertices.find(&b)) {
                    self.remove([a.min(b), a.max(b)], graph);
                }
            }
        }
        self.updates += 1;
        let is_due = self.updates == self.next_report;
        if is_due {
            self.next_report = self.every.map_or(0, |every| self.updates.wrapping_add(every.get()));
        }
        Ok(is_due)
    }

    /// Begins a report.
    pub(super) fn query(&mut self) -> Query {
        let vertices = self.declared.max(self.vertices.len() as u64);
        Query {
            report: Report { updates: self.updates, vertices, count: 0 },
            id_bound: self.vertices.id_bound(),
            has_lost_edges: std::mem::take(&mut self.has_lost_edges),
        }
    }

    /// Gives the edge and its slot.
    #[inline]
    fn insert(&mut self, a: V, b: V, graph: &mut impl Graph) -> io::Result<(Edge, u32)> {
        let (a, b) = (self.vertices.admit(a)?, self.vertices.admit(b)?);
        let edge = [a.min(b), a.max(b)];
        let mut slot = 0;
        if let Some(edges) = &mut self.edges {
            if let Some(known) = edges.find(key(edge), |_| true) {
                return Ok((edge, known));
            }
            slot = self.slots.take()?;
            edges.insert(key(edge), slot);
        }
        if graph.change(Change { edge, slot, is_insert: true }) {
            edge.into_iter().for_each(|id| self.vertices.gain_edge(id));
        }
        Ok((edge, slot))
    }

    #[inline]
    fn remove(&mut self, edge: Edge, graph: &mut impl Graph) {
        let slot = match self.edges.as_mut().map(|edges| edges.remove(key(edge), |_| true)) {
            Some(None) => return,
            Some(Some(slot)) => {
                self.slots.give_back(slot);
                slot
            }
            None => 0,
        };
        if let Some(window) = &mut self.window {
            window.forget(slot);
        }
        if graph.change(Change { edge, slot, is_insert: false }) {
            self.has_lost_edges = true;
            edge.into_iter().for_each(|id| self.vertices.lose_edge(id));
        }
    }
}
