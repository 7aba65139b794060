//! Two hosts prove the secret to each other, and check that they belong to one run.
//!
//! Each sends a hello of fixed size with a fresh nonce. A proof is the HMAC-SHA256 of the prover's
//! role and both hellos, so it can be neither replayed nor reflected. The caller proves itself
//! first, and a stranger who calls gets nothing to guess the secret from.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::host::Host;

/// For the whole exchange, however slowly its bytes come.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);

const MAGIC: [u8; 8] = *b"dynpipe\x01";
const HELLO_BYTES: usize = 8 + 3 * 32 + 3 * 8;

type Digest = [u8; 32];

/// What this host shows the others.
pub(crate) struct Credentials {
    pub(super) index: usize,
    pub(super) budget: u64,
    secret: Vec<u8>,
    version: Digest,
    job: Digest,
}

/// A host that has proved itself.
pub(super) struct Peer {
    pub(super) index: usize,
    pub(super) budget: u64,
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
    magic: [u8; 8],
    nonce: [u8; 32],
    version: Digest,
    job: Digest,
    from: usize,
    to: usize,
    budget: u64,
}

#[derive(Clone, Copy)]
enum Role {
    Caller,
    Listener,
}

/// The byte after the listener's proof.
const ADMITTED: u8 = 1;

impl Credentials {
    pub(crate) fn new(hosts: &[Host], index: usize, secret: &[u8], job: &str, budget: u64) -> Self {
        let names: Vec<_> = hosts.iter().map(|host| &host.name).collect();
        Self {
            index,
            budget,
            secret: secret.into(),
            version: Sha256::digest(env!("CARGO_PKG_VERSION")).into(),
            job: Sha256::digest(format!("{job:?} {names:?}")).into(),
        }
    }

    /// The side of the host that connected to host `to`.
    pub(super) fn call(&self, socket: &TcpStream, to: usize) -> Result<Peer, Refusal> {
        let exchange = Exchange::new(socket);
        let steps = || {
            let ours = self.hello(to)?;
            exchange.write(&ours)?;
            let (theirs, hello) = exchange.read_hello()?;
            let mac = |role| self.mac(role, [&ours, &theirs]);
            exchange.write(&mac(Role::Caller).finalize().into_bytes())?;
            let [proof @ .., answer] = exchange.read::<33>()?;
            verify(mac(Role::Listener), &proof)?;
            let peer = self.check(&hello)?;
            if answer != ADMITTED || peer.index != to {
                return Err(io::Error::other("it already has a host with this one's index"));
            }
            Ok(peer)
        };
        steps().map_err(|error| Refusal::new(Some(to), &error))
    }

    /// The side of the host that was called. `admit` claims an index, unless no such host is awaited.
    pub(super) fn answer(
        &self,
        socket: &TcpStream,
        admit: impl FnOnce(usize) -> bool,
    ) -> Result<Peer, Refusal> {
        let (exchange, mut index) = (Exchange::new(socket), None);
        let steps = || {
            let (theirs, hello) = exchange.read_hello()?;
            index = Some(hello.from);
            let ours = self.hello(hello.from)?;
            exchange.write(&ours)?;
            let mac = |role| self.mac(role, [&theirs, &ours]);
            if let Err(wrong) = verify(mac(Role::Caller), &exchange.read()?) {
                // A blank proof tells the caller no more than that it failed.
                exchange.write(&[0; 33])?;
                return Err(wrong);
            }
            let peer = self.check(&hello).and_then(|peer| {
                admit(peer.index).then_some(peer).ok_or(io::Error::other("its index is taken"))
            });
            let proof = mac(Role::Listener).finalize().into_bytes();
            // A host that is admitted and then vanishes is found lost as soon as the run starts.
            let _ =
                exchange.write(&[&proof[..], &[if peer.is_ok() { ADMITTED } else { 0 }]].concat());
            peer
        };
        steps().map_err(|error| Refusal::new(index, &error))
    }

    fn hello(&self, to: usize) -> io::Result<Vec<u8>> {
        let Self { index: from, budget, version, job, .. } = *self;
        let mut nonce = [0; 32];
        getrandom::fill(&mut nonce).map_err(|error| io::Error::other(error.to_string()))?;
        let hello = Hello { magic: MAGIC, nonce, version, job, from, to, budget };
        bincode::serialize(&hello).map_err(io::Error::other)
    }

    fn mac(&self, role: Role, hellos: [&[u8]; 2]) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.secret).expect("HMAC takes any key");
        mac.chain_update([role as u8]).chain_update(hellos[0]).chain_update(hellos[1])
    }

    fn check(&self, hello: &Hello) -> io::Result<Peer> {
        if hello.version != self.version {
            Err(io::Error::other("it runs another version of dynpipe"))
        } else if hello.job != self.job || hello.to != self.index {
            Err(io::Error::other("it runs another job, or has another list of hosts"))
        } else {
            Ok(Peer { index: hello.from, budget: hello.budget })
        }
    }
}

fn verify(mac: Hmac<Sha256>, proof: &Digest) -> io::Result<()> {
    mac.verify_slice(proof).map_err(|_| io::Error::other("it has another secret"))
}

/// A socket with a deadline.
struct Exchange<'a> {
    socket: &'a TcpStream,
    deadline: Instant,
}

impl<'a> Exchange<'a> {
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

    fn read_hello(&self) -> io::Result<([u8; HELLO_BYTES], Hello)> {
        let bytes = self.read()?;
        let hello = bincode::deserialize(&bytes).ok().filter(|hello: &Hello| hello.magic == MAGIC);
        Ok((bytes, hello.ok_or(io::Error::other("what answers there is not dynpipe"))?))
    }
}

impl Read for &Exchange<'_> {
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
        let [listener, mut caller] = [0, 1].map(|i| Credentials::new(&[], i, b"key", "job", 9));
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
        both_say("secret", meet(|caller| caller.secret.push(b'!'), true));
        both_say("version", meet(|caller| caller.version[0] ^= 1, true));
        both_say("job", meet(|caller| caller.job[0] ^= 1, true));
        both_say("index", meet(|_| {}, false));
    }

    #[test]
    fn a_hang_up_does_not_hide_an_earlier_reason() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        drop(listener.accept());
        let hang_up = || Refusal::new(None, &Exchange::new(&socket).read::<1>().unwrap_err());
        let mut reason = None;
        hang_up().update(&mut reason);
        assert_eq!(reason.as_deref(), Some("it did not complete the handshake"));
        Refusal::new(None, &io::Error::other("it has another secret")).update(&mut reason);
        hang_up().update(&mut reason);
        assert_eq!(reason.as_deref(), Some("it has another secret"));
    }
}
