//! The interpreter's stages one by one, for whoever schedules them in a way of their own.

use std::fmt;

use crate::interpreter::pipe::{Interests, Piece, visit_filter, visit_generator};
use crate::model::filter::Effects;
use crate::model::generator::PendingFilters;
use crate::model::step::NO_WATERMARK;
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
pub struct LoneGenerator<G> {
    generator: Option<G>,
    watermark: i64,
}

impl<G: Generator> LoneGenerator<G> {
    /// Wraps a generator.
    pub fn new(generator: G) -> Self {
        Self { generator: Some(generator), watermark: NO_WATERMARK }
    }

    /// Takes one token, appends what it says to `output`, and gives the filters that it spawned.
    pub fn visit(
        &mut self,
        token: Token<ItemOf<G>>,
        output: &mut Vec<Token<OutOf<G>>>,
    ) -> Result<Vec<LoneFilter<G::Filter>>, Fault> {
        let mut pending = PendingFilters::default();
        if let Token::Mark(mark) = token {
            self.watermark = mark.advance(self.watermark);
        }
        visit_generator(&mut self.generator, token, &mut pending, output)?;
        let lone = |(filter, interests)| {
            let effects = Effects { watermark: self.watermark, ..Effects::default() };
            LoneFilter { filter: Some(filter), interests, effects }
        };
        Ok(Interests::of_newborn(&mut pending).into_iter().map(lone).collect())
    }
}

/// A filter that a [`LoneGenerator`] spawned, with its keys and its timer.
pub struct LoneFilter<F: Filter> {
    filter: Option<F>,
    interests: Interests,
    /// Kept for its buffers and the watermark.
    effects: Effects<F>,
}

impl<F: Filter> LoneFilter<F> {
    /// Takes one token, and hands `take` whatever leaves the filter, in order.
    #[inline]
    pub fn visit(
        &mut self,
        token: Token<F::Item>,
        mut take: impl FnMut(Said<F::Item, F::Out>),
    ) -> Result<(), Fault> {
        let Self { filter, interests, effects } = self;
        let mark = if let Token::Mark(mark) = token { Some(mark) } else { None };
        let outcome = visit_filter(filter, interests, token, effects, |piece| match piece {
            Piece::Token(token) => take(Said::Passed(token)),
            Piece::Result(result) => take(Said::Emitted(result)),
            Piece::Failed(_) => unreachable!("a filter fails through its outcome"),
        });
        mark.into_iter().for_each(|mark| effects.watermark = mark.advance(effects.watermark));
        outcome.map(drop)
    }

    /// Whether it has died, and so passes everything.
    pub fn is_dead(&self) -> bool {
        self.filter.is_none()
    }
}

impl<G> fmt::Debug for LoneGenerator<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoneGenerator").field("is_dead", &self.generator.is_none()).finish()
    }
}

impl<F: Filter> fmt::Debug for LoneFilter<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoneFilter").field("is_dead", &self.is_dead()).finish_non_exhaustive()
    }
}
