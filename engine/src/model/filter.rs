//! The filter, which is the stage that a pipe has many of, and the context that it is handed.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::batch::{Batch, Event, Limits};
use super::run::Run;
use super::step::{Mark, NO_WATERMARK, Outcome, Step, no_resume};

/// A stage with private memory. Its fields are the paper's parameter and memory.
///
/// Only [`item`](Self::item) is required. A filter is called by one thread at a time, though not
/// always by the same one. It must not block: other filters share its worker.
///
/// ```
/// use dynpipe::{Context, Filter, Outcome, Step};
///
/// /// Drops the multiples of a prime.
/// struct Sieve(u64);
///
/// impl Filter for Sieve {
///     type Item = u64;
///     type Out = u64;
///
///     fn item(&mut self, number: u64, cx: &mut Context<Self>) -> Outcome {
///         if number % self.0 != 0 {
///             cx.pass(number);
///         }
///         Ok(Step::Next)
///     }
/// }
/// ```
pub trait Filter: Send + Sized {
    /// What travels the pipe.
    type Item: Send;
    /// What reaches the Output.
    type Out: Send;

    /// Takes one item. The item goes no further unless it is passed on.
    fn item(&mut self, item: Self::Item, cx: &mut Context<Self>) -> Outcome;

    /// The fast way in: deals with a whole run of items that have no keys.
    ///
    /// It must have the effect of calling [`item`](Self::item) on each in turn. If `run` is
    /// dropped unused, as it is by default, the engine does just that.
    fn batch(&mut self, run: Run<Self::Item>) {
        let _ = run;
    }

    /// Takes a mark, which moves on by itself after whatever this call passes and emits.
    fn mark(&mut self, mark: Mark, cx: &mut Context<Self>) -> Outcome {
        let _ = (mark, cx);
        Ok(Step::Next)
    }

    /// Continues the call that answered [`Step::More`].
    fn resume(&mut self, cx: &mut Context<Self>) -> Outcome {
        let _ = cx;
        no_resume()
    }

    /// The keys of an item.
    ///
    /// An item with keys visits only the filters that [watch](Context::watch) one of them, once
    /// each and in pipe order. An item with none visits every filter.
    fn keys(item: &Self::Item) -> impl IntoIterator<Item = u64> {
        let _ = item;
        []
    }

    /// The memory that this filter holds, in bytes.
    fn bytes(&self) -> usize {
        size_of::<Self>()
    }

    /// The heap that an item owns, in bytes. Without it, links bound large items by count alone.
    fn item_bytes(item: &Self::Item) -> usize {
        let _ = item;
        0
    }

    /// The heap that a result owns, in bytes.
    fn out_bytes(out: &Self::Out) -> usize {
        let _ = out;
        0
    }
}

#[inline]
pub(crate) fn has_keys<F: Filter>(item: &F::Item) -> bool {
    F::keys(item).into_iter().next().is_some()
}

/// Makes a key from any hashable value. An integer can serve as its own key.
///
/// Two values may share a key, so a filter still checks that an item is its own.
///
/// ```
/// assert_eq!(dynpipe::key("alice"), dynpipe::key(&String::from("alice")));
/// ```
pub fn key<T: Hash + ?Sized>(value: &T) -> u64 {
    #[expect(
        deprecated,
        reason = "checkpoints hold keys, and only this hasher has a fixed algorithm"
    )]
    let mut hasher = std::hash::SipHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A change to what a filter is called for.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Watch(u64),
    Unwatch(u64),
    WakeAt(i64),
}

/// What a call on a filter left for the engine to act on.
pub(crate) struct Effects<F: Filter> {
    pub(crate) output: Batch<F::Item, F::Out>,
    /// In call order.
    pub(crate) requests: Vec<Request>,
    pub(crate) withheld: bool,
    /// The highest that has gone past the filter that is called.
    pub(crate) watermark: i64,
}

impl<F: Filter> Default for Effects<F> {
    fn default() -> Self {
        Self {
            output: Batch::default(),
            requests: Vec::new(),
            withheld: false,
            watermark: NO_WATERMARK,
        }
    }
}

/// A filter's view of the pipe. What it passes and emits stays in the order of the calls.
///
/// Each of these filters keeps the words of one length, and passes the others on:
///
/// ```
/// use dynpipe::{Context, Filter, Outcome, Pipeline, Spawner, Step, layers};
///
/// struct Length(usize);
///
/// impl Filter for Length {
///     type Item = &'static str;
///     type Out = String;
///
///     fn item(&mut self, word: &'static str, cx: &mut Context<Self>) -> Outcome {
///         if word.len() == self.0 {
///             cx.emit(format!("{word} again has {}", self.0)); // To the Output.
///         } else {
///             cx.pass(word); // To the next filter, or to the generator.
///         }
///         Ok(Step::Next)
///     }
/// }
///
/// let lengths = layers::generator(|word: &'static str, cx: &mut Spawner<Length>| {
///     cx.spawn(Length(word.len()));
///     Ok(Step::Next)
/// });
/// let results: Vec<_> = Pipeline::new(lengths).collect(["one", "three", "seven"])?;
/// assert_eq!(results, ["seven again has 5"]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub struct Context<'a, F: Filter> {
    pub(crate) effects: &'a mut Effects<F>,
    pub(crate) limits: Limits,
}

impl<F: Filter> Context<'_, F> {
    /// Hands an item to the next stage.
    #[inline]
    pub fn pass(&mut self, item: F::Item) {
        self.effects.output.push_item(item, F::item_bytes);
    }

    /// Sends a result to the Output. No other filter sees it.
    #[inline]
    pub fn emit(&mut self, result: F::Out) {
        self.effects.output.push_result(result, F::out_bytes);
    }

    /// Whether a batch's worth has been passed or emitted.
    ///
    /// More is never refused, but is held in memory. A filter with much to say stops here and
    /// answers [`Step::More`].
    #[inline]
    pub fn is_full(&self) -> bool {
        self.effects.output.is_full(self.limits)
    }

    /// Passes items until they run out ([`Step::Next`]) or the batch is full ([`Step::More`]).
    pub fn pass_from(&mut self, items: &mut impl Iterator<Item = F::Item>) -> Step {
        until_full(items, |item| {
            self.pass(item);
            self.is_full()
        })
    }

    /// Emits results until they run out ([`Step::Next`]) or the batch is full ([`Step::More`]).
    pub fn emit_from(&mut self, results: &mut impl Iterator<Item = F::Out>) -> Step {
        until_full(results, |result| {
            self.emit(result);
            self.is_full()
        })
    }

    /// Asks for the items that have this [key](Filter::keys), from the next call on.
    #[inline]
    pub fn watch(&mut self, key: u64) {
        self.effects.requests.push(Request::Watch(key));
    }

    /// Stops watching a key, however often it was watched.
    #[inline]
    pub fn unwatch(&mut self, key: u64) {
        self.effects.requests.push(Request::Unwatch(key));
    }

    /// Sets the filter's one timer: [`Filter::mark`] gets the first later [`Mark::Watermark`] that has
    /// reached `time`, which clears the timer. `i64::MAX` means never.
    ///
    /// ```
    /// use dynpipe::{Context, Filter, Mark, Outcome, Step};
    ///
    /// /// Raises an alarm once a sensor has been silent for a minute.
    /// struct Sensor;
    ///
    /// impl Filter for Sensor {
    ///     type Item = i64;
    ///     type Out = &'static str;
    ///
    ///     fn item(&mut self, seconds: i64, cx: &mut Context<Self>) -> Outcome {
    ///         cx.wake_at(seconds + 60);
    ///         Ok(Step::Next)
    ///     }
    ///
    ///     fn mark(&mut self, mark: Mark, cx: &mut Context<Self>) -> Outcome {
    ///         if let Mark::Watermark(_) = mark {
    ///             cx.emit("silent");
    ///         }
    ///         Ok(Step::Next)
    ///     }
    /// }
    /// ```
    #[inline]
    pub fn wake_at(&mut self, time: i64) {
        self.effects.requests.push(Request::WakeAt(time));
    }

    /// The highest watermark that came before this item or mark, whether it woke this filter or not.
    /// Before the first it is `i64::MIN`.
    #[inline]
    pub fn watermark(&self) -> i64 {
        self.effects.watermark
    }

    /// Tells the later stages that a channel has ended.
    pub fn end_channel(&mut self, channel: usize) {
        self.effects.output.push_event(Event::Mark(Mark::Channel(channel)));
    }

    /// Tells the later stages that a round has ended.
    pub fn end_round(&mut self) {
        self.effects.output.push_event(Event::Mark(Mark::Round));
    }

    /// In [`Filter::mark`], keeps the mark from moving on. [`Mark::End`] and a watermark move
    /// on regardless.
    pub fn withhold_mark(&mut self) {
        self.effects.withheld = true;
    }
}

pub(crate) fn until_full<T>(
    values: &mut impl Iterator<Item = T>,
    fills_batch: impl FnMut(T) -> bool,
) -> Step {
    if values.any(fills_batch) { Step::More } else { Step::Next }
}

impl<F: Filter> fmt::Debug for Context<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("is_full", &self.is_full()).finish_non_exhaustive()
    }
}
