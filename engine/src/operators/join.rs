//! Pairing two kinds of item that have the same key.

use super::few::{Few, List};

/// Which side of a [join](crate::methods::ByKey::join) an item is on, and what of it is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Side<L, R> {
    /// The first of a pair.
    Left(L),
    /// The second.
    Right(R),
}

/// One key's items so far, on the left and on the right.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub struct Sides<L, R>(Few<L>, Few<R>);

impl<L: Clone, R: Clone> Sides<L, R> {
    pub(crate) const EMPTY: Self = Self(Few::None, Few::None);

    #[inline]
    pub(crate) fn add(&mut self, side: Side<L, R>) {
        match side {
            Side::Left(left) => self.0.push(left),
            Side::Right(right) => self.1.push(right),
        }
    }

    /// Adds an item, and gives its pairs with those that came before it.
    #[inline]
    pub(crate) fn meet(&mut self, side: Side<L, R>) -> impl Iterator<Item = (L, R)> + use<L, R> {
        let met = match side.clone() {
            Side::Left(left) => Self(Few::One(left), self.1.clone()),
            Side::Right(right) => Self(self.0.clone(), Few::One(right)),
        };
        self.add(side);
        met.into_pairs()
    }

    /// Each on the left with each on the right.
    #[inline]
    pub(crate) fn into_pairs(self) -> impl Iterator<Item = (L, R)> {
        let rights = self.1.count();
        (0..self.0.count() * rights).filter_map(move |pair| {
            self.0.at(pair / rights).cloned().zip(self.1.at(pair % rights).cloned())
        })
    }
}
