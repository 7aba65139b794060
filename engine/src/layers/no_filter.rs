//! Pipes that consist of their generator.

use std::convert::Infallible;
use std::marker::PhantomData;

use crate::{Context, Filter, Outcome};

/// The [`Filter`] type of a generator that never spawns, and so is a single stage from `I` to `O`.
///
/// ```
/// use dynpipe::layers::NoFilter;
/// use dynpipe::{Generator, Mark, Outcome, Pipeline, Spawner, Step};
///
/// struct Sum(u64);
///
/// impl Generator for Sum {
///     type Filter = NoFilter<u64, u64>;
///
///     fn item(&mut self, number: u64, _: &mut Spawner<Self::Filter>) -> Outcome {
///         self.0 += number;
///         Ok(Step::Next)
///     }
///
///     fn mark(&mut self, _: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
///         cx.emit(self.0);
///         Ok(Step::Next)
///     }
/// }
///
/// assert_eq!(Pipeline::new(Sum(0)).collect::<Vec<_>>(1..=100)?, [5050]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
#[derive(Debug)]
pub struct NoFilter<I, O>(Infallible, PhantomData<fn(I) -> O>);

impl<I: Send, O: Send> Filter for NoFilter<I, O> {
    type Item = I;
    type Out = O;

    fn item(&mut self, _: I, _: &mut Context<Self>) -> Outcome {
        match self.0 {}
    }
}
