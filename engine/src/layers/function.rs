//! Function stages as values. Each is one of the steps that the methods of a pipeline compose.

use super::NoFilter;
use crate::checkpoint::Persist;
use crate::model::function_steps::{Flow, Sink, Steps};
use crate::model::generator::FormVisitor;
use crate::operators::steps::Map;
use crate::operators::watermarks::Watermarks;
use crate::{Fault, Generator, Outcome, Pipe, Spawner, Step};

/// Gives a generator's results to its spawner, and keeps the error for its answer.
struct Answer<'s, 'c, I: Send, O: Send>(&'s mut Spawner<'c, NoFilter<I, O>>, Outcome);

impl<I: Send, O: Send> Sink<O> for Answer<'_, '_, I, O> {
    #[inline]
    fn push(&mut self, result: O) -> Flow {
        self.0.emit(result);
        Flow::Continue(())
    }

    #[inline]
    fn skip(&mut self) -> Flow {
        Flow::Continue(())
    }

    fn fail(&mut self, fault: Fault) -> Flow {
        self.1 = Err(fault);
        Flow::Break(())
    }

    #[inline]
    fn watermark(&mut self, time: i64) {
        self.0.send_watermark(time);
    }
}

/// Defines a generator that is made of steps, and has this form. Its name is its pipe's by default.
macro_rules! generator_of_steps {
    ($(#[$doc:meta])* $name:ident, $form:ident $(, $bound:path)?) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub(super) struct $name<S>(pub(super) S);

        impl<S: Steps<In: Send, Out: Send> + Send $(+ $bound)?> Generator for $name<S> {
            type Filter = NoFilter<S::In, S::Out>;

            #[inline]
            fn item(&mut self, item: S::In, cx: &mut Spawner<Self::Filter>) -> Outcome {
                let mut answer = Answer(cx, Ok(Step::Next));
                let _ = self.0.push(item, &mut answer);
                answer.1
            }

            fn visit_form<V: FormVisitor<Self>>(visitor: V) -> V::Output {
                visitor.$form()
            }
        }
    };
}

generator_of_steps!(
    #[doc = "Its function may have state."]
    Transform,
    function
);
generator_of_steps!(
    #[doc = "The same, but a restore must know that it may drop items."]
    FilterMap,
    function
);
generator_of_steps!(
    #[doc = "Its function has none, but cannot be shared."]
    KeyBy,
    stateless
);
generator_of_steps!(
    #[doc = "Each lane gets a clone."]
    ParMap,
    parallel,
    Clone
);

impl<S: Steps> Steps for ParMap<S> {
    type In = S::In;
    type Out = S::Out;

    #[inline]
    fn push(&mut self, item: S::In, sink: &mut impl Sink<S::Out>) -> Flow {
        self.0.push(item, sink)
    }
}

impl<F: Fn(&T) -> i64 + Send, T: Send> Persist for Transform<Watermarks<F, T>> {
    fn save(&self, out: &mut Vec<u8>) -> Result<(), Fault> {
        out.extend(self.0.sent.to_le_bytes());
        Ok(())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Fault> {
        self.0.sent = i64::from_le_bytes(saved.try_into()?);
        Ok(())
    }

    fn migrate_from(&mut self, _: u32) -> Result<(), Fault> {
        Ok(())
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
    Transform(Map::new(move |item| Ok(Some(map(item)))))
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
    FilterMap(Map::new(move |item| Ok(map(item))))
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
    Transform(Map::new(move |item| map(item).map(Some).map_err(Into::into)))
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
    Transform(Map::new(move |item| take(item).map(|()| None).map_err(Into::into)))
}

/// A stateless stage that pairs each item with its key, for [`keyed`](super::keyed) or [`windows`](super::windows).
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// let pairs: Vec<_> = Pipeline::new(layers::key_by(|word: &&str| word.len())).collect(["four"])?;
/// assert_eq!(pairs, [(4, "four")]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn key_by<T: Send, K: Send>(
    key: impl Fn(&T) -> K + Send,
) -> impl Generator<Filter = NoFilter<T, (K, T)>> {
    KeyBy(Map::new(move |item| Ok(Some((key(&item), item)))))
}

/// A pipe that passes its items on, with a watermark that stays `lateness` behind the latest of their
/// times. Each watermark comes just before the item that raises it. The pipe is persistent.
///
/// ```
/// use dynpipe::{Mark, Token, layers, reference};
///
/// let (output, _) = reference::run_tokens(layers::watermarks(|n: &i64| *n, 2), [7, 6].map(Token::Item));
/// assert_eq!(output, [Token::Mark(Mark::Watermark(5)), Token::Item(7), Token::Item(6)]);
/// ```
pub fn watermarks<T: Send>(
    time: impl Fn(&T) -> i64 + Send,
    lateness: u64,
) -> Pipe<impl Generator<Filter = NoFilter<T, T>>> {
    Pipe {
        name: "Watermarks".into(),
        ..Pipe::new(Transform(Watermarks::new(time, lateness.into())))
    }
    .persistent()
}
