//! The caller's side of a running pipeline.

pub(crate) mod control;
#[cfg(feature = "futures")]
mod futures;
pub(crate) mod parker;
pub(crate) mod receiver;
pub(crate) mod recovery;
pub(crate) mod results;
pub(crate) mod sender;
pub(crate) mod side;
pub(crate) mod side_run;
pub(crate) mod stepper;

use std::task::Poll;

/// What `recv` gives, up to and including its first error.
fn until_error<T, E>(
    mut recv: impl FnMut() -> Result<Option<T>, E>,
) -> impl Iterator<Item = Result<T, E>> {
    let mut is_over = false;
    std::iter::from_fn(move || {
        let next = if is_over { None } else { recv().transpose() };
        is_over = !matches!(next, Some(Ok(_)));
        next
    })
}

/// The answer to a poll, as a future gives it.
pub(crate) fn transpose<T, E>(polled: Result<Poll<T>, E>) -> Poll<Result<T, E>> {
    polled.map_or_else(|error| Poll::Ready(Err(error)), |next| next.map(Ok))
}
