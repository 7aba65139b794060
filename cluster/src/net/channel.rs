//! A link as timely sees it: a stream that never fails.
//!
//! timely answers a broken socket with panics on several threads. So it is given whole messages
//! only, and however the link ends, it reads the empty message that is its own clean shutdown. What
//! really happened is in the run's status.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::ops::Range;
use std::sync::Arc;

use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::networking::MessageHeader;

use super::link::{Frames, Link};

/// The most that is sealed and written at a time.
const MOST_WRITE_BYTES: usize = 256 << 10;

pub(super) struct Channel {
    link: Arc<Link>,
    /// None once the link has ended.
    frames: Option<Frames>,
    received: Vec<u8>,
    /// The part of `received` that is whole messages, and that timely has yet to read.
    ready: Range<usize>,
}

impl Channel {
    pub(super) fn new(link: Arc<Link>) -> Self {
        let frames = Some(Frames::new(Arc::clone(&link)));
        Self { link, frames, received: Vec::new(), ready: 0..0 }
    }
}

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty()
            && let Some(frames) = &mut self.frames
        {
            self.received.drain(..self.ready.end);
            if !frames.read_into(&mut self.received) {
                self.frames = None;
                self.received.clear();
                SHUTDOWN.write_to(&mut self.received)?;
            }
            self.ready = 0..0;
            while let Some(header) = MessageHeader::try_read(&self.received[self.ready.end..]) {
                self.ready.end += header.required_bytes();
            }
        }
        let count = (&self.received[self.ready.clone()]).read(buffer)?;
        self.ready.start += count;
        Ok(count)
    }
}

const SHUTDOWN: MessageHeader =
    MessageHeader { channel: 0, source: 0, target_lower: 0, target_upper: 0, length: 0, seqno: 0 };

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(MOST_WRITE_BYTES);
        self.link.send_data(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Channel {
    /// timely clones a stream before it uses it, and reads from one clone only.
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self::new(Arc::clone(&self.link)))
    }

    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        Ok(())
    }
}
