//! The filter: the stage that a pipe has many of.

use std::hash::{Hash, Hasher};

use super::context::Context;
use super::run::Run;
use super::step::{Mark, Outcome, Step, no_resume};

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
