//! Windows of event time, for each key.

use std::collections::VecDeque;
use std::hash::Hash;
use std::num::NonZeroU64;
use std::ops::Range;

use super::keyed::{Keyed, Rules};
use crate::model::step::NEVER;

/// How time is divided. Windows start at the multiples of their step, and exclude their end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Windows {
    length: u64,
    step: u64,
}

impl Windows {
    /// Each begins where the one before it ends.
    pub fn tumbling(length: NonZeroU64) -> Self {
        Self::sliding(length, length)
    }

    /// One begins at every `step`. An item is folded into each window that holds it, and so costs
    /// `length / step` folds.
    pub fn sliding(length: NonZeroU64, step: NonZeroU64) -> Self {
        Self { length: length.get(), step: step.get() }
    }

    /// The starts of the windows that hold `time`, latest first.
    #[inline]
    fn starts(self, time: i64) -> impl Iterator<Item = i64> {
        let past_start = match i64::try_from(self.step) {
            Ok(step) => time.rem_euclid(step) as u64,
            Err(_) => i128::from(time).rem_euclid(self.step.into()) as u64,
        };
        let ages = std::iter::successors(Some(past_start), move |age| age.checked_add(self.step));
        ages.take_while(move |&age| age < self.length)
            .map_while(move |age| time.checked_sub_unsigned(age))
    }

    #[inline]
    fn end(self, start: i64) -> i64 {
        start.saturating_add_unsigned(self.length)
    }
}

/// What comes out of [`windows`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Windowed<K, T, S> {
    /// A window that has closed.
    Closed {
        /// Its key.
        key: K,
        /// Its time.
        time: Range<i64>,
        /// The fold of its items, of which it had at least one.
        value: S,
    },
    /// An item that was earlier than a watermark before it, with its key. It is in no window.
    Late(K, T),
}

/// One key's open windows in order of time: the start of each, and the fold of its items so far.
pub type OpenWindows<S> = VecDeque<(i64, S)>;

struct Folding<S, M, F> {
    windows: Windows,
    time: M,
    start: S,
    fold: F,
}

impl<K: Clone, T, S, M, F> Rules<K, T, OpenWindows<S>, Windowed<K, T, S>> for Folding<S, M, F>
where
    S: Clone + Send + Sync,
    M: Fn(&T) -> i64 + Send + Sync,
    F: Fn(&mut S, &T) + Send + Sync,
{
    fn start(&self) -> OpenWindows<S> {
        VecDeque::with_capacity(1)
    }

    fn step(
        &self,
        key: &K,
        open: &mut OpenWindows<S>,
        item: T,
        watermark: i64,
        emit: &mut dyn FnMut(Windowed<K, T, S>),
    ) -> bool {
        let time = (self.time)(&item);
        if time < watermark {
            emit(Windowed::Late(key.clone(), item));
            return !open.is_empty();
        }
        for start in self.windows.starts(time) {
            let at = open.binary_search_by_key(&start, |(start, _)| *start).unwrap_or_else(|at| {
                open.insert(at, (start, self.start.clone()));
                at
            });
            (self.fold)(&mut open[at].1, &item);
        }
        !open.is_empty()
    }

    fn due(&self, open: &OpenWindows<S>) -> i64 {
        open.front().map_or(NEVER, |(start, _)| self.windows.end(*start))
    }

    fn wake(
        &self,
        key: &K,
        open: &mut OpenWindows<S>,
        now: Option<i64>,
        emit: &mut dyn FnMut(Windowed<K, T, S>),
    ) -> bool {
        let is_over =
            |(start, _): &mut (i64, S)| now.is_none_or(|now| self.windows.end(*start) <= now);
        while let Some((start, value)) = open.pop_front_if(is_over) {
            emit(Windowed::Closed {
                key: key.clone(),
                time: start..self.windows.end(start),
                value,
            });
        }
        !open.is_empty()
    }
}

/// Folds each key's items into windows of their `time`, each of which begins as `start`. The items are
/// pairs of a key and the rest, as [`key_by`](super::key_by) makes them.
///
/// A window closes when a watermark reaches its end, or with the stream. Those that close together come
/// key by key, and for one key in order of time. A key without an open window takes no memory.
///
/// An item that is earlier than a watermark before it is **late**. It changes no window, and comes out
/// at once as [`Windowed::Late`].
///
/// ```
/// use dynpipe::layers::{self, Windowed, Windows};
/// use dynpipe::Pipeline;
///
/// let minutes = Windows::tumbling(60.try_into()?);
/// let counts = layers::windows(minutes, |seconds: &i64| *seconds, 0, |count, _| *count += 1);
/// let pipeline = Pipeline::new(layers::watermarks(|(_, seconds)| *seconds, 0)).then(counts);
/// assert_eq!(pipeline.collect::<Vec<_>>([('a', 5), ('a', 50), ('a', 70), ('a', 9)])?, [
///     Windowed::Closed { key: 'a', time: 0..60, value: 2 },
///     Windowed::Late('a', 9),
///     Windowed::Closed { key: 'a', time: 60..120, value: 1 },
/// ]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn windows<'a, K, T, S>(
    windows: Windows,
    time: impl Fn(&T) -> i64 + Send + Sync + 'a,
    start: S,
    fold: impl Fn(&mut S, &T) + Send + Sync + 'a,
) -> Keyed<'a, K, T, OpenWindows<S>, Windowed<K, T, S>>
where
    K: Clone + Hash + Eq + Send,
    T: Send,
    S: Clone + Send + Sync + 'a,
{
    Keyed::new(Folding { windows, time, start, fold })
}
