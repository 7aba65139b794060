//! mimalloc, whose larger blocks can be told to come from the system's allocator instead.
//!
//! mimalloc keeps pages for each thread and each size. That is fastest, but a job that passes blocks of
//! many sizes between threads then holds twice what it uses. The system's heap is one for all.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mimalloc::MiMalloc;

/// From here on mimalloc takes half a megabyte or more for each size.
const BLOCK_BYTES: usize = 10 << 10;

pub(crate) struct Heap {
    /// It is never unset. Whoever has a block from the system got that after it was set, and so sees it.
    is_frugal: AtomicBool,
}

impl Heap {
    pub(crate) const fn new() -> Self {
        Self { is_frugal: AtomicBool::new(false) }
    }

    pub(crate) fn be_frugal(&self) {
        self.is_frugal.store(true, Relaxed);
    }

    #[inline]
    fn prefers_system(&self, size: usize) -> bool {
        size >= BLOCK_BYTES && self.is_frugal.load(Relaxed)
    }

    #[inline]
    fn is_from_system(&self, memory: *mut u8, size: usize) -> bool {
        // SAFETY: it only looks the address up.
        self.prefers_system(size)
            && unsafe { !libmimalloc_sys::mi_is_in_heap_region(memory.cast()) }
    }
}

// SAFETY: each method passes its arguments on, and memory goes back to the allocator that gave it.
unsafe impl GlobalAlloc for &Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract of this same method.
        unsafe {
            if self.prefers_system(layout.size()) {
                System.alloc(layout)
            } else {
                MiMalloc.alloc(layout)
            }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe {
            match self.prefers_system(layout.size()) {
                true => System.alloc_zeroed(layout),
                false => MiMalloc.alloc_zeroed(layout),
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above. The caller vouches for the new layout, and both blocks have the bytes that are copied.
        unsafe {
            match (self.is_from_system(memory, layout.size()), self.prefers_system(size)) {
                (false, false) => MiMalloc.realloc(memory, layout, size),
                (true, true) => System.realloc(memory, layout, size),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(memory, size.min(layout.size()));
                        self.dealloc(memory, layout);
                    }
                    moved
                }
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe {
            match self.is_from_system(memory, layout.size()) {
                true => System.dealloc(memory, layout),
                false => MiMalloc.dealloc(memory, layout),
            }
        }
    }
}

#[test]
fn a_block_keeps_its_bytes_whichever_heap_it_moves_to() {
    let (heap, sizes) = (&Heap::new(), [100, 50_000, 80_000, 5 << 20, 20_000, 200, 30_000]);
    let (mut layout, mut twin) = (Layout::new::<u8>(), vec![0]);
    // SAFETY: each call gets the block's latest address and layout, and only written bytes are read.
    unsafe {
        let mut memory = heap.alloc_zeroed(layout);
        for (step, size) in sizes.into_iter().enumerate() {
            memory = heap.realloc(memory, layout, size);
            layout = Layout::array::<u8>(size).unwrap();
            twin.truncate(size);
            assert!(std::slice::from_raw_parts(memory, twin.len()) == twin);
            assert_eq!(heap.is_from_system(memory, size), step > 1 && size >= BLOCK_BYTES);
            twin = Vec::from_iter((0..size).map(|at| (at / 3 + step) as u8));
            memory.copy_from(twin.as_ptr(), size);
            if step == 1 {
                heap.be_frugal();
            }
        }
        heap.dealloc(memory, layout);
    }
}
