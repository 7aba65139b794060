//! A checked connection to one other host, in frames: data, a heartbeat, and last how the run ended.
//!
//! The heartbeat has a thread of its own, and the peer always reads. So a host that is busy, or blocked
//! on its input or output, is still heard; only one that is dead, stopped or cut off falls silent.
//! Before a host leaves, it tells every peer how the run ended. If host 1 dies and host 2 leaves
//! because of that, host 0 then reports host 1, and not host 2.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::status::RunStatus;
use crate::error::{Error, ErrorKind, SerializedError};
use crate::host::Host;

const HEARTBEAT: Duration = Duration::from_millis(500);
/// A host that sends nothing for this long is lost.
const SILENCE: Duration = Duration::from_secs(7);
/// Silence is counted in waits of this length, so time that this host spent stopped is not in it.
const TICK: Duration = Duration::from_millis(250);
/// How long a host waits for the peer's last frame, once the run has ended.
const LINGER: Duration = Duration::from_secs(2);

pub(super) const MOST_FRAME_BYTES: usize = 1 << 20;

/// The first byte of a frame. A length of four bytes follows. An empty data frame is the heartbeat.
const DATA: u8 = 0;
const ENDING: u8 = 1;

pub(super) struct Link {
    peer: Host,
    socket: TcpStream,
    /// Held while a frame is written.
    frame: Mutex<Vec<u8>>,
    bytes_sent: AtomicU64,
    status: Arc<RunStatus>,
}

impl Link {
    /// Also gives the thread of the heartbeat, which sends the last frame too.
    pub(super) fn open(
        peer: &Host,
        socket: TcpStream,
        status: &Arc<RunStatus>,
    ) -> Result<(Arc<Self>, JoinHandle<()>), Error> {
        socket
            .set_nodelay(true)
            .and_then(|()| socket.set_read_timeout(Some(TICK)))
            .and_then(|()| socket.set_write_timeout(Some(SILENCE + LINGER)))
            .map_err(|error| lost(peer, &error))?;
        let link = Arc::new(Self {
            peer: peer.clone(),
            socket,
            frame: Mutex::default(),
            bytes_sent: AtomicU64::new(0),
            status: Arc::clone(status),
        });
        let shared = Arc::clone(&link);
        Ok((link, status.spawn("heartbeat", move || shared.heartbeat())?))
    }

    pub(super) fn bytes_sent(&self) -> u64 {
        self.bytes_sent.load(Relaxed)
    }

    pub(super) fn send_data(&self, data: &[u8]) {
        self.send(DATA, data);
    }

    fn heartbeat(&self) {
        let ending = loop {
            match self.status.wait_for(HEARTBEAT) {
                None => self.send(DATA, &[]),
                Some(ending) => break ending,
            }
        };
        self.send(
            ENDING,
            &bincode::serialize(&ending.map_err(SerializedError)).unwrap_or_default(),
        );
    }

    /// A failure is left for the reading side to find: the peer's last frame may explain it.
    fn send(&self, kind: u8, payload: &[u8]) {
        let Ok(mut frame) = self.frame.lock() else { return };
        if kind == DATA && self.status.has_ended() {
            return;
        }
        frame.clear();
        frame.push(kind);
        frame.extend((payload.len() as u32).to_le_bytes());
        frame.extend(payload);
        match (&self.socket).write_all(&frame) {
            Ok(()) => drop(self.bytes_sent.fetch_add(frame.len() as u64, Relaxed)),
            Err(_) => drop(self.socket.shutdown(Shutdown::Write)),
        }
    }
}

fn lost(peer: &Host, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => peer.error(ErrorKind::Lost, "is lost: it hung up"),
        _ => peer.error(ErrorKind::Lost, format_args!("is lost: {error}")),
    }
}

/// The reading side of a link.
pub(super) struct Frames(BufReader<SilenceDetector>);

impl Frames {
    pub(super) fn new(link: Arc<Link>) -> Self {
        Self(BufReader::new(SilenceDetector { link, leaving_since: None }))
    }

    /// Appends the next frame's data. False when none will come, and then the run has ended.
    pub(super) fn read_into(&mut self, data: &mut Vec<u8>) -> bool {
        let frame = self.read_frame(data);
        let Link { peer, socket, status, .. } = &*self.0.get_ref().link;
        match frame {
            Ok(None) => return true,
            Ok(Some(ending)) => status.end(ending),
            Err(error) => {
                status.end(Err(lost(peer, &error)));
                // Frees whoever is blocked in writing to the peer.
                let _ = socket.shutdown(Shutdown::Both);
            }
        }
        false
    }

    fn read_frame(&mut self, data: &mut Vec<u8>) -> io::Result<Option<Result<(), Error>>> {
        let garbled = || io::Error::other("what it sent is garbled");
        let mut header = [0; 5];
        self.0.read_exact(&mut header)?;
        let [kind, length @ ..] = header;
        let (start, length) = (data.len(), u32::from_le_bytes(length) as usize);
        if kind > ENDING || (kind == DATA && length > MOST_FRAME_BYTES) {
            return Err(garbled());
        }
        if self.0.by_ref().take(length as u64).read_to_end(data)? < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if kind == DATA {
            return Ok(None);
        }
        let ending: Result<(), SerializedError> =
            bincode::deserialize(&data[start..]).map_err(|_| garbled())?;
        Ok(Some(ending.map_err(|error| error.0)))
    }
}

/// Reads a socket, and notices when it falls silent.
struct SilenceDetector {
    link: Arc<Link>,
    leaving_since: Option<Instant>,
}

impl Read for SilenceDetector {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{TimedOut, WouldBlock};
        let Link { peer, socket, status, .. } = &*self.link;
        let mut silence = Duration::ZERO;
        loop {
            if silence >= SILENCE {
                let predicate = format_args!("is lost: it has been silent for {SILENCE:?}");
                status.end(Err(peer.error(ErrorKind::Lost, predicate)));
            }
            if status.has_ended()
                && self.leaving_since.get_or_insert_with(Instant::now).elapsed() >= LINGER
            {
                return Err(TimedOut.into());
            }
            match { socket }.read(buffer) {
                Err(error) if matches!(error.kind(), WouldBlock | TimedOut) => silence += TICK,
                other => return other,
            }
        }
    }
}
