//! Function stages, composed by type so that adjacent ones compile into one loop.

use std::fmt;
use std::marker::PhantomData;

use crate::model::function_steps::{Diverted, Flow, Sink, Steps};
use crate::model::step::{Fault, Mark};

/// The type of a [`Pipeline`](crate::Pipeline) that does not end in function stages.
pub struct NoSteps<T>(PhantomData<fn(T) -> T>);

impl<T> NoSteps<T> {
    pub(crate) const NEW: Self = Self(PhantomData);
}

impl<T> Clone for NoSteps<T> {
    fn clone(&self) -> Self {
        Self::NEW
    }
}

impl<T> fmt::Debug for NoSteps<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("NoSteps")
    }
}

impl<T> Steps for NoSteps<T> {
    type In = T;
    type Out = T;

    #[inline(always)]
    fn push(&mut self, item: T, sink: &mut impl Sink<T>) -> Flow {
        sink.push(item)
    }
}

/// Some steps, and then others.
#[derive(Clone, Debug)]
pub struct Then<A, B>(pub(crate) A, pub(crate) B);

impl<A: Steps, B: Steps<In = A::Out>> Steps for Then<A, B> {
    type In = A::In;
    type Out = B::Out;

    #[inline(always)]
    fn push(&mut self, item: A::In, sink: &mut impl Sink<B::Out>) -> Flow {
        self.0.push(item, &mut Through(&mut self.1, sink))
    }

    #[inline(always)]
    fn resume(&mut self, sink: &mut impl Sink<B::Out>) -> Flow {
        self.1.resume(sink)?;
        self.0.resume(&mut Through(&mut self.1, sink))
    }

    fn is_unfinished(&self) -> bool {
        self.0.is_unfinished() || self.1.is_unfinished()
    }

    fn each_watermark(&mut self, visit: &mut dyn FnMut(&mut i64)) {
        self.0.each_watermark(visit);
        self.1.each_watermark(visit);
    }

    #[inline(always)]
    fn mark(&mut self, mark: Mark) {
        self.0.mark(mark);
        self.1.mark(mark);
    }

    fn each_side(&mut self, visit: &mut dyn FnMut(&mut dyn Diverted)) {
        self.0.each_side(visit);
        self.1.each_side(visit);
    }
}

/// Later steps and their sink, as the sink of earlier steps.
struct Through<'s, B, S>(&'s mut B, &'s mut S);

impl<B: Steps, S: Sink<B::Out>> Sink<B::In> for Through<'_, B, S> {
    #[inline(always)]
    fn push(&mut self, result: B::In) -> Flow {
        self.0.push(result, self.1)
    }

    #[inline(always)]
    fn skip(&mut self) -> Flow {
        self.1.skip()
    }

    #[inline(always)]
    fn fail(&mut self, fault: Fault) -> Flow {
        self.1.fail(fault)
    }

    #[inline(always)]
    fn watermark(&mut self, time: i64) {
        self.0.mark(Mark::Watermark(time));
        self.1.watermark(time);
    }
}

/// Turns an item into a result, nothing or an error. Every kind of map and filter is this.
pub(crate) struct Map<F, I>(F, PhantomData<fn(I)>);

impl<I, O, F: FnMut(I) -> Result<Option<O>, Fault>> Map<F, I> {
    pub(crate) fn new(function: F) -> Self {
        Self(function, PhantomData)
    }
}

impl<F: Clone, I> Clone for Map<F, I> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<I, O, F: FnMut(I) -> Result<Option<O>, Fault>> Steps for Map<F, I> {
    type In = I;
    type Out = O;

    #[inline(always)]
    fn push(&mut self, item: I, sink: &mut impl Sink<O>) -> Flow {
        match (self.0)(item) {
            Ok(Some(result)) => sink.push(result),
            Ok(None) => sink.skip(),
            Err(fault) => sink.fail(fault),
        }
    }
}

/// Turns an item into an iterator, and can stop in the middle of it.
pub(crate) struct FlatMap<F, I, R> {
    function: F,
    rest: Option<R>,
    items: PhantomData<fn(I)>,
}

impl<I, R: Iterator, F: Fn(I) -> R> FlatMap<F, I, R> {
    pub(crate) fn new(function: F) -> Self {
        Self { function, rest: None, items: PhantomData }
    }

    #[inline(always)]
    fn drain(&mut self, mut results: R, sink: &mut impl Sink<R::Item>) -> Flow {
        while let Some(result) = results.next() {
            if sink.push(result).is_break() {
                self.rest = (results.size_hint().1 != Some(0)).then_some(results);
                return Flow::Break(());
            }
        }
        sink.skip()
    }
}

impl<F: Clone, I, R> Clone for FlatMap<F, I, R> {
    fn clone(&self) -> Self {
        Self { function: self.function.clone(), rest: None, items: PhantomData }
    }
}

impl<I, R: Iterator, F: Fn(I) -> R> Steps for FlatMap<F, I, R> {
    type In = I;
    type Out = R::Item;

    #[inline(always)]
    fn push(&mut self, item: I, sink: &mut impl Sink<R::Item>) -> Flow {
        self.drain((self.function)(item), sink)
    }

    #[inline(always)]
    fn resume(&mut self, sink: &mut impl Sink<R::Item>) -> Flow {
        let Some(rest) = self.rest.take() else { return Flow::Continue(()) };
        self.drain(rest, sink)
    }

    fn is_unfinished(&self) -> bool {
        self.rest.is_some()
    }
}
