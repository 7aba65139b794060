//! Windows of event time, for each key.
//!
//! A window may reach past either end of `i64`. Its bounds are worked out in `i128`, and clamped
//! when they are stored or given out.

mod aggregating;
mod folding;
mod pane;
mod stacks;

use std::ops::Range;

pub(crate) use aggregating::{Aggregating, Panes};
pub(crate) use folding::Folding;

use crate::model::windows::Grid;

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
