//! State for each key, each in a filter of its own.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use super::NoFilter;
use crate::model::generator::Sealed;
use crate::model::step::{NEVER, NO_WATERMARK};
use crate::{Context, Filter, Generator, Mark, Outcome, Pipe, Spawner, Step};

/// What all the keys of a pipe do. A method that answers false ends its key's state.
pub(super) trait Rules<K, T, S, O>: Send + Sync {
    fn start(&self) -> S;

    fn step(
        &self,
        key: &K,
        state: &mut S,
        item: T,
        watermark: i64,
        emit: &mut dyn FnMut(O),
    ) -> bool;

    /// When `wake` is next needed.
    fn due(&self, state: &S) -> i64;

    /// Takes a watermark that has reached that time, or none at the end of the stream.
    fn wake(&self, key: &K, state: &mut S, now: Option<i64>, emit: &mut dyn FnMut(O)) -> bool;
}

type SharedRules<'a, K, T, S, O> = Arc<dyn Rules<K, T, S, O> + 'a>;

/// The generator that [`keyed`], [`keyed_expiring`] and [`windows`](super::windows) give. It takes pairs of
/// a key `K` and an item `T`, keeps a state `S` for each key, and gives results `O`.
///
/// With the feature `checkpoint` it can be [persistent](Pipe::persistent), if keys and states have
/// serde's traits.
pub struct Keyed<'a, K, T, S, O> {
    rules: SharedRules<'a, K, T, S, O>,
    watermark: i64,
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
        let was_due = self.rules.due(&self.state);
        let lives =
            self.rules.step(&key, &mut self.state, item, cx.watermark(), &mut |it| cx.emit(it));
        let due = self.rules.due(&self.state);
        if due != was_due {
            cx.wake_at(due);
        }
        Ok(if lives { Step::Next } else { Step::Die })
    }

    fn mark(&mut self, mark: Mark, cx: &mut Context<Self>) -> Outcome {
        let now = match mark {
            Mark::Watermark(now) => Some(now),
            Mark::End => None,
            _ => return Ok(Step::Next),
        };
        if !self.rules.wake(&self.key, &mut self.state, now, &mut |it| cx.emit(it)) {
            return Ok(Step::Die);
        }
        cx.wake_at(self.rules.due(&self.state));
        Ok(Step::Next)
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
        if self.rules.step(&key, &mut state, item, self.watermark, &mut |it| cx.emit(it)) {
            let (hash, due) = (crate::key(&key), self.rules.due(&state));
            cx.spawn_with_timer(self.filter(key, state), [hash], due);
        }
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, _: &mut Spawner<Self::Filter>) -> Outcome {
        self.watermark = mark.advance(self.watermark);
        Ok(Step::Next)
    }
}

impl<'a, K: Hash + Eq + Send, T: Send, S: Send, O: Send> Keyed<'a, K, T, S, O> {
    pub(super) fn new(rules: impl Rules<K, T, S, O> + 'a) -> Self {
        Self { rules: Arc::new(rules), watermark: NO_WATERMARK }
    }

    fn filter(&self, key: K, state: S) -> KeyState<'a, K, T, S, O> {
        KeyState { key, state, rules: Arc::clone(&self.rules) }
    }

    /// A pipe with these rules and the keys of an older one, whose states `convert` carries over. It
    /// is for an [heir](crate::switch::Switch::inherit_owned), and is not persistent until you say so.
    pub fn inherit<OldT: Send, OldS: Send, OldO: Send>(
        self,
        old: Pipe<Keyed<'_, K, OldT, OldS, OldO>>,
        mut convert: impl FnMut(OldS) -> S,
    ) -> Pipe<Self> {
        let heir = Self { rules: Arc::clone(&self.rules), watermark: old.watermark };
        let mut pipe = old.map_filters(heir, |old| self.filter(old.key, convert(old.state)));
        let due = pipe.filters().iter().map(|filter| self.rules.due(&filter.state));
        pipe.pending.timers = due.enumerate().collect();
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

struct Expiring<S, F, D, L> {
    start: S,
    step: F,
    expiry: D,
    last: L,
}

impl<K, T, S, O, F, D, L, I, J> Rules<K, T, S, O> for Expiring<S, F, D, L>
where
    S: Clone + Send + Sync,
    F: Fn(&K, &mut S, T) -> I + Send + Sync,
    D: Fn(&S) -> i64 + Send + Sync,
    L: Fn(&K, &mut S) -> J + Send + Sync,
    I: IntoIterator<Item = O>,
    J: IntoIterator<Item = O>,
{
    fn start(&self) -> S {
        self.start.clone()
    }

    fn step(&self, key: &K, state: &mut S, item: T, _: i64, emit: &mut dyn FnMut(O)) -> bool {
        (self.step)(key, state, item).into_iter().for_each(emit);
        true
    }

    fn due(&self, state: &S) -> i64 {
        (self.expiry)(state)
    }

    fn wake(&self, key: &K, state: &mut S, _: Option<i64>, emit: &mut dyn FnMut(O)) -> bool {
        (self.last)(key, state).into_iter().for_each(emit);
        false
    }
}

/// Keeps a state for each key, which begins as `start`. `step` applies an item to it, and gives any
/// results. The items are pairs of a key and the rest, as [`key_by`] makes them.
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
    I: IntoIterator<Item: Send> + 'a,
{
    keyed_expiring(start, step, |_| NEVER, |_, _| None)
}

/// Like [`keyed`], for a state that ends once a watermark has reached its `expiry`, or else with the
/// stream. `last` then gives its last results, and a later item of that key starts afresh.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// // A session ends after 30 seconds of silence. Its state is its clicks, and the time of the last.
/// let sessions = layers::keyed_expiring(
///     (0, 0),
///     |_, (clicks, latest), time: i64| { (*clicks, *latest) = (*clicks + 1, time); None },
///     |(_, latest)| latest + 30,
///     |user: &char, (clicks, _)| Some((*user, *clicks)),
/// );
/// let pipeline = Pipeline::new(layers::watermarks(|(_, time)| *time, 0)).then(sessions);
/// assert_eq!(pipeline.collect::<Vec<_>>([('a', 0), ('a', 10), ('a', 50)])?, [('a', 2), ('a', 1)]);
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
    T: Send,
    S: Clone + Send + Sync + 'a,
    I: IntoIterator<Item: Send>,
    J: IntoIterator<Item = I::Item>,
{
    Keyed::new(Expiring { start, step, expiry, last })
}

struct KeyBy<F, T, K>(F, PhantomData<fn(T) -> K>);

impl<F: Fn(&T) -> K + Send, T: Send, K: Send> Generator for KeyBy<F, T, K> {
    type Filter = NoFilter<T, (K, T)>;
    const __IS_STATELESS: Option<Sealed> = Some(Sealed(()));

    #[inline]
    fn item(&mut self, item: T, cx: &mut Spawner<Self::Filter>) -> Outcome {
        cx.emit(((self.0)(&item), item));
        Ok(Step::Next)
    }
}

/// A stateless stage that pairs each item with its key, for [`keyed`] or [`windows`](super::windows).
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let pairs: Vec<_> = Pipeline::new(layers::key_by(|word: &&str| word.len())).collect(["four"])?;
/// assert_eq!(pairs, [(4, "four")]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn key_by<T: Send, K: Send>(
    key: impl Fn(&T) -> K + Send,
) -> impl Generator<Filter = NoFilter<T, (K, T)>> {
    KeyBy(key, PhantomData)
}
