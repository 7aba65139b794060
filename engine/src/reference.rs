//! The executable definition of a pipe: one thread, one item at a time, no batches.
//!
//! The engine gives the same output on every schedule. Compare the two to test a pipe of your own:
//! a difference means that a stage depends on the schedule, or that its
//! [`batch`](crate::Filter::batch) disagrees with its [`item`](crate::Filter::item).
//! Panics are not caught here.
//!
//! ```
//! use dynpipe::{Pipeline, layers, reference};
//!
//! let square = || layers::map(|n: u32| n * n);
//! let (expected, ending) = reference::run(square(), 0..100);
//! ending?;
//! assert_eq!(Pipeline::new(square()).collect::<Vec<_>>(0..100)?, expected);
//! # Ok::<(), dynpipe::Error>(())
//! ```

mod lone;

use std::collections::HashSet;

pub use self::lone::{LoneFilter, LoneGenerator, Said};
use crate::error::{Error, Failure, Stage};
use crate::model::batch::{Batch, Event, Limits};
use crate::model::context::{Context, Effects};
use crate::model::filter::{Filter, has_keys};
use crate::model::generator::{Brood, Generator, ItemOf, OutOf, Spawner};
use crate::model::pipe::Pipe;
use crate::model::step::{Mark, Outcome, Step, Token};

/// Runs a pipe over `items` and [`Mark::End`]. Gives the results, and the error after them if any.
pub fn run<G: Generator>(
    pipe: impl Into<Pipe<G>>,
    items: impl IntoIterator<Item = ItemOf<G>>,
) -> (Vec<OutOf<G>>, Result<(), Error>) {
    let input = items.into_iter().map(Token::Item).chain([Token::Mark(Mark::End)]);
    let (output, ending) = run_tokens(pipe, input);
    let results = output.into_iter().filter_map(|token| match token {
        Token::Item(result) => Some(result),
        Token::Mark(_) => None,
    });
    (results.collect(), ending)
}

/// Like [`run`], with every mark spelled out on both sides, so that the output can feed a next pipe.
pub fn run_tokens<G: Generator>(
    pipe: impl Into<Pipe<G>>,
    input: impl IntoIterator<Item = Token<ItemOf<G>>>,
) -> (Vec<Token<OutOf<G>>>, Result<(), Error>) {
    let Pipe { name, mut generator, mut brood, .. } = pipe.into();
    let mut filters: Vec<(Option<G::Filter>, HashSet<u64>)> = Vec::new();
    let mut output = Vec::new();
    let mut input = input.into_iter();
    // What is on its way, earliest on top, each with the number of filters that it has passed.
    let mut moving: Vec<(usize, Piece<G::Filter>)> = Vec::new();

    while let Some((at, piece)) = moving.pop().or_else(|| Some((0, Piece::Token(input.next()?)))) {
        let first = filters.len();
        filters.extend(brood.filters.drain(..).map(|filter| (Some(filter), HashSet::new())));
        for (index, key) in brood.watches.drain(..) {
            filters[first + index].1.insert(key);
        }
        match piece {
            Piece::Result(result) => output.push(Token::Item(result)),
            Piece::Failed(error) => return (output, Err(error)),
            Piece::Token(token) if at < filters.len() => {
                let (filter, watched) = &mut filters[at];
                let (mut said, effects) = (Vec::new(), &mut Effects::default());
                let outcome = visit_filter(filter, watched, token, effects, |p| said.push(p));
                if let Err(fault) = outcome {
                    let stage = Stage::Filter { pipe: 0, number: at as u64 };
                    said.push(Piece::Failed(Failure::returned(fault).at(stage, &name)));
                }
                moving.extend(said.into_iter().rev().map(|piece| (at + 1, piece)));
            }
            Piece::Token(token) => {
                if let Err(fault) = visit_generator(&mut generator, token, &mut brood, &mut output)
                {
                    let stage = Stage::Generator { pipe: 0 };
                    return (output, Err(Failure::returned(fault).at(stage, &name)));
                }
            }
        }
    }
    (output, Ok(()))
}

const ONE_AT_A_TIME: Limits = Limits { count: 1, bytes: usize::MAX };

enum Piece<F: Filter> {
    Token(Token<F::Item>),
    Result(F::Out),
    Failed(Error),
}

fn visit_filter<F: Filter>(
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
        Event::Cut | Event::Failed(_) => unreachable!("a context makes neither"),
    }
}

fn pop_token<T>(batch: &mut Batch<T>) -> Option<Token<T>> {
    if batch.run_len() > 0 {
        return batch.pop_item().map(Token::Item);
    }
    let Event::Mark(mark) = batch.pop_event()? else { unreachable!("a spawner makes only marks") };
    Some(Token::Mark(mark))
}

fn visit_generator<G: Generator>(
    slot: &mut Option<G>,
    token: Token<ItemOf<G>>,
    brood: &mut Brood<G::Filter>,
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
    let mut cx = Spawner { output: &mut said, brood, limits: ONE_AT_A_TIME, scale: |_| 0 };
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
