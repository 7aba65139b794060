//! A pipeline with its input, and the sequential program to check it by.

use std::rc::Rc;

use dynpipe::Pipeline;

pub(super) struct OnePipeline<In, Out> {
    pub(super) items: Vec<In>,
    pub(super) pipeline: Rc<dyn Fn() -> Pipeline<'static, In, Out>>,
    pub(super) sequential: Rc<Sequential<In, Out>>,
}

pub(super) type Sequential<In, Out> = dyn Fn(&[In]) -> Vec<Out>;
