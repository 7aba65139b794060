//! How a keyed stage finds the key of an item.

use std::borrow::Borrow;
use std::hash::Hash;
use std::marker::PhantomData;

/// Finds the key of an input `T`. An owned key is made only when it is new.
pub trait Keying<T>: Send + Sync {
    /// What a key's step gets of the input.
    type Item: Send;
    /// What travels with the item, for the lookup.
    type Held: Send;
    /// What the key is looked up by.
    type Probe: ?Sized + Hash + Eq;
    /// What is stored.
    type Key: Borrow<Self::Probe> + Send;

    /// Whether some inputs have no key, and go to every shard.
    const BROADCASTS: bool = false;

    /// What one shard gets of such an input.
    #[inline]
    fn copy_for_all(_: &T) -> Option<(Self::Held, Self::Item)> {
        None
    }

    /// Whether this is a part of such a copy.
    #[inline]
    fn is_for_all(_: &Self::Held) -> bool {
        false
    }

    /// Takes any other input apart.
    fn split(&self, input: T) -> (Self::Held, Self::Item);

    /// Lends the key.
    fn probe<'k>(&self, held: &'k Self::Held, item: &'k Self::Item) -> &'k Self::Probe;

    /// Makes the key.
    fn own(&self, held: Self::Held, item: &Self::Item) -> Self::Key;
}

/// A function takes the input apart, into an owned key and the item.
#[derive(Debug)]
pub struct Owned<F>(pub(crate) F);

impl<T, K: Hash + Eq + Send, U: Send, F: Fn(T) -> (K, U) + Send + Sync> Keying<T> for Owned<F> {
    type Item = U;
    type Held = K;
    type Probe = K;
    type Key = K;

    #[inline]
    fn split(&self, input: T) -> (K, U) {
        (self.0)(input)
    }

    #[inline]
    fn probe<'k>(&self, key: &'k K, _: &'k U) -> &'k K {
        key
    }

    #[inline]
    fn own(&self, key: K, _: &U) -> K {
        key
    }
}

/// A function lends the key from the item.
#[derive(Debug)]
pub struct Lent<F, Q: ?Sized>(pub(crate) F, pub(crate) PhantomData<fn(&Q)>);

impl<T: Send, Q, F> Keying<T> for Lent<F, Q>
where
    Q: ?Sized + Hash + Eq + ToOwned<Owned: Send>,
    F: Fn(&T) -> &Q + Send + Sync,
{
    type Item = T;
    type Held = ();
    type Probe = Q;
    type Key = Q::Owned;

    #[inline]
    fn split(&self, input: T) -> ((), T) {
        ((), input)
    }

    #[inline]
    fn probe<'k>(&self, (): &'k (), item: &'k T) -> &'k Q {
        (self.0)(item)
    }

    #[inline]
    fn own(&self, (): (), item: &T) -> Q::Owned {
        (self.0)(item).to_owned()
    }
}
