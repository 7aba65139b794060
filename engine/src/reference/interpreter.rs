//! One pipe, one token at a time.

use std::collections::HashSet;

use crate::error::{Error, Failure, PipeLabel, Stage};
use crate::model::batch::{Batch, Event, Limits};
use crate::model::context::{Context, Effects};
use crate::model::filter::{Filter, has_keys};
use crate::model::generator::{Generator, ItemOf, OutOf, PendingFilters, Spawner};
use crate::model::pipe::Pipe;
use crate::model::step::{Mark, Outcome, Step, Token};

pub(super) struct Interpreter<G: Generator> {
    label: PipeLabel,
    generator: Option<G>,
    pending: PendingFilters<G::Filter>,
    /// Each filter, unless it has died, with the keys that it watches.
    filters: Vec<(Option<G::Filter>, HashSet<u64>)>,
}

impl<G: Generator> Interpreter<G> {
    pub(super) fn new(Pipe { name, generator, pending, .. }: Pipe<G>, lane: Option<usize>) -> Self {
        Self { label: PipeLabel { pipe: 0, lane, name }, generator, pending, filters: Vec::new() }
    }

    /// Carries a token, and all that comes of it, through the whole pipe.
    pub(super) fn feed(
        &mut self,
        token: Token<ItemOf<G>>,
        output: &mut Vec<Token<OutOf<G>>>,
    ) -> Result<(), Error> {
        let Self { label, generator, pending, filters } = self;
        // What is on its way, earliest on top, each with the number of filters that it has passed.
        let mut moving = vec![(0, Piece::<G::Filter>::Token(token))];
        while let Some((at, piece)) = moving.pop() {
            let first = filters.len();
            filters.extend(pending.filters.drain(..).map(|filter| (Some(filter), HashSet::new())));
            for (index, key) in pending.watches.drain(..) {
                filters[first + index].1.insert(key);
            }
            match piece {
                Piece::Result(result) => output.push(Token::Item(result)),
                Piece::Failed(error) => return Err(error),
                Piece::Token(token) if at < filters.len() => {
                    let (filter, watched) = &mut filters[at];
                    let (mut said, effects) = (Vec::new(), &mut Effects::default());
                    let outcome = visit_filter(filter, watched, token, effects, |p| said.push(p));
                    if let Err(fault) = outcome {
                        let stage = Stage::Filter { pipe: 0, number: at as u64 };
                        said.push(Piece::Failed(Failure::returned(fault).at(stage, label)));
                    }
                    moving.extend(said.into_iter().rev().map(|piece| (at + 1, piece)));
                }
                Piece::Token(token) => {
                    if let Err(fault) = visit_generator(generator, token, pending, output) {
                        return Err(
                            Failure::returned(fault).at(Stage::Generator { pipe: 0 }, label)
                        );
                    }
                }
            }
        }
        Ok(())
    }
}

const ONE_AT_A_TIME: Limits = Limits { count: 1, bytes: usize::MAX };

pub(super) enum Piece<F: Filter> {
    Token(Token<F::Item>),
    Result(F::Out),
    Failed(Error),
}

pub(super) fn visit_filter<F: Filter>(
    slot: &mut Option<F>,
    watched: &mut HashSet<u64>,
    token: Token<F::Item>,
    effects: &mut Effects<F>,
    mut say: impl FnMut(Piece<F>),
) -> Outcome {
    let skips = matches!(&token, Token::Item(item)
        if has_keys::<F>(item) && !F::keys(item).into_iter().any(|key| watched.contains(&key)));
    let skips = skips || matches!(token, Token::Mark(Mark::Beacon(_)));
    let Some(filter) = slot.as_mut().filter(|_| !skips) else {
        say(Piece::Token(token));
        return Ok(Step::Next);
    };
    effects.withheld = false;
    let mut cx = Context { effects, limits: ONE_AT_A_TIME };
    let (mark, mut outcome) = match token {
        Token::Item(item) => (None, filter.item(item, &mut cx)),
        Token::Mark(mark) => (Some(mark), filter.mark(mark, &mut cx)),
    };
    let mark = mark.filter(|&mark| mark == Mark::End || !cx.effects.withheld);
    loop {
        // A stage is resumed only once there is room again.
        std::iter::from_fn(|| pop_piece(&mut cx.effects.output)).for_each(&mut say);
        cx.effects.output.reset();
        let Ok(Step::More) = outcome else { break };
        outcome = filter.resume(&mut cx);
    }
    for (key, watch) in effects.watches.drain(..) {
        let _ = if watch { watched.insert(key) } else { watched.remove(&key) };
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

fn pop_token<T>(batch: &mut Batch<T>) -> Option<Token<T>> {
    if batch.run_len() > 0 {
        return batch.pop_item().map(Token::Item);
    }
    let Event::Mark(mark) = batch.pop_event()? else { unreachable!("a spawner makes only marks") };
    Some(Token::Mark(mark))
}

pub(super) fn visit_generator<G: Generator>(
    slot: &mut Option<G>,
    token: Token<ItemOf<G>>,
    pending: &mut PendingFilters<G::Filter>,
    output: &mut Vec<Token<OutOf<G>>>,
) -> Outcome {
    let Some(generator) = slot else {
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
