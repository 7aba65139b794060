//! The engine's inner loops, which carry the stream from stage to stage inside a segment.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use super::body::{BatchOf, Body, Callee, Frame};
use super::clock::{TURN, TurnClock};
use super::exit::Exit;
use crate::balance::meter::Meter;
use crate::error::{Error, Failure, Stage};
use crate::link::signals::Signals;
use crate::model::batch::Event;
use crate::model::filter::{Context, Filter, has_keys};
use crate::model::run::Run;
use crate::model::saved::Barrier;
use crate::model::step::{Mark, Outcome, Step};

/// A filter is stopped in the middle of a run only once the turn is long overdue, because the two
/// halves then pass every later filter separately.
const OVERDUE: Duration = TURN.saturating_mul(5);
/// How many items count as one visit on the clock, for [`Filter::item`] and for [`Filter::batch`].
/// A run meets many filters, so reading the clock as often as for a generator would slow it down.
const ITEMS_PER_VISIT: usize = 4;
const BATCH_ITEMS_PER_VISIT: usize = 64;

/// One turn of work on a segment's body.
pub(super) struct Dispatcher<'a, F: Filter, E> {
    pub(super) body: &'a mut Body<F>,
    pub(super) exit: &'a mut E,
    pub(super) meter: &'a mut Meter,
    pub(super) signals: &'a Signals,
    pub(super) clock: TurnClock,
    /// How often a filter has been handed a run.
    pub(super) calls: usize,
}

/// Why a single item could not simply be taken on to its next filter.
enum Interruption {
    /// This call's answer or output is still to be acted on.
    Call(Callee, Outcome),
    KeysPanicked(Error),
}

impl<F: Filter, E: Exit<F>> Dispatcher<'_, F, E> {
    /// Works until the stack is empty, the exit is full, the time is up or a cut is next. Gives the
    /// number of calls, and whether it was a cut.
    ///
    /// This is the one place where a panic in a filter or a generator is caught.
    pub(super) fn turn(&mut self) -> (usize, bool) {
        let at_cut = panic::catch_unwind(AssertUnwindSafe(|| self.drain_stack()));
        let at_cut = at_cut.unwrap_or_else(|payload| {
            match self.body.calling {
                Callee::Filter(slot) => self.body.fail_filter(slot, Failure::panicked(payload)),
                Callee::Exit => self.fail_generator(Failure::panicked(payload)),
            }
            false
        });
        (self.calls, at_cut)
    }

    #[inline]
    fn may_go_on(&mut self) -> bool {
        self.exit.accepts() && !self.signals.is_halted() && self.clock.has_time()
    }

    fn drain_stack(&mut self) -> bool {
        while !self.body.stack.is_empty()
            && self.may_go_on()
            && let Some(frame) = self.body.stack.pop()
        {
            match frame {
                Frame::Resume(callee, mark) => self.resume(callee, mark),
                Frame::Flow(at, batch) if batch.run_len() > 0 => self.carry_items(at, batch),
                Frame::Flow(at, batch) => {
                    if self.carry_events(at, batch) {
                        return true;
                    }
                }
            }
        }
        false
    }

    /// Tells the meter and the panic handler which stage is about to be called.
    #[inline]
    fn enter(&mut self, callee: Callee) {
        self.body.calling = callee;
        if self.meter.is_sampling() {
            match callee {
                Callee::Filter(slot) => self.meter.enter_filter(self.body.filters.number(slot)),
                Callee::Exit if E::IS_GENERATOR => self.meter.enter_generator(),
                Callee::Exit => {}
            }
        }
    }

    #[inline]
    fn callee(&self, slot: usize) -> Callee {
        if slot == self.body.filters.len() { Callee::Exit } else { Callee::Filter(slot) }
    }

    #[inline]
    fn call<T>(&mut self, slot: usize, call: impl FnOnce(&mut F, &mut Context<F>) -> T) -> T {
        let Body { filters, effects, limits, .. } = &mut *self.body;
        call(filters.get(slot), &mut Context { effects, limits: *limits })
    }

    fn resume(&mut self, callee: Callee, mark: Option<Mark>) {
        self.enter(callee);
        self.clock.count(1);
        let outcome = match callee {
            Callee::Filter(slot) => self.call(slot, F::resume),
            Callee::Exit => self.exit.resume(&mut self.body.filters),
        };
        self.settle(callee, outcome, mark);
    }

    /// Results skip the filters: nothing earlier in the stream is left inside. True at a cut.
    fn carry_events(&mut self, at: usize, mut batch: BatchOf<F>) -> bool {
        while batch.run_len() == 0 && self.exit.accepts() {
            match batch.pop_event() {
                None => break,
                Some(Event::Result(result)) => self.send_result(result),
                Some(Event::Failed(error)) => self.exit.fail(error),
                Some(Event::Mark(mark)) => {
                    self.body.push_flow(at, batch);
                    self.carry_mark(at, mark);
                    return false;
                }
                Some(Event::Barrier(barrier)) => {
                    self.body.push_flow(at, batch);
                    self.carry_barrier(at, barrier);
                    return false;
                }
                Some(Event::Idle) => {}
                Some(Event::Cut) => {
                    batch.unpop_event(Event::Cut);
                    self.body.push_flow(at, batch);
                    self.body.is_sealed = true;
                    return true;
                }
            }
        }
        self.body.push_flow(at, batch);
        false
    }

    fn carry_mark(&mut self, at: usize, mark: Mark) {
        self.body.is_ending |= mark == Mark::End;
        let filters = &mut self.body.filters;
        let slot = match mark {
            Mark::Beacon(_) => filters.len(),
            Mark::Watermark(now) => filters.take_due(at, now),
            _ => filters.next_alive(at),
        };
        let callee = self.callee(slot);
        self.enter(callee);
        self.clock.count(1);
        self.body.effects.withheld = false;
        let outcome = match callee {
            Callee::Filter(slot) => self.call(slot, |filter, cx| filter.mark(mark, cx)),
            Callee::Exit => self.exit.mark(mark, &mut self.body.filters),
        };
        let moves_on = !(self.body.effects.withheld && mark.can_be_withheld());
        self.settle(callee, outcome, moves_on.then_some(mark));
    }

    #[cold]
    fn carry_barrier(&mut self, at: usize, mut barrier: Box<Barrier>) {
        let saved = self.body.save(at, &mut barrier.pipe);
        let saved = saved.or_else(|error| barrier.pipe.fail(error, barrier.upgrade.is_some()));
        if let Err(error) = saved.and_then(|()| self.exit.barrier(barrier, &self.body.label)) {
            self.fail(error);
        }
    }

    fn carry_items(&mut self, at: usize, mut batch: BatchOf<F>) {
        let most = if E::TAKES_RUNS { self.body.limits.count } else { 0 };
        let keyless = self.count_keyless(&mut batch, most);
        if keyless == 0 {
            self.carry_singly(at, batch);
        } else if keyless == batch.len() {
            self.carry_run(at, batch);
        } else {
            let mut run = self.body.spare();
            batch.move_items(keyless, &mut run);
            self.body.push_flow(at, batch);
            self.carry_run(at, run);
        }
    }

    /// How many of the first `most` items of the first run have no keys. If `keys` panics for one,
    /// the failure takes its place, and the items before it go on.
    #[inline]
    fn count_keyless(&self, batch: &mut BatchOf<F>, most: usize) -> usize {
        let most = batch.run_len().min(most);
        // Over a slice, this search compiles to nothing where items never have keys.
        let items = match batch.items.as_slices().0.get(..most) {
            Some(items) => items,
            None => &batch.items.make_contiguous()[..most],
        };
        let mut count = 0;
        let searched = Failure::catch(|| {
            while count < items.len() && !has_keys::<F>(&items[count]) {
                count += 1;
            }
            Ok(())
        });
        if let Err(failure) = searched {
            batch.fail_at(count, self.keys_error(failure));
        }
        count
    }

    fn keys_error(&self, failure: Failure) -> Error {
        failure.at(Stage::Keys { pipe: self.body.label.pipe }, &self.body.label)
    }

    /// Takes a run of items without keys from filter to filter, for as long as it stays one.
    fn carry_run(&mut self, mut at: usize, mut run: BatchOf<F>) {
        loop {
            at = self.body.filters.next_alive(at);
            if at == self.body.filters.len() {
                return self.exit_run(at, run);
            }
            self.enter(Callee::Filter(at));
            let offered = run.items.len();
            let outcome = self.visit(at, &mut run);
            let effects = &mut self.body.effects;
            let is_plain = effects.requests.is_empty() && !effects.output.has_events();
            if !(matches!(outcome, Ok(Step::Next)) && run.is_empty() && is_plain) {
                self.body.push_flow(at, run);
                return self.body.settle(at, outcome, None);
            }
            mem::swap(&mut run.items, &mut effects.output.items);
            effects.output.reset();
            at += 1;
            let passed = run.items.len();
            let is_run = (1..=offered).contains(&passed);
            if !is_run || !self.may_go_on() || self.count_keyless(&mut run, passed) < passed {
                return self.body.push_flow(at, run);
            }
        }
    }

    /// Offers a run to one filter, whole and then item by item. What it did not get to stays.
    #[inline]
    fn visit(&mut self, slot: usize, run: &mut BatchOf<F>) -> Outcome {
        let Self { body, signals, clock, calls, .. } = self;
        let (filter, offered) = (body.filters.get(slot), run.items.len());
        let cx = &mut Context { effects: &mut body.effects, limits: body.limits };
        *calls += 1;
        filter.batch(Run { waiting: &mut run.items, passed: &mut cx.effects.output.items });
        if run.items.is_empty() {
            clock.count(offered.div_ceil(BATCH_ITEMS_PER_VISIT));
            return Ok(Step::Next);
        }
        clock.for_each_item::<_, ITEMS_PER_VISIT>(&mut run.items, OVERDUE, |item| {
            let step = filter.item(item, cx)?;
            Ok((step != Step::Next || cx.is_full() || signals.is_halted()).then_some(step))
        })
    }

    fn exit_run(&mut self, at: usize, mut run: BatchOf<F>) {
        self.enter(Callee::Exit);
        let outcome =
            self.exit.run(&mut run, &mut self.body.filters, &mut self.clock, self.signals);
        // The rest stays at `at`, so it passes whatever was just spawned.
        self.body.push_flow(at, run);
        self.settle(Callee::Exit, outcome, None);
    }

    /// Takes items through one at a time, with the results among them, until a run or a
    /// mark is next.
    fn carry_singly(&mut self, at: usize, mut batch: BatchOf<F>) {
        self.meter.enter_single();
        let mut interruption = None;
        // The caller has found that there is room and time for a first step.
        loop {
            if batch.run_len() > 0 {
                match self.has_keys(&batch.items[0]) {
                    Ok(false) if E::TAKES_RUNS => break,
                    Ok(has_keys) => {
                        self.body.filters.look_ahead(&batch.items);
                        interruption =
                            batch.pop_item().and_then(|item| self.follow(at, item, has_keys).err());
                    }
                    Err(panicked) => interruption = Some(panicked),
                }
            } else {
                match batch.pop_event() {
                    Some(Event::Result(result)) => self.send_result(result),
                    other => break other.into_iter().for_each(|event| batch.unpop_event(event)),
                }
            }
            if interruption.is_some() || batch.is_empty() || !self.may_go_on() {
                break;
            }
        }
        self.body.push_flow(at, batch);
        match interruption {
            Some(Interruption::Call(callee, outcome)) => self.settle(callee, outcome, None),
            Some(Interruption::KeysPanicked(error)) => self.fail(error),
            None => {}
        }
    }

    #[inline]
    fn send_result(&mut self, result: F::Out) {
        self.body.calling = Callee::Exit;
        self.exit.result(result);
    }

    #[inline]
    fn has_keys(&self, item: &F::Item) -> Result<bool, Interruption> {
        let found = Failure::catch_panic(|| has_keys::<F>(item));
        found.map_err(|failure| Interruption::KeysPanicked(self.keys_error(failure)))
    }

    /// Follows one item while each filter merely drops it, passes one on or emits one result.
    #[inline]
    fn follow(
        &mut self,
        mut at: usize,
        mut item: F::Item,
        mut has_keys: bool,
    ) -> Result<(), Interruption> {
        self.meter.count_single_item();
        loop {
            let filters = &mut self.body.filters;
            let slot = if has_keys {
                let found = Failure::catch_panic(|| filters.next_watcher(&item, at));
                found.map_err(|failure| Interruption::KeysPanicked(self.keys_error(failure)))?
            } else {
                filters.next_alive(at)
            };
            self.clock.count(1);
            self.body.calling = self.callee(slot);
            if slot == self.body.filters.len() {
                if E::IS_GENERATOR {
                    self.meter.count_single_visit(|| None);
                }
                return match self.exit.item(item, has_keys, &mut self.body.filters) {
                    Ok(Step::Next) => Ok(()),
                    outcome => Err(Interruption::Call(Callee::Exit, outcome)),
                };
            }
            self.meter.count_single_visit(|| Some(self.body.filters.number(slot)));
            let outcome = self.call(slot, |filter, cx| filter.item(item, cx));
            let Body { filters, effects, .. } = &mut *self.body;
            if !effects.requests.is_empty() {
                filters.grant(slot, &mut effects.requests);
            }
            if !matches!(outcome, Ok(Step::Next)) || effects.output.len() > 1 {
                return Err(Interruption::Call(Callee::Filter(slot), outcome));
            }
            let unsettled = || Interruption::Call(Callee::Filter(slot), Ok(Step::Next));
            if effects.output.items.is_empty() {
                match effects.output.pop_event() {
                    None => {}
                    Some(Event::Result(result)) => {
                        effects.output.reset();
                        self.send_result(result);
                    }
                    Some(mark) => {
                        effects.output.unpop_event(mark);
                        return Err(unsettled());
                    }
                }
                return Ok(());
            }
            has_keys = self.has_keys(&self.body.effects.output.items[0])?;
            if !((has_keys || !E::TAKES_RUNS) && self.may_go_on()) {
                return Err(unsettled());
            }
            let output = &mut self.body.effects.output;
            item = output.pop_item().expect("the filter passed one item");
            output.reset();
            at = slot + 1;
        }
    }

    /// Acts on a stage's answer. Whatever the stage has not seen is back on the stack.
    fn settle(&mut self, callee: Callee, outcome: Outcome, mark: Option<Mark>) {
        match (callee, outcome) {
            (Callee::Filter(slot), outcome) => self.body.settle(slot, outcome, mark),
            (Callee::Exit, Err(fault)) => self.fail_generator(Failure::returned(fault)),
            (Callee::Exit, Ok(Step::More)) => self.body.stack.push(Frame::Resume(callee, mark)),
            (Callee::Exit, Ok(step)) => {
                if step == Step::Die || mark == Some(Mark::End) {
                    self.exit.kill_generator();
                }
                if let Some(mark) = mark {
                    self.body.effects.watermark = mark.advance(self.body.effects.watermark);
                    self.exit.release(mark);
                }
            }
        }
    }

    fn fail_generator(&mut self, failure: Failure) {
        self.fail(failure.at_generator(&self.body.label));
    }

    /// Ends the stream here. Nothing earlier in it is left inside the segment.
    fn fail(&mut self, error: Error) {
        self.exit.fail(error);
        self.body.is_sealed = true;
        self.body.stack.clear();
    }
}
