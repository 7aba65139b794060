//! The same counts on the calling thread.

use std::fmt;
use std::hash::Hash;

use super::chunk::{Chunker, Query};
use super::components::Components;
use super::ledger::Ledger;
use super::shares::{Holder, Job, Tally};
use super::triangles::{Neighbours, Triangles};
use super::{Report, Update};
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
    counter: Counter,
}

enum Counter {
    /// One share owns every vertex, and so knows which edges there are.
    Triangles(Neighbours),
    Components(Forests),
}

struct Forests {
    chunker: Chunker<Components>,
    holders: Vec<Holder<Components>>,
    tally: Tally<Components>,
}

impl Forests {
    fn flush(&mut self, query: Option<Query>) -> Option<Report> {
        let mut chunk = self.chunker.cut(query);
        self.holders.retain_mut(|holder| holder.serve(&mut chunk));
        self.tally.settle(chunk, |holder| self.holders.push(holder))
    }
}

impl<V: Hash + Eq> Sequential<V> {
    pub(super) fn triangles(ledger: Ledger<V>) -> Self {
        let counter = Counter::Triangles(Triangles { shares: 1 }.share(0));
        Self { ledger: ledger.unchecked(), counter }
    }

    pub(super) fn components(ledger: Ledger<V>) -> Self {
        let (chunker, tally) = (Chunker::new(Components), Tally::new(Components));
        let counter = Counter::Components(Forests { chunker, holders: Vec::new(), tally });
        Self { ledger, counter }
    }

    /// Takes one update, and gives the report that it asks for or makes due.
    ///
    /// # Errors
    ///
    /// If the graph outgrows 2³² − 2 vertices or edges.
    #[inline]
    pub fn apply(&mut self, update: Update<V>) -> Result<Option<Report>, Error> {
        let is_due = match &mut self.counter {
            Counter::Triangles(neighbours) => self.ledger.apply(update, neighbours)?,
            Counter::Components(forests) => {
                if forests.chunker.is_full() {
                    forests.flush(None);
                }
                self.ledger.apply(update, &mut forests.chunker)?
            }
        };
        Ok(is_due.then(|| self.report()))
    }

    /// The graph as it is now.
    pub fn report(&mut self) -> Report {
        let query = self.ledger.query();
        match &mut self.counter {
            Counter::Triangles(neighbours) => Report { count: neighbours.balance, ..query.report },
            Counter::Components(forests) => forests.flush(Some(query)).expect("it was asked for"),
        }
    }
}

impl<V> fmt::Debug for Sequential<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequential").finish_non_exhaustive()
    }
}
