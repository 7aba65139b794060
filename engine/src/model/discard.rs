//! Dropping what a run leaves behind.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

/// Drops each value, whatever its destructor does.
///
/// Values are left over only once the ending of the run is settled, so a panic here must not
/// replace it. A collection would also abort the process at the second such panic.
pub(crate) fn discard<T>(values: impl IntoIterator<Item = T>) {
    if mem::needs_drop::<T>() {
        for value in values {
            let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(value)));
        }
    }
}
