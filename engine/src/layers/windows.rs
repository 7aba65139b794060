//! Windows of event time, for each key.

use std::collections::VecDeque;
use std::hash::Hash;

use super::keyed::Keyed;
use super::{Windowed, Windows};
use crate::operators::windows::Folding;

/// One key's open windows in order of time: the start of each, and the fold of its items so far.
pub type OpenWindows<S> = VecDeque<(i64, S)>;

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
    K: Clone + Hash + Eq + Send + 'a,
    T: Send + 'a,
    S: Clone + Send + Sync + 'a,
{
    Keyed::new(Folding::new(windows, time, start, fold, Windowed::closed))
}
