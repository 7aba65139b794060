//! What lies beyond a segment's last filter: a link to the next segment, or the generator.

use super::roster::Roster;
use crate::error::Error;
use crate::link::ring::Outlet;
use crate::link::switchboard::Switchboard;
use crate::model::batch::{Batch, Event, Scale};
use crate::model::discard::discard;
use crate::model::filter::Filter;
use crate::model::generator::{Brood, Generator, ItemOf, OutOf, Spawner, weigh_result};
use crate::model::pipe::Cut;
use crate::model::step::{Mark, Outcome, Step};

/// The calls answer as a generator would. A link always answers [`Step::Next`].
pub(super) trait Exit<F: Filter> {
    /// Whether there is room for more.
    fn accepts(&self) -> bool;

    fn item(&mut self, item: F::Item, roster: &mut Roster<F>) -> Outcome;

    /// Takes at least one item of `run`, which has no events, and stops after a spawn.
    fn run(
        &mut self,
        run: &mut Batch<F::Item, F::Out>,
        roster: &mut Roster<F>,
        board: &Switchboard,
    ) -> Outcome;

    /// Lets the generator see a mark, which does not leave until [`Self::release`].
    fn mark(&mut self, _: Mark, _: &mut Roster<F>) -> Outcome {
        Ok(Step::Next)
    }

    fn resume(&mut self, _: &mut Roster<F>) -> Outcome {
        Ok(Step::Next)
    }

    fn kill_generator(&mut self) {}

    fn release(&mut self, mark: Mark);

    fn result(&mut self, result: F::Out);

    fn fail(&mut self, error: Error);
}

impl<F: Filter, H> Exit<F> for Outlet<F::Item, F::Out, H> {
    #[inline]
    fn accepts(&self) -> bool {
        Outlet::accepts(self)
    }

    #[inline]
    fn item(&mut self, item: F::Item, _: &mut Roster<F>) -> Outcome {
        self.batch.push_item(item, F::item_bytes);
        Ok(Step::Next)
    }

    fn run(
        &mut self,
        run: &mut Batch<F::Item, F::Out>,
        _: &mut Roster<F>,
        _: &Switchboard,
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

    fn fail(&mut self, error: Error) {
        self.batch.push_event(Event::Failed(error));
    }
}

/// The end of a pipe, where results become the items of whatever comes next.
pub(super) struct Tail<G: Generator> {
    pub(super) generator: Option<G>,
    pub(super) outlet: Outlet<OutOf<G>>,
    /// How whatever comes next weighs a result.
    pub(super) scale: Scale<OutOf<G>>,
    pub(super) cut: Option<Cut<G>>,
    /// Whether the receiver comes next.
    pub(super) is_output: bool,
    pub(super) brood: Brood<G::Filter>,
}

impl<G: Generator> Drop for Tail<G> {
    fn drop(&mut self) {
        discard(self.brood.filters.drain(..));
        discard(self.generator.take());
    }
}

impl<G: Generator> Tail<G> {
    #[inline]
    fn call(
        &mut self,
        roster: &mut Roster<G::Filter>,
        call: impl FnOnce(Option<&mut G>, &mut Spawner<G::Filter>) -> Outcome,
    ) -> Outcome {
        let Self { generator, outlet, scale, brood, .. } = self;
        let mut cx =
            Spawner { output: &mut outlet.batch, brood, limits: outlet.limits, scale: *scale };
        let outcome = call(generator.as_mut(), &mut cx);
        if !brood.filters.is_empty() {
            roster.adopt(brood);
        }
        outcome
    }
}

#[inline]
fn offer<G: Generator>(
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

impl<G: Generator> Exit<G::Filter> for Tail<G> {
    #[inline]
    fn accepts(&self) -> bool {
        self.outlet.accepts()
    }

    #[inline]
    fn item(&mut self, item: ItemOf<G>, roster: &mut Roster<G::Filter>) -> Outcome {
        self.call(roster, |generator, cx| offer(generator, item, cx))
    }

    fn run(
        &mut self,
        run: &mut Batch<ItemOf<G>, OutOf<G>>,
        roster: &mut Roster<G::Filter>,
        board: &Switchboard,
    ) -> Outcome {
        self.call(roster, |mut generator, cx| {
            while let Some(item) = run.items.pop_front() {
                let step = offer(generator.as_deref_mut(), item, cx)?;
                let spawned = !cx.brood.filters.is_empty();
                if step != Step::Next || spawned || cx.is_full() || board.is_halted() {
                    return Ok(step);
                }
            }
            Ok(Step::Next)
        })
    }

    fn mark(&mut self, mark: Mark, roster: &mut Roster<G::Filter>) -> Outcome {
        self.call(roster, |generator, cx| generator.map_or(Ok(Step::Next), |g| g.mark(mark, cx)))
    }

    fn resume(&mut self, roster: &mut Roster<G::Filter>) -> Outcome {
        self.call(roster, |generator, cx| generator.map_or(Ok(Step::Next), |g| g.resume(cx)))
    }

    fn kill_generator(&mut self) {
        drop(self.generator.take());
    }

    fn release(&mut self, mark: Mark) {
        self.outlet.batch.push_event(Event::Mark(mark));
    }

    #[inline]
    fn result(&mut self, result: OutOf<G>) {
        self.outlet.batch.push_item(result, |result| weigh_result::<G::Filter>(result, self.scale));
    }

    fn fail(&mut self, error: Error) {
        self.outlet.batch.push_event(Event::Failed(error));
    }
}
