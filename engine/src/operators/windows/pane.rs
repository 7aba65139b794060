//! A stretch of time, and the fold of one key's items in it.

/// A stretch of time, which may reach past `i64::MAX`.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Span {
    pub(super) start: i64,
    pub(super) length: u64,
}

impl Span {
    #[inline]
    pub(super) fn between(start: i64, end: i128) -> Self {
        Self { start, length: (end - i128::from(start)).try_into().unwrap_or(u64::MAX) }
    }

    #[inline]
    pub(super) fn end(self) -> i128 {
        i128::from(self.start) + i128::from(self.length)
    }

    #[inline]
    pub(super) fn holds(self, time: i64) -> bool {
        time >= self.start && time.abs_diff(self.start) < self.length
    }
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Pane<S> {
    /// From the pane's start to the end of the next window that holds it.
    pub(super) span: Span,
    pub(super) value: S,
}
