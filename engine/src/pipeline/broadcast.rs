//! The methods for control items and reference data.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use super::chain::Pipeline;
use super::keyed::With;
use super::linked::Pending;
use crate::model::function_steps::Steps;
use crate::model::step::Fault;
use crate::operators::broadcast::{Broadcasting, Definition, OrAll, To};
use crate::operators::keying::{Keying, Lent, Owned};
use crate::operators::process::{Call, KeyContext};
use crate::operators::rules::Singly;
use crate::operators::saving::Mode;
use crate::operators::steps::{Map, Then};

impl<'a, In: Send + 'a, Out: Send + 'a, P: Pending<'a, Out = Out>, M> Pipeline<'a, In, Out, P, M> {
    /// Has some items steer the keyed stage that follows. `route` says where each item [goes](To). `update`
    /// applies a control item to a value that begins as `shared`, and that every step can
    /// [read](KeyContext::shared) as it was at its place in the stream. Checkpoints hold it.
    ///
    /// Each shard has a clone of that value, and calls `update` on it. Keep a large table in an `Arc`.
    ///
    /// ```
    /// use dynpipe::methods::{Call, To};
    ///
    /// enum Event { Price(char, u32), Limit(u32) }
    ///
    /// // Reports a price over the limit, and when the limit falls, every last price that is now over it.
    /// let alerts = dynpipe::input::<Event>()
    ///     .broadcast(100, |limit, new| *limit = *new, |event| match event {
    ///         Event::Price(symbol, price) => To::Key((symbol, price)),
    ///         Event::Limit(limit) => To::All(limit),
    ///     })
    ///     .key_by(|(symbol, _)| *symbol)
    ///     .process(0, |symbol, last, call, cx| {
    ///         match call {
    ///             Call::Item((_, price)) => *last = price,
    ///             Call::Control(_) => {}
    ///             Call::Timer(_) | Call::End => return Ok(()),
    ///         }
    ///         if *last > *cx.shared() {
    ///             cx.emit(*symbol);
    ///         }
    ///         Ok(())
    ///     });
    /// let events = [Event::Price('a', 70), Event::Price('b', 120), Event::Price('c', 30), Event::Limit(50)];
    /// assert_eq!(alerts.collect::<String>(events)?, "bab");
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    #[expect(clippy::type_complexity, reason = "an alias cannot hold the closure's type")]
    pub fn broadcast<T: 'a, C: 'a, R, U: Fn(&mut R, &C)>(
        self,
        shared: R,
        update: U,
        route: impl Fn(Out) -> To<T, C> + Send + Sync + 'a,
    ) -> Broadcast<
        'a,
        In,
        Then<P, impl Steps<In = Out, Out = To<T, Arc<C>>> + Clone + Send + 'a>,
        M,
        R,
        U,
    > {
        let route = Arc::new(route);
        let step = Map::new(move |item| {
            Ok(Some(match route(item) {
                To::Key(item) => To::Key(item),
                To::Shared(control) => To::Shared(Arc::new(control)),
                To::All(control) => To::All(Arc::new(control)),
            }))
        });
        Broadcast { pipeline: self.step("broadcast", step), shared, update }
    }
}

/// A pipeline with control items among its others. [`Pipeline::broadcast`] gives it.
#[must_use]
pub struct Broadcast<'a, In, P: Steps, M, R, U> {
    pipeline: Pipeline<'a, In, P::Out, P, M>,
    shared: R,
    update: U,
}

impl<'a, In, T: 'a, C, P: Steps<Out = To<T, Arc<C>>>, M, R, U> Broadcast<'a, In, P, M, R, U> {
    /// Like [`Pipeline::key_by`], for the items that have a key.
    #[expect(clippy::type_complexity, reason = "an alias cannot hold the closure's type")]
    pub fn key_by<K: Hash + Eq + Send + 'a>(
        self,
        key: impl Fn(&T) -> K + Send + Sync + 'a,
    ) -> BroadcastByKey<'a, In, P, M, R, U, Owned<impl Fn(T) -> (K, T) + Send + Sync + 'a>> {
        BroadcastByKey { broadcast: self, keying: Owned(move |item| (key(&item), item)) }
    }

    /// Like [`Pipeline::key_by_ref`].
    #[expect(clippy::type_complexity, reason = "an alias cannot hold the closure's type")]
    pub fn key_by_ref<Q: ?Sized + Hash + Eq + ToOwned<Owned: Send> + 'a>(
        self,
        key: impl Fn(&T) -> &Q + Send + Sync + 'a,
    ) -> BroadcastByKey<'a, In, P, M, R, U, Lent<impl Fn(&T) -> &Q + Send + Sync + 'a, Q>> {
        BroadcastByKey { broadcast: self, keying: Lent(key, PhantomData) }
    }
}

/// The same once the other items have keys. [`Broadcast::key_by`] gives it.
#[must_use]
pub struct BroadcastByKey<'a, In, P: Steps, M, R, U, Y> {
    broadcast: Broadcast<'a, In, P, M, R, U>,
    keying: Y,
}

impl<'a, In, T, C, K, P, M, R, U, Y> BroadcastByKey<'a, In, P, M, R, U, Y>
where
    In: Send + 'a,
    T: Send + 'a,
    C: Send + Sync + 'a,
    K: Send + 'a,
    P: Pending<'a, Out = To<T, Arc<C>>>,
    R: Clone + Send + Sync + 'a,
    U: Fn(&mut R, &C) + Send + Sync + 'a,
    Y: Keying<T, Item = T, Key = K> + 'a,
{
    /// Like [`ByKey::process`](super::ByKey::process), with a shared value and [`Call::Control`].
    pub fn process<S: Clone + Send + Sync + 'a, O: Send + 'a>(
        self,
        start: S,
        step: impl Fn(&K, &mut S, Call<T, &C>, &mut KeyContext<'_, 'a, O, R>) -> Result<(), Fault>
        + Send
        + Sync
        + 'a,
    ) -> With<'a, In, O, M>
    where
        M: Mode<K, (S, i64)> + Mode<(), R>,
    {
        let Broadcast { pipeline, shared, update } = self.broadcast;
        let codec = <M as Mode<(), R>>::CODEC;
        let definition = Arc::new(Definition { start, update, step, codec, types: PhantomData });
        let rules = Broadcasting { definition, shared, saves_shared: false };
        pipeline.keyed("process", OrAll(self.keying), Arc::new(Singly), Arc::new(rules))
    }
}

impl<In, P: Steps, M, R, U> fmt::Debug for Broadcast<'_, In, P, M, R, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Broadcast").field(&self.pipeline).finish()
    }
}

impl<In, P: Steps, M, R, U, Y> fmt::Debug for BroadcastByKey<'_, In, P, M, R, U, Y> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BroadcastByKey").field(&self.broadcast).finish()
    }
}
