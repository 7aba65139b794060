//! A generator made from a function.

use std::marker::PhantomData;

use crate::{Filter, Generator, Outcome, Spawner};

struct Closure<C, F>(C, PhantomData<fn() -> F>);

impl<C, F: Filter> Generator for Closure<C, F>
where
    C: FnMut(F::Item, &mut Spawner<F>) -> Outcome + Send,
{
    type Filter = F;

    #[inline]
    fn item(&mut self, item: F::Item, cx: &mut Spawner<F>) -> Outcome {
        (self.0)(item, cx)
    }
}

/// A generator that has only an [`item`](Generator::item). The [crate's example](crate) uses one.
pub fn generator<F: Filter>(
    item: impl FnMut(F::Item, &mut Spawner<F>) -> Outcome + Send,
) -> impl Generator<Filter = F> {
    Closure(item, PhantomData)
}
