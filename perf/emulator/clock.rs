//! The slowed monotonic clock. It never jumps, even when the factor changes.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::sys::{CLOCK_MONOTONIC, read_clock};

/// From the real time `real` on, the clock counts from `slowed` at this fraction of the speed.
pub(crate) struct Clock {
    real: i64,
    slowed: i64,
    pub(crate) factor: i64,
}

static UNSLOWED: Clock = Clock { real: 0, slowed: 0, factor: 1 };
/// A signal handler reads it, so it cannot be behind a lock.
static CURRENT: AtomicPtr<Clock> = AtomicPtr::new(ptr::from_ref(&UNSLOWED).cast_mut());

impl Clock {
    pub(crate) fn current() -> &'static Self {
        // SAFETY: it points to a static or to a leaked box, neither of which is ever written.
        unsafe { &*CURRENT.load(Acquire) }
    }

    pub(crate) fn set_factor(factor: i64) {
        let real = read_clock(CLOCK_MONOTONIC);
        let next = Self { real, slowed: Self::current().slowed_at(real), factor };
        CURRENT.store(Box::into_raw(Box::new(next)), Release);
    }

    pub(crate) fn slowed_at(&self, real: i64) -> i64 {
        self.slowed + (real - self.real) / self.factor
    }

    /// The real time at which the slowed clock will show this.
    pub(crate) fn real_at(&self, slowed: i64) -> i64 {
        let ahead = slowed.saturating_sub(self.slowed).saturating_mul(self.factor);
        self.real.saturating_add(ahead).max(0)
    }
}
