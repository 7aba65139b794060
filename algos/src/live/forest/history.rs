//! The edges, with their changes since some reports began to wait.

use std::mem;
use std::sync::Arc;

use super::offline::{Reduced, Version};
use crate::forest::Weighted;
use crate::live::Report;

const NONE: u32 = u32::MAX;

/// Each task reads the whole reduced graph, so more would add more work than they spread.
const MOST_TASKS: usize = 8;
const LEAST_TASK_REPORTS: usize = if cfg!(test) { 4 } else { 128 };

#[derive(Default)]
pub(super) struct History {
    /// The first `sorted` were there at the last cut, and are in order.
    versions: Vec<Version>,
    sorted: usize,
    /// By slot: the index of its version, or `NONE`.
    places: Vec<u32>,
    /// With their moments. A change after a report starts the next moment.
    reports: Vec<(Report, u32)>,
    moments: u32,
    has_changed: bool,
    /// The result of the last cut, if that had one moment and nothing has changed since.
    unchanged: Option<Arc<Reduced>>,
}

/// Some reports that any thread can complete.
pub(in crate::live) struct Task {
    graph: Arc<Reduced>,
    reports: Vec<(Report, u32)>,
}

impl History {
    /// The versions that a pass goes over.
    pub(super) fn len(&self) -> usize {
        self.versions.len()
    }

    pub(super) fn needs_a_pass(&self) -> bool {
        self.unchanged.is_none()
    }

    pub(super) fn has_reports(&self) -> bool {
        !self.reports.is_empty()
    }

    /// Just after a cut: the edges in order, with their slots.
    pub(super) fn edges(&self) -> impl Iterator<Item = (Weighted, u32)> + Clone {
        self.versions.iter().map(|version| (version.edge, version.slot))
    }

    /// Gives a slot another edge, or none.
    pub(super) fn set(&mut self, slot: u32, edge: Option<Weighted>) {
        (self.has_changed, self.unchanged) = (true, None);
        self.places.resize(self.places.len().max(slot as usize + 1), NONE);
        let (now, place) = (self.moments, mem::replace(&mut self.places[slot as usize], NONE));
        match self.versions.get_mut(place as usize) {
            // No report has seen it, and keeping it would let memory grow with the stream.
            Some(old) if old.from == now && place as usize >= self.sorted => {
                self.versions.swap_remove(place as usize);
                if let Some(moved) = self.versions.get(place as usize) {
                    self.places[moved.slot as usize] = place;
                }
            }
            Some(old) => old.until = now,
            None => {}
        }
        if let Some(edge) = edge {
            let place = u32::try_from(self.versions.len()).ok().filter(|&place| place != NONE);
            self.places[slot as usize] = place.expect("a forest has fewer than 2^32 edges");
            self.versions.push(Version { edge, from: now, until: NONE, slot });
        }
    }

    /// Takes a report of the graph as it is now.
    pub(super) fn ask(&mut self, report: Report) {
        self.moments += u32::from(mem::take(&mut self.has_changed) || self.moments == 0);
        self.reports.push((report, self.moments - 1));
    }

    /// Gives the tasks for the reports so far, in order, and forgets all but the present edges.
    pub(super) fn cut(&mut self) -> Vec<Task> {
        let graph = self.unchanged.take().unwrap_or_else(|| Arc::new(self.reduce()));
        if mem::take(&mut self.moments) == 1 && !self.has_changed {
            self.unchanged = Some(Arc::clone(&graph));
        }
        let length = self.reports.len().div_ceil(MOST_TASKS).max(LEAST_TASK_REPORTS);
        let task = |reports: &[_]| Task { graph: Arc::clone(&graph), reports: reports.into() };
        mem::take(&mut self.reports).chunks(length).map(task).collect()
    }

    fn reduce(&mut self) -> Reduced {
        // The stable sort merges the new edges into those that are in order.
        self.versions.sort_by_key(|version| version.edge);
        let reduced = Reduced::new(&self.versions, 0..self.moments);
        self.versions.retain(|version| version.until == NONE);
        self.sorted = self.versions.len();
        for (version, place) in self.versions.iter_mut().zip(0..) {
            (version.from, self.places[version.slot as usize]) = (0, place);
        }
        reduced
    }
}

impl Task {
    /// Each weight is multiplied by `sign`.
    pub(super) fn complete(self, sign: f64) -> Vec<Report> {
        let [first, last] = [0, self.reports.len() - 1].map(|at| self.reports[at].1);
        let mut complete = Vec::with_capacity(self.reports.len());
        let mut by_moment = self.reports.chunk_by(|a, b| a.1 == b.1);
        self.graph.solve(first..last + 1, |edges, total| {
            let reports = by_moment.next().expect("each moment has a report").iter();
            complete.extend(reports.map(|it| it.0.with_forest(edges, total.times_sign(sign))));
        });
        complete
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.reports[..]) + self.graph.bytes() / MOST_TASKS
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{RandomGraph, answer, blank_report, by_kruskal};
    use super::*;

    #[test]
    fn each_answer_is_that_of_kruskals_algorithm() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            let (mut graph, mut history) = (RandomGraph::new(&mut random, 60), History::default());
            let (report_odds, cut_odds) = (random.u32(1..9), random.choice([2, 90]).unwrap());
            let mut expected = Vec::new();
            for _ in 0..1500 {
                if random.u32(..=report_odds) == 0 {
                    history.ask(blank_report());
                    expected.push(by_kruskal(&graph.edges));
                } else if let Some((slot, edge)) = graph.change(&mut random) {
                    history.set(slot, edge);
                }
                if random.u8(..cut_odds) == 0 && history.has_reports() {
                    let reports = history.cut().into_iter().flat_map(|task| task.complete(1.0));
                    assert_eq!(Vec::from_iter(reports.map(answer)), mem::take(&mut expected));
                }
            }
        }
    }

    #[test]
    fn edges_that_no_report_has_seen_take_no_memory() {
        let mut history = History::default();
        history.ask(blank_report());
        for step in 0..1000 {
            history.set(step % 7, Some(Weighted::new([step, step + 1], 1.0)));
        }
        assert_eq!(history.len(), 7);
    }
}
