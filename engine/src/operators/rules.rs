//! The rules of scans and folds, and how items are combined before they reach a shard.

use std::marker::PhantomData;

use crate::model::emitter::Emitter;
use crate::model::rules::{Rules, StateKind};
use crate::model::step::{Outcome, Step};

/// Folds items of one key together before they reach their shard.
pub(crate) trait Combiner<T>: Send + Sync {
    /// One item or more.
    type Combined: Send;
    const COMBINES: bool = true;

    /// `watermark` is the highest before the item.
    fn open(&self, item: T, watermark: i64) -> Self::Combined;

    /// The item that it was opened with.
    fn first(combined: &Self::Combined) -> &T;

    /// Adds a later item, if the shard may take that at the place of the first. Tells whether it did.
    fn absorb(&self, combined: &mut Self::Combined, item: &T, watermark: i64) -> bool;
}

/// Leaves each item by itself.
pub(crate) struct Singly;

impl<T: Send> Combiner<T> for Singly {
    type Combined = T;
    const COMBINES: bool = false;

    #[inline]
    fn open(&self, item: T, _: i64) -> T {
        item
    }

    #[inline]
    fn first(item: &T) -> &T {
        item
    }

    fn absorb(&self, _: &mut T, _: &T, _: i64) -> bool {
        false
    }
}

/// A step for each item, and last results when the state expires or the stream ends.
pub(crate) struct Scan<T, S, F, D, L, I, J> {
    start: S,
    step: F,
    expiry: D,
    last: L,
    items: PhantomData<fn(T) -> (I, J)>,
}

impl<T, S, F, D, L, I, J> Scan<T, S, F, D, L, I, J> {
    pub(crate) fn new(start: S, step: F, expiry: D, last: L) -> Self {
        Self { start, step, expiry, last, items: PhantomData }
    }
}

impl<K, T, S, F, D, L, I, J> Rules<K> for Scan<T, S, F, D, L, I, J>
where
    S: Clone + Send + Sync,
    F: Fn(&K, &mut S, T) -> I + Send + Sync,
    D: Fn(&S) -> i64 + Send + Sync,
    L: Fn(&K, &mut S) -> J + Send + Sync,
    I: IntoIterator<IntoIter: Send>,
    J: IntoIterator<Item = I::Item, IntoIter: Send>,
{
    type Item = T;
    type State = S;
    type Out = I::Item;

    fn kind(&self) -> StateKind {
        StateKind::Scan
    }

    #[inline]
    fn start(&self) -> S {
        self.start.clone()
    }

    #[inline(always)]
    fn step<'e>(&self, key: &K, state: &mut S, item: T, out: &mut Emitter<'e, I::Item>) -> Outcome
    where
        Self: 'e,
    {
        out.emit_all((self.step)(key, state, item));
        Ok(Step::Next)
    }

    #[inline]
    fn due(&self, state: &S) -> i64 {
        (self.expiry)(state)
    }

    #[inline]
    fn wake<'e>(
        &self,
        key: &K,
        state: &mut S,
        _: Option<i64>,
        out: &mut Emitter<'e, I::Item>,
    ) -> Outcome
    where
        Self: 'e,
    {
        out.emit_all((self.last)(key, state));
        Ok(Step::Die)
    }
}

/// How items are folded into a state, and how two states are merged.
pub(crate) struct Folder<T, S, F, G> {
    start: S,
    fold: F,
    pub(super) merge: G,
    items: PhantomData<fn(T)>,
}

/// Items of one key: the first, and the fold of any others. A key that comes once in a block thus
/// costs no state and no merge.
pub(crate) struct Partial<T, S> {
    pub(super) first: T,
    others: Option<S>,
}

impl<T, S> Partial<T, S> {
    #[inline]
    pub(crate) fn of(first: T) -> Self {
        Self { first, others: None }
    }
}

impl<T, S: Clone, F: Fn(&mut S, &T), G: Fn(&mut S, &S)> Folder<T, S, F, G> {
    pub(crate) fn new(start: S, fold: F, merge: G) -> Self {
        Self { start, fold, merge, items: PhantomData }
    }

    #[inline]
    pub(super) fn fresh(&self) -> S {
        self.start.clone()
    }

    #[inline]
    pub(super) fn add(&self, partial: &mut Partial<T, S>, item: &T) {
        (self.fold)(partial.others.get_or_insert_with(|| self.fresh()), item);
    }

    #[inline]
    pub(super) fn apply(&self, state: &mut S, partial: &Partial<T, S>) {
        (self.fold)(state, &partial.first);
        if let Some(others) = &partial.others {
            (self.merge)(state, others);
        }
    }
}

/// The fold of all of a key's items. If `MERGES` is false they are folded one by one, in order.
pub(crate) struct Total<T, S, F, G, const MERGES: bool>(pub(crate) Folder<T, S, F, G>);

impl<T: Send, S, F, G, const MERGES: bool> Combiner<T> for Total<T, S, F, G, MERGES>
where
    S: Clone + Send + Sync,
    F: Fn(&mut S, &T) + Send + Sync,
    G: Fn(&mut S, &S) + Send + Sync,
{
    type Combined = Partial<T, S>;
    const COMBINES: bool = MERGES;

    #[inline]
    fn open(&self, item: T, _: i64) -> Partial<T, S> {
        Partial::of(item)
    }

    #[inline]
    fn first(partial: &Partial<T, S>) -> &T {
        &partial.first
    }

    #[inline]
    fn absorb(&self, partial: &mut Partial<T, S>, item: &T, _: i64) -> bool {
        self.0.add(partial, item);
        true
    }
}

impl<K, T, S, F, G, const MERGES: bool> Rules<K> for Total<T, S, F, G, MERGES>
where
    S: Clone + Send + Sync,
    F: Fn(&mut S, &T) + Send + Sync,
    G: Fn(&mut S, &S) + Send + Sync,
{
    type Item = Partial<T, S>;
    type State = S;
    type Out = (K, S);

    fn kind(&self) -> StateKind {
        StateKind::Fold
    }

    #[inline]
    fn start(&self) -> S {
        self.0.fresh()
    }

    #[inline(always)]
    fn step<'e>(
        &self,
        _: &K,
        state: &mut S,
        items: Self::Item,
        _: &mut Emitter<'e, (K, S)>,
    ) -> Outcome
    where
        Self: 'e,
    {
        self.0.apply(state, &items);
        Ok(Step::Next)
    }

    #[inline]
    fn finish(&self, key: K, state: S, out: &mut Emitter<(K, S)>) {
        out.emit((key, state));
    }
}
