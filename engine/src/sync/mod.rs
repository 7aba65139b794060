//! The primitives that threads share. Under `--cfg loom` they are the model checker's, so that it
//! runs the engine's real code.

#[cfg(loom)]
mod model;
#[cfg(loom)]
mod model_ring;
#[cfg(loom)]
pub(crate) use model::*;
#[cfg(not(loom))]
pub(crate) use real::*;

#[cfg(not(loom))]
mod real {
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
    pub(crate) use std::thread::{
        Builder, JoinHandle, Thread, ThreadId, available_parallelism, current, park, park_timeout,
        yield_now,
    };
    pub(crate) use std::time::Instant;

    /// Only ever holds an optional pointer, for which it is a plain atomic.
    pub(crate) use crossbeam_utils::atomic::AtomicCell;
    pub(crate) use rtrb::{Consumer, Producer, RingBuffer};
}
