//! How warnings reach the program.

use std::ffi::{c_char, c_void};
use std::fmt::Display;

use crate::status::{DYNPIPE_OK, Error, Result, Status, c_string};

/// Gets a warning, which is valid during the call.
pub type WarningCallback = Option<unsafe extern "C" fn(state: *mut c_void, warning: *const c_char)>;

/// Hands each warning to the program's callback, which must take this `state`.
pub(crate) unsafe fn warn(
    warnings: impl IntoIterator<Item: Display>,
    on_warning: WarningCallback,
    state: *mut c_void,
) -> Result<Status> {
    let on_warning = on_warning.ok_or_else(|| Error::argument("`on_warning` is null"))?;
    for warning in warnings {
        // SAFETY: the callback gets its own state, and a string that outlives the call.
        unsafe { on_warning(state, c_string(&warning.to_string()).as_ptr()) };
    }
    Ok(DYNPIPE_OK)
}
