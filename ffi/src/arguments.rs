//! From the caller's pointers to references. Each function here needs a pointer that is either null,
//! or valid for `'a`.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, TryLockError};

use crate::status::{
    DYNPIPE_ERROR_INTERNAL, DYNPIPE_ERROR_VERSION, DYNPIPE_OK, Error, Result, guard,
};

/// Refuses a pointer that cannot be that of `count` values.
#[inline(always)]
pub(crate) fn check<T>(pointer: *const T, count: usize, name: &str) -> Result<NonNull<T>> {
    let flaw = match NonNull::new(pointer.cast_mut()) {
        _ if count == 0 => return Ok(NonNull::dangling()),
        None => "is null",
        Some(pointer) if !pointer.is_aligned() => "is not aligned",
        Some(_) if count > isize::MAX as usize / size_of::<T>().max(1) => "is longer than memory",
        Some(pointer) => return Ok(pointer),
    };
    Err(refuse(name, flaw))
}

#[cold]
fn refuse(name: &str, flaw: &str) -> Error {
    Error::argument(format!("`{name}` {flaw}"))
}

pub(crate) unsafe fn reference<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: it is not null, so the caller has promised that it is valid.
    check(pointer, 1, name).map(|pointer| unsafe { pointer.as_ref() })
}

/// The first field of a struct that may grow, which is its size in the program's header.
///
/// No struct has grown yet. When one does, its earlier sizes must be taken too, with zeros for the rest.
pub(crate) unsafe fn struct_size<T>(pointer: *const T, name: &str) -> Result<usize> {
    // SAFETY: it is not null, so the caller has promised a struct that begins with its size.
    let size = unsafe { check(pointer, 1, name)?.cast::<usize>().read() };
    if size < size_of::<T>() {
        return Err(Error::argument(format!("the `struct_size` of `{name}` is not its sizeof")));
    }
    Ok(size)
}

/// A struct that may grow. One from a later header will do if it uses none of the new fields.
pub(crate) unsafe fn sized<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    /// A size that was never set must not be followed far.
    const MOST_BYTES: usize = 1024;
    // SAFETY: the caller has promised a struct of the size that it states.
    unsafe {
        let size = struct_size(pointer, name)?;
        let rest = || slice(pointer.add(1).cast::<u8>(), size - size_of::<T>(), name);
        if size > MOST_BYTES || rest()?.iter().any(|&byte| byte != 0) {
            let flaw = "has a wrong `struct_size`, or sets fields that this library does not have";
            return Err(Error::new(DYNPIPE_ERROR_VERSION, format!("`{name}` {flaw}")));
        }
        reference(pointer, name)
    }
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
    text.transpose().map_err(|_| refuse(name, "is not UTF-8"))
}

pub(crate) unsafe fn required_text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller has promised that it is null or valid.
    unsafe { text(pointer, name) }?.ok_or_else(|| refuse(name, "is null"))
}

/// Drops a handle that was made from a box, unless it is null.
pub(crate) unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        guard(|| {
            // SAFETY: the caller has promised that it is a box, and gives it up.
            drop(unsafe { Box::from_raw(handle) });
            Ok(DYNPIPE_OK)
        });
    }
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
