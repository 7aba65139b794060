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

/// One key's items so far.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub struct Sides<L, R> {
    left: Few<L>,
    right: Few<R>,
}

impl<L: Clone, R: Clone> Sides<L, R> {
    pub(crate) const EMPTY: Self = Self { left: Few::None, right: Few::None };

    #[inline]
    pub(crate) fn add(&mut self, side: Side<L, R>) {
        match side {
            Side::Left(left) => self.left.push(left),
            Side::Right(right) => self.right.push(right),
        }
    }

    /// Adds an item, and gives its pairs with those that came before it.
    #[inline]
    pub(crate) fn meet(&mut self, side: Side<L, R>) -> impl Iterator<Item = (L, R)> + use<L, R> {
        let met = match side.clone() {
            Side::Left(left) => Self { left: Few::One(left), right: self.right.clone() },
            Side::Right(right) => Self { left: self.left.clone(), right: Few::One(right) },
        };
        self.add(side);
        met.into_pairs()
    }

    /// Each on the left with each on the right.
    #[inline]
    pub(crate) fn into_pairs(self) -> impl Iterator<Item = (L, R)> {
        let rights = self.right.count();
        (0..self.left.count() * rights).filter_map(move |pair| {
            self.left.at(pair / rights).cloned().zip(self.right.at(pair % rights).cloned())
        })
    }
}
