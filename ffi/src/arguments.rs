//! From the caller's pointers to references. Each function here needs a pointer that is either null,
//! or valid for `'a`.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, TryLockError};

use crate::status::{DYNPIPE_ERROR_INTERNAL, Error, Result};

/// Refuses a pointer that cannot be that of `count` values.
pub(crate) fn check<T>(pointer: *const T, count: usize, name: &str) -> Result<NonNull<T>> {
    let flaw = match NonNull::new(pointer.cast_mut()) {
        _ if count == 0 => return Ok(NonNull::dangling()),
        None => "is null",
        Some(pointer) if !pointer.is_aligned() => "is not aligned",
        Some(_) if count > isize::MAX as usize / size_of::<T>().max(1) => "is longer than memory",
        Some(pointer) => return Ok(pointer),
    };
    Err(Error::argument(format!("`{name}` {flaw}")))
}

pub(crate) unsafe fn reference<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: it is not null, so the caller has promised that it is valid.
    check(pointer, 1, name).map(|pointer| unsafe { pointer.as_ref() })
}

/// Null stands for an empty slice.
pub(crate) unsafe fn slice<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    let pointer = check(pointer, count, name)?;
    // SAFETY: the slice is empty, or the caller has promised that it is valid.
    Ok(unsafe { std::slice::from_raw_parts(pointer.as_ptr(), count) })
}

/// Null stands for none.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: it is not null, so the caller has promised a string that ends in NUL.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| Error::argument(format!("`{name}` is not UTF-8")))
}

/// A place for an answer, which may not be initialised yet.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    pub(crate) unsafe fn new(pointer: *mut T, name: &str) -> Result<Self> {
        check(pointer, 1, name).map(Self)
    }

    pub(crate) fn set(&self, value: T) {
        // SAFETY: the caller of `new` has promised that it can be written.
        unsafe { self.0.write(value) }
    }
}

/// Takes the part of a handle that is for one thread at a time. To wait for the other would hide the mistake.
pub(crate) fn lock<'a, T>(part: &'a Mutex<T>, activity: &str) -> Result<MutexGuard<'a, T>> {
    part.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => Error::argument(format!("another thread is {activity}")),
        TryLockError::Poisoned(_) => Error::new(DYNPIPE_ERROR_INTERNAL, "an earlier call panicked"),
    })
}
