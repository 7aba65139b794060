//! The generator: the stage that makes a pipe grow.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use super::batch::{Batch, Event, Limits, Weigher};
use super::codec::Codec;
use super::filter::{Filter, until_full};
use super::function_steps::Steps;
use super::rules::Rules;
use super::step::{Fault, Mark, NEVER, Outcome, Step, no_resume};

/// What travels the pipe of generator `G`.
pub type ItemOf<G> = <<G as Generator>::Filter as Filter>::Item;

/// What reaches the Output of generator `G`.
pub type OutOf<G> = <<G as Generator>::Filter as Filter>::Out;

/// The last stage of a pipe. It takes the items that no filter kept, and may spawn filters.
///
/// A new filter stands just before the generator, and every later item passes it first.
///
/// ```
/// use dynpipe::{Generator, Outcome, Spawner, Step};
/// # struct Sieve(u64);
/// # impl dynpipe::Filter for Sieve {
/// #     type Item = u64;
/// #     type Out = u64;
/// #     fn item(&mut self, _: u64, _: &mut dynpipe::Context<Self>) -> Outcome { Ok(Step::Next) }
/// # }
///
/// struct Primes;
///
/// impl Generator for Primes {
///     type Filter = Sieve;
///
///     fn item(&mut self, prime: u64, cx: &mut Spawner<Sieve>) -> Outcome {
///         cx.spawn(Sieve(prime));
///         cx.emit(prime);
///         Ok(Step::Next)
///     }
/// }
/// ```
pub trait Generator: Send + Sized {
    /// The filters that it spawns.
    type Filter: Filter;

    /// Takes one item.
    fn item(&mut self, item: ItemOf<Self>, cx: &mut Spawner<Self::Filter>) -> Outcome;

    /// Takes a mark, which moves on to the next pipe after whatever this call emits.
    ///
    /// The mark has passed the filters, so one that is spawned now does not see it.
    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
        let _ = (mark, cx);
        Ok(Step::Next)
    }

    /// Continues the call that answered [`Step::More`].
    fn resume(&mut self, cx: &mut Spawner<Self::Filter>) -> Outcome {
        let _ = cx;
        no_resume()
    }

    /// Once the generator has died, turns each item that arrives into a result.
    ///
    /// By default such an item is an error, so that none is lost unnoticed.
    fn forward(item: ItemOf<Self>) -> Result<OutOf<Self>, Fault> {
        let _ = item;
        Err("an item arrived after it died, and it does not implement `forward`".into())
    }

    /// Tells the engine which of its own [layers](crate::layers) this is, so that it can run a function
    /// on lanes, or keyed state in shards. The visitor's trait is private: any other generator keeps
    /// this default, and runs as an ordinary pipe.
    #[expect(private_bounds, private_interfaces, reason = "the private trait seals the method")]
    fn visit_form<V: FormVisitor<Self>>(visitor: V) -> V::Output {
        visitor.general()
    }
}

/// What the engine needs to know of its own layers, which it otherwise sees only as generators.
///
/// A layer calls the method that describes it. Only that method is compiled for it, so a plain
/// generator does not pay for the code that runs lanes or shards.
pub(crate) trait FormVisitor<G: Generator>: Sized {
    type Output;

    fn general(self) -> Self::Output;

    /// It does nothing at a watermark.
    fn function(self) -> Self::Output {
        self.general()
    }

    /// Besides, a fresh instance is as good as one that has run.
    fn stateless(self) -> Self::Output {
        self.function()
    }

    /// Besides, its items may be dealt to any number of clones.
    fn parallel(self) -> Self::Output
    where
        G: Steps<In = ItemOf<G>, Out = OutOf<G>> + Clone,
    {
        self.stateless()
    }

    fn keyed(self) -> Self::Output
    where
        G: KeyedLayer,
    {
        self.general()
    }
}

/// A generator whose pipe can be turned into shards, and back.
pub(crate) trait KeyedLayer: Generator {
    type Key: Hash + Eq + Send;
    type Value: Send;
    type State: Send;
    type Rules: ?Sized
        + Rules<Self::Key, Item = Self::Value, State = Self::State, Out = OutOf<Self>>;

    fn split(item: ItemOf<Self>) -> (Self::Key, Self::Value);

    fn key_of(item: &ItemOf<Self>) -> &Self::Key;

    fn parts(&self) -> (&Arc<Self::Rules>, i64);

    fn set_watermark(&mut self, watermark: i64);

    /// Once its pipe has been made persistent.
    fn codec(&self) -> Option<Codec<Self::Key, Self::State>>;

    fn filter_of(rules: Arc<Self::Rules>, key: Self::Key, state: Self::State) -> Self::Filter;

    fn rules_of(filter: &Self::Filter) -> &Arc<Self::Rules>;

    fn take_apart(filter: Self::Filter) -> (Self::Key, Self::State);
}

/// Filters that have not joined a running pipe yet.
pub(crate) struct PendingFilters<F> {
    pub(crate) filters: Vec<F>,
    /// Indices into `filters`, each with a key that it watches.
    pub(crate) watches: Vec<(usize, u64)>,
    /// Likewise with the time of its timer. Of two for one filter, the later counts.
    pub(crate) timers: Vec<(usize, i64)>,
}

impl<F> Default for PendingFilters<F> {
    fn default() -> Self {
        Self { filters: Vec::new(), watches: Vec::new(), timers: Vec::new() }
    }
}

impl<F> PendingFilters<F> {
    #[inline]
    pub(crate) fn push(&mut self, filter: F, keys: impl IntoIterator<Item = u64>) {
        let index = self.filters.len();
        self.filters.push(filter);
        self.watches.extend(keys.into_iter().map(|key| (index, key)));
    }

    #[inline]
    pub(crate) fn push_with_timer(
        &mut self,
        filter: F,
        keys: impl IntoIterator<Item = u64>,
        time: i64,
    ) {
        if time != NEVER {
            self.timers.push((self.filters.len(), time));
        }
        self.push(filter, keys);
    }
}

/// A generator's view of the pipe: it adds filters, and emits results.
///
/// ```
/// use dynpipe::{Pipeline, Spawner, Step, layers};
/// # struct Multiples(u32);
/// # impl dynpipe::Filter for Multiples {
/// #     type Item = u32;
/// #     type Out = u32;
/// #     fn item(&mut self, n: u32, cx: &mut dynpipe::Context<Self>) -> dynpipe::Outcome {
/// #         if n % self.0 != 0 { cx.pass(n) }
/// #         Ok(Step::Next)
/// #     }
/// # }
///
/// // A number that no filter has dropped is a prime.
/// let primes = layers::generator(|prime, cx: &mut Spawner<Multiples>| {
///     cx.spawn(Multiples(prime));
///     cx.emit(prime);
///     Ok(Step::Next)
/// });
/// assert_eq!(Pipeline::new(primes).collect::<Vec<_>>(2..12)?, [2, 3, 5, 7, 11]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub struct Spawner<'a, F: Filter> {
    pub(crate) output: &'a mut Batch<F::Out>,
    pub(crate) pending: &'a mut PendingFilters<F>,
    pub(crate) limits: Limits,
    /// How whatever comes next weighs a result.
    pub(crate) weigher: Weigher<F::Out>,
}

/// Either side of a link between two pipes may be the only one that knows the weight.
#[inline]
pub(crate) fn weigh_result<F: Filter>(result: &F::Out, next: Weigher<F::Out>) -> usize {
    F::out_bytes(result).max(next(result))
}

impl<F: Filter> Spawner<'_, F> {
    /// Adds a filter at the end of the pipe. It sees no item that has [keys](Filter::keys) until
    /// it watches one of them, so such items usually call for
    /// [`spawn_watching`](Self::spawn_watching). A run [warns](crate::Warning) of the mix-up.
    #[inline]
    pub fn spawn(&mut self, filter: F) {
        self.pending.push(filter, []);
    }

    /// Adds a filter that watches these [keys](Filter::keys) from its birth.
    #[inline]
    pub fn spawn_watching(&mut self, filter: F, keys: impl IntoIterator<Item = u64>) {
        self.pending.push(filter, keys);
    }

    /// Adds a filter that watches these keys, and whose [timer](crate::Context::wake_at) is set.
    #[inline]
    pub fn spawn_with_timer(&mut self, filter: F, keys: impl IntoIterator<Item = u64>, time: i64) {
        self.pending.push_with_timer(filter, keys, time);
    }

    /// Sends a result to the Output.
    #[inline]
    pub fn emit(&mut self, result: F::Out) {
        self.output.push_item(result, |result| weigh_result::<F>(result, self.weigher));
    }

    /// Whether a generator with more to emit should stop and answer [`Step::More`].
    #[inline]
    pub fn is_full(&self) -> bool {
        self.output.is_full(self.limits)
    }

    /// Emits results until they run out ([`Step::Next`]) or the batch is full ([`Step::More`]).
    pub fn emit_from(&mut self, results: &mut impl Iterator<Item = F::Out>) -> Step {
        until_full(results, |result| {
            self.emit(result);
            self.is_full()
        })
    }

    /// Tells the next pipe that a channel has ended.
    pub fn end_channel(&mut self, channel: usize) {
        self.output.push_event(Event::Mark(Mark::Channel(channel)));
    }

    /// Tells the next pipe that a round has ended.
    pub fn end_round(&mut self) {
        self.output.push_event(Event::Mark(Mark::Round));
    }

    /// Sends the next pipe a [`Mark::Watermark`].
    pub fn send_watermark(&mut self, time: i64) {
        self.output.push_event(Event::Mark(Mark::Watermark(time)));
    }

    /// Sends the next pipe a [`Mark::Beacon`], which fills the batch as a result of `bytes` would.
    pub fn beacon(&mut self, bytes: usize) {
        self.output.push_mark(Mark::Beacon(bytes));
    }
}

impl<F: Filter> fmt::Debug for Spawner<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner").field("is_full", &self.is_full()).finish_non_exhaustive()
    }
}
