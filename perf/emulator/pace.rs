//! Holding each thread to the speed of a slow core.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64};

use crate::clock::Clock;
use crate::sys::{self, CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME, Sigevent, Timespec, read_clock};

/// The nanoseconds that a thread works between two sleeps.
const QUANTUM: i64 = 200_000;
/// A real-time signal that glibc does not use.
const TICK: c_int = 57;

static WORK: AtomicI64 = AtomicI64::new(0);
static LATE_WORK: AtomicI64 = AtomicI64::new(0);

struct Thread {
    /// While false, the signal handler leaves the other fields alone.
    is_running: AtomicBool,
    timer: Cell<Option<usize>>,
    /// The thread's CPU time when it last woke.
    cpu: Cell<i64>,
    /// The real time at which a slow core would have finished its work so far.
    due: Cell<i64>,
    /// The real time at which it last woke.
    woke: AtomicI64,
    /// The latest slowed time that it has read.
    latest: AtomicI64,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            is_running: AtomicBool::new(false),
            timer: Cell::new(None),
            cpu: Cell::new(0),
            due: Cell::new(0),
 woke: AtomicI64::new(0),
 latest: AtomicI64::new(0),
        }
    };
}

impl Thread {
    /// Sleeps for the work done since the last sleep.
    fn sleep_for_work(&self) {
        let work = read_clock(CLOCK_THREAD_CPUTIME) - self.cpu.get();
        let (now, factor) = (read_clock(CLOCK_MONOTONIC), Clock::current().factor);
        // A short wait for a real core is made up for. A longer one was probably for input.
        let began = self.due.get().max(now - work - 2 * QUANTUM * factor);
        self.due.set(began + work * factor);
        WORK.fetch_add(work, Relaxed);
        if self.due.get() > now {
            sys::sleep_until(self.due.get());
        } else {
            LATE_WORK.fetch_add(work, Relaxed);
        }
    }

    /// Has the next signal come after so many nanoseconds, or never for 0.
    fn set_timer(&self, nanos: i64) {
        if let Some(timer) = self.timer.get() {
            // SAFETY: `end_thread` forgets the timer when it deletes it.
            unsafe {
                sys::timer_settime(timer, 0, &[Timespec::default(), Timespec::new(nanos)], 0)
            };
        }
    }

    fn start_work(&self) {
        self.cpu.set(read_clock(CLOCK_THREAD_CPUTIME));
        self.woke.store(read_clock(CLOCK_MONOTONIC), SeqCst);
        self.is_running.store(true, SeqCst);
        self.set_timer(QUANTUM);
    }
}

extern "C" fn on_tick(_: c_int) {
    sys::keeping_errno(|| {
        THREAD.with(|thread| {
            if thread.is_running.swap(false, SeqCst) && Clock::current().factor > 1 {
                thread.sleep_for_work();
                thread.start_work();
            }
        });
    });
}

/// The slowed time, as the calling thread sees it.
///
/// Between two sleeps its clock runs at full speed, as its work does. Otherwise a program that times
/// a short piece of work would find it far too cheap.
pub(crate) fn now() -> i64 {
    THREAD.with(|thread| {
        let (clock, woke) = (Clock::current(), thread.woke.load(SeqCst));
        let real = read_clock(CLOCK_MONOTONIC);
        let mut now = clock.slowed_at(real);
        if clock.factor > 1 && thread.is_running.load(SeqCst) {
            now = now.max(clock.slowed_at(woke) + QUANTUM.min(real - woke));
        }
        now.max(thread.latest.fetch_max(now, Relaxed))
    })
}

/// Begins to count the calling thread's work, after a wait or at its start.
pub(crate) fn resume() {
    if Clock::current().factor == 1 {
        return;
    }
    THREAD.with(|thread| {
        if thread.timer.get().is_none() {
            sys::signal(TICK, on_tick);
            let (notify, mut timer) = (sys::SIGEV_THREAD_ID, 0);
            let event =
                Sigevent { signal: TICK, notify, thread: sys::gettid(), ..Default::default() };
            let created = sys::timer_create(CLOCK_MONOTONIC, &event, &mut timer) == 0;
            assert!(created, "the emulator cannot create a timer for a thread");
            thread.timer.set(Some(timer));
        }
        thread.due.set(read_clock(CLOCK_MONOTONIC));
        thread.start_work();
    });
}

/// Sleeps for the calling thread's last work, and stops counting.
pub(crate) fn pause() {
    THREAD.with(|thread| {
        if thread.is_running.swap(false, SeqCst) {
            thread.set_timer(0);
            thread.sleep_for_work();
        }
    });
}

/// Runs a call in which the thread waits, and so does no work.
pub(crate) fn waiting<T>(wait: impl FnOnce() -> T) -> T {
    pause();
    let outcome = wait();
    sys::keeping_errno(resume);
    outcome
}

pub(crate) fn end_thread() {
    pause();
    if let Some(timer) = THREAD.with(|thread| thread.timer.take()) {
        // SAFETY: the timer exists, and nothing else holds it.
        unsafe { sys::timer_delete(timer) };
    }
}

/// The share of the work since the last call that could not keep its pace.
pub(crate) fn take_lateness() -> f64 {
    LATE_WORK.swap(0, Relaxed) as f64 / WORK.swap(0, Relaxed).max(1) as f64
}
