//! A pipe at rest: before a run, or after a cut.

use std::sync::Arc;
use std::{any, fmt};

use crossbeam_utils::atomic::AtomicCell;

use super::filter::Filter;
use super::generator::{Generator, PendingFilters};
use super::step::Mark;

/// A generator and the filters before it.
///
/// A bare generator is accepted wherever a pipe is. Build a `Pipe` to name it, to start from given
/// filters, or to get the filters back at a [cut](crate::Sender::cut).
pub struct Pipe<G: Generator> {
    pub(crate) name: Arc<str>,
    pub(crate) generator: Option<G>,
    pub(crate) pending: PendingFilters<G::Filter>,
    pub(crate) cut: Option<Cut<G>>,
    /// After a cut of its partition: the marks that it had let out, and other lanes had not yet.
    pub(crate) marks_ahead: Vec<Mark>,
}

impl<G: Generator> Pipe<G> {
    /// A pipe with no filters, named after the generator's type.
    pub fn new(generator: G) -> Self {
        let path = any::type_name::<G>().split('<').next().unwrap_or_default();
        let name = path.rsplit("::").next().unwrap_or_default().into();
        Self::of_parts(name, Some(generator), PendingFilters::default())
    }

    pub(crate) fn of_parts(
        name: Arc<str>,
        generator: Option<G>,
        pending: PendingFilters<G::Filter>,
    ) -> Self {
        Self { name, generator, pending, cut: None, marks_ahead: Vec::new() }
    }

    /// Sets the name that errors and traces show.
    #[must_use]
    pub fn named(mut self, name: &str) -> Self {
        self.name = name.into();
        self
    }

    /// Adds filters at the end, which watch no keys.
    #[must_use]
    pub fn with_filters(mut self, filters: impl IntoIterator<Item = G::Filter>) -> Self {
        self.pending.filters.extend(filters);
        self
    }

    /// Adds a filter at the end, which watches these keys.
    pub fn push(&mut self, filter: G::Filter, keys: impl IntoIterator<Item = u64>) {
        self.pending.push(filter, keys);
    }

    /// The filters, in pipe order.
    pub fn filters(&self) -> &[G::Filter] {
        &self.pending.filters
    }

    /// The generator, unless it has died.
    pub fn generator(&self) -> Option<&G> {
        self.generator.as_ref()
    }

    /// The sum of [`Filter::bytes`].
    pub fn bytes(&self) -> usize {
        self.filters().iter().map(Filter::bytes).sum()
    }

    /// The generator unless it has died, and the filters in pipe order with the keys they watch.
    pub fn into_parts(self) -> (Option<G>, impl Iterator<Item = (G::Filter, Vec<u64>)>) {
        let PendingFilters { filters, mut watches } = self.pending;
        watches.sort_unstable();
        watches.dedup();
        let mut watches = watches.into_iter().peekable();
        let filters = filters.into_iter().enumerate().map(move |(index, filter)| {
            let own = std::iter::from_fn(|| watches.next_if(|(watcher, _)| *watcher == index));
            (filter, own.map(|(_, key)| key).collect())
        });
        (self.generator, filters)
    }

    /// A handle that receives this pipe if its run ends in a [cut](crate::Sender::cut).
    pub fn on_cut(&mut self) -> Cut<G> {
        self.cut.get_or_insert_with(|| Cut(Arc::default())).another_handle()
    }
}

impl<G: Generator> From<G> for Pipe<G> {
    fn from(generator: G) -> Self {
        Self::new(generator)
    }
}

impl<G: Generator> fmt::Debug for Pipe<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipe")
            .field("name", &self.name)
            .field("filters", &self.filters().len())
            .finish_non_exhaustive()
    }
}

/// Where a pipe is left when its run ends in a cut. See [`Sender::cut`](crate::Sender::cut).
pub struct Cut<G: Generator>(Arc<AtomicCell<Option<Box<Pipe<G>>>>>);

impl<G: Generator> Cut<G> {
    /// The pipe as the cut left it. It is here by the time the receiver reports the end.
    pub fn take(&self) -> Option<Pipe<G>> {
        self.0.take().map(|pipe| *pipe)
    }

    pub(crate) fn put(&self, pipe: Pipe<G>) {
        self.0.store(Some(Box::new(pipe)));
    }

    pub(crate) fn another_handle(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<G: Generator> fmt::Debug for Cut<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cut").finish_non_exhaustive()
    }
}
