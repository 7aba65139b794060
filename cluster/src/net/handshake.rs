//! Two hosts agree on keys, and check that they belong to one run.
//!
//! This is the Noise protocol `NNpsk0`, keyed by the secret, and its two messages each carry a hello.
//! The first could be a replay, so a caller is admitted only once it has used the fresh keys. A
//! stranger who calls gets nothing to guess the secret from.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use snow::{Builder, HandshakeState, StatelessTransportState};

use crate::host::Host;

/// For the whole exchange, however slowly its bytes come.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);
/// What sealing adds to a message.
pub(super) const TAG_BYTES: usize = 16;

const PROTOCOL: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";
/// Each side opens with this and its index, in the clear, so that a refusal can name a host.
const MAGIC: [u8; 8] = *b"dynpipe\x03";
const OPENING_BYTES: usize = MAGIC.len() + 8;
/// A public key, and a sealed hello.
const MESSAGE_BYTES: usize = 32 + (2 * 32 + 2 * 8) + TAG_BYTES;

type Digest = [u8; 32];

/// What this host shows the others.
pub(crate) struct Credentials {
    pub(super) index: usize,
    key: Digest,
    version: Digest,
    job: Digest,
}

/// A host that has proved itself.
pub(super) struct Peer {
    pub(super) index: usize,
    /// Nonce 0 has been used both ways.
    pub(super) cipher: StatelessTransportState,
}

/// Why a connection was given up.
pub(super) struct Refusal {
    /// The host that the other end claimed to be.
    pub(super) index: Option<usize>,
    pub(super) reason: String,
    /// The connection failed, which says nothing about the other end.
    is_broken_off: bool,
}

impl Refusal {
    fn new(index: Option<usize>, error: &io::Error) -> Self {
        let is_broken_off = error.kind() != io::ErrorKind::Other;
        Self { index, reason: error.to_string(), is_broken_off }
    }

    /// A host that is refused gives up in the end, perhaps within a handshake. That must not hide why.
    pub(super) fn update(self, last_reason: &mut Option<String>) {
        if !self.is_broken_off || last_reason.is_none() {
            *last_reason = Some(self.reason);
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Hello {
    version: Digest,
    job: Digest,
    from: usize,
    to: usize,
}

impl Credentials {
    pub(crate) fn new(hosts: &[Host], index: usize, secret: &[u8], job: &str) -> Self {
        let names: Vec<_> = hosts.iter().map(|host| &host.name).collect();
        // Hosts send each other arrays as they lie in memory.
        let version = [env!("CARGO_PKG_VERSION").as_bytes(), &1usize.to_ne_bytes()].concat();
        Self {
            index,
            key: Sha256::digest(secret).into(),
            version: Sha256::digest(version).into(),
            job: Sha256::digest(format!("{job:?} {names:?}")).into(),
        }
    }

    /// The side of the host that connected to host `to`.
    pub(super) fn call(&self, socket: &TcpStream, to: usize) -> Result<Peer, Refusal> {
        let exchange = TimedSocket::new(socket);
        let steps = || {
            let mut noise = self.noise(Builder::build_initiator)?;
            exchange.write(&self.greeting(Some(&mut noise), to)?)?;
            exchange.read_opening()?;
            self.check(&hello(&mut noise, &exchange.read()?)?, to)?;
            let cipher = noise.into_stateless_transport_mode().map_err(io::Error::other)?;
            exchange.confirm(&cipher, true)?;
            match exchange.read_confirmation(&cipher)? {
                true => Ok(Peer { index: to, cipher }),
                false => Err(io::Error::other("it already has a host with this one's index")),
            }
        };
        steps().map_err(|error| Refusal::new(Some(to), &error))
    }

    /// The side of the host that was called. `admit` claims an index, unless no such host is awaited.
    pub(super) fn answer(
        &self,
        socket: &TcpStream,
        admit: impl FnOnce(usize) -> bool,
    ) -> Result<Peer, Refusal> {
        let (exchange, mut claimed) = (TimedSocket::new(socket), None);
        let steps = || {
            let index = *claimed.insert(exchange.read_opening()?);
            let mut noise = self.noise(Builder::build_responder)?;
            let hello = hello(&mut noise, &exchange.read()?);
            exchange.write(&self.greeting(hello.is_ok().then_some(&mut noise), index)?)?;
            self.check(&hello?, index)?;
            let cipher = noise.into_stateless_transport_mode().map_err(io::Error::other)?;
            let is_admitted = exchange.read_confirmation(&cipher)? && admit(index);
            // A host that is admitted and then vanishes is found lost as soon as the run starts.
            let _ = exchange.confirm(&cipher, is_admitted);
            is_admitted
                .then_some(Peer { index, cipher })
                .ok_or(io::Error::other("its index is taken"))
        };
        steps().map_err(|error| Refusal::new(claimed, &error))
    }

    fn noise<'a>(
        &'a self,
        build: fn(Builder<'a>) -> Result<HandshakeState, snow::Error>,
    ) -> io::Result<HandshakeState> {
        let builder = PROTOCOL.parse().and_then(|it| Builder::new(it).psk(0, &self.key));
        builder.and_then(build).map_err(io::Error::other)
    }

    /// The opening and the message. A blank message tells the caller no more than that it failed.
    fn greeting(&self, noise: Option<&mut HandshakeState>, to: usize) -> io::Result<Vec<u8>> {
        let (Self { index: from, version, job, .. }, mut message) = (self, [0; MESSAGE_BYTES]);
        if let Some(noise) = noise {
            let hello = Hello { version: *version, job: *job, from: *from, to };
            let hello = bincode::serialize(&hello).map_err(io::Error::other)?;
            noise.write_message(&hello, &mut message).map_err(io::Error::other)?;
        }
        Ok([&MAGIC[..], &(*from as u64).to_le_bytes(), &message].concat())
    }

    fn check(&self, hello: &Hello, from: usize) -> io::Result<()> {
        if hello.version != self.version {
            Err(another_version())
        } else if (hello.job, hello.from, hello.to) != (self.job, from, self.index) {
            Err(io::Error::other("it runs another job, or has another list of hosts"))
        } else {
            Ok(())
        }
    }
}

fn hello(noise: &mut HandshakeState, message: &[u8; MESSAGE_BYTES]) -> io::Result<Hello> {
    let mut hello = [0; MESSAGE_BYTES];
    noise
        .read_message(message, &mut hello)
        .map_err(|_| io::Error::other("it has another secret"))?;
    bincode::deserialize(&hello).map_err(io::Error::other)
}

fn another_version() -> io::Error {
    io::Error::other("it runs another version of dynpipe")
}

/// A socket with a deadline.
struct TimedSocket<'a> {
    socket: &'a TcpStream,
    deadline: Instant,
}

impl<'a> TimedSocket<'a> {
    fn new(socket: &'a TcpStream) -> Self {
        Self { socket, deadline: Instant::now() + TIMEOUT }
    }

    /// So few bytes always fit the socket's buffer.
    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        { self.socket }.write_all(bytes)
    }

    fn read<const N: usize>(&self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        let heard = { self }.read_exact(&mut bytes);
        heard.map(|()| bytes).map_err(|_| {
            io::Error::new(io::ErrorKind::UnexpectedEof, "it did not complete the handshake")
        })
    }

    /// Gives the index that the other end claims.
    fn read_opening(&self) -> io::Result<usize> {
        match self.read::<OPENING_BYTES>()? {
            [b'd', b'y', b'n', b'p', b'i', b'p', b'e', version, index @ ..] => (version
                == MAGIC[7])
                .then(|| u64::from_le_bytes(index) as usize)
                .ok_or_else(another_version),
            _ => Err(io::Error::other("what answers there is not dynpipe")),
        }
    }

    fn confirm(&self, cipher: &StatelessTransportState, yes: bool) -> io::Result<()> {
        let mut sealed = [0; 1 + TAG_BYTES];
        cipher.write_message(0, &[yes.into()], &mut sealed).map_err(io::Error::other)?;
        self.write(&sealed)
    }

    fn read_confirmation(&self, cipher: &StatelessTransportState) -> io::Result<bool> {
        let (sealed, mut yes) = (self.read::<{ 1 + TAG_BYTES }>()?, [0; 1 + TAG_BYTES]);
        cipher
            .read_message(0, &sealed, &mut yes)
            .map_err(|_| io::Error::other("it has another secret"))?;
        Ok(yes[0] == 1)
    }
}

impl Read for &TimedSocket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A timeout of zero is an error, as it should be here.
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.socket.set_read_timeout(Some(left))?;
        { self.socket }.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::thread;

    use super::*;

    /// Lets host 1, once changed, call host 0. Gives the reason for refusal on each side.
    fn meet(change: fn(&mut Credentials), is_vacant: bool) -> [Option<String>; 2] {
        let connector = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = TcpStream::connect(connector.local_addr().unwrap()).unwrap();
        let [listener, mut caller] = [0, 1].map(|i| Credentials::new(&[], i, b"key", "job"));
        change(&mut caller);
        let called = thread::spawn(move || caller.call(&socket, 0));
        let answered = listener.answer(&connector.accept().unwrap().0, |_| is_vacant);
        [answered, called.join().unwrap()].map(|side| side.err().map(|refusal| refusal.reason))
    }

    fn both_say(word: &str, reasons: [Option<String>; 2]) {
        let says = |reason: &String| reason.contains(word);
        assert!(reasons.iter().all(|reason| reason.as_ref().is_some_and(says)), "{reasons:?}");
    }

    #[test]
    fn hosts_of_one_run_accept_each_other() {
        assert_eq!(meet(|_| {}, true), [None, None]);
    }

    #[test]
    fn both_sides_learn_what_differs() {
        both_say("secret", meet(|caller| caller.key[0] ^= 1, true));
        both_say("version", meet(|caller| caller.version[0] ^= 1, true));
        both_say("job", meet(|caller| caller.job[0] ^= 1, true));
        both_say("index", meet(|_| {}, false));
    }

    #[test]
    fn a_hang_up_does_not_hide_an_earlier_reason() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        drop(listener.accept());
        let hang_up = || Refusal::new(None, &TimedSocket::new(&socket).read::<1>().unwrap_err());
        let mut reason = None;
        hang_up().update(&mut reason);
        assert_eq!(reason.as_deref(), Some("it did not complete the handshake"));
        Refusal::new(None, &io::Error::other("it has another secret")).update(&mut reason);
        hang_up().update(&mut reason);
        assert_eq!(reason.as_deref(), Some("it has another secret"));
    }
}
