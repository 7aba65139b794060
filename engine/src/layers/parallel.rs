//! Stages that run on many workers at once.

use std::sync::Arc;

use super::NoFilter;
use super::function::ParMap;
use crate::operators::steps::Map;
use crate::{Fault, Generator, ItemOf, Partition, Pipe};

/// The state of one lane. It is made for the lane's first item, so a clone has none yet.
struct LaneState<S>(Option<S>);

impl<S> Clone for LaneState<S> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl<S> LaneState<S> {
    #[inline]
    fn get(&mut self, new: impl FnOnce() -> S) -> &mut S {
        self.0.get_or_insert_with(new)
    }
}

/// Like [`map`](super::map), in parallel. The results, marks and errors keep their order.
///
/// Each worker may get a lane, and each batch goes to the lane that has least to do, so uneven work
/// evens out. When an item fails, later items may have been mapped already.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let divisors = layers::par_map(|n: u32| (1..=n).filter(|d| n % d == 0).count());
/// assert_eq!(Pipeline::new(divisors).collect::<Vec<_>>([12, 13, 60])?, [6, 2, 12]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn par_map<I: Send, O: Send>(
    map: impl Fn(I) -> O + Send + Sync,
) -> impl Generator<Filter = NoFilter<I, O>> {
    par_map_with(|| (), move |(), item| map(item))
}

/// Like [`try_map`](super::try_map), in parallel. The run ends with the error of the earliest item
/// that fails, after the results of all the items before it.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let mut numbers = Vec::new();
/// let parse = Pipeline::new(layers::try_par_map(str::parse::<u8>));
/// let error = parse.run(["7", "x", "999"], |results| numbers.extend(results)).unwrap_err();
/// assert_eq!((numbers, error.fault().to_string()), (vec![7], "invalid digit found in string".into()));
/// ```
pub fn try_par_map<I: Send, O: Send, E: Into<Fault>>(
    map: impl Fn(I) -> Result<O, E> + Send + Sync,
) -> impl Generator<Filter = NoFilter<I, O>> {
    try_par_map_with(|| (), move |(), item| map(item))
}

/// Like [`par_map`], with state for each lane, such as a buffer. `new_state` is called for a lane's
/// first item.
///
/// Which items share a lane depends on the schedule, so the results must not depend on the state,
/// and a cut need not keep it. For state that matters, use a [`partition`].
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let distinct_letters = layers::par_map_with(Vec::new, |letters, word: &str| {
///     letters.splice(.., word.chars());
///     letters.sort_unstable();
///     letters.dedup();
///     letters.len()
/// });
/// assert_eq!(Pipeline::new(distinct_letters).collect::<Vec<_>>(["pipe", "lane"])?, [3, 4]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn par_map_with<S: Send, I: Send, O: Send>(
    new_state: impl Fn() -> S + Send + Sync,
    map: impl Fn(&mut S, I) -> O + Send + Sync,
) -> impl Generator<Filter = NoFilter<I, O>> {
    try_par_map_with(new_state, move |state, item| Ok::<O, Fault>(map(state, item)))
}

/// Like [`par_map_with`], for a function whose error ends the run.
pub fn try_par_map_with<S: Send, I: Send, O: Send, E: Into<Fault>>(
    new_state: impl Fn() -> S + Send + Sync,
    map: impl Fn(&mut S, I) -> Result<O, E> + Send + Sync,
) -> impl Generator<Filter = NoFilter<I, O>> {
    let (functions, mut state) = (Arc::new((new_state, map)), LaneState(None));
    ParMap(Map::new(move |item| {
        let (new_state, map) = &*functions;
        map(state.get(new_state), item).map(Some).map_err(Into::into)
    }))
}

/// So many pipes side by side, which `pipe` makes from their index. An item goes to the pipe in
/// lane `key(&item) % lanes`. Put keys that share a factor through [`key`](crate::key) first.
///
/// - Results come out in the order of the inputs that caused them.
/// - A mark goes to every lane, and what it causes comes out in lane order. The mark itself comes
///   out once it has come out of every lane. The watermark is the least of theirs, and comes out when
///   that rises.
/// - A [cut](crate::Sender::cut) leaves each lane's pipe at its own [`Cut`](crate::Cut).
///
/// The number of lanes is part of the program: the output depends on it, and not on the workers.
/// Choose at least as many as the largest host has cores.
///
/// ```
/// use std::collections::HashMap;
/// use dynpipe::{Pipeline, layers};
///
/// let running_counts = layers::partition(8, |word: &&str| dynpipe::key(word), |_| {
///     let mut counts = HashMap::new();
///     layers::map(move |word| *counts.entry(word).and_modify(|n| *n += 1).or_insert(1))
/// });
/// assert_eq!(Pipeline::new(running_counts).collect::<Vec<u32>>(["a", "b", "a"])?, [1, 1, 2]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn partition<'a, G: Generator, P: Into<Pipe<G>>>(
    lanes: usize,
    key: impl Fn(&ItemOf<G>) -> u64 + Send + 'a,
    pipe: impl FnMut(usize) -> P,
) -> Partition<'a, G> {
    Partition { key: Box::new(key), lanes: (0..lanes).map(pipe).map(Into::into).collect() }
}
