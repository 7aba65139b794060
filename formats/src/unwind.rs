//! The `parquet` crate panics on some damaged files. Those panics are caught, and become errors.

use std::cell::Cell;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would now come back as an [`Error`](crate::Error) about a damaged
/// Parquet file. A panic hook can then keep quiet.
///
/// ```
/// let print = std::panic::take_hook();
/// std::panic::set_hook(Box::new(move |panic| {
///     if !dynpipe_formats::is_catching_panics() {
///         print(panic);
///     }
/// }));
/// ```
pub fn is_catching_panics() -> bool {
    IS_CATCHING.get()
}

/// Nothing if `read` panics.
#[cfg(feature = "parquet")]
pub(crate) fn catch<T>(read: impl FnOnce() -> T) -> Option<T> {
    let was_catching = IS_CATCHING.replace(true);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    IS_CATCHING.set(was_catching);
    outcome.ok()
}
