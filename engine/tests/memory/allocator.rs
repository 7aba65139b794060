//! An allocator that weighs the heap, and counts the allocations of chosen threads.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

thread_local!(static IS_COUNTED: Cell<bool> = const { Cell::new(false) });

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

// SAFETY: the system allocator does all the work, and the counting neither allocates nor panics.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        ALLOCATIONS.fetch_add(usize::from(IS_COUNTED.get()), Relaxed);
        ALLOCATED.fetch_add(usize::from(IS_COUNTED.get()) * layout.size(), Relaxed);
        // SAFETY: our caller's promises are the ones that `System` asks for.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the block came from `System`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Runs `test` while no other does, and gives the most bytes that it held at once.
pub(crate) fn peak_of(test: impl FnOnce()) -> usize {
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    test();
    PEAK.load(Relaxed).saturating_sub(before)
}

/// Has [`allocations`] count this thread. The test harness allocates whenever it likes.
pub(crate) fn count_this_thread(is_counted: bool) {
    IS_COUNTED.set(is_counted);
}

pub(crate) fn allocations() -> usize {
    ALLOCATIONS.load(Relaxed)
}

/// The size of those allocations.
pub(crate) fn bytes_allocated() -> usize {
    ALLOCATED.load(Relaxed)
}

pub(crate) fn bytes_held() -> usize {
    LIVE.load(Relaxed)
}
