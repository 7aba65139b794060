//! One pipe, one token at a time.

use std::collections::HashSet;

use crate::error::{Error, Failure, PipeLabel, Stage};
use crate::model::batch::{Batch, Event, Limits};
use crate::model::filter::{Context, Effects, Filter, Request, has_keys};
use crate::model::generator::{Generator, ItemOf, OutOf, PendingFilters, Spawner};
use crate::model::pipe::Pipe;
use crate::model::step::{Mark, NEVER, Outcome, Step, Token};

pub(crate) struct Interpreter<G: Generator> {
    label: PipeLabel,
    generator: Option<G>,
    pending: PendingFilters<G::Filter>,
    /// Each filter, unless it has died.
    filters: Vec<(Option<G::Filter>, Interests)>,
    /// The highest that has reached the generator.
    watermark: i64,
}

/// What a filter is called for, besides the items without keys and the marks that all see.
pub(crate) struct Interests {
    keys: HashSet<u64>,
    timer: i64,
}

impl Interests {
    /// Empties `pending`, and gives each filter with its interests.
    pub(crate) fn of_newborn<F>(pending: &mut PendingFilters<F>) -> Vec<(F, Self)> {
        let none = |filter| (filter, Self { keys: HashSet::new(), timer: NEVER });
        let mut newborn: Vec<_> = pending.filters.drain(..).map(none).collect();
        pending.watches.drain(..).for_each(|(index, key)| _ = newborn[index].1.keys.insert(key));
        pending.timers.drain(..).for_each(|(index, time)| newborn[index].1.timer = time);
        newborn
    }

    fn include<F: Filter>(&self, token: &Token<F::Item>) -> bool {
        match token {
            Token::Item(item) => {
                !has_keys::<F>(item)
                    || F::keys(item).into_iter().any(|key| self.keys.contains(&key))
            }
            Token::Mark(Mark::Watermark(time)) => self.timer != NEVER && self.timer <= *time,
            Token::Mark(mark) => !matches!(mark, Mark::Beacon(_) | Mark::Checkpoint),
        }
    }
}

impl<G: Generator> Interpreter<G> {
    pub(crate) fn new(pipe: Pipe<G>, label: PipeLabel) -> Self {
        let Pipe { generator, pending, watermark, .. } = pipe;
        Self { label, generator, pending, filters: Vec::new(), watermark }
    }

    /// Carries a token, and all that comes of it, through the whole pipe.
    pub(crate) fn feed(
        &mut self,
        token: Token<ItemOf<G>>,
        output: &mut Vec<Token<OutOf<G>>>,
    ) -> Result<(), Error> {
        let Self { label, generator, pending, filters, watermark } = self;
        // What is on its way, earliest on top, each with the number of filters that it has passed.
        let mut moving = vec![(0, Piece::<G::Filter>::Token(token))];
        while let Some((at, piece)) = moving.pop() {
            let newborn = Interests::of_newborn(pending).into_iter();
            filters.extend(newborn.map(|(filter, interests)| (Some(filter), interests)));
            match piece {
                Piece::Result(result) => output.push(Token::Item(result)),
                Piece::Failed(error) => return Err(error),
                Piece::Token(token) if at < filters.len() => {
                    let (filter, interests) = &mut filters[at];
                    let (mut said, effects) = (Vec::new(), &mut Effects::default());
                    effects.watermark = *watermark;
                    let outcome = visit_filter(filter, interests, token, effects, |p| said.push(p));
                    if let Err(fault) = outcome {
                        let stage = Stage::Filter { pipe: label.pipe, number: at as u64 };
                        said.push(Piece::Failed(Failure::returned(fault).at(stage, label)));
                    }
                    moving.extend(said.into_iter().rev().map(|piece| (at + 1, piece)));
                }
                Piece::Token(token) => {
                    if let Token::Mark(mark) = token {
                        *watermark = mark.advance(*watermark);
                    }
                    if let Err(fault) = visit_generator(generator, token, pending, output) {
                        return Err(Failure::returned(fault).at_generator(label));
                    }
                }
            }
        }
        Ok(())
    }
}

const ONE_AT_A_TIME: Limits = Limits { count: 1, bytes: usize::MAX };

pub(crate) enum Piece<F: Filter> {
    Token(Token<F::Item>),
    Result(F::Out),
    Failed(Error),
}

pub(crate) fn visit_filter<F: Filter>(
    slot: &mut Option<F>,
    interests: &mut Interests,
    token: Token<F::Item>,
    effects: &mut Effects<F>,
    mut say: impl FnMut(Piece<F>),
) -> Outcome {
    let Some(filter) = slot.as_mut().filter(|_| interests.include::<F>(&token)) else {
        say(Piece::Token(token));
        return Ok(Step::Next);
    };
    if let Token::Mark(Mark::Watermark(_)) = token {
        interests.timer = NEVER;
    }
    effects.withheld = false;
    let mut cx = Context { effects, limits: ONE_AT_A_TIME };
    let (mark, mut outcome) = match token {
        Token::Item(item) => (None, filter.item(item, &mut cx)),
        Token::Mark(mark) => (Some(mark), filter.mark(mark, &mut cx)),
    };
    let mark = mark.filter(|&mark| !(cx.effects.withheld && mark.can_be_withheld()));
    loop {
        // A stage is resumed only once there is room again.
        std::iter::from_fn(|| pop_piece(&mut cx.effects.output)).for_each(&mut say);
        cx.effects.output.reset();
        let Ok(Step::More) = outcome else { break };
        outcome = filter.resume(&mut cx);
    }
    for request in effects.requests.drain(..) {
        match request {
            Request::Watch(key) => _ = interests.keys.insert(key),
            Request::Unwatch(key) => _ = interests.keys.remove(&key),
            Request::WakeAt(time) => interests.timer = time,
        }
    }
    if matches!(outcome, Ok(Step::Die)) || mark == Some(Mark::End) {
        *slot = None;
    }
    if let Some(mark) = mark.filter(|_| outcome.is_ok()) {
        say(Piece::Token(Token::Mark(mark)));
    }
    outcome
}

fn pop_piece<F: Filter>(batch: &mut Batch<F::Item, F::Out>) -> Option<Piece<F>> {
    if batch.run_len() > 0 {
        return batch.pop_item().map(|item| Piece::Token(Token::Item(item)));
    }
    match batch.pop_event()? {
        Event::Result(result) => Some(Piece::Result(result)),
        Event::Mark(mark) => Some(Piece::Token(Token::Mark(mark))),
        _ => unreachable!("a context makes only results and marks"),
    }
}

pub(crate) fn pop_token<T>(batch: &mut Batch<T>) -> Option<Token<T>> {
    if batch.run_len() > 0 {
        return batch.pop_item().map(Token::Item);
    }
    let Event::Mark(mark) = batch.pop_event()? else { unreachable!("a spawner makes only marks") };
    Some(Token::Mark(mark))
}

pub(crate) fn visit_generator<G: Generator>(
    slot: &mut Option<G>,
    token: Token<ItemOf<G>>,
    pending: &mut PendingFilters<G::Filter>,
    output: &mut Vec<Token<OutOf<G>>>,
) -> Outcome {
    let Some(generator) = slot.as_mut().filter(|_| !matches!(token, Token::Mark(Mark::Checkpoint)))
    else {
        output.push(match token {
            Token::Item(item) => Token::Item(G::forward(item)?),
            Token::Mark(mark) => Token::Mark(mark),
        });
        return Ok(Step::Next);
    };
    let mut said = Batch::default();
    let mut cx = Spawner { output: &mut said, pending, limits: ONE_AT_A_TIME, weigher: |_| 0 };
    let (mark, mut outcome) = match token {
        Token::Item(item) => (None, generator.item(item, &mut cx)),
        Token::Mark(mark) => (Some(mark), generator.mark(mark, &mut cx)),
    };
    loop {
        output.extend(std::iter::from_fn(|| pop_token(cx.output)));
        cx.output.reset();
        let Ok(Step::More) = outcome else { break };
        outcome = generator.resume(&mut cx);
    }
    if outcome? == Step::Die {
        *slot = None;
    }
    output.extend(mark.map(Token::Mark));
    Ok(Step::Next)
}
