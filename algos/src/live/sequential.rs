//! The same counts on the calling thread.

use std::hash::Hash;
use std::{fmt, io, iter, mem};

use super::backlog::Backlog;
use super::batch::{Batch, Entry};
use super::change::{Change, ChangeSink};
use super::components::Components;
use super::forest::{Reports, Spanning};
use super::ledger::Ledger;
use super::triangles::{GraphShare, Triangles};
use super::{Report, Update, WeightedUpdate};
use crate::Error;

/// A count that is kept without a pipe, by the same kernels: the baseline that the pipe must beat.
///
/// ```
/// use dynpipe_algos::live::{Update, Watch};
///
/// let mut graph = Watch::components().sequential();
/// graph.apply(Update::Insert('a', 'b'))?;
/// graph.apply(Update::Insert('c', 'd'))?;
/// assert_eq!(graph.report().count, 2);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub struct Sequential<V> {
    ledger: Ledger<V>,
    counter: Tracker,
    backlog: Backlog,
}

enum Tracker {
    /// One share owns every vertex, and so knows which edges there are.
    Triangles(GraphShare),
    Components(Components),
    Forest(Spanning),
}

impl ChangeSink for Tracker {
    #[inline]
    fn change(&mut self, change: Change) -> bool {
        match self {
            Self::Triangles(neighbours) => neighbours.change(change),
            Self::Components(components) => components.change(change),
            Self::Forest(forest) => forest.change(change),
        }
    }
}

impl<V: Hash + Eq> Sequential<V> {
    fn new(ledger: Ledger<V>, counter: Tracker) -> Self {
        Self { ledger, counter, backlog: Backlog::default() }
    }

    pub(super) fn triangles(ledger: Ledger<V>) -> Self {
        Self::new(ledger.unchecked(), Tracker::Triangles(Triangles { shares: 1 }.share(0)))
    }

    pub(super) fn components(ledger: Ledger<V>) -> Self {
        Self::new(ledger, Tracker::Components(Components::default()))
    }

    pub(super) fn forest(ledger: Ledger<V>, sign: f64) -> Self {
        Self::new(ledger, Tracker::Forest(Spanning::new(sign)))
    }

    /// Takes one update, and gives the report that it asks for or makes due.
    ///
    /// # Errors
    ///
    /// If the graph outgrows 2³² − 2 vertices or edges.
    #[inline]
    pub fn apply(&mut self, update: Update<V>) -> Result<Option<Report>, Error> {
        self.take(update.into())
    }

    /// Like [`apply`](Self::apply), for a forest.
    ///
    /// # Errors
    ///
    /// Also if a weight is not finite.
    pub fn apply_weighted(&mut self, update: WeightedUpdate<V>) -> Result<Option<Report>, Error> {
        self.take(update.into())
    }

    /// Takes an update with its time in nanoseconds, and gives the reports that can now be made. An update
    /// waits until no earlier one can come, so take all of the reports before the next call.
    ///
    /// An item is an error if the update is too late, or as for [`apply`](Self::apply).
    pub fn apply_at(
        &mut self,
        time: i64,
        update: Update<V>,
    ) -> impl Iterator<Item = Result<Report, Error>> {
        self.take_in_time((time, update).into())
    }

    /// Like [`apply_at`](Self::apply_at), for a forest.
    pub fn apply_weighted_at(
        &mut self,
        time: i64,
        update: WeightedUpdate<V>,
    ) -> impl Iterator<Item = Result<Report, Error>> {
        self.take_in_time((time, update).into())
    }

    /// Ends the stream, and gives its last reports.
    pub fn finish(mut self) -> impl Iterator<Item = Result<Report, Error>> {
        let mut owes_last = self.ledger.end();
        iter::from_fn(move || {
            self.next_report().or_else(|| mem::take(&mut owes_last).then(|| Ok(self.report())))
        })
    }

    /// The graph as it is now.
    pub fn report(&mut self) -> Report {
        let report = self.ledger.report();
        match &mut self.counter {
            Tracker::Triangles(neighbours) => Report { count: neighbours.balance, ..report },
            Tracker::Components(components) => components.count(report),
            Tracker::Forest(forest) => {
                forest.ask(report);
                forest.flush();
                let report = forest.released().flat_map(Reports::complete).next();
                report.expect("a flush releases every report")
            }
        }
    }

    /// Hands `give` the reports of a batch. Those of a forest may wait, as they do in the pipe.
    pub(super) fn take_batch(
        &mut self,
        mut batch: Batch<V>,
        mut give: impl FnMut(Report) -> io::Result<()>,
    ) -> io::Result<()> {
        self.ledger.declare(&mut batch);
        let taken = batch.try_for_each(|entry| {
            let mut step = Some(self.ledger.take(entry, &mut self.counter)?);
            while let Some(is_due) = step {
                match &mut self.counter {
                    Tracker::Forest(forest) if is_due => forest.ask(self.ledger.report()),
                    _ if is_due => give(self.report())?,
                    _ => {}
                }
                if self.backlog.step(is_due, self.ledger.edge_count()) {
                    self.flush(&mut give)?;
                }
                step = self.ledger.tick(&mut self.counter)?;
            }
            Ok(())
        });
        if (taken.is_err() || !batch.is_followed) && self.backlog.clear() {
            self.flush(give)?;
        }
        taken
    }

    fn flush(&mut self, give: impl FnMut(Report) -> io::Result<()>) -> io::Result<()> {
        let Tracker::Forest(forest) = &mut self.counter else { return Ok(()) };
        forest.flush();
        forest.released().flat_map(Reports::complete).try_for_each(give)
    }

    #[inline]
    fn take(&mut self, entry: Entry<V>) -> Result<Option<Report>, Error> {
        Ok(self.ledger.take(entry, &mut self.counter)?.then(|| self.report()))
    }

    /// Also gives the reports that the entry's time, if it has one, has made due.
    #[inline]
    fn take_in_time(&mut self, entry: Entry<V>) -> impl Iterator<Item = Result<Report, Error>> {
        self.take(entry).transpose().into_iter().chain(iter::from_fn(|| self.next_report()))
    }

    #[inline]
    fn next_report(&mut self) -> Option<Result<Report, Error>> {
        loop {
            match self.ledger.tick(&mut self.counter).transpose()? {
                Ok(false) => {}
                Ok(true) => return Some(Ok(self.report())),
                Err(error) => return Some(Err(error.into())),
            }
        }
    }
}

impl<V> fmt::Debug for Sequential<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequential").finish_non_exhaustive()
    }
}
