//! The step that sets items aside for a side output.
//!
//! It may run on any lane, so it only collects them. It travels back to its hub with its job, and there
//! hands them over in the order of the stream.

use std::marker::PhantomData;
use std::mem;
use std::sync::Arc;

use crossbeam_utils::atomic::AtomicCell;

use crate::model::batch::Batch;
use crate::model::function_steps::{Diverted, Flow, Sink, Steps};
use crate::model::step::{Mark, NO_WATERMARK};

/// Where the instances of a step meet its side output's link, since the hub between them knows the type of
/// neither. Only the hub's thread uses it.
pub(crate) struct Tray<T>(AtomicCell<Option<Box<Batch<T>>>>);

impl<T> Tray<T> {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self(AtomicCell::new(Some(Box::default()))))
    }

    pub(crate) fn with(&self, use_it: impl FnOnce(&mut Batch<T>)) {
        let mut batch = self.0.take().unwrap_or_default();
        use_it(&mut batch);
        self.0.store(Some(batch));
    }
}

struct Aside<T> {
    batch: Batch<T>,
    /// The latest, unless it is in the batch.
    watermark: i64,
    tray: Arc<Tray<T>>,
}

impl<T> Aside<T> {
    #[inline(always)]
    fn push(&mut self, result: T) {
        self.add_watermark();
        self.batch.items.push_back(result);
    }

    /// For what is seldom needed, and should take no registers from the loop.
    #[cold]
    #[inline(never)]
    fn push_apart(&mut self, result: T) {
        self.push(result);
    }

    #[inline]
    fn add_watermark(&mut self) {
        if self.watermark != NO_WATERMARK {
            self.batch.push_mark(Mark::Watermark(mem::replace(&mut self.watermark, NO_WATERMARK)));
        }
    }
}

impl<T> Diverted for Aside<T> {
    fn is_empty(&self) -> bool {
        self.batch.is_empty() && self.watermark == NO_WATERMARK
    }

    fn takes_room(&self) -> bool {
        !self.batch.is_empty()
    }

    fn hand_over(&mut self) {
        self.add_watermark();
        self.tray.with(|tray| self.batch.append_to(tray));
        self.batch.reset();
    }
}

/// Turns an item into a result, a result `E` for the side output, or both.
pub(crate) struct Divert<F, I, E> {
    split: F,
    /// Boxed, so that the compiler knows that pushing to it leaves the other steps as they are.
    aside: Box<Aside<E>>,
    items: PhantomData<fn(I)>,
}

impl<F, I, E> Divert<F, I, E> {
    pub(crate) fn new(split: F, tray: Arc<Tray<E>>) -> Self {
        let aside = Box::new(Aside { batch: Batch::default(), watermark: NO_WATERMARK, tray });
        Self { split, aside, items: PhantomData }
    }
}

impl<F: Clone, I, E> Clone for Divert<F, I, E> {
    fn clone(&self) -> Self {
        Self::new(self.split.clone(), Arc::clone(&self.aside.tray))
    }
}

impl<I, O, E, F: Fn(I) -> (Option<O>, Option<E>)> Steps for Divert<F, I, E> {
    type In = I;
    type Out = O;

    #[inline(always)]
    fn push(&mut self, item: I, sink: &mut impl Sink<O>) -> Flow {
        let (result, diverted) = (self.split)(item);
        if let Some(diverted) = diverted {
            if result.is_some() {
                self.aside.push(diverted)
            } else {
                self.aside.push_apart(diverted)
            }
        }
        if let Some(result) = result { sink.push(result) } else { sink.skip() }
    }

    #[inline(always)]
    fn mark(&mut self, mark: Mark) {
        if let Mark::Watermark(time) = mark {
            self.aside.watermark = time.max(self.aside.watermark);
        } else if mark != Mark::End {
            self.aside.add_watermark();
            self.aside.batch.push_mark(mark);
        }
    }

    fn each_side(&mut self, visit: &mut dyn FnMut(&mut dyn Diverted)) {
        visit(&mut *self.aside);
    }
}
