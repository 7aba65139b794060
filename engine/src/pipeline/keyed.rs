//! The methods that keep a state for each key.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, mem};

use super::assembly::steps::{FunctionStages, KeyedMethod};
use super::chain::Pipeline;
use super::linked::{Declared, Linked, Pending};
use crate::model::function_steps::Steps;
use crate::model::rules::{Rules, StateKind};
use crate::model::step::{Fault, NEVER};
use crate::model::windows::Windows;
use crate::operators::few::Few;
use crate::operators::join::{Side, Sides};
use crate::operators::keying::{Keying, Lent, Owned};
use crate::operators::process::{Call, KeyContext, Process};
use crate::operators::rules::{Combiner, Folder, Scan, Singly, Total};
use crate::operators::saving::Mode;
use crate::operators::steps::NoSteps;
use crate::operators::windows::{Aggregating, Folding, Panes, Windowed};

/// A pipeline that ends in a keyed method with results `O`.
pub(super) type With<'a, In, O, M> = Pipeline<'a, In, O, NoSteps<O>, M>;

impl<'a, In: Send + 'a, Out: Send + 'a, P: Pending<'a, Out = Out>, M> Pipeline<'a, In, Out, P, M> {
    /// Gives the methods that keep a state for each key. The keys are divided among the workers as
    /// the load calls for, and no result depends on how.
    #[expect(clippy::type_complexity, reason = "an alias cannot hold the closure's type")]
    pub fn key_by<K: Hash + Eq + Send + 'a>(
        self,
        key: impl Fn(&Out) -> K + Send + Sync + 'a,
    ) -> ByKey<'a, In, P, M, Owned<impl Fn(Out) -> (K, Out) + Send + Sync + 'a>> {
        ByKey { pipeline: self, keying: Owned(move |item| (key(&item), item)) }
    }

    /// Like [`key_by`](Self::key_by), for a key that is a part of the item. It is copied only when it
    /// is new, so a `String` costs no allocation for each item.
    ///
    /// ```
    /// let sales = [("tea", 3), ("jam", 4), ("tea", 2)].map(|(name, n)| (name.to_string(), n));
    /// let totals: Vec<(String, u32)> = dynpipe::input::<(String, u32)>()
    ///     .key_by_ref(|(name, _)| name.as_str())
    ///     .fold(0, |total, (_, amount)| *total += amount)
    ///     .collect(sales)?;
    /// assert_eq!(totals, [("tea".into(), 5), ("jam".into(), 4)]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn key_by_ref<Q: ?Sized + Hash + Eq + ToOwned<Owned: Send> + 'a>(
        self,
        key: impl Fn(&Out) -> &Q + Send + Sync + 'a,
    ) -> ByKey<'a, In, P, M, Lent<impl Fn(&Out) -> &Q + Send + Sync + 'a, Q>> {
        ByKey { pipeline: self, keying: Lent(key, PhantomData) }
    }

    /// Ends the current pipe in a keyed method.
    pub(super) fn keyed<Y, C, R>(
        self,
        verb: &str,
        keying: Y,
        combiner: Arc<C>,
        rules: Arc<R>,
    ) -> With<'a, In, R::Out, M>
    where
        Y: Keying<Out, Key: 'a> + 'a,
        C: Combiner<Y::Item> + 'a,
        R: Rules<Y::Key, Item = C::Combined, State: Send + 'a, Out: Send + 'a> + 'a,
        M: Mode<Y::Key, R::State>,
    {
        let (name, mut linked) = (self.verbs_and(verb).into(), self.linked);
        let (mut mapper, sides) = (self.steps.into_mapper(), mem::take(&mut linked.open_sides));
        let mut declared = Declared::of_methods(&name, (&mut mapper, sides), Some(rules.kind()));
        declared.can_be_saved = M::CODEC.is_some();
        let has_timers = !matches!(rules.kind(), StateKind::Scan | StateKind::Fold);
        let functions = FunctionStages(mapper, name);
        let stages =
            KeyedMethod { functions, keying, combiner, rules, codec: M::CODEC, has_timers };
        Pipeline::of(linked.then(Linked::new(Box::new(stages), vec![declared], has_timers)))
    }
}

/// A pipeline whose items have keys. [`Pipeline::key_by`] gives it.
///
/// Each key's state begins as a clone of `start`. What an item causes comes out in the order of the
/// input. What a watermark or the end causes comes out key by key, the oldest key first.
#[must_use]
pub struct ByKey<'a, In, P: Steps, M, Y> {
    pipeline: Pipeline<'a, In, P::Out, P, M>,
    keying: Y,
}

impl<'a, In, T, K, P, M, Y> ByKey<'a, In, P, M, Y>
where
    In: Send + 'a,
    T: Send + 'a,
    K: Send + 'a,
    P: Pending<'a, Out = T>,
    Y: Keying<T, Item = T, Key = K> + 'a,
{
    fn apply<C, R>(self, verb: &str, combiner: Arc<C>, rules: Arc<R>) -> With<'a, In, R::Out, M>
    where
        C: Combiner<T> + 'a,
        R: Rules<K, Item = C::Combined, State: Send + 'a, Out: Send + 'a> + 'a,
        M: Mode<K, R::State>,
    {
        self.pipeline.keyed(verb, self.keying, combiner, rules)
    }

    /// Applies each item to its key's state, and gives any results. A long iterator is read only as
    /// fast as there is room.
    ///
    /// ```
    /// let balances = dynpipe::input::<(char, i32)>().key_by(|(name, _)| *name);
    /// let overdrawn = balances.scan(0, |name, balance, (_, amount)| {
    ///     *balance += amount;
    ///     (*balance < 0).then_some(*name)
    /// });
    /// assert_eq!(overdrawn.collect::<String>([('a', 5), ('b', -1), ('a', -3)])?, "b");
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn scan<S, I>(
        self,
        start: S,
        step: impl Fn(&K, &mut S, T) -> I + Send + Sync + 'a,
    ) -> With<'a, In, I::Item, M>
    where
        S: Clone + Send + Sync + 'a,
        I: IntoIterator<Item: Send, IntoIter: Send> + 'a,
        M: Mode<K, S>,
    {
        let rules = Scan::new(start, step, |_: &S| NEVER, |_: &K, _: &mut S| None);
        self.apply("scan", Arc::new(Singly), Arc::new(rules))
    }

    /// Folds each key's items in order, and gives each key with its state when the stream ends.
    ///
    /// ```
    /// let words = dynpipe::input::<&str>().key_by(|word| word.len());
    /// let joined = words.fold(String::new(), |all, word| all.push_str(word));
    /// assert_eq!(joined.collect::<Vec<_>>(["a", "to", "b"])?, [(1, "ab".into()), (2, "to".into())]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn fold<S: Clone + Send + Sync + 'a>(
        self,
        start: S,
        fold: impl Fn(&mut S, &T) + Send + Sync + 'a,
    ) -> With<'a, In, (K, S), M>
    where
        M: Mode<K, S>,
    {
        let total =
            Arc::new(Total::<_, _, _, _, false>(Folder::new(start, fold, |_: &mut S, _: &S| {})));
        self.apply("fold", Arc::clone(&total), total)
    }

    /// Like [`fold`](Self::fold), and faster: any worker folds some of a key's items, and `merge` adds
    /// one such state to another. So even a single key is spread over all the workers.
    ///
    /// Which items are folded together depends on timing. So `merge` must be associative and
    /// commutative, and merging `start` must change nothing. A sum of floats may differ in its last
    /// digits from run to run. [`input`](crate::input) has an example.
    pub fn aggregate<S: Clone + Send + Sync + 'a>(
        self,
        start: S,
        fold: impl Fn(&mut S, &T) + Send + Sync + 'a,
        merge: impl Fn(&mut S, &S) + Send + Sync + 'a,
    ) -> With<'a, In, (K, S), M>
    where
        M: Mode<K, S>,
    {
        let total = Arc::new(Total::<_, _, _, _, true>(Folder::new(start, fold, merge)));
        self.apply("aggregate", Arc::clone(&total), total)
    }

    /// The general form. `step` is called for each item, for the key's timer and at the end of the
    /// stream. Its [context](KeyContext) takes results, sets the timer and removes the key, and its
    /// error ends the run.
    ///
    /// ```
    /// use dynpipe::methods::Call;
    ///
    /// // Holds each sensor's readings until it has been silent for a minute.
    /// let bursts = dynpipe::input::<(char, i64)>()
    ///     .watermarks(|(_, time)| *time, 0)
    ///     .key_by(|(sensor, _)| *sensor)
    ///     .process(Vec::new(), |sensor, times, call, cx| {
    ///         if let Call::Item((_, time)) = call {
    ///             times.push(time);
    ///             cx.wake_at(time + 60);
    ///         } else {
    ///             cx.emit((*sensor, std::mem::take(times)));
    ///             cx.remove();
    ///         }
    ///         Ok(())
    ///     });
    /// let results: Vec<_> = bursts.collect([('a', 0), ('a', 30), ('b', 95)])?;
    /// assert_eq!(results, [('a', vec![0, 30]), ('b', vec![95])]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn process<S: Clone + Send + Sync + 'a, O: Send + 'a>(
        self,
        start: S,
        step: impl Fn(&K, &mut S, Call<T>, &mut KeyContext<'_, 'a, O>) -> Result<(), Fault>
        + Send
        + Sync
        + 'a,
    ) -> With<'a, In, O, M>
    where
        M: Mode<K, (S, i64)>,
    {
        let rules = Process { start, step, types: PhantomData };
        self.apply("process", Arc::new(Singly), Arc::new(rules))
    }

    /// Pairs each item on one `side` with each of its key on the other, as soon as both have come.
    /// Every item is kept for ever: to bound that, join within a [`window`](Self::window).
    ///
    /// ```
    /// use dynpipe::methods::Side;
    ///
    /// enum Event { User(u32, &'static str), Order(u32, f64) }
    ///
    /// let orders = dynpipe::input::<Event>()
    ///     .key_by(|(Event::User(user, _) | Event::Order(user, _))| *user)
    ///     .join(|event| match *event {
    ///         Event::User(_, name) => Side::Left(name),
    ///         Event::Order(_, amount) => Side::Right(amount),
    ///     });
    /// let events = [Event::Order(7, 2.5), Event::User(7, "Ada"), Event::Order(7, 4.0)];
    /// assert_eq!(orders.collect::<Vec<_>>(events)?, [(7, ("Ada", 2.5)), (7, ("Ada", 4.0))]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn join<L, R>(
        self,
        side: impl Fn(&T) -> Side<L, R> + Send + Sync + 'a,
    ) -> With<'a, In, (K, (L, R)), M>
    where
        K: Clone,
        L: Clone + Send + Sync + 'a,
        R: Clone + Send + Sync + 'a,
        M: Mode<K, Sides<L, R>>,
    {
        let step = move |key: &K, sides: &mut Sides<L, R>, item| {
            std::iter::repeat(key.clone()).zip(sides.meet(side(&item)))
        };
        let rules = Scan::new(Sides::EMPTY, step, |_: &_| NEVER, |_: &K, _: &mut _| None);
        self.apply("join", Arc::new(Singly), Arc::new(rules))
    }

    /// Divides each key's items into windows of their `time`.
    pub fn window<W: Fn(&T) -> i64 + Send + Sync + 'a>(
        self,
        windows: Windows,
        time: W,
    ) -> ByWindow<'a, In, P, M, Y, W> {
        ByWindow { by_key: self, windows, time }
    }
}

/// A pipeline whose items have keys and windows. [`ByKey::window`] gives it.
///
/// A window closes when a [watermark](Pipeline::watermarks) reaches its end, or with the stream. Those
/// that close together come key by key, and for one key in order of time. A key without an open window
/// takes no memory. An item that is earlier than a watermark before it is in no window, and comes
/// out at once as [`Windowed::Late`].
#[must_use]
pub struct ByWindow<'a, In, P: Steps, M, Y, W> {
    by_key: ByKey<'a, In, P, M, Y>,
    windows: Windows,
    time: W,
}

impl<'a, In, T, K, P, M, Y, W> ByWindow<'a, In, P, M, Y, W>
where
    In: Send + 'a,
    T: Send + 'a,
    K: Clone + Send + 'a,
    P: Pending<'a, Out = T>,
    Y: Keying<T, Item = T, Key = K> + 'a,
    W: Fn(&T) -> i64 + Send + Sync + 'a,
{
    /// Folds each item, in order, into every window that holds it. With sessions the run does not start.
    ///
    /// ```
    /// use dynpipe::layers::{Windowed, Windows};
    ///
    /// let latest = dynpipe::input::<(i64, char)>()
    ///     .key_by(|_| ())
    ///     .window(Windows::tumbling(60.try_into()?), |(time, _)| *time)
    ///     .fold(' ', |latest, (_, letter)| *latest = *letter);
    /// let results: Vec<_> = latest.collect([(5, 'a'), (50, 'b')])?;
    /// assert_eq!(results, [Windowed::Closed { key: (), time: 0..60, value: 'b' }]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn fold<S: Clone + Send + Sync + 'a>(
        self,
        start: S,
        fold: impl Fn(&mut S, &T) + Send + Sync + 'a,
    ) -> With<'a, In, Windowed<K, T, S>, M>
    where
        M: Mode<K, Few<(i64, S)>>,
    {
        let rules: Folding<_, _, Few<_>, _, _, _, _> =
            Folding::new(self.windows, self.time, start, fold, Windowed::closed);
        self.by_key.apply("window.fold", Arc::new(Singly), Arc::new(rules))
    }

    /// Folds each item once, however many windows hold it, and merges the states. `merge` must meet
    /// the conditions of [`ByKey::aggregate`].
    ///
    /// ```
    /// use dynpipe::layers::{Windowed, Windows};
    ///
    /// // A session ends after 30 seconds of silence. The click at 20 comes late, and joins two.
    /// let sessions = dynpipe::input::<i64>()
    ///     .watermarks(|time| *time, 30)
    ///     .key_by(|_| "ada")
    ///     .window(Windows::session(30.try_into()?), |time| *time)
    ///     .aggregate(0, |clicks, _| *clicks += 1, |clicks, more| *clicks += more);
    /// assert_eq!(sessions.collect::<Vec<_>>([0, 45, 20, 75])?, [
    ///     Windowed::Closed { key: "ada", time: 0..75, value: 3 },
    ///     Windowed::Closed { key: "ada", time: 75..105, value: 1 },
    /// ]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn aggregate<S: Clone + Send + Sync + 'a>(
        self,
        start: S,
        fold: impl Fn(&mut S, &T) + Send + Sync + 'a,
        merge: impl Fn(&mut S, &S) + Send + Sync + 'a,
    ) -> With<'a, In, Windowed<K, T, S>, M>
    where
        M: Mode<K, Panes<S>>,
    {
        let Self { by_key, windows, time } = self;
        let rules =
            Arc::new(Aggregating { windows, time, folder: Folder::new(start, fold, merge) });
        by_key.apply("window.aggregate", Arc::clone(&rules), rules)
    }

    /// When a window closes, gives each of its items on one `side` with each on the other, as the
    /// `value` of a [`Windowed::Closed`]. With sessions the run does not start.
    ///
    /// ```
    /// use dynpipe::layers::{Windowed, Windows};
    /// use dynpipe::methods::Side;
    ///
    /// // Bids and asks, told apart by their sign, for one symbol in the same minute.
    /// let matches = dynpipe::input::<(char, i64, i32)>()
    ///     .key_by(|(symbol, ..)| *symbol)
    ///     .window(Windows::tumbling(60.try_into()?), |(_, time, _)| *time)
    ///     .join(|&(.., price)| if price > 0 { Side::Left(price) } else { Side::Right(-price) });
    /// let results: Vec<_> = matches.collect([('x', 1, 10), ('x', 30, -11), ('x', 70, -12)])?;
    /// assert_eq!(results, [Windowed::Closed { key: 'x', time: 0..60, value: (10, 11) }]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn join<L, R>(
        self,
        side: impl Fn(&T) -> Side<L, R> + Send + Sync + 'a,
    ) -> With<'a, In, Windowed<K, T, (L, R)>, M>
    where
        L: Clone + Send + Sync + 'a,
        R: Clone + Send + Sync + 'a,
        M: Mode<K, Few<(i64, Sides<L, R>)>>,
    {
        let add = move |sides: &mut Sides<L, R>, item: &T| sides.add(side(item));
        let pairs = |key: K, time: Range<i64>, sides: Sides<L, R>| {
            let closed =
                move |value| Windowed::Closed { key: key.clone(), time: time.clone(), value };
            sides.into_pairs().map(closed)
        };
        let rules: Folding<_, _, Few<_>, _, _, _, _> =
            Folding::new(self.windows, self.time, Sides::EMPTY, add, pairs);
        self.by_key.apply("window.join", Arc::new(Singly), Arc::new(rules))
    }
}

impl<In, P: Steps, M, Y> fmt::Debug for ByKey<'_, In, P, M, Y> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ByKey").field(&self.pipeline).finish()
    }
}

impl<In, P: Steps, M, Y, W> fmt::Debug for ByWindow<'_, In, P, M, Y, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ByWindow").field(&self.by_key).field(&self.windows).finish()
    }
}
