//! The primitives that threads share. Under `--cfg loom` they are the model checker's, so that it
//! runs the engine's real code.

use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(loom)]
mod model;
#[cfg(loom)]
mod model_ring;
#[cfg(loom)]
pub(crate) use model::*;
#[cfg(not(loom))]
pub(crate) use real::*;

/// For the locks that lie off the data path. None guards anything that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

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

    /// Brings the pages of an empty ring into memory.
    pub(crate) fn touch_ring<T>(ring: &mut Producer<T>) {
        if let Ok(mut slots) = ring.write_chunk_uninit(ring.slots()) {
            crate::preallocation::touch(slots.as_mut_slices().0);
        }
    }
}
