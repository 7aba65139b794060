//! Huge pages for large allocations, on top of any allocator.
//!
//! Graph jobs read large arrays at random, and so miss the TLB often with ordinary pages. Huge pages for
//! everything would cost 10 MB a worker, since each has heaps of its own for small allocations.
//!
//! ```
//! use std::alloc::System;
//!
//! use dynpipe_alloc::HugePages;
//!
//! #[global_allocator]
//! static ALLOCATOR: HugePages<System> = HugePages::new(System);
//! # fn main() { assert_eq!(vec![1u8; 4 << 20].len(), 4 << 20) }
//! ```
//!
//! It makes a difference on Linux, where transparent huge pages are set to `madvise`. The advice covers
//! whole huge pages, so it also reaches the memory next to an allocation, and it outlasts the allocation.

use std::alloc::{GlobalAlloc, Layout};

/// Asking for huge pages waits for the page faults of other threads, so it must be rare.
const LARGE: usize = 3 << 20;

/// An allocator that asks the system for huge pages for each allocation of 3 MiB or more.
#[derive(Debug)]
pub struct HugePages<A> {
    inner: A,
    on_failure: Option<extern "C" fn()>,
}

impl<A> HugePages<A> {
    /// Takes its memory from `inner`.
    pub const fn new(inner: A) -> Self {
        Self { inner, on_failure: None }
    }

    /// Also calls `handler` when memory has run out, since stable Rust has no other hook for that. The
    /// handler must not allocate. It is `extern "C"` so that it cannot unwind.
    pub const fn with_failure_handler(inner: A, handler: extern "C" fn()) -> Self {
        Self { inner, on_failure: Some(handler) }
    }

    #[inline]
    fn prepare(&self, memory: *mut u8, size: usize) -> *mut u8 {
        if memory.is_null() {
            self.on_failure.into_iter().for_each(|handler| handler());
        } else if size >= LARGE {
            ask_for_huge_pages(memory, size);
        }
        memory
    }
}

// SAFETY: each method passes its arguments on to `inner`, and returns what that gives. None unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for HugePages<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract of this same method.
        self.prepare(unsafe { self.inner.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        self.prepare(unsafe { self.inner.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above, and the memory is that of `inner`.
        self.prepare(unsafe { self.inner.realloc(memory, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { self.inner.dealloc(memory, layout) }
    }
}

#[cfg(target_os = "linux")]
fn ask_for_huge_pages(memory: *mut u8, size: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let before = memory.addr() % HUGE_PAGE;
    let length = (before + size).next_multiple_of(HUGE_PAGE);
    // SAFETY: this advice changes no byte and no mapping's rights, so it is sound for any range, and a
    // refusal leaves ordinary pages.
    unsafe { libc::madvise(memory.wrapping_sub(before).cast(), length, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: *mut u8, _: usize) {}

#[cfg(test)]
mod tests {
    use std::alloc::System;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    #[global_allocator]
    static ALLOCATOR: HugePages<System> = HugePages::with_failure_handler(System, note_failure);
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);

    extern "C" fn note_failure() {
        HAS_FAILED.store(true, Relaxed);
    }

    #[test]
    fn memory_keeps_its_contents_as_it_grows_large() {
        let (mut numbers, zeros) = (Vec::new(), vec![0u8; LARGE]);
        (0..1_000_000u32).for_each(|number| numbers.push(number));
        assert!(numbers.into_iter().eq(0..1_000_000) && zeros.iter().all(|&byte| byte == 0));
    }

    #[test]
    fn a_failure_reaches_the_handler_and_then_the_caller() {
        let mut bytes = Vec::<u8>::new();
        assert!(std::hint::black_box(&mut bytes).try_reserve(isize::MAX as usize).is_err());
        assert!(HAS_FAILED.load(Relaxed));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_large_allocation_is_marked_for_huge_pages_if_the_kernel_has_them() {
        let large = vec![0u8; LARGE];
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let holds_it = |line: &str| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let [start, end] = [start, end].map(|it| usize::from_str_radix(it, 16).ok());
            Some((start?..end?).contains(&large.as_ptr().addr()))
        };
        let mut mapping = maps.lines().skip_while(|line| holds_it(line) != Some(true));
        let flags = mapping.find(|line| line.starts_with("VmFlags:")).unwrap();
        let has_them = std::fs::exists("/sys/kernel/mm/transparent_hugepage").unwrap();
        assert!(!has_them || flags.split(' ').any(|flag| flag == "hg"), "{flags}");
    }
}
