//! Buffers whose pages are in memory before they are first used.

use std::hint::black_box;
use std::mem::MaybeUninit;

/// Writes to every page. Without the black boxes the compiler would ask for zeroed pages, which are
/// not there until they are written.
pub(crate) fn touch<T>(room: &mut [MaybeUninit<T>]) {
    black_box(&mut *room).fill_with(MaybeUninit::zeroed);
    black_box(room);
}

/// An empty `Vec` or `VecDeque` with room for so many values.
pub(crate) fn touched<T, Buffer: From<Vec<T>>>(count: usize) -> Buffer {
    let mut values = Vec::with_capacity(count);
    touch(&mut values.spare_capacity_mut()[..count]);
    values.into()
}

/// How much a hub may have under way, for which it allocates if it is to do so before its first item.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) blocks: usize,
    /// In each block.
    pub(crate) items: usize,
}
