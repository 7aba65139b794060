//! From updates of named vertices to the changes that they really make.
//!
//! An id is reused once its vertex has left. Nothing flows back up a pipe, so the stage that gives
//! out the ids must itself know when that happens, and for that it keeps the set of edges.

mod index;
mod pool;
mod saved;
mod stage;
mod timeline;
mod vertices;
mod window;

use std::hash::Hash;
use std::{io, mem};

use self::index::SlotIndex;
use self::pool::{Pool, place};
pub(super) use self::stage::LedgerStage;
use self::timeline::{Tick, Timeline};
use self::vertices::Vertices;
use self::window::Window;
use super::batch::{Batch, Entry};
use super::change::{Change, ChangeSink};
use super::settings::Settings;
use super::{Edge, Report, Update};
use crate::graph::key;

/// The most updates whose cache misses [overlap](Ledger::look_ahead).
const LOOKAHEAD: usize = 32;

pub(super) struct Ledger<V> {
    vertices: Vertices<V>,
    /// The slot of each edge. None if the graph tells for itself which edges it has.
    edges: Option<SlotIndex>,
    slots: Pool,
    /// By slot, if the graph has weights.
    weights: Option<Vec<f64>>,
    window: Option<Window>,
    timeline: Timeline<V>,
    settings: Settings,
    updates: u64,
    /// The value of `updates` at the next periodic report, or 0 if those go by time or there are none.
    next_report: u64,
    /// The time of the last update or periodic report, if they have one.
    now: Option<i64>,
}

impl<V: Hash + Eq> Ledger<V> {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            vertices: Vertices::new(),
            edges: Some(SlotIndex::default()),
            slots: Pool::default(),
            weights: settings.has_weights.then(Vec::new),
            window: settings.window.map(Window::new),
            timeline: Timeline::new(&settings),
            settings,
            updates: 0,
            next_report: settings.every_count().map_or(0, Into::into),
            now: None,
        }
    }

    /// Does without the set of edges, unless the window needs it. For a graph that needs no slots,
    /// and is at hand to answer.
    pub(super) fn unchecked(self) -> Self {
        Self { edges: self.edges.filter(|_| self.window.is_some()), ..self }
    }

    /// The number of edges, unless it is [unchecked](Self::unchecked).
    #[inline]
    pub(super) fn edge_count(&self) -> usize {
        self.slots.len()
    }

    /// Takes what a batch says about the vertices, before its updates.
    pub(super) fn declare(&mut self, batch: &mut Batch<V>) {
        self.settings.declared = self.settings.declared.max(batch.declared);
        batch.spelling.take().into_iter().for_each(|it| self.vertices.check_spelling(it));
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

    /// Takes an update, and tells whether a report is due. One with a time only joins the timeline, and
    /// is applied by a later [`tick`](Self::tick).
    #[inline]
    pub(super) fn take(
        &mut self,
        entry: Entry<V>,
        graph: &mut impl ChangeSink,
    ) -> io::Result<bool> {
        let Entry { update, time, weight } = entry;
        if self.weights.is_some()
            && matches!(update, Update::Insert(..))
            && !weight.is_some_and(f64::is_finite)
        {
            let cause = "a spanning forest needs a finite weight for each insert";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        let weight = weight.unwrap_or(0.0);
        match (update, time) {
            (Update::Report, _) => Ok(true),
            (update, Some(time)) => self.timeline.push(time, update, weight).map(|()| false),
            _ if self.settings.needs_times() => {
                let cause = "a window or a period that is a span of time needs updates with times";
                Err(io::Error::new(io::ErrorKind::InvalidInput, cause))
            }
            (update, None) => self.apply(update, weight, 0, graph),
        }
    }

    /// Takes one step along the timeline if it can, and tells whether a report is then due.
    #[inline]
    pub(super) fn tick(&mut self, graph: &mut impl ChangeSink) -> io::Result<Option<bool>> {
        match self.timeline.pop() {
            None => Ok(None),
            Some(Tick::Update(time, update, weight)) => {
                self.now = Some(time);
                self.apply(update, weight, time, graph).map(Some)
            }
            Some(Tick::Report(time)) => {
                self.now = Some(time);
                self.expire(time, graph);
                if !self.settings.reports_all_periods {
                    self.timeline.skip_gap(self.window.as_ref().and_then(Window::next_expiry));
                }
                Ok(Some(true))
            }
        }
    }

    /// Lets the ticks run to the end, and tells whether a last report must follow them.
    pub(super) fn end(&mut self) -> bool {
        self.timeline.end();
        self.settings.every_nanos().is_none()
    }

    /// A report that lacks only its count.
    pub(super) fn report(&self) -> Report {
        let vertices = self.settings.declared.max(self.vertices.len() as u64);
        Report { updates: self.updates, vertices, time: self.now, ..Report::default() }
    }

    /// Hands the graph an update's changes, and tells whether a report is due.
    #[inline]
    fn apply(
        &mut self,
        update: Update<V>,
        weight: f64,
        time: i64,
        graph: &mut impl ChangeSink,
    ) -> io::Result<bool> {
        match update {
            Update::Report => return Ok(true),
            Update::Insert(a, b) if a == b => {
                self.window.iter_mut().for_each(|it| it.push(None, time))
            }
            Update::Insert(a, b) => {
                let ends = [self.vertices.admit(a)?, self.vertices.admit(b)?];
                let named = self.insert(ends, weight, graph)?;
                self.window.iter_mut().for_each(|window| window.push(Some(named), time));
            }
            Update::Delete(a, b) => {
                if let Some((a, b)) = self.vertices.find(&a)?.zip(self.vertices.find(&b)?) {
                    self.remove([a.min(b), a.max(b)], graph);
                }
            }
        }
        self.expire(time.saturating_add(1), graph);
        self.updates += 1;
        let is_due = self.updates == self.next_report;
        if is_due {
            self.next_report = self
                .settings
                .every_count()
                .map_or(0, |every| self.updates.wrapping_add(every.get()));
        }
        Ok(is_due)
    }

    #[inline]
    fn expire(&mut self, end: i64, graph: &mut impl ChangeSink) {
        while let Some(edge) = self.window.as_mut().and_then(|window| window.pop_expired(end)) {
            self.remove(edge, graph);
        }
    }

    /// Gives the edge and its slot.
    #[inline]
    fn insert(
        &mut self,
        [a, b]: [u32; 2],
        weight: f64,
        graph: &mut impl ChangeSink,
    ) -> io::Result<(Edge, u32)> {
        let edge = [a.min(b), a.max(b)];
        let mut slot = 0;
        if let Some(edges) = &mut self.edges {
            if let Some(slot) = edges.find(key(edge), |_| true) {
                if let Some(weights) = &mut self.weights
                    && mem::replace(&mut weights[slot as usize], weight) != weight
                {
                    graph.change(Change { edge, slot, is_insert: true, weight });
                }
                return Ok((edge, slot));
            }
            slot = self.slots.take()?;
            edges.insert(key(edge), slot);
            self.weights.iter_mut().for_each(|weights| place(weights, slot, weight));
        }
        if graph.change(Change { edge, slot, is_insert: true, weight }) {
            edge.into_iter().for_each(|id| self.vertices.gain_edge(id));
        }
        Ok((edge, slot))
    }

    #[inline]
    fn remove(&mut self, edge: Edge, graph: &mut impl ChangeSink) {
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
        if graph.change(Change { edge, slot, is_insert: false, weight: 0.0 }) {
            edge.into_iter().for_each(|id| self.vertices.lose_edge(id));
        }
    }
}
