//! Standard output and standard error as files, whose writes report every failure.
//!
//! Rust's own handles take a write to a bad descriptor for a success, and its runtime puts the null
//! device in place of a closed one. Either would lose the answer, and exit with 0.

use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static STDOUT_WAS_CLOSED: AtomicBool = AtomicBool::new(false);

pub(super) fn stdout() -> io::Result<File> {
    if STDOUT_WAS_CLOSED.load(Relaxed) {
        return Err(io::Error::other("it is closed"));
    }
    duplicate(io::stdout())
}

pub(super) fn stderr() -> io::Result<File> {
    duplicate(io::stderr())
}

/// Waits for room even if the descriptor is non-blocking, unless `gives_up` says otherwise meanwhile.
#[cfg(target_os = "linux")]
pub(super) fn write(
    file: &mut File,
    bytes: &[u8],
    gives_up: Option<fn() -> bool>,
) -> io::Result<usize> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    // A pipe that has room takes this much without blocking.
    let (bytes, mut must_wait) = (
        &bytes[..bytes.len().min(gives_up.map_or(usize::MAX, |_| libc::PIPE_BUF))],
        gives_up.is_some(),
    );
    loop {
        let patience = gives_up.map(|_| Timespec { tv_sec: 0, tv_nsec: 200_000_000 });
        if must_wait
            && rustix::io::retry_on_intr(|| {
                poll(&mut [PollFd::new(file, PollFlags::OUT)], patience.as_ref())
            })? == 0
        {
            if gives_up.is_some_and(|it| it()) {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            continue;
        }
        match file.write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => must_wait = true,
            written => return written,
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn write(file: &mut File, bytes: &[u8], _: Option<fn() -> bool>) -> io::Result<usize> {
    file.write(bytes)
}

#[cfg(not(windows))]
fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

#[cfg(windows)]
fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no safe code runs before the runtime hides a closed descriptor")]
#[used]
// SAFETY: the loader calls each C function in this section once. This one needs nothing of Rust's
// runtime, and cannot unwind.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn look() {
        // SAFETY: it takes no pointer and changes nothing, whatever the descriptor is.
        let flags = unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) };
        STDOUT_WAS_CLOSED.store(flags == -1, Relaxed);
    }
    look
};
