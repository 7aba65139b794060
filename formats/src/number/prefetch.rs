//! A hint to the cache, which has no other effect.

#![allow(unsafe_code)]

/// Starts to load `items[index]`, which need not exist.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn prefetch<T: Copy>(items: &[T], index: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 CPU has SSE, and a prefetch does not fault, whatever the address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast()) }
}

/// An ordinary load overlaps with later work too, though with less of it.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(super) fn prefetch<T: Copy>(items: &[T], index: usize) {
    std::hint::black_box(items.get(index).copied());
}
