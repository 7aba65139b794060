//! How event time is divided into windows.

use std::num::NonZeroU64;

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
pub struct Windows(pub(crate) WindowKind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WindowKind {
    Fixed(Grid),
    Session { gap: u64 },
}

/// Windows of one length, which start at `offset` plus each multiple of `step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
    pub(crate) length: u64,
    pub(crate) step: u64,
    /// Below the step.
    pub(crate) offset: u64,
}

impl Windows {
    /// Each begins where the one before it ends, and one begins at time 0.
    pub fn tumbling(length: NonZeroU64) -> Self {
        Self::sliding(length, length)
    }

    /// One begins at every multiple of `step`. `fold` takes an item once for each window that holds
    /// it, and `aggregate` once in all.
    pub fn sliding(length: NonZeroU64, step: NonZeroU64) -> Self {
        Self(WindowKind::Fixed(Grid { length: length.get(), step: step.get(), offset: 0 }))
    }

    /// A session runs from its first item to `gap` after its last, and an item at exactly that end
    /// starts a new one. An item that comes out of order may join two sessions, so they go only with
    /// [`aggregate`](crate::methods::ByWindow::aggregate), which can merge their states.
    pub fn session(gap: NonZeroU64) -> Self {
        Self(WindowKind::Session { gap: gap.get() })
    }

    /// Has a window begin at `time` in place of 0. Sessions have no fixed starts, and stay as they are.
    #[must_use]
    pub fn offset(mut self, time: i64) -> Self {
        if let WindowKind::Fixed(grid) = &mut self.0 {
            grid.offset = i128::from(time).rem_euclid(grid.step.into()) as u64;
        }
        self
    }

    /// What a checkpoint holds of them. A state means something else under other windows.
    pub(crate) fn settings(self) -> String {
        match self.0 {
            WindowKind::Fixed(Grid { length, step, offset }) => {
                format!("windows of {length} every {step} from {offset}")
            }
            WindowKind::Session { gap } => format!("sessions with a gap of {gap}"),
        }
    }
}
