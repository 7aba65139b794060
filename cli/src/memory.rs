//! The allocator: mimalloc, with five changes.
//!
//! - When memory runs out, it ends the command with advice, where Rust would abort.
//! - Only large allocations get huge pages.
//! - The C library's own allocator keeps to one arena.
//! - Under a budget, or as memory fills, it takes larger blocks [from there](crate::heap), and gives freed memory back at once, where it would keep that for a second.
//! - At the exit it does not give memory back piece by piece, since the system takes all of it anyway.

#![allow(unsafe_code)]

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use dynpipe_alloc::HugePages;
use libmimalloc_sys::mi_option_t;

use crate::heap::Heap;

pub(crate) static HEAP: Heap = Heap::new();
#[global_allocator]
static ALLOCATOR: HugePages<&Heap> = HugePages::with_failure_handler(&HEAP, exit);

static ADVICE: OnceLock<&str> = OnceLock::new();

/// Call it before any thread starts. The advice says what would make this command take less memory.
pub(crate) fn set_up(advice: &'static str) {
    ADVICE.get_or_init(|| advice);
    // An arena for each thread would take 64 MB of the addresses that `ulimit -v` allows.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and no other thread allocates yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// About how fast one core fills new memory, in bytes a millisecond.
const FILL_RATE: u64 = 4 << 20;
const PAUSES_MS: [u64; 2] = [2, 200];
const FUTILE_PAUSE_MS: u64 = 10;

/// Does `job`. Whenever the process holds more than the `limit`, another thread gives back what is free.
pub(crate) fn kept_within<T>(
    limit: impl FnOnce() -> Option<u64> + Send,
    job: impl FnOnce() -> T,
) -> T {
    thread::scope(|scope| {
        let (_running, done) = mpsc::channel::<()>();
        let waits = move |ms| {
            done.recv_timeout(Duration::from_millis(ms)) == Err(RecvTimeoutError::Timeout)
        };
        let watch = move || {
            let (limit, cores) =
                (waits(PAUSES_MS[0]).then(limit)??, thread::available_parallelism().ok()?);
            loop {
                let held = resident_bytes()?;
                if held >= limit / 2 {
                    HEAP.be_frugal();
                }
                if held >= limit {
                    give_back();
                    // What is in use cannot be given back, and trying holds up the threads that allocate.
                    (resident_bytes()? < limit || waits(FUTILE_PAUSE_MS)).then_some(())?;
                }
                let room = if held < limit / 2 { limit / 2 } else { limit }.saturating_sub(held);
                waits((room / FILL_RATE / cores.get() as u64).clamp(PAUSES_MS[0], PAUSES_MS[1]))
                    .then_some(())?;
            }
        };
        drop(thread::Builder::new().spawn_scoped::<_, Option<()>>(scope, watch));
        job()
    })
}

fn give_back() {
    // SAFETY: neither takes a pointer, and any thread may call them.
    unsafe {
        libmimalloc_sys::mi_collect(true);
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        libc::malloc_trim(0);
    }
}

/// Only Linux tells.
fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse::<u64>().ok()?;
    Some(kib << 10)
}

/// `mi_option_purge_delay`, for which the crate has no constant.
const PURGE_DELAY: mi_option_t = libmimalloc_sys::mi_option_use_numa_nodes - 1;

/// Keeps all freed memory from now on. Call it only once the job has joined its threads.
pub(crate) fn prepare_exit() {
    // SAFETY: it sets an integer in a table that only this thread reads by now.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, -1) }
}

/// Allocates nothing. The lock is never let go, so only one thread reports.
#[cold]
extern "C" fn exit() {
    let (mut stderr, advice) = (io::stderr().lock(), ADVICE.get().copied().unwrap_or_default());
    let _ = writeln!(
        stderr,
        "dynpipe: error: out of memory; {advice}fewer --workers take a little less, or give the \
         command more (see ulimit -v)"
    );
    // SAFETY: it takes no pointer. Unlike `process::exit` it runs no handler, which might allocate.
    unsafe { libc::_exit(1) }
}

#[test]
fn the_option_is_the_one_whose_default_is_a_second() {
    // SAFETY: it reads an integer.
    assert_eq!(unsafe { libmimalloc_sys::mi_option_get(PURGE_DELAY) }, 1000);
}
