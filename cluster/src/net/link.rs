//! A connection to one other host, in sealed frames: data, a heartbeat, and last how the run ended.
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

use snow::StatelessTransportState;

use super::handshake::TAG_BYTES;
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

/// What Noise can seal at once.
const MOST_FRAME_BYTES: usize = u16::MAX as usize - TAG_BYTES;

/// A frame's header is its kind and a length of two bytes. It is sealed on its own, so that a changed
/// length is noticed at once.
const HEADER_BYTES: usize = 3;
/// An empty one is the heartbeat.
const DATA: u8 = 0;
/// An empty one is the last.
const ENDING: u8 = 1;
/// The handshake has used the one before.
const FIRST_NONCE: u64 = 1;

pub(super) struct Link {
    peer: Host,
    socket: TcpStream,
    cipher: StatelessTransportState,
    /// The next nonce, and a buffer. It is held while frames are written.
    writer: Mutex<(u64, Vec<u8>)>,
    bytes_sent: AtomicU64,
    status: Arc<RunStatus>,
}

impl Link {
    /// Also gives the thread of the heartbeat, which sends the last frame too.
    pub(super) fn open(
        peer: &Host,
        socket: TcpStream,
        cipher: StatelessTransportState,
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
            cipher,
            writer: Mutex::new((FIRST_NONCE, Vec::new())),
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
        self.send(ENDING, &[]);
    }

    /// A failure is left for the reading side to find: the peer's last frame may explain it.
    fn send(&self, kind: u8, payload: &[u8]) {
        let Ok(mut writer) = self.writer.lock() else { return };
        if kind == DATA && self.status.has_ended() {
            return;
        }
        let ((nonce, sealed), mut used) = (&mut *writer, 0);
        let mut seal = |plain: &[u8]| {
            sealed.resize(sealed.len().max(used + plain.len() + TAG_BYTES), 0);
            used += self.cipher.write_message(*nonce, plain, &mut sealed[used..])?;
            *nonce += 1;
            Ok::<_, snow::Error>(())
        };
        let mut frames =
            payload.chunks(MOST_FRAME_BYTES).chain(payload.is_empty().then_some(payload));
        let is_sealed = frames.all(|frame| {
            let [low, high] = (frame.len() as u16).to_le_bytes();
            seal(&[kind, low, high]).and_then(|()| seal(frame)).is_ok()
        });
        match is_sealed && (&self.socket).write_all(&sealed[..used]).is_ok() {
            true => drop(self.bytes_sent.fetch_add(used as u64, Relaxed)),
            false => drop(self.socket.shutdown(Shutdown::Write)),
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
pub(super) struct Frames {
    socket: BufReader<SilenceDetector>,
    nonce: u64,
    sealed: Vec<u8>,
    ending: Vec<u8>,
}

impl Frames {
    pub(super) fn new(link: Arc<Link>) -> Self {
        let socket = BufReader::new(SilenceDetector { link, leaving_since: None });
        Self { socket, nonce: FIRST_NONCE, sealed: Vec::new(), ending: Vec::new() }
    }

    /// Appends the next frame's data. False when none will come, and then the run has ended.
    pub(super) fn read_into(&mut self, data: &mut Vec<u8>) -> bool {
        let frame = self.read_frame(data);
        let Link { peer, socket, status, .. } = &*self.socket.get_ref().link;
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
        let start = data.len();
        self.open(HEADER_BYTES, data)?;
        let (kind, length) = (data[start], u16::from_le_bytes([data[start + 1], data[start + 2]]));
        data.truncate(start);
        self.open(length.into(), data)?;
        if kind != DATA {
            self.ending.extend(data.drain(start..));
        }
        if kind == DATA || length > 0 {
            return Ok(None);
        }
        let ending: Result<(), SerializedError> =
            bincode::deserialize(&self.ending).map_err(io::Error::other)?;
        Ok(Some(ending.map_err(|error| error.0)))
    }

    /// Appends the next sealed message, which has so many bytes.
    fn open(&mut self, length: usize, data: &mut Vec<u8>) -> io::Result<()> {
        self.sealed.resize(self.sealed.len().max(length + TAG_BYTES), 0);
        let (sealed, start) = (&mut self.sealed[..length + TAG_BYTES], data.len());
        self.socket.read_exact(sealed)?;
        // With room for the tag, the cipher works in place.
        data.resize(start + sealed.len(), 0);
        let opened =
            self.socket.get_ref().link.cipher.read_message(self.nonce, sealed, &mut data[start..]);
        data.truncate(start + length);
        self.nonce += 1;
        opened.map(drop).map_err(|_| io::Error::other("what it sent was changed on the way"))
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
