//! A pipe at rest: before a run, or after a cut.

use std::sync::Arc;
use std::{any, fmt};

use crossbeam_utils::atomic::AtomicCell;

use super::filter::Filter;
use super::generator::{Generator, PendingFilters};
use super::persist::{LayersOnly, Persist, Persistence};
use super::saved::SavedPipe;
use super::step::{Fault, Mark, NO_WATERMARK};
use super::tally::Tally;

/// A generator and the filters before it.
///
/// A bare generator is accepted wherever a pipe is. Build a `Pipe` to name it, to start from given
/// filters, or to get the filters back at a [cut](crate::Sender::cut).
///
/// ```
/// use dynpipe::{Pipe, Pipeline, Spawner, Step, layers};
/// # struct Multiples(u32);
/// # impl dynpipe::Filter for Multiples {
/// #     type Item = u32;
/// #     type Out = u32;
/// #     fn item(&mut self, n: u32, cx: &mut dynpipe::Context<Self>) -> dynpipe::Outcome {
/// #         if n % self.0 != 0 { cx.pass(n) }
/// #         Ok(Step::Next)
/// #     }
/// # }
///
/// let emit = layers::generator(|n, cx: &mut Spawner<Multiples>| {
///     cx.emit(n);
///     Ok(Step::Next)
/// });
/// // Each filter drops the multiples of its number.
/// let pipe = Pipe::new(emit).named("coprime").with_filters([Multiples(2), Multiples(3)]);
/// assert_eq!(Pipeline::new(pipe).collect::<Vec<_>>(1..12)?, [1, 5, 7, 11]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub struct Pipe<G: Generator> {
    pub(crate) name: Arc<str>,
    /// Whether the user chose it.
    pub(crate) is_named: bool,
    pub(crate) generator: Option<G>,
    pub(crate) pending: PendingFilters<G::Filter>,
    pub(crate) cut: Option<Cut<G>>,
    /// After a cut of its partition: the marks that it had let out, and other lanes had not yet.
    pub(crate) marks_ahead: Vec<Mark>,
    pub(crate) watermark: i64,
    pub(crate) persistence: Persistence<G>,
    /// How far the run that it was cut from had got.
    pub(crate) origin: Option<Arc<Tally>>,
    /// It was cut from a partition whose restored keys may be in the wrong lanes.
    pub(crate) is_unchecked: bool,
    /// Why it cannot run, if it cannot.
    pub(crate) problem: Option<String>,
}

impl<G: Generator> Pipe<G> {
    /// A pipe with no filters, named after the generator's type.
    pub fn new(generator: G) -> Self {
        Self::of_parts(Self::kind().into(), Some(generator), PendingFilters::default())
    }

    /// The generator's type, without its path and parameters.
    pub(crate) fn kind() -> &'static str {
        let path = any::type_name::<G>().split('<').next().unwrap_or_default();
        path.rsplit("::").next().unwrap_or_default()
    }

    pub(crate) fn of_parts(
        name: Arc<str>,
        generator: Option<G>,
        pending: PendingFilters<G::Filter>,
    ) -> Self {
        let (marks_ahead, watermark, persistence) =
            (Vec::new(), NO_WATERMARK, Persistence::initial());
        Self {
            name,
            is_named: false,
            generator,
            pending,
            cut: None,
            marks_ahead,
            watermark,
            persistence,
            origin: None,
            is_unchecked: false,
            problem: None,
        }
    }

    /// Sets the name that errors, traces and metrics show.
    #[must_use]
    pub fn named(mut self, name: &str) -> Self {
        (self.name, self.is_named) = (name.into(), true);
        self
    }

    /// Has [checkpoints](crate::checkpoint) hold its generator and its filters.
    #[must_use]
    pub fn persistent(mut self) -> Self
    where
        G: Persist,
    {
        self.generator.iter_mut().for_each(|generator| generator.on_persistent(LayersOnly));
        Self { persistence: Persistence::saved(), ..self }
    }

    /// Says that it has no state that matters. A [checkpoint](crate::checkpoint) then holds none, and
    /// a restored run starts the pipe as it is given.
    #[must_use]
    pub fn stateless(self) -> Self {
        Self { persistence: Persistence::Stateless, ..self }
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

    /// Like [`push`](Self::push), for a filter whose [timer](crate::Context::wake_at) is set.
    pub fn push_with_timer(
        &mut self,
        filter: G::Filter,
        keys: impl IntoIterator<Item = u64>,
        time: i64,
    ) {
        self.pending.push_with_timer(filter, keys, time);
    }

    /// A pipe of the same name with another generator. Each filter becomes what `convert` makes of it,
    /// and keeps its keys and its timer.
    pub fn map_filters<H: Generator>(
        self,
        generator: H,
        convert: impl FnMut(G::Filter) -> H::Filter,
    ) -> Pipe<H> {
        let Self {
            name,
            is_named,
            pending: PendingFilters { filters, watches, timers },
            marks_ahead,
            watermark,
            origin,
            is_unchecked,
            ..
        } = self;
        let pending =
            PendingFilters { filters: filters.into_iter().map(convert).collect(), watches, timers };
        Pipe {
            is_named,
            marks_ahead,
            watermark,
            origin,
            is_unchecked,
            ..Pipe::of_parts(name, Some(generator), pending)
        }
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
    /// [`map_filters`](Self::map_filters) keeps their timers too.
    pub fn into_parts(self) -> (Option<G>, impl Iterator<Item = (G::Filter, Vec<u64>)>) {
        let PendingFilters { filters, mut watches, .. } = self.pending;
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
        self.cut.get_or_insert_with(|| Cut { pipe: Arc::default(), run: None }).another_handle()
    }

    pub(crate) fn given_name(&self) -> Option<Arc<str>> {
        self.is_named.then(|| Arc::clone(&self.name))
    }

    pub(crate) fn is_stateless(&self) -> bool {
        matches!(self.persistence, Persistence::Stateless)
    }

    pub(crate) fn restore(
        &mut self,
        saved: SavedPipe,
        older_version: Option<u32>,
    ) -> Result<(), Fault> {
        match (self.persistence, &mut self.generator) {
            _ if saved.keys.is_some() => {
                return Err("it was a `persistent` keyed stage when it was saved".into());
            }
            (Persistence::Stateless, _) if saved.is_stateless => {}
            (Persistence::Saved { restore, .. }, Some(generator)) if !saved.is_stateless => {
                self.pending = restore(generator, &saved, older_version)?;
            }
            _ if saved.is_stateless => return Err("it was `stateless` when it was saved".into()),
            _ => return Err("it was `persistent` when it was saved".into()),
        }
        self.generator.take_if(|_| saved.generator.is_none());
        (self.marks_ahead, self.watermark) = (saved.marks_ahead, saved.watermark);
        Ok(())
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
pub struct Cut<G: Generator> {
    pipe: Arc<AtomicCell<Option<Box<Pipe<G>>>>>,
    /// In the handle that a run holds.
    pub(crate) run: Option<Arc<Tally>>,
}

impl<G: Generator> Cut<G> {
    /// The pipe as the cut left it. It is here by the time the receiver reports the end.
    pub fn take(&self) -> Option<Pipe<G>> {
        self.pipe.take().map(|pipe| *pipe)
    }

    pub(crate) fn put(&self, mut pipe: Pipe<G>) {
        pipe.origin = self.run.clone().or(pipe.origin);
        self.pipe.store(Some(Box::new(pipe)));
    }

    pub(crate) fn another_handle(&self) -> Self {
        Self { pipe: Arc::clone(&self.pipe), run: None }
    }
}

impl<G: Generator> fmt::Debug for Cut<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cut").finish_non_exhaustive()
    }
}
