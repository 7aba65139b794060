//! Control items, which reach every shard, and the value that they keep up to date there.

use std::sync::Arc;

use super::keying::Keying;
use super::process::{Call, KeyContext, call_step};
use crate::model::codec::Codec;
use crate::model::emitter::Emitter;
use crate::model::rules::{Rules, SharedValues, StateKind};
use crate::model::step::{Fault, NEVER, Outcome};

/// Where an item goes in a [`broadcast`](crate::Pipeline::broadcast).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum To<T, C> {
    /// To the step of its own key.
    Key(T),
    /// Into the value that all keys share. No step is called, so this is cheap however many keys there are.
    Shared(C),
    /// Into that value, and then to the step of every key that has a state, the oldest first.
    All(C),
}

/// Finds the keys of the items that have one.
pub(crate) struct OrAll<Y>(pub(crate) Y);

const HAS_KEY: &str = "a control item is never looked up";

impl<T, C: Send + Sync, Y: Keying<T>> Keying<To<T, Arc<C>>> for OrAll<Y> {
    type Item = To<Y::Item, Arc<C>>;
    type Held = Option<Y::Held>;
    type Probe = Y::Probe;
    type Key = Y::Key;
    const BROADCASTS: bool = true;

    #[inline]
    fn copy_for_all(input: &To<T, Arc<C>>) -> Option<(Self::Held, Self::Item)> {
        match input {
            To::Key(_) => None,
            To::Shared(control) => Some((None, To::Shared(Arc::clone(control)))),
            To::All(control) => Some((None, To::All(Arc::clone(control)))),
        }
    }

    #[inline]
    fn is_for_all(held: &Self::Held) -> bool {
        held.is_none()
    }

    #[inline]
    fn split(&self, input: To<T, Arc<C>>) -> (Self::Held, Self::Item) {
        let To::Key(input) = input else { unreachable!("{HAS_KEY}") };
        let (held, item) = self.0.split(input);
        (Some(held), To::Key(item))
    }

    #[inline]
    fn probe<'k>(&self, held: &'k Self::Held, item: &'k Self::Item) -> &'k Y::Probe {
        let (Some(held), To::Key(item)) = (held, item) else { unreachable!("{HAS_KEY}") };
        self.0.probe(held, item)
    }

    #[inline]
    fn own(&self, held: Self::Held, item: &Self::Item) -> Y::Key {
        let (Some(held), To::Key(item)) = (held, item) else { unreachable!("{HAS_KEY}") };
        self.0.own(held, item)
    }
}

/// What the shards of a stage have in common.
pub(crate) struct Definition<'a, T, C, R, S, O, U, F> {
    pub(crate) start: S,
    pub(crate) update: U,
    pub(crate) step: F,
    pub(crate) codec: Option<Codec<(), R>>,
    pub(crate) types: std::marker::PhantomData<fn(T, C) -> &'a O>,
}

/// One shard's rules, with its own copy of the shared value.
pub(crate) struct Broadcasting<D, R> {
    pub(crate) definition: Arc<D>,
    pub(crate) shared: R,
    /// The copies are equal, so one shard saves for all.
    pub(crate) saves_shared: bool,
}

impl<'a, K, T, C, R, S, O, U, F> Rules<K> for Broadcasting<Definition<'a, T, C, R, S, O, U, F>, R>
where
    R: Clone + Send + Sync,
    S: Clone + Send + Sync,
    O: Send,
    U: Fn(&mut R, &C) + Send + Sync,
    F: Fn(&K, &mut S, Call<T, &C>, &mut KeyContext<'_, 'a, O, R>) -> Result<(), Fault>
        + Send
        + Sync,
{
    type Item = To<T, Arc<C>>;
    type State = (S, i64);
    type Out = O;

    fn kind(&self) -> StateKind {
        StateKind::Process
    }

    fn start(&self) -> (S, i64) {
        (self.definition.start.clone(), NEVER)
    }

    #[inline]
    fn step<'e>(
        &self,
        key: &K,
        state: &mut (S, i64),
        item: Self::Item,
        out: &mut Emitter<'e, O>,
    ) -> Outcome
    where
        Self: 'e,
    {
        let To::Key(item) = item else { unreachable!("{HAS_KEY}") };
        call_step(&self.definition.step, key, state, (Call::Item(item), &self.shared), out)
    }

    #[inline]
    fn due(&self, (_, timer): &(S, i64)) -> i64 {
        *timer
    }

    fn wake<'e>(
        &self,
        key: &K,
        state: &mut (S, i64),
        now: Option<i64>,
        out: &mut Emitter<'e, O>,
    ) -> Outcome
    where
        Self: 'e,
    {
        let call = Call::of_wake(&mut state.1, now);
        call_step(&self.definition.step, key, state, (call, &self.shared), out)
    }

    fn for_shard(rules: &Arc<Self>, index: usize) -> Arc<Self> {
        let (definition, shared) = (Arc::clone(&rules.definition), rules.shared.clone());
        Arc::new(Self { definition, shared, saves_shared: index == 0 })
    }

    fn update(&mut self, control: &Self::Item) -> bool {
        if let To::Shared(value) | To::All(value) = control {
            (self.definition.update)(&mut self.shared, value);
        }
        matches!(control, To::All(_))
    }

    fn visit<'e>(
        &self,
        key: &K,
        state: &mut (S, i64),
        control: &Self::Item,
        out: &mut Emitter<'e, O>,
    ) -> Outcome
    where
        Self: 'e,
    {
        let To::All(control) = control else { unreachable!("no other item visits the keys") };
        call_step(&self.definition.step, key, state, (Call::Control(&**control), &self.shared), out)
    }

    fn save_shared(&self, out: &mut Vec<u8>) -> Result<(), Fault> {
        let codec = self.definition.codec.filter(|_| self.saves_shared);
        codec.map_or(Ok(()), |codec| (codec.save)(&(), &self.shared, out))
    }

    fn restore_shared(rules: &mut Arc<Self>, saved: &impl SharedValues) -> Result<(), Fault> {
        if let Some(shared) = saved.read_shared(rules.definition.codec)? {
            let definition = Arc::clone(&rules.definition);
            *rules = Arc::new(Self { definition, shared, saves_shared: false });
        }
        Ok(())
    }
}
