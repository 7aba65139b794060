//! The engine's inner loops, which carry the stream through a stretch.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

use super::exit::Exit;
use super::stretch::{BatchOf, Frame, GENERATOR, Stretch, Work};
use crate::balance::meter::Meter;
use crate::error::{Failure, Stage};
use crate::link::switchboard::Switchboard;
use crate::model::batch::Event;
use crate::model::context::Context;
use crate::model::filter::{Filter, has_keys};
use crate::model::run::Run;
use crate::model::step::{Mark, Outcome, Step};

/// One turn of work on a stretch.
pub(super) struct Pump<'a, F: Filter, E> {
    pub(super) stretch: &'a mut Stretch<F>,
    pub(super) exit: &'a mut E,
    pub(super) meter: &'a mut Meter,
    pub(super) board: &'a Switchboard,
    /// How many visits of an item to a stage this turn may make, and how many it has made.
    pub(super) stride: usize,
    pub(super) visits: usize,
}

impl<F: Filter, E: Exit<F>> Pump<'_, F, E> {
    /// Works until the stack is empty, the exit is full, the stride is used up or a cut is next.
    /// Gives the number of visits, and whether it was a cut.
    ///
    /// This is the one place where a panic in a filter or a generator is caught.
    pub(super) fn turn(mut self) -> (usize, bool) {
        let at_cut = panic::catch_unwind(AssertUnwindSafe(|| self.drain_stack()));
        let at_cut = at_cut.unwrap_or_else(|payload| {
            let (slot, failure) = (self.stretch.calling, Failure::panicked(payload));
            if slot < self.stretch.roster.len() {
                self.stretch.fail_filter(slot, failure);
            } else {
                self.fail_generator(failure);
            }
            false
        });
        (self.visits, at_cut)
    }

    #[inline]
    fn may_go_on(&self) -> bool {
        self.visits < self.stride && self.exit.accepts() && !self.board.is_halted()
    }

    fn drain_stack(&mut self) -> bool {
        while self.may_go_on()
            && let Some(Frame { at, work }) = self.stretch.stack.pop()
        {
            match work {
                Work::Resume(mark) => self.resume(at, mark),
                Work::Flow(batch) if batch.run_len() > 0 => self.carry_items(at, batch),
                Work::Flow(batch) => {
                    if self.carry_events(at, batch) {
                        return true;
                    }
                }
            }
        }
        false
    }

    /// Tells the meter and the panic handler whose turn it is.
    #[inline]
    fn enter(&mut self, slot: usize) {
        self.stretch.calling = slot;
        if self.meter.is_sampling() {
            self.meter.enter(self.stretch.roster.number(slot));
        }
    }

    #[inline]
    fn call<T>(&mut self, slot: usize, call: impl FnOnce(&mut F, &mut Context<F>) -> T) -> T {
        let Stretch { roster, effects, limits, .. } = &mut *self.stretch;
        call(roster.get(slot), &mut Context { effects, limits: *limits })
    }

    fn resume(&mut self, slot: usize, mark: Option<Mark>) {
        self.enter(slot);
        self.visits += 1;
        if slot == GENERATOR {
            let outcome = self.exit.resume(&mut self.stretch.roster);
            self.settle_exit(outcome, mark);
        } else {
            let outcome = self.call(slot, F::resume);
            self.stretch.settle(slot, outcome, mark);
        }
    }

    /// Results skip the filters: nothing earlier in the stream is left inside. True at a cut.
    fn carry_events(&mut self, at: usize, mut batch: BatchOf<F>) -> bool {
        while batch.run_len() == 0 && self.exit.accepts() {
            match batch.pop_event() {
                None => break,
                Some(Event::Result(result)) => self.exit.result(result),
                Some(Event::Failed(error)) => self.exit.fail(error),
                Some(Event::Mark(mark)) => {
                    self.stretch.push_flow(at, batch);
                    self.carry_mark(at, mark);
                    return false;
                }
                Some(Event::Cut) => {
                    batch.unpop_event(Event::Cut);
                    self.stretch.push_flow(at, batch);
                    self.stretch.is_sealed = true;
                    return true;
                }
            }
        }
        self.stretch.push_flow(at, batch);
        false
    }

    fn carry_mark(&mut self, at: usize, mark: Mark) {
        self.stretch.is_ending |= mark == Mark::End;
        let roster = &mut self.stretch.roster;
        let slot = if let Mark::Beacon(_) = mark { roster.len() } else { roster.next_alive(at) };
        self.enter(slot);
        self.visits += 1;
        if slot == self.stretch.roster.len() {
            self.stretch.calling = GENERATOR;
            let outcome = self.exit.mark(mark, &mut self.stretch.roster);
            return self.settle_exit(outcome, Some(mark));
        }
        self.stretch.effects.withheld = false;
        let outcome = self.call(slot, |filter, cx| filter.mark(mark, cx));
        let moves_on = mark == Mark::End || !self.stretch.effects.withheld;
        self.stretch.settle(slot, outcome, moves_on.then_some(mark));
    }

    fn carry_items(&mut self, at: usize, mut batch: BatchOf<F>) {
        let most = batch.run_len().min(self.stretch.limits.count).min(self.stride);
        // Over a slice, this search compiles to nothing where items never have keys.
        let items = &batch.items.make_contiguous()[..most];
        let keyless = items.iter().position(has_keys::<F>).unwrap_or(most);
        if keyless == 0 {
            self.carry_keyed(at, batch);
        } else if keyless == batch.items.len() && !batch.has_events() {
            self.carry_run(at, batch);
        } else {
            let mut run = self.stretch.spare();
            batch.move_items(keyless, &mut run);
            self.stretch.push_flow(at, batch);
            self.carry_run(at, run);
        }
    }

    /// Takes a run of items without keys from filter to filter, for as long as it stays one.
    fn carry_run(&mut self, mut at: usize, mut run: BatchOf<F>) {
        loop {
            at = self.stretch.roster.next_alive(at);
            self.enter(at);
            if at == self.stretch.roster.len() {
                return self.exit_run(at, run);
            }
            let offered = run.items.len();
            let outcome = self.visit(at, &mut run);
            self.visits += offered - run.items.len();
            let effects = &mut self.stretch.effects;
            let is_plain = effects.watches.is_empty() && !effects.output.has_events();
            if !(matches!(outcome, Ok(Step::Next)) && run.is_empty() && is_plain) {
                self.stretch.push_flow(at, run);
                return self.stretch.settle(at, outcome, None);
            }
            mem::swap(&mut run.items, &mut effects.output.items);
            effects.output.reset();
            at += 1;
            let is_run = (1..=offered).contains(&run.items.len());
            if !is_run || !self.may_go_on() || run.items.iter().any(has_keys::<F>) {
                return self.stretch.push_flow(at, run);
            }
        }
    }

    /// Offers a run to one filter, whole and then item by item. What it did not get to stays.
    #[inline]
    fn visit(&mut self, slot: usize, run: &mut BatchOf<F>) -> Outcome {
        let board = self.board;
        self.call(slot, |filter, cx| {
            filter.batch(Run { waiting: &mut run.items, passed: &mut cx.effects.output.items });
            while let Some(item) = run.items.pop_front() {
                let step = filter.item(item, cx)?;
                if step != Step::Next || cx.is_full() || board.is_halted() {
                    return Ok(step);
                }
            }
            Ok(Step::Next)
        })
    }

    fn exit_run(&mut self, at: usize, mut run: BatchOf<F>) {
        self.stretch.calling = GENERATOR;
        let offered = run.items.len();
        let outcome = self.exit.run(&mut run, &mut self.stretch.roster, self.board);
        self.visits += offered - run.items.len();
        // The rest stays at `at`, so it passes whatever was just spawned.
        self.stretch.push_flow(at, run);
        self.settle_exit(outcome, None);
    }

    /// Takes items with keys, one at a time, from watcher to watcher.
    fn carry_keyed(&mut self, at: usize, mut batch: BatchOf<F>) {
        self.meter.enter_keyed();
        let mut unsettled = None;
        for _ in 0..batch.run_len() {
            let goes_on = self.may_go_on() && batch.items.front().is_some_and(has_keys::<F>);
            if !goes_on {
                break;
            }
            self.stretch.roster.look_ahead(&batch.items);
            unsettled = batch.pop_item().and_then(|item| self.follow(at, item));
            if unsettled.is_some() {
                break;
            }
        }
        self.stretch.push_flow(at, batch);
        match unsettled {
            Some((GENERATOR, outcome)) => self.settle_exit(outcome, None),
            Some((slot, outcome)) => self.stretch.settle(slot, outcome, None),
            None => {}
        }
    }

    /// Follows one item while each watcher merely drops it or passes one on. Otherwise gives the
    /// call that is left to settle.
    #[inline]
    fn follow(&mut self, mut at: usize, mut item: F::Item) -> Option<(usize, Outcome)> {
        self.meter.count_keyed_item();
        loop {
            let slot = self.stretch.roster.next_watcher(&item, at);
            self.visits += 1;
            if self.meter.is_sampling() {
                self.meter.count_keyed_visit(self.stretch.roster.number(slot));
            }
            if slot == self.stretch.roster.len() {
                self.stretch.calling = GENERATOR;
                let outcome = self.exit.item(item, &mut self.stretch.roster);
                return (!matches!(outcome, Ok(Step::Next))).then_some((GENERATOR, outcome));
            }
            self.stretch.calling = slot;
            let outcome = self.call(slot, |filter, cx| filter.item(item, cx));
            let Stretch { roster, effects, .. } = &mut *self.stretch;
            if !effects.watches.is_empty() {
                roster.set_watches(slot, &mut effects.watches);
            }
            let output = &mut effects.output;
            let is_plain = matches!(outcome, Ok(Step::Next)) && !output.has_events();
            if is_plain && output.items.is_empty() {
                return None;
            }
            let is_one_keyed = output.items.len() == 1 && has_keys::<F>(&output.items[0]);
            if !(is_plain && is_one_keyed) || self.board.is_halted() {
                return Some((slot, outcome));
            }
            item = output.pop_item()?;
            output.reset();
            at = slot + 1;
        }
    }

    fn settle_exit(&mut self, outcome: Outcome, mark: Option<Mark>) {
        match outcome {
            Err(fault) => self.fail_generator(Failure::returned(fault)),
            Ok(Step::More) => {
                self.stretch.stack.push(Frame { at: GENERATOR, work: Work::Resume(mark) });
            }
            Ok(step) => {
                if step == Step::Die || mark == Some(Mark::End) {
                    self.exit.kill_generator();
                }
                if let Some(mark) = mark {
                    self.exit.release(mark);
                }
            }
        }
    }

    fn fail_generator(&mut self, failure: Failure) {
        let label = &self.stretch.label;
        self.exit.fail(failure.at(Stage::Generator { pipe: label.pipe }, &label.name));
        self.stretch.is_sealed = true;
        self.stretch.stack.clear();
    }
}
