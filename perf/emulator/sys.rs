//! The parts of Linux and glibc that the emulator uses, as they are on x86-64 and AArch64.

use std::ffi::{CStr, c_char, c_int, c_long, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) const CLOCK_MONOTONIC: c_int = 1;
pub(crate) const CLOCK_THREAD_CPUTIME: c_int = 3;
pub(crate) const TIMER_ABSTIME: c_int = 1;
pub(crate) const SIGEV_THREAD_ID: c_int = 4;
pub(crate) const ENOENT: c_int = 2;
pub(crate) const EINTR: c_int = 4;
pub(crate) const SYS_FUTEX: c_long = if cfg!(target_arch = "x86_64") { 202 } else { 98 };
const SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Timespec {
    seconds: i64,
    nanos: i64,
}

impl Timespec {
    pub(crate) fn new(nanos: i64) -> Self {
        Self { seconds: nanos / SECOND, nanos: nanos % SECOND }
    }

    pub(crate) fn nanos(self) -> i64 {
        self.seconds.saturating_mul(SECOND).saturating_add(self.nanos)
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct Sigevent {
    pub(crate) value: usize,
    pub(crate) signal: c_int,
    pub(crate) notify: c_int,
    pub(crate) thread: c_int,
    pub(crate) padding: [c_int; 11],
}

// SAFETY: the signatures are glibc's. Those marked safe take only values and references.
unsafe extern "C" {
    pub(crate) safe fn gettid() -> c_int;
    /// Its handlers restart the system calls that they interrupt.
    pub(crate) safe fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    pub(crate) safe fn timer_create(clock: c_int, event: &Sigevent, timer: &mut usize) -> c_int;
    pub(crate) fn timer_settime(
        timer: usize,
        flags: c_int,
        new: &[Timespec; 2],
        old: usize,
    ) -> c_int;
    pub(crate) fn timer_delete(timer: usize) -> c_int;
    pub(crate) safe fn __errno_location() -> *mut c_int;
    fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
}

/// The address of the C library's own function of this name.
pub(crate) fn next_symbol(cache: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    const RTLD_NEXT: isize = -1;
    if cache.load(Relaxed).is_null() {
        // SAFETY: the name ends in a NUL.
        cache.store(unsafe { dlsym(RTLD_NEXT, name.as_ptr()) }, Relaxed);
    }
    cache.load(Relaxed)
}

/// The C library's own version of a function that this library stands in for. Needs `unsafe`.
macro_rules! real {
    ($name:literal as $signature:ty) => {{
        use std::{ffi::c_void, mem, ptr, sync::atomic::AtomicPtr};
        static ADDRESS: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
        mem::transmute::<*mut c_void, $signature>($crate::sys::next_symbol(&ADDRESS, $name))
    }};
}
pub(crate) use real;

pub(crate) type ClockGettime = unsafe extern "C" fn(c_int, *mut Timespec) -> c_int;
pub(crate) type ClockNanosleep =
    unsafe extern "C" fn(c_int, c_int, *const Timespec, *mut Timespec) -> c_int;

/// The real time on a clock, in nanoseconds.
pub(crate) fn read_clock(clock: c_int) -> i64 {
    let mut time = Timespec::default();
    // SAFETY: the signature is glibc's, and the pointer is to a local.
    unsafe { real!(c"clock_gettime" as ClockGettime)(clock, &raw mut time) };
    time.nanos()
}

/// Sleeps until this real time on the monotonic clock.
pub(crate) fn sleep_until(nanos: i64) {
    let until = Timespec::new(nanos);
    // SAFETY: the signature is glibc's, and an absolute sleep does not write the remainder.
    let sleep = || unsafe {
        let sleep = real!(c"clock_nanosleep" as ClockNanosleep);
        sleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &raw const until, null_mut())
    };
    while sleep() == EINTR {}
}

/// Runs `work`, and leaves `errno` as it was.
pub(crate) fn keeping_errno(work: impl FnOnce()) {
    // SAFETY: the location is valid for the life of the calling thread.
    let before = unsafe { *__errno_location() };
    work();
    set_errno(before);
}

pub(crate) fn set_errno(value: c_int) {
    // SAFETY: the location is valid for the life of the calling thread.
    unsafe { *__errno_location() = value };
}
