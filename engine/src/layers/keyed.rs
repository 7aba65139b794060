//! State for each key, as a pipe with a filter for each.
//!
//! That is its form at rest and in the reference interpreter. A run turns it into shards.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use crate::model::batch::{Limits, Weighers};
use crate::model::codec::Codec;
use crate::model::emitter::Emitter;
use crate::model::generator::{FormVisitor, KeyedLayer};
use crate::model::rules::{Rules, StateKind};
use crate::model::step::{NEVER, NO_WATERMARK};
use crate::operators::rules::Scan;
use crate::{Context, Filter, Generator, Mark, Outcome, Pipe, Spawner, Step};

type AnyRules<'a, K, T, S, O> = dyn Rules<K, Item = T, State = S, Out = O> + 'a;
type SharedRules<'a, K, T, S, O> = Arc<AnyRules<'a, K, T, S, O>>;

/// Makes one call of the rules outside any shard, and hands on all its results.
fn call<'e, O>(
    watermark: i64,
    emit: impl FnMut(O),
    call: impl FnOnce(&mut Emitter<'e, O>) -> Outcome,
) -> Outcome {
    let mut out = Emitter::new(Weighers([|_| 0; 2]));
    out.make_room(Limits { count: usize::MAX, bytes: usize::MAX });
    out.watermark = watermark;
    let outcome = call(&mut out);
    out.results.drain(..).map(|(_, result)| result).for_each(emit);
    outcome
}

/// The generator that [`keyed`], [`keyed_expiring`] and [`windows`](super::windows) give. It takes pairs of
/// a key `K` and an item `T`, keeps a state `S` for each key, and gives results `O`.
///
/// With the feature `checkpoint` it can be [persistent](Pipe::persistent), if keys and states have
/// serde's traits.
pub struct Keyed<'a, K, T, S, O> {
    rules: SharedRules<'a, K, T, S, O>,
    watermark: i64,
    codec: Option<Codec<K, S>>,
}

/// The filter of one key in a [`Keyed`] pipe.
pub struct KeyState<'a, K, T, S, O> {
    key: K,
    state: S,
    rules: SharedRules<'a, K, T, S, O>,
}

impl<K, T, S, O> KeyState<'_, K, T, S, O> {
    /// Its key.
    pub fn key(&self) -> &K {
        &self.key
    }

    /// Its state.
    pub fn state(&self) -> &S {
        &self.state
    }
}

impl<K: Hash + Eq + Send, T: Send, S: Send, O: Send> Filter for KeyState<'_, K, T, S, O> {
    type Item = (K, T);
    type Out = O;

    #[inline]
    fn item(&mut self, (key, item): (K, T), cx: &mut Context<Self>) -> Outcome {
        if key != self.key {
            cx.pass((key, item));
            return Ok(Step::Next);
        }
        let Self { state, rules, .. } = self;
        let step = call(cx.watermark(), |it| cx.emit(it), |out| rules.step(&key, state, item, out));
        cx.wake_at(rules.due(state));
        step
    }

    fn mark(&mut self, mark: Mark, cx: &mut Context<Self>) -> Outcome {
        let now = match mark {
            Mark::Watermark(now) => Some(now),
            Mark::End => None,
            _ => return Ok(Step::Next),
        };
        let Self { key, state, rules } = self;
        let step = call(cx.watermark(), |it| cx.emit(it), |out| rules.wake(key, state, now, out))?;
        if step != Step::Die {
            cx.wake_at(rules.due(state));
        }
        Ok(step)
    }

    #[inline]
    fn keys((key, _): &(K, T)) -> impl IntoIterator<Item = u64> {
        [crate::key(key)]
    }
}

impl<'a, K: Hash + Eq + Send, T: Send, S: Send, O: Send> Generator for Keyed<'a, K, T, S, O> {
    type Filter = KeyState<'a, K, T, S, O>;

    fn item(&mut self, (key, item): (K, T), cx: &mut Spawner<Self::Filter>) -> Outcome {
        let mut state = self.rules.start();
        let step = |out: &mut _| self.rules.step(&key, &mut state, item, out);
        if call(self.watermark, |it| cx.emit(it), step)? != Step::Die {
            let (hash, due) = (crate::key(&key), self.rules.due(&state));
            cx.spawn_with_timer(self.filter(key, state), [hash], due);
        }
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, _: &mut Spawner<Self::Filter>) -> Outcome {
        self.watermark = mark.advance(self.watermark);
        Ok(Step::Next)
    }

    #[expect(private_bounds, private_interfaces, reason = "the private trait seals the method")]
    fn visit_form<V: FormVisitor<Self>>(visitor: V) -> V::Output {
        visitor.keyed()
    }
}

impl<'a, K: Hash + Eq + Send, T: Send, S: Send, O: Send> KeyedLayer for Keyed<'a, K, T, S, O> {
    type Key = K;
    type Value = T;
    type State = S;
    type Rules = AnyRules<'a, K, T, S, O>;

    #[inline]
    fn split(item: (K, T)) -> (K, T) {
        item
    }

    fn key_of((key, _): &(K, T)) -> &K {
        key
    }

    fn set_watermark(&mut self, watermark: i64) {
        self.watermark = watermark;
    }

    fn codec(&self) -> Option<Codec<K, S>> {
        self.codec
    }

    fn parts(&self) -> (&Arc<Self::Rules>, i64) {
        (&self.rules, self.watermark)
    }

    fn filter_of(rules: Arc<Self::Rules>, key: K, state: S) -> Self::Filter {
        KeyState { key, state, rules }
    }

    fn rules_of(filter: &Self::Filter) -> &Arc<Self::Rules> {
        &filter.rules
    }

    fn take_apart(filter: Self::Filter) -> (K, S) {
        (filter.key, filter.state)
    }
}

impl<'a, K: Hash + Eq + Send, T: Send, S: Send, O: Send> Keyed<'a, K, T, S, O> {
    pub(super) fn new(rules: impl Rules<K, Item = T, State = S, Out = O> + 'a) -> Self {
        Self { rules: Arc::new(rules), watermark: NO_WATERMARK, codec: None }
    }

    fn filter(&self, key: K, state: S) -> KeyState<'a, K, T, S, O> {
        KeyState { key, state, rules: Arc::clone(&self.rules) }
    }

    /// A pipe with these rules and the keys of an older one, whose states `convert` carries over. It
    /// is for an [heir](crate::switch::Switch::inherit_owned), and is not persistent until you say so.
    ///
    /// Windows must be the same as the old ones, or the pipe does not start: part of each new window
    /// would be missing. To change them, let the old pipe finish.
    pub fn inherit<OldT: Send, OldS: Send, OldO: Send>(
        self,
        old: Pipe<Keyed<'_, K, OldT, OldS, OldO>>,
        mut convert: impl FnMut(OldS) -> S,
    ) -> Pipe<Self> {
        let heir = Self { rules: Arc::clone(&self.rules), watermark: old.watermark, codec: None };
        let kinds = old.generator().map(|old| (old.rules.kind(), self.rules.kind()));
        let mut pipe = old.map_filters(heir, |old| self.filter(old.key, convert(old.state)));
        let due = pipe.filters().iter().map(|filter| self.rules.due(&filter.state));
        pipe.pending.timers = due.enumerate().collect();
        if let Some((old @ StateKind::Windows(_), new @ StateKind::Windows(_))) = kinds
            && old != new
        {
            pipe.problem = Some(format!("it is a `{new}`, and has inherited a `{old}`"));
        }
        pipe
    }
}

#[cfg(feature = "checkpoint")]
impl<K, T: Send, S, O: Send> crate::checkpoint::Persist for Keyed<'_, K, T, S, O>
where
    K: Hash + Eq + Send + serde::Serialize + serde::de::DeserializeOwned,
    S: Send + serde::Serialize + serde::de::DeserializeOwned,
{
    fn save(&self, out: &mut Vec<u8>) -> Result<(), crate::Fault> {
        crate::checkpoint::encode(&self.watermark, out)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), crate::Fault> {
        crate::checkpoint::decode(saved).map(|watermark| self.watermark = watermark)
    }

    fn save_filter(filter: &Self::Filter, out: &mut Vec<u8>) -> Result<(), crate::Fault> {
        crate::checkpoint::encode(&(&filter.key, &filter.state), out)
    }

    fn restore_filter(&self, saved: &[u8]) -> Result<Self::Filter, crate::Fault> {
        crate::checkpoint::decode(saved).map(|(key, state)| self.filter(key, state))
    }

    #[expect(private_interfaces, reason = "the private type seals the method")]
    fn on_persistent(&mut self, _: crate::model::persist::LayersOnly) {
        use crate::operators::saving::{Mode, Persistent};
        self.codec = <Persistent as Mode<K, S>>::CODEC;
    }
}

impl<K, T, S, O> fmt::Debug for Keyed<'_, K, T, S, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyed").finish_non_exhaustive()
    }
}

impl<K: fmt::Debug, T, S: fmt::Debug, O> fmt::Debug for KeyState<'_, K, T, S, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KeyState").field(&self.key).field(&self.state).finish()
    }
}

/// Keeps a state for each key, which begins as `start`. `step` applies an item to it, and gives any
/// results. The items are pairs of a key and the rest, as [`key_by`](super::key_by) makes them.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let balances = layers::keyed(0, |name: &char, balance, amount: i32| {
///     *balance += amount;
///     (*balance < 0).then_some(*name)
/// });
/// assert_eq!(Pipeline::new(balances).collect::<String>([('a', 5), ('b', -1), ('a', -3)])?, "b");
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn keyed<'a, K, T, S, I>(
    start: S,
    step: impl Fn(&K, &mut S, T) -> I + Send + Sync + 'a,
) -> Keyed<'a, K, T, S, I::Item>
where
    K: Hash + Eq + Send + 'a,
    T: Send + 'a,
    S: Clone + Send + Sync + 'a,
    I: IntoIterator<Item: Send, IntoIter: Send> + 'a,
{
    keyed_expiring(start, step, |_| NEVER, |_, _| None)
}

/// Like [`keyed`], for a state that ends once a watermark has reached its `expiry`, or else with the
/// stream. `last` then gives its last results, and a later item of that key starts afresh.
///
/// Only a watermark ends a state, so an item after its expiry still joins it while the watermark lags.
/// For sessions, which must not do that, use [`Windows::session`](super::Windows::session).
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// // An order that has had no update for 30 seconds is reported, with the time of its last.
/// let stale = layers::keyed_expiring(
///     0,
///     |_, latest, time: i64| { *latest = time.max(*latest); None },
///     |latest| latest + 30,
///     |order: &char, latest| Some((*order, *latest)),
/// );
/// let pipeline = Pipeline::new(layers::watermarks(|(_, time)| *time, 0)).then(stale);
/// assert_eq!(pipeline.collect::<Vec<_>>([('a', 0), ('a', 10), ('b', 50)])?, [('a', 10), ('b', 50)]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn keyed_expiring<'a, K, T, S, I, J>(
    start: S,
    step: impl Fn(&K, &mut S, T) -> I + Send + Sync + 'a,
    expiry: impl Fn(&S) -> i64 + Send + Sync + 'a,
    last: impl Fn(&K, &mut S) -> J + Send + Sync + 'a,
) -> Keyed<'a, K, T, S, I::Item>
where
    K: Hash + Eq + Send,
    T: Send + 'a,
    S: Clone + Send + Sync + 'a,
    I: IntoIterator<Item: Send, IntoIter: Send> + 'a,
    J: IntoIterator<Item = I::Item, IntoIter: Send> + 'a,
{
    Keyed::new(Scan::new(start, step, expiry, last))
}
