//! Stages made from a function.

use std::marker::PhantomData;

use super::NoFilter;
use crate::{Fault, Generator, Outcome, Spawner, Step};

struct Transform<F, I, O>(F, PhantomData<fn(I) -> O>);

impl<F, I: Send, O: Send> Generator for Transform<F, I, O>
where
    F: FnMut(I) -> Result<Option<O>, Fault> + Send,
{
    type Filter = NoFilter<I, O>;

    #[inline]
    fn item(&mut self, item: I, cx: &mut Spawner<Self::Filter>) -> Outcome {
        if let Some(result) = (self.0)(item)? {
            cx.emit(result);
        }
        Ok(Step::Next)
    }
}

/// A stage that turns each item into one result.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// assert_eq!(Pipeline::new(layers::map(char::from)).collect::<String>(*b"pipe")?, "pipe");
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn map<I: Send, O: Send>(
    mut map: impl FnMut(I) -> O + Send,
) -> impl Generator<Filter = NoFilter<I, O>> {
    Transform(move |item| Ok(Some(map(item))), PhantomData)
}

/// A stage that turns each item into one result or none.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let digits = layers::filter_map(|letter: char| letter.to_digit(10));
/// assert_eq!(Pipeline::new(digits).collect::<Vec<_>>("a1b2".chars())?, [1, 2]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn filter_map<I: Send, O: Send>(
    mut map: impl FnMut(I) -> Option<O> + Send,
) -> impl Generator<Filter = NoFilter<I, O>> {
    Transform(move |item| Ok(map(item)), PhantomData)
}

/// A stage that turns each item into one result, or ends the run with an error.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let numbers = Pipeline::new(layers::try_map(str::parse::<u8>));
/// let error = numbers.collect::<Vec<_>>(["7", "x"]).unwrap_err();
/// assert!(error.fault().is::<std::num::ParseIntError>());
/// ```
pub fn try_map<I: Send, O: Send, E: Into<Fault>>(
    mut map: impl FnMut(I) -> Result<O, E> + Send,
) -> impl Generator<Filter = NoFilter<I, O>> {
    Transform(move |item| map(item).map(Some).map_err(Into::into), PhantomData)
}

/// A stage that takes each item, in order, and gives no results.
///
/// It runs on a worker, so the caller is not woken for every batch. Like any stage it must not
/// block: leave a write that may stall to the caller.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let mut squares = Vec::new();
/// Pipeline::new(layers::par_map(|n: u32| n * n))
///     .then(layers::sink(|square| squares.push(square)))
///     .collect::<()>(1..4)?;
/// assert_eq!(squares, [1, 4, 9]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn sink<I: Send>(mut take: impl FnMut(I) + Send) -> impl Generator<Filter = NoFilter<I, ()>> {
    try_sink(move |item| {
        take(item);
        Ok::<(), Fault>(())
    })
}

/// Like [`sink`], for a function whose error ends the run.
pub fn try_sink<I: Send, E: Into<Fault>>(
    mut take: impl FnMut(I) -> Result<(), E> + Send,
) -> impl Generator<Filter = NoFilter<I, ()>> {
    Transform(move |item| take(item).map(|()| None).map_err(Into::into), PhantomData)
}
