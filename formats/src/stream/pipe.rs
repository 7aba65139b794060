//! Standard input and named pipes, whose reads another thread can end.

use std::fs::{File, Metadata};
use std::io::{self, PipeReader, PipeWriter, Read, Seek};
use std::sync::{Arc, Mutex, PoisonError};

use super::span::truncated;

/// A stream that waits for its bytes even if its descriptor is non-blocking, until it is [interrupted](Interrupt).
///
/// It may also be a regular file, which then fails if it is truncated while it is read.
#[derive(Debug)]
pub struct Pipe {
    file: File,
    /// If it is a regular file: its size when it was opened.
    size: Option<u64>,
    /// It ends at an interrupt.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix can wait for two descriptors"))]
    wake: PipeReader,
    interrupt: Interrupt,
    ends_in_line: bool,
}

/// Ends the reading of a [`Pipe`] with an error, and takes no more bytes from it.
#[derive(Debug, Clone)]
pub struct Interrupt(Arc<Mutex<Option<PipeWriter>>>);

impl Interrupt {
    /// Does not wait.
    pub fn interrupt(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    pub(crate) fn has_come(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_none()
    }
}

impl Pipe {
    /// The standard input of the process, with no buffer before it.
    ///
    /// # Errors
    ///
    /// If the process has no descriptors left.
    pub fn stdin() -> io::Result<Self> {
        #[cfg(not(windows))]
        let owned = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
        #[cfg(windows)]
        let owned = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
        Self::new(owned?.into())
    }

    /// An open named pipe, device or file.
    ///
    /// # Errors
    ///
    /// If the process has no descriptors left.
    pub fn new(file: File) -> io::Result<Self> {
        let (wake, writer) = io::pipe()?;
        let interrupt = Interrupt(Arc::new(Some(writer).into()));
        let size = Some(file.metadata()?).filter(Metadata::is_file).map(|about| about.len());
        Ok(Self { file, size, wake, interrupt, ends_in_line: false })
    }

    /// For [`Input::interrupted_by`](crate::Input::interrupted_by).
    pub fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }

    /// Waits until there is something to read, or else for a moment.
    #[cfg(unix)]
    fn wait(&self, for_bytes: bool) -> io::Result<()> {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};

        let mut waits =
            [PollFd::new(&self.wake, PollFlags::IN), PollFd::new(&self.file, PollFlags::IN)];
        let moment = (!for_bytes).then_some(&Timespec { tv_sec: 0, tv_nsec: 30_000_000 });
        rustix::io::retry_on_intr(|| poll(&mut waits[..=usize::from(for_bytes)], moment))?;
        let is_interrupted = !waits[0].revents().is_empty();
        if is_interrupted { Err(io::Error::other("the reading was interrupted")) } else { Ok(()) }
    }

    #[cfg(not(unix))]
    fn wait(&self, _: bool) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.wait(true)?;
            match self.file.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Ok(0) if let Some(size) = self.size => {
                    // Those of sysfs end before the size that they claim, but keep that.
                    let is_cut =
                        self.file.metadata()?.len() != size && self.file.stream_position()? < size;
                    return if is_cut && !buffer.is_empty() { Err(truncated()) } else { Ok(0) };
                }
                // Ctrl-C also ends the writer, perhaps within a line, and may do so before it gets here.
                Ok(0) if self.ends_in_line && Arc::strong_count(&self.interrupt.0) > 1 => {
                    return self.wait(false).map(|()| 0);
                }
                Ok(len) => {
                    self.ends_in_line = !matches!(buffer[..len], [] | [.., b'\n' | b'\r']);
                    return Ok(len);
                }
                error => return error,
            }
        }
    }
}
