//! Faulting the pages of a new array in, side by side.
//!
//! Tasks that follow one another write neighbouring parts of an array. So all lanes would meet each
//! new huge page together, and wait while the system clears it. If the first tasks each touch a
//! different page, the lanes clear those in parallel.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

const PAGE_BYTES: usize = 4 << 10;
pub(crate) const HUGE_PAGE_BYTES: usize = 2 << 20;

pub(crate) trait Word: Sized {
    /// A write that changes nothing. Adding zero would do, if compilers did not make a load of it.
    fn touch(&self);
}

impl Word for AtomicU32 {
    fn touch(&self) {
        _ = self.compare_exchange(0, 0, Relaxed, Relaxed);
    }
}

impl Word for AtomicU64 {
    fn touch(&self) {
        _ = self.compare_exchange(0, 0, Relaxed, Relaxed);
    }
}

/// Touches the huge page with the number of this task, if the array has so many, or else all the small
/// pages in its place. Reading a page first would cost a second fault at the first write.
pub(crate) fn touch_page<W: Word>(array: &[W], task: usize) {
    let page = array.chunks(HUGE_PAGE_BYTES / size_of::<W>()).nth(task).unwrap_or_default();
    page.iter().step_by(PAGE_BYTES / size_of::<W>()).for_each(W::touch);
}
