//! Windows of event time, for each key.
//!
//! A window may reach past either end of `i64`. Its bounds are worked out in `i128`, and clamped
//! when they are stored or given out.

mod aggregating;
mod folding;
mod stacks;

use std::num::NonZeroU64;
use std::ops::Range;

pub(crate) use aggregating::{Aggregating, Panes};
pub(crate) use folding::Folding;

/// How time is divided. A window includes its start, and excludes its end.
///
/// ```
/// use dynpipe::layers::Windows;
///
/// const HOUR: i64 = 3600;
/// // Days that begin at midnight in a zone that is two hours ahead.
/// let days = Windows::tumbling(86_400.try_into()?).offset(-2 * HOUR);
/// # Ok::<(), std::num::TryFromIntError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Windows(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Fixed(Grid),
    Session { gap: u64 },
}

/// Windows of one length, which start at `offset` plus each multiple of `step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Grid {
    length: u64,
    step: u64,
    /// Below the step.
    offset: u64,
}

impl Windows {
    /// Each begins where the one before it ends, and one begins at time 0.
    pub fn tumbling(length: NonZeroU64) -> Self {
        Self::sliding(length, length)
    }

    /// One begins at every multiple of `step`. `fold` takes an item once for each window that holds
    /// it, and `aggregate` once in all.
    pub fn sliding(length: NonZeroU64, step: NonZeroU64) -> Self {
        Self(Kind::Fixed(Grid { length: length.get(), step: step.get(), offset: 0 }))
    }

    /// A session runs from its first item to `gap` after its last, and an item at exactly that end
    /// starts a new one. An item that comes out of order may join two sessions, so they go only with
    /// [`aggregate`](crate::methods::ByWindow::aggregate), which can merge their states.
    pub fn session(gap: NonZeroU64) -> Self {
        Self(Kind::Session { gap: gap.get() })
    }

    /// Has a window begin at `time` in place of 0. Sessions have no fixed starts, and stay as they are.
    #[must_use]
    pub fn offset(mut self, time: i64) -> Self {
        if let Kind::Fixed(grid) = &mut self.0 {
            grid.offset = i128::from(time).rem_euclid(grid.step.into()) as u64;
        }
        self
    }

    /// What a checkpoint holds of them. A state means something else under other windows.
    pub(crate) fn settings(self) -> String {
        match self.0 {
            Kind::Fixed(Grid { length, step, offset }) => {
                format!("windows of {length} every {step} from {offset}")
            }
            Kind::Session { gap } => format!("sessions with a gap of {gap}"),
        }
    }
}

impl Grid {
    /// How long before `time` the last window began.
    #[inline]
    fn phase(self, time: i64) -> u64 {
        let from_multiple = match i64::try_from(self.step) {
            Ok(step) => time.rem_euclid(step) as u64,
            Err(_) => i128::from(time).rem_euclid(self.step.into()) as u64,
        };
        let before_offset = self.offset.saturating_sub(from_multiple);
        if before_offset > 0 { self.step - before_offset } else { from_multiple - self.offset }
    }

    /// The start of the first window that holds `time`, and how many hold it.
    #[inline]
    fn holding(self, time: i64) -> (i128, u64) {
        let phase = self.phase(time);
        let count = match self.length.saturating_sub(phase) {
            rest if rest <= self.step => u64::from(rest > 0),
            rest => rest.div_ceil(self.step),
        };
        (i128::from(time) - i128::from(phase + count.saturating_sub(1) * self.step), count)
    }
}

#[inline]
fn clamp(time: i128) -> i64 {
    time.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// What comes out of windows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Windowed<K, T, S> {
    /// A window that has closed.
    Closed {
        /// Its key.
        key: K,
        /// Its time, as far as `i64` reaches.
        time: Range<i64>,
        /// The fold of its items, of which it had at least one.
        value: S,
    },
    /// An item that was earlier than a watermark before it, with its key. It is in no window.
    Late(K, T),
}

impl<K, T, S> Windowed<K, T, S> {
    /// The results of a window that gives its value and no more.
    #[inline]
    pub(crate) fn closed(key: K, time: Range<i64>, value: S) -> Option<Self> {
        Some(Self::Closed { key, time, value })
    }
}
