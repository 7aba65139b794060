//! The allocator: mimalloc, with three changes.
//!
//! - When memory runs out, it ends the command with advice. Rust would abort, and stable Rust has no
//!   hook for that but the allocator itself.
//! - Only large allocations get huge pages. Each worker has heaps of its own for small ones, and with
//!   huge pages those alone would take 10 MB a worker.
//! - At the exit it does not give memory back piece by piece, since the system takes all of it anyway.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::io::{self, Write};
use std::sync::OnceLock;

use libmimalloc_sys::mi_option_t;
use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

/// Asking for huge pages waits for the page faults of other threads, so it must be rare.
#[cfg(target_os = "linux")]
const LARGE: usize = 3 << 20;

static ADVICE: OnceLock<&str> = OnceLock::new();

/// Says what would make this command take less memory.
pub(crate) fn advise(advice: &'static str) {
    ADVICE.get_or_init(|| advice);
}

/// `mi_option_purge_delay`, for which the crate has no constant.
const PURGE_DELAY: mi_option_t = libmimalloc_sys::mi_option_use_numa_nodes - 1;

/// Keeps all freed memory from now on. Call it only once the job has joined its threads.
pub(crate) fn prepare_exit() {
    // SAFETY: it sets an integer in a table that only this thread reads by now.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, -1) }
}

struct Reporting;

// SAFETY: each method passes its arguments on to mimalloc, and returns what that gives or not at all.
unsafe impl GlobalAlloc for Reporting {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract of this same method.
        prepare(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        prepare(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above, and the memory is mimalloc's.
        prepare(unsafe { MiMalloc.realloc(memory, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}

#[inline]
fn prepare(memory: *mut u8, size: usize) -> *mut u8 {
    if memory.is_null() {
        exit();
    }
    ask_for_huge_pages(memory, size);
    memory
}

#[cfg(target_os = "linux")]
#[inline]
fn ask_for_huge_pages(memory: *mut u8, size: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if size >= LARGE {
        let before = memory.addr() % HUGE_PAGE;
        let length = (before + size).next_multiple_of(HUGE_PAGE);
        // SAFETY: this advice changes no byte and no mapping's rights, so it is sound for any range,
        // and a refusal leaves ordinary pages.
        unsafe { libc::madvise(memory.wrapping_sub(before).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: *mut u8, _: usize) {}

/// Allocates nothing. The lock is never let go, so only one thread reports.
#[cold]
fn exit() -> ! {
    let (mut stderr, advice) = (io::stderr().lock(), ADVICE.get().copied().unwrap_or_default());
    let _ = writeln!(
        stderr,
        "dynpipe: error: out of memory; {advice}fewer --workers take a little less, or give the \
         command more (see ulimit -v)"
    );
    // SAFETY: it takes no pointer. Unlike `process::exit` it runs no handler, which might allocate.
    unsafe { libc::_exit(1) }
}

#[test]
fn memory_keeps_its_contents_as_it_grows_large() {
    let (mut numbers, zeros) = (Vec::new(), vec![0u8; 3 << 20]);
    (0..1_000_000u32).for_each(|number| numbers.push(number));
    assert!(numbers.into_iter().eq(0..1_000_000) && zeros.iter().all(|&byte| byte == 0));
}

#[test]
fn the_option_is_the_one_whose_default_is_a_second() {
    // SAFETY: it reads an integer.
    assert_eq!(unsafe { libmimalloc_sys::mi_option_get(PURGE_DELAY) }, 1000);
}
