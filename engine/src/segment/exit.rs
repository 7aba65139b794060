//! What lies beyond a segment's last filter: a link to the next segment, or the generator.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;

use super::body::Body;
use super::clock::{TURN, TurnClock};
use super::list::FilterList;
use crate::error::{Error, Failure, PipeLabel};
use crate::link::ring::Outlet;
use crate::link::signals::Signals;
use crate::model::batch::{Batch, Event, Limits, Weigher};
use crate::model::discard::discard;
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf, OutOf, PendingFilters, Spawner, weigh_result};
use crate::model::persist::{Persistence, cannot_be_saved};
use crate::model::pipe::{Cut, Pipe};
use crate::model::saved::{Barrier, SavedPipe};
use crate::model::step::{Mark, Outcome, Step};

/// The calls answer as a generator would. A link always answers [`Step::Next`].
pub(super) trait Exit<F: Filter> {
    const IS_GENERATOR: bool;
    /// False for a pipe that is fed one item at a time, which is then quickest to follow by itself.
    const TAKES_RUNS: bool = true;

    /// Whether there is room for more.
    fn accepts(&self) -> bool;

    fn item(&mut self, item: F::Item, has_keys: bool, filters: &mut FilterList<F>) -> Outcome;

    /// Takes at least one item of `run`, which has no events, and stops after a spawn.
    fn run(
        &mut self,
        run: &mut Batch<F::Item, F::Out>,
        filters: &mut FilterList<F>,
        clock: &mut TurnClock,
        signals: &Signals,
    ) -> Outcome;

    /// Lets the generator see a mark, which does not leave until [`Self::release`].
    fn mark(&mut self, _: Mark, _: &mut FilterList<F>) -> Outcome {
        Ok(Step::Next)
    }

    fn resume(&mut self, _: &mut FilterList<F>) -> Outcome {
        Ok(Step::Next)
    }

    fn kill_generator(&mut self) {}

    fn release(&mut self, mark: Mark);

    fn result(&mut self, result: F::Out);

    /// Takes a barrier that has passed the filters.
    fn barrier(&mut self, barrier: Box<Barrier>, label: &PipeLabel) -> Result<(), Error>;

    fn fail(&mut self, error: Error);
}

impl<F: Filter, H> Exit<F> for Outlet<F::Item, F::Out, H> {
    const IS_GENERATOR: bool = false;

    #[inline]
    fn accepts(&self) -> bool {
        Outlet::accepts(self)
    }

    #[inline]
    fn item(&mut self, item: F::Item, _: bool, _: &mut FilterList<F>) -> Outcome {
        self.batch.push_item(item, F::item_bytes);
        Ok(Step::Next)
    }

    fn run(
        &mut self,
        run: &mut Batch<F::Item, F::Out>,
        _: &mut FilterList<F>,
        _: &mut TurnClock,
        _: &Signals,
    ) -> Outcome {
        run.fill(&mut self.batch, self.limits, F::item_bytes);
        Ok(Step::Next)
    }

    fn release(&mut self, mark: Mark) {
        self.batch.push_event(Event::Mark(mark));
    }

    #[inline]
    fn result(&mut self, result: F::Out) {
        self.batch.push_result(result, F::out_bytes);
    }

    fn barrier(&mut self, barrier: Box<Barrier>, _: &PipeLabel) -> Result<(), Error> {
        self.batch.push_event(Event::Barrier(barrier));
        Ok(())
    }

    fn fail(&mut self, error: Error) {
        self.batch.push_event(Event::Failed(error));
    }
}

/// A pipe's generator, with what a cut and a checkpoint need.
pub(super) struct Seat<G: Generator> {
    pub(super) generator: Option<G>,
    cut: Option<Cut<G>>,
    persistence: Persistence<G>,
}

impl<G: Generator> Drop for Seat<G> {
    fn drop(&mut self) {
        discard(self.generator.take());
    }
}

impl<G: Generator> Seat<G> {
    pub(super) fn of(pipe: Pipe<G>) -> (Self, PendingFilters<G::Filter>) {
        let Pipe { generator, cut, persistence, pending, .. } = pipe;
        (Self { generator, cut, persistence }, pending)
    }

    /// The body of the whole pipe, which begins with these filters.
    pub(super) fn body(
        &self,
        label: PipeLabel,
        given: PendingFilters<G::Filter>,
        watermark: i64,
        limits: Limits,
    ) -> Body<G::Filter> {
        let mut body = Body::new(label, given, limits);
        (body.effects.watermark, body.save_filter) = (watermark, self.persistence.save_filter());
        body
    }

    /// Adds the generator to a barrier that has passed the filters.
    pub(super) fn save(
        &self,
        mut barrier: Box<Barrier>,
        label: &PipeLabel,
    ) -> Result<Event<Infallible>, Error> {
        let mut saved = mem::replace(&mut barrier.pipe, SavedPipe::stateless());
        saved.generator.take_if(|_| self.generator.is_none());
        match self.persistence {
            Persistence::Unknown => return Err(cannot_be_saved(label)),
            Persistence::Stateless => {}
            Persistence::Saved { generator: save, .. } => {
                saved.is_stateless = false;
                if let (Some(generator), Some(out)) = (&self.generator, &mut saved.generator)
                    && let Err(failure) = Failure::catch(|| save(generator, out))
                {
                    saved.fail(failure.at_generator(label), barrier.upgrade.is_some())?;
                }
            }
        }
        barrier.add_pipe(vec![saved]);
        Ok(Event::Barrier(barrier))
    }

    /// At a cut: leaves the pipe for whoever has asked for it.
    pub(super) fn leave(
        &mut self,
        label: &PipeLabel,
        filters: impl FnOnce() -> PendingFilters<G::Filter>,
        watermark: i64,
        marks_ahead: Vec<Mark>,
    ) {
        if let Some(cut) = self.cut.take() {
            let pipe = Pipe::of_parts(Arc::clone(&label.name), self.generator.take(), filters());
            cut.put(Pipe { watermark, marks_ahead, persistence: self.persistence, ..pipe });
        }
    }
}

/// Where a pipe's results go.
pub(super) trait Destination<T> {
    const IS_LINK: bool;

    /// The batch that is being filled, and how large it may grow.
    fn batch(&mut self) -> (&mut Batch<T>, Limits);

    fn accepts(&self) -> bool;
}

impl<T> Destination<T> for Outlet<T> {
    const IS_LINK: bool = true;

    #[inline]
    fn batch(&mut self) -> (&mut Batch<T>, Limits) {
        (&mut self.batch, self.limits)
    }

    #[inline]
    fn accepts(&self) -> bool {
        Outlet::accepts(self)
    }
}

/// A batch that belongs to no link.
pub(super) struct Buffer<T> {
    pub(super) batch: Batch<T>,
    pub(super) limits: Limits,
}

impl<T> Destination<T> for Buffer<T> {
    const IS_LINK: bool = false;

    #[inline]
    fn batch(&mut self) -> (&mut Batch<T>, Limits) {
        (&mut self.batch, self.limits)
    }

    #[inline]
    fn accepts(&self) -> bool {
        self.batch.accepts(self.limits)
    }
}

/// The end of a pipe, where results become the items of whatever comes next.
pub(super) struct Tail<G: Generator, D = Outlet<OutOf<G>>> {
    pub(super) seat: Seat<G>,
    pub(super) outlet: D,
    /// How whatever comes next weighs a result.
    weigher: Weigher<OutOf<G>>,
    pending: PendingFilters<G::Filter>,
}

impl<G: Generator, D> Drop for Tail<G, D> {
    fn drop(&mut self) {
        discard(self.pending.filters.drain(..));
    }
}

impl<G: Generator, D: Destination<OutOf<G>>> Tail<G, D> {
    pub(super) fn new(seat: Seat<G>, outlet: D, weigher: Weigher<OutOf<G>>) -> Self {
        Self { seat, outlet, weigher, pending: PendingFilters::default() }
    }

    #[inline]
    fn call(
        &mut self,
        filters: &mut FilterList<G::Filter>,
        call: impl FnOnce(Option<&mut G>, &mut Spawner<G::Filter>) -> Outcome,
    ) -> Outcome {
        let Self { seat, outlet, weigher, pending } = self;
        let (output, limits) = outlet.batch();
        let mut cx = Spawner { output, pending, limits, weigher: *weigher };
        let outcome = call(seat.generator.as_mut(), &mut cx);
        if !pending.filters.is_empty() {
            filters.adopt(pending);
        }
        outcome
    }
}

#[inline]
pub(super) fn offer<G: Generator>(
    generator: Option<&mut G>,
    item: ItemOf<G>,
    cx: &mut Spawner<G::Filter>,
) -> Outcome {
    let Some(generator) = generator else {
        cx.emit(G::forward(item)?);
        return Ok(Step::Next);
    };
    generator.item(item, cx)
}

impl<G: Generator, D: Destination<OutOf<G>>> Exit<G::Filter> for Tail<G, D> {
    const IS_GENERATOR: bool = true;
    const TAKES_RUNS: bool = D::IS_LINK;

    #[inline]
    fn accepts(&self) -> bool {
        self.outlet.accepts()
    }

    #[inline]
    fn item(
        &mut self,
        item: ItemOf<G>,
        has_keys: bool,
        filters: &mut FilterList<G::Filter>,
    ) -> Outcome {
        let mut without_keys = 0;
        let outcome = self.call(filters, |generator, cx| {
            let outcome = offer(generator, item, cx);
            if has_keys && cx.pending.watches.is_empty() {
                without_keys = cx.pending.filters.len() as u64;
            }
            outcome
        });
        filters.counts.born_without_keys += without_keys;
        outcome
    }

    fn run(
        &mut self,
        run: &mut Batch<ItemOf<G>, OutOf<G>>,
        filters: &mut FilterList<G::Filter>,
        clock: &mut TurnClock,
        signals: &Signals,
    ) -> Outcome {
        self.call(filters, |mut generator, cx| {
            clock.for_each_item::<_, 1>(&mut run.items, TURN, |item| {
                let step = offer(generator.as_deref_mut(), item, cx)?;
                let spawned = !cx.pending.filters.is_empty();
                let stops = step != Step::Next || spawned || cx.is_full() || signals.is_halted();
                Ok(stops.then_some(step))
            })
        })
    }

    fn mark(&mut self, mark: Mark, filters: &mut FilterList<G::Filter>) -> Outcome {
        self.call(filters, |generator, cx| generator.map_or(Ok(Step::Next), |g| g.mark(mark, cx)))
    }

    fn resume(&mut self, filters: &mut FilterList<G::Filter>) -> Outcome {
        self.call(filters, |generator, cx| generator.map_or(Ok(Step::Next), |g| g.resume(cx)))
    }

    fn kill_generator(&mut self) {
        drop(self.seat.generator.take());
    }

    fn release(&mut self, mark: Mark) {
        self.outlet.batch().0.push_event(Event::Mark(mark));
    }

    #[inline]
    fn result(&mut self, result: OutOf<G>) {
        self.outlet
            .batch()
            .0
            .push_item(result, |result| weigh_result::<G::Filter>(result, self.weigher));
    }

    fn barrier(&mut self, barrier: Box<Barrier>, label: &PipeLabel) -> Result<(), Error> {
        self.seat.save(barrier, label).map(|barrier| self.outlet.batch().0.push_event(barrier))
    }

    fn fail(&mut self, error: Error) {
        self.outlet.batch().0.push_event(Event::Failed(error));
    }
}
