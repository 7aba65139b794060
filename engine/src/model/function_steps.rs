//! What a function stage takes and gives. The stages themselves are operators.

use std::ops::ControlFlow;

use super::step::{Fault, Mark};

/// `Break` stops the loop after the current value: there is no more room or time, or a step failed.
pub(crate) type Flow = ControlFlow<()>;

/// Where steps put their results. Each value that they take ends in a push, a skip or a failure.
pub trait Sink<T> {
    /// Takes a result.
    fn push(&mut self, result: T) -> Flow;

    /// Counts a value that gave none.
    fn skip(&mut self) -> Flow;

    /// Ends the stream.
    fn fail(&mut self, fault: Fault) -> Flow;

    /// Takes a watermark, which comes before the next result.
    fn watermark(&mut self, time: i64);
}

/// One function stage, or several in a row.
pub trait Steps {
    /// What they take.
    type In;
    /// What they give.
    type Out;

    /// Takes an item. After a `Break`, [`resume`](Self::resume) comes before the next.
    fn push(&mut self, item: Self::In, sink: &mut impl Sink<Self::Out>) -> Flow;

    /// Gives what is left of the last item's results.
    #[inline(always)]
    fn resume(&mut self, _: &mut impl Sink<Self::Out>) -> Flow {
        Flow::Continue(())
    }

    /// Whether anything may be left.
    fn is_unfinished(&self) -> bool {
        false
    }

    /// Visits the only state that steps have: the last watermark of each that makes them.
    fn each_watermark(&mut self, _: &mut dyn FnMut(&mut i64)) {}

    /// Sees a mark go past.
    #[inline(always)]
    fn mark(&mut self, _: Mark) {}

    /// Visits what each step holds for its side output.
    fn each_side(&mut self, _: &mut dyn FnMut(&mut dyn Diverted)) {}
}

/// What a step has set aside.
pub trait Diverted {
    /// Whether it has nothing at all.
    fn is_empty(&self) -> bool;

    /// Whether it has more than a watermark, which takes no room.
    fn takes_room(&self) -> bool;

    /// Puts it all on the tray.
    fn hand_over(&mut self);
}
