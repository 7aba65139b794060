//! Stand-ins that show loom every point at which the engine's threads meet.
//!
//! Each orders memory no more than what it stands for. loom runs one thread at a time and switches
//! only at its own operations, so the data that follows such an operation needs no more than a cell.

use std::cell::OnceCell;
use std::io;
use std::num::NonZero;
use std::ops::{Add, Sub};
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, AcqRel};
use std::time::Duration;

use loom::sync::Notify;
pub(crate) use loom::sync::atomic::{AtomicUsize, fence};
pub(crate) use loom::thread::{JoinHandle, ThreadId, yield_now};

pub(crate) use super::model_ring::{Consumer, Producer, RingBuffer};

/// loom leaves a store unordered against a swap that races with it, and so invents executions in
/// which the swap undoes a store that it never read. Between two swaps it keeps the order.
#[derive(Default)]
pub(crate) struct AtomicBool(loom::sync::atomic::AtomicBool);

impl AtomicBool {
    pub(crate) fn load(&self, order: Ordering) -> bool {
        self.0.load(order)
    }

    pub(crate) fn store(&self, value: bool, order: Ordering) {
        self.0.swap(value, order);
    }

    pub(crate) fn swap(&self, value: bool, order: Ordering) -> bool {
        self.0.swap(value, order)
    }
}

/// loom's own `unpark` also ends a `join`, and synchronises even with a thread that never parks.
pub(crate) struct Thread {
    id: ThreadId,
    token: Arc<Notify>,
}

impl Thread {
    pub(crate) fn id(&self) -> ThreadId {
        self.id
    }

    pub(crate) fn unpark(&self) {
        self.token.notify();
    }
}

pub(crate) fn current() -> Thread {
    loom::thread_local!(static TOKEN: OnceCell<Arc<Notify>> = OnceCell::new());
    let token = TOKEN.with(|token| Arc::clone(token.get_or_init(Arc::default)));
    Thread { id: loom::thread::current().id(), token }
}

/// May return for no reason, as the real one may.
pub(crate) fn park() {
    current().token.wait();
}

pub(crate) fn park_timeout(_: Duration) {
    park();
}

/// Asking the system would take longer than the rest of an execution.
pub(crate) fn available_parallelism() -> io::Result<NonZero<usize>> {
    Ok(NonZero::<usize>::MAX)
}

pub(crate) struct Builder(loom::thread::Builder);

impl Builder {
    pub(crate) fn new() -> Self {
        // The default is too small for a worker that panics.
        Self(loom::thread::Builder::new().stack_size(1 << 15))
    }

    pub(crate) fn name(self, name: String) -> Self {
        Self(self.0.name(name))
    }

    pub(crate) fn spawn(self, job: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
        self.0.spawn(job)
    }
}

/// A clock that stands still, since loom needs every execution to be repeatable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Instant(Duration);

impl Instant {
    pub(crate) fn now() -> Self {
        Self(Duration::ZERO)
    }

    pub(crate) fn elapsed(self) -> Duration {
        Self::now() - self
    }

    pub(crate) fn checked_add(self, later: Duration) -> Option<Self> {
        self.0.checked_add(later).map(Self)
    }

    pub(crate) fn saturating_duration_since(self, earlier: Self) -> Duration {
        self - earlier
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, later: Duration) -> Self {
        Self(self.0 + later)
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

/// For a pointer with a destructor, each operation of the real cell is one `AcqRel` swap.
#[derive(Default)]
pub(crate) struct AtomicCell<T> {
    access: AtomicUsize,
    value: crossbeam_utils::atomic::AtomicCell<T>,
}

impl<T: Default> AtomicCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { access: AtomicUsize::new(0), value: value.into() }
    }

    pub(crate) fn store(&self, value: T) {
        self.access.swap(0, AcqRel);
        self.value.store(value);
    }

    pub(crate) fn swap(&self, value: T) -> T {
        self.access.swap(0, AcqRel);
        self.value.swap(value)
    }

    pub(crate) fn take(&self) -> T {
        self.access.swap(0, AcqRel);
        self.value.take()
    }
}

pub(crate) fn touch_ring<T>(_: &mut Producer<T>) {}
