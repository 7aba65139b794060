//! Items whose size is known only at run time.
//!
//! The engine needs a Rust type for what travels a pipe. A pipeline therefore runs on the smallest of a
//! few types that holds each of its items and results.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::stage::{DYNPIPE_MAX_KEYS, KeysCallback};

/// Room for one item. Padding in a C struct is not initialised, so only an [`ItemField`] is ever read.
pub(crate) trait Slot: Copy + Send + 'static {
    const EMPTY: Self;
    /// The largest item that fits.
    const CAPACITY: usize;
    const HAS_KEYS: bool;

    fn as_ptr(&self) -> *const c_void;
    fn as_mut_ptr(&mut self) -> *mut c_void;
    fn keys(&self) -> &[u64];
    fn set_keys(&mut self, keys: [u64; DYNPIPE_MAX_KEYS], count: usize);
}

/// Only the item, so that a run of these is a C array.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Plain<T: Copy>(MaybeUninit<T>);

impl<T: Copy + Send + 'static> Slot for Plain<T> {
    const EMPTY: Self = Self(MaybeUninit::uninit());
    const CAPACITY: usize = size_of::<T>();
    const HAS_KEYS: bool = false;

    fn as_ptr(&self) -> *const c_void {
        self.0.as_ptr().cast()
    }

    fn as_mut_ptr(&mut self) -> *mut c_void {
        self.0.as_mut_ptr().cast()
    }

    fn keys(&self) -> &[u64] {
        &[]
    }

    fn set_keys(&mut self, _: [u64; DYNPIPE_MAX_KEYS], _: usize) {}
}

/// Two words that are moved one by one, and passed in registers. An array would be copied whole, which
/// stalls the processor just after a callback has written one of them.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Pair(u64, u64);

/// An item with its keys. The engine asks an item for its keys without naming the stage, so they are
/// computed beforehand.
#[derive(Clone, Copy)]
pub(crate) struct WithKeys<T: Copy> {
    item: Plain<T>,
    keys: [u64; DYNPIPE_MAX_KEYS],
    key_count: usize,
}

impl<T: Copy + Send + 'static> Slot for WithKeys<T> {
    const EMPTY: Self = Self { item: Plain::EMPTY, keys: [0; DYNPIPE_MAX_KEYS], key_count: 0 };
    const CAPACITY: usize = size_of::<T>();
    const HAS_KEYS: bool = true;

    fn as_ptr(&self) -> *const c_void {
        self.item.as_ptr()
    }

    fn as_mut_ptr(&mut self) -> *mut c_void {
        self.item.as_mut_ptr()
    }

    fn keys(&self) -> &[u64] {
        &self.keys[..self.key_count]
    }

    fn set_keys(&mut self, keys: [u64; DYNPIPE_MAX_KEYS], count: usize) {
        (self.keys, self.key_count) = (keys, count);
    }
}

/// The items that enter a stage, or leave the last one. `size` is within the pipeline's [`Slot`].
#[derive(Clone, Copy)]
pub(crate) struct ItemType {
    pub size: usize,
    pub keys: KeysCallback,
}

impl ItemType {
    /// Copies an item in. `item` must point to `size` bytes.
    #[inline]
    pub(crate) unsafe fn read<S: Slot>(&self, item: *const c_void) -> Result<S, &'static str> {
        // A copy of a constant size is a move, where any other is a call.
        // SAFETY: the caller has promised the source, and the slot has room.
        let slot = unsafe {
            match self.size {
                size if size == S::CAPACITY => copy_in(item, S::CAPACITY),
                8 if S::CAPACITY > 8 => copy_in(item, 8),
                size => copy_in(item, size),
            }
        };
        self.with_keys(slot)
    }

    /// Copies an item out. `place` must point to `size` bytes.
    #[inline]
    pub(crate) unsafe fn write<S: Slot>(&self, slot: &S, place: *mut c_void) {
        // SAFETY: the caller has promised the destination, and the slot holds an item.
        unsafe {
            match self.size {
                size if size == S::CAPACITY => {
                    slot.as_ptr().copy_to_nonoverlapping(place, S::CAPACITY)
                }
                8 if S::CAPACITY > 8 => slot.as_ptr().copy_to_nonoverlapping(place, 8),
                size => slot.as_ptr().copy_to_nonoverlapping(place, size),
            }
        }
    }

    #[inline]
    pub(crate) fn with_keys<S: Slot>(&self, mut slot: S) -> Result<S, &'static str> {
        let Some(find_keys) = self.keys else { return Ok(slot) };
        let mut keys = [0; DYNPIPE_MAX_KEYS];
        // SAFETY: the callback gets an item, and room for as many keys as the header says.
        let count = unsafe { find_keys(slot.as_ptr(), keys.as_mut_ptr()) };
        if count > DYNPIPE_MAX_KEYS {
            return Err("`keys` returned more than DYNPIPE_MAX_KEYS");
        }
        slot.set_keys(keys, count);
        Ok(slot)
    }
}

/// `item` must point to `size` bytes, which the slot has room for.
#[inline(always)]
unsafe fn copy_in<S: Slot>(item: *const c_void, size: usize) -> S {
    let mut slot = S::EMPTY;
    // SAFETY: the caller has promised both.
    unsafe { item.copy_to_nonoverlapping(slot.as_mut_ptr(), size) };
    slot
}

/// Bytes of an item that the program has promised to set.
#[derive(Clone, Copy)]
pub(crate) struct ItemField {
    pub offset: usize,
    pub size: usize,
}

impl ItemField {
    pub(crate) fn is_within(self, item_size: usize) -> bool {
        self.offset.checked_add(self.size).is_some_and(|end| end <= item_size)
    }

    /// The slot must hold an item that the field is within.
    #[inline]
    pub(crate) unsafe fn bytes<S: Slot>(self, item: &S) -> &[u8] {
        // SAFETY: the caller has promised that the bytes are in the slot, and the program has set them.
        unsafe { std::slice::from_raw_parts(item.as_ptr().byte_add(self.offset).cast(), self.size) }
    }
}

/// The offset of an item's time.
#[derive(Clone, Copy)]
pub(crate) struct TimeField(usize);

impl TimeField {
    pub(crate) fn new(offset: usize, item_size: usize) -> Result<Self, &'static str> {
        let is_within = ItemField { offset, size: size_of::<i64>() }.is_within(item_size);
        is_within
            .then_some(Self(offset))
            .ok_or("needs an int64_t at `time_offset`, within the item")
    }

    /// The slot must hold an item of the size that `new` was given.
    #[inline]
    pub(crate) unsafe fn read(self, item: &impl Slot) -> i64 {
        // SAFETY: the caller has promised that the bytes are in the slot, and the program has set them.
        unsafe { item.as_ptr().byte_add(self.0).cast::<i64>().read_unaligned() }
    }
}
