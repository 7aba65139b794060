//! The interpreter's stages one by one, for whoever schedules them in a way of their own.

use std::collections::HashSet;
use std::fmt;

use super::interpreter::{Piece, visit_filter, visit_generator};
use crate::model::context::Effects;
use crate::model::generator::PendingFilters;
use crate::{Fault, Filter, Generator, ItemOf, OutOf, Token};

/// What leaves a [`LoneFilter`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Said<Item, Out> {
    /// An item or a mark for the next stage.
    Passed(Token<Item>),
    /// A result for the Output.
    Emitted(Out),
}

/// A generator outside any pipeline.
///
/// ```
/// use dynpipe::{Token, layers, reference::LoneGenerator};
///
/// let (mut double, mut output) = (LoneGenerator::new(layers::map(|n: u8| 2 * n)), Vec::new());
/// let spawned = double.visit(Token::Item(4), &mut output)?;
/// assert_eq!((spawned.len(), output), (0, vec![Token::Item(8)]));
/// # Ok::<(), dynpipe::Fault>(())
/// ```
pub struct LoneGenerator<G>(Option<G>);

impl<G: Generator> LoneGenerator<G> {
    /// Wraps a generator.
    pub fn new(generator: G) -> Self {
        Self(Some(generator))
    }

    /// Takes one token, appends what it says to `output`, and gives the filters that it spawned.
    pub fn visit(
        &mut self,
        token: Token<ItemOf<G>>,
        output: &mut Vec<Token<OutOf<G>>>,
    ) -> Result<Vec<LoneFilter<G::Filter>>, Fault> {
        let mut pending = PendingFilters::default();
        visit_generator(&mut self.0, token, &mut pending, output)?;
        let mut spawned: Vec<_> = pending.filters.drain(..).map(LoneFilter::new).collect();
        for &(index, key) in &pending.watches {
            spawned[index].watched.insert(key);
        }
        Ok(spawned)
    }
}

/// A filter that a [`LoneGenerator`] spawned, with the keys that it watches.
pub struct LoneFilter<F: Filter> {
    filter: Option<F>,
    watched: HashSet<u64>,
    /// Kept for its buffers.
    effects: Effects<F>,
}

impl<F: Filter> LoneFilter<F> {
    fn new(filter: F) -> Self {
        Self { filter: Some(filter), watched: HashSet::new(), effects: Effects::default() }
    }

    /// Takes one token, and hands `take` whatever leaves the filter, in order.
    #[inline]
    pub fn visit(
        &mut self,
        token: Token<F::Item>,
        mut take: impl FnMut(Said<F::Item, F::Out>),
    ) -> Result<(), Fault> {
        let Self { filter, watched, effects } = self;
        let outcome = visit_filter(filter, watched, token, effects, |piece| match piece {
            Piece::Token(token) => take(Said::Passed(token)),
            Piece::Result(result) => take(Said::Emitted(result)),
            Piece::Failed(_) => unreachable!("a filter fails through its outcome"),
        });
        outcome.map(drop)
    }

    /// Whether it has died, and so passes everything.
    pub fn is_dead(&self) -> bool {
        self.filter.is_none()
    }
}

impl<G> fmt::Debug for LoneGenerator<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoneGenerator").field("is_dead", &self.0.is_none()).finish()
    }
}

impl<F: Filter> fmt::Debug for LoneFilter<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoneFilter").field("is_dead", &self.is_dead()).finish_non_exhaustive()
    }
}
