//! The functions of the C library that the emulator stands in for.
//!
//! Each has the contract of the function of its name. On both supported ABIs, a variadic function
//! gets its integer arguments where a plain one does.

use std::ffi::{CStr, c_char, c_int, c_long, c_void};
use std::io::{self, Write};
use std::os::fd::IntoRawFd;
use std::{env, slice};

use crate::clock::Clock;
use crate::pace;
use crate::sys::{self, CLOCK_MONOTONIC, ClockGettime, ClockNanosleep, Timespec, real};

/// Opening `/dynpipe-emulator/N` sets the factor, and `/dynpipe-emulator/late` gives the lateness.
const COMMANDS: &str = "/dynpipe-emulator/";

#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    type Open = unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int;
    // SAFETY: the caller gives a C string.
    let name = unsafe { CStr::from_ptr(path) }.to_str().unwrap_or_default();
    if let Some(command) = name.strip_prefix(COMMANDS) {
        return obey(command).unwrap_or(-1);
    }
    // The standard library would find a container's CPU quota there, and count fewer cores.
    if name == "/proc/self/cgroup" {
        sys::set_errno(sys::ENOENT);
        return -1;
    }
    // SAFETY: the signature is glibc's, and the arguments are the caller's.
    unsafe { real!(c"open64" as Open)(path, flags, mode) }
}

/// Gives a descriptor from which the answer can be read.
fn obey(command: &str) -> io::Result<c_int> {
    let (answer, mut writer) = io::pipe()?;
    if let Ok(factor @ 1..) = command.parse() {
        pace::waiting(|| Clock::set_factor(factor));
    } else {
        write!(writer, "{}", pace::take_lateness())?;
    }
    Ok(answer.into_raw_fd())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sched_getaffinity(_: c_int, bytes: usize, mask: *mut u8) -> c_int {
    let cores = env::var("DYNPIPE_EMULATED_CORES").ok().and_then(|cores| cores.parse().ok());
    // SAFETY: the caller gives room for so many bytes.
    let mask = unsafe {
        mask.write_bytes(0, bytes);
        slice::from_raw_parts_mut(mask, bytes)
    };
    (0..cores.unwrap_or(1).min(8 * bytes)).for_each(|core| mask[core / 8] |= 1 << (core % 8));
    0
}

/// Each thread has an emulated core of its own already.
#[unsafe(no_mangle)]
extern "C" fn sched_setaffinity(_: c_int, _: usize, _: *const u8) -> c_int {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut Timespec) -> c_int {
    // SAFETY: the caller gives room for a time, and the signature is glibc's.
    unsafe {
        if clock != CLOCK_MONOTONIC {
            return real!(c"clock_gettime" as ClockGettime)(clock, time);
        }
        time.write(Timespec::new(pace::now()));
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_nanosleep(
    clock: c_int,
    flags: c_int,
    time: *const Timespec,
    rest: *mut Timespec,
) -> c_int {
    let is_absolute = flags & sys::TIMER_ABSTIME != 0;
    pace::waiting(|| {
        if is_absolute && clock != CLOCK_MONOTONIC {
            // SAFETY: the signature is glibc's, and the arguments are the caller's.
            return unsafe {
                real!(c"clock_nanosleep" as ClockNanosleep)(clock, flags, time, rest)
            };
        }
        // SAFETY: the caller gives a time.
        let (nanos, slowed) = (unsafe { *time }.nanos(), Clock::current());
        let until = if is_absolute { nanos } else { pace::now().saturating_add(nanos) };
        sys::sleep_until(slowed.real_at(until));
        0
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nanosleep(time: *const Timespec, rest: *mut Timespec) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe { clock_nanosleep(CLOCK_MONOTONIC, 0, time, rest) }
}

/// Rust's locks, channels and parking all wait here, with a deadline on the monotonic clock.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    a: usize,
    operation: usize,
    c: usize,
    timeout: *const Timespec,
    e: usize,
    f: usize,
) -> c_long {
    type Syscall = unsafe extern "C" fn(c_long, ...) -> c_long;
    const WAIT_BITSET: u32 = 9;
    const PRIVATE: u32 = 128;
    // SAFETY: the signature is glibc's, and the arguments are the caller's or a local deadline.
    let call = |timeout: *const Timespec| unsafe {
        real!(c"syscall" as Syscall)(number, a, operation, c, timeout, e, f)
    };
    if number != sys::SYS_FUTEX || operation as u32 & !PRIVATE != WAIT_BITSET {
        return call(timeout);
    }
    // SAFETY: for this operation, the argument is null or a time.
    let deadline = unsafe { timeout.as_ref() };
    let deadline = deadline.map(|time| Timespec::new(Clock::current().real_at(time.nanos())));
    pace::waiting(|| call(deadline.as_ref().map_or(timeout, |deadline| deadline)))
}

type Start = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut usize,
    attributes: *const c_void,
    start: Start,
    argument: *mut c_void,
) -> c_int {
    type Create = unsafe extern "C" fn(*mut usize, *const c_void, Start, *mut c_void) -> c_int;
    let boxed = Box::into_raw(Box::new((start, argument))).cast();
    // SAFETY: the signature is glibc's, and `run_paced` takes such a box.
    unsafe { real!(c"pthread_create" as Create)(thread, attributes, run_paced, boxed) }
}

unsafe extern "C" fn run_paced(boxed: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made this box for this thread alone.
    let (start, argument) = *unsafe { Box::from_raw(boxed.cast::<(Start, *mut c_void)>()) };
    pace::resume();
    // SAFETY: the program asked for this call.
    let outcome = unsafe { start(argument) };
    pace::end_thread();
    outcome
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_join(thread: usize, outcome: *mut *mut c_void) -> c_int {
    type Join = unsafe extern "C" fn(usize, *mut *mut c_void) -> c_int;
    // SAFETY: the signature is glibc's, and the arguments are the caller's.
    pace::waiting(|| unsafe { real!(c"pthread_join" as Join)(thread, outcome) })
}
