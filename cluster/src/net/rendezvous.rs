//! Connecting every pair of hosts by a deadline. The later host in the list calls the earlier.

use std::collections::{BTreeMap, VecDeque};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::handshake::{self, Credentials, Peer, Refusal};
use super::status::RunStatus;
use crate::error::{Error, ErrorKind};
use crate::host::Host;

/// Beyond this many handshakes at once the oldest is closed, so idle connections cannot keep a
/// host out.
const MOST_CALLERS: usize = 128;
/// Between two polls of the listener, and two calls to a host that is not there yet, is an eighth of
/// the time so far, within these bounds.
const SHORT_PAUSES: [Duration; 2] = [Duration::from_micros(100), Duration::from_millis(20)];
/// The same once all hosts have come, and after a refusal.
const LONG_PAUSE: Duration = Duration::from_millis(250);

type Attempt = Result<(Peer, TcpStream), Refusal>;

/// The hosts that have yet to come.
pub(super) struct Rendezvous<'a> {
    hosts: &'a [Host],
    /// By index, with the reason why each was last turned away.
    absent: BTreeMap<usize, Option<String>>,
    attempts: mpsc::Receiver<Attempt>,
    began: Instant,
    patience: Duration,
}

/// What the threads that call and answer share.
struct Connector {
    credentials: Credentials,
    /// For each host, whether it has yet to call.
    is_awaited: Vec<AtomicBool>,
    attempts: mpsc::Sender<Attempt>,
    status: Arc<RunStatus>,
    began: Instant,
}

impl<'a> Rendezvous<'a> {
    /// Starts to listen and to call. The thread that listens ends with the run.
    pub(super) fn call(
        hosts: &'a [Host],
        listening: &[SocketAddr],
        credentials: Credentials,
        status: &Arc<RunStatus>,
        patience: Duration,
    ) -> Result<(Self, JoinHandle<()>), Error> {
        let here = &status.here;
        let listener = TcpListener::bind(listening)
            .and_then(|listener| listener.set_nonblocking(true).map(|()| listener))
            .map_err(|error| here.failed(format_args!("cannot listen on its address: {error}")))?;
        let (sender, attempts) = mpsc::channel();
        let connector = Arc::new(Connector {
            credentials,
            is_awaited: hosts.iter().map(|host| AtomicBool::new(host.index > here.index)).collect(),
            attempts: sender,
            status: Arc::clone(status),
            began: Instant::now(),
        });
        for host in &hosts[..here.index] {
            let (connector, host) = (Arc::clone(&connector), host.clone());
            status.spawn("call", move || connector.keep_calling(&host))?;
        }
        let acceptor = status.spawn("connector", move || connector.listen(&listener))?;
        let absent = (0..hosts.len()).filter(|&index| index != here.index);
        let absent = absent.map(|index| (index, None)).collect();
        Ok((Self { hosts, absent, attempts, began: Instant::now(), patience }, acceptor))
    }

    /// Waits for one more host. `None` when all have come.
    pub(super) fn next(&mut self) -> Result<Option<(Peer, TcpStream)>, Error> {
        while !self.absent.is_empty() {
            let left = self.patience.checked_sub(self.began.elapsed());
            match left.and_then(|left| self.attempts.recv_timeout(left).ok()) {
                Some(Ok((peer, socket))) => {
                    self.absent.remove(&peer.index);
                    return Ok(Some((peer, socket)));
                }
                Some(Err(refusal)) => {
                    if let Some(last) = refusal.index.and_then(|index| self.absent.get_mut(&index))
                    {
                        refusal.update(last);
                    }
                }
                None => return Err(self.missing()),
            }
        }
        Ok(None)
    }

    fn missing(&self) -> Error {
        let sentences = self.absent.iter().map(|(&index, reason)| {
            let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            format!("{} did not join within {:?}{reason}", self.hosts[index], self.patience)
        });
        let message = sentences.collect::<Vec<_>>().join("; ");
        Error::new(ErrorKind::Missing, self.absent.keys().next().copied(), message)
    }
}

impl Connector {
    fn short_pause(&self) -> Duration {
        (self.began.elapsed() / 8).clamp(SHORT_PAUSES[0], SHORT_PAUSES[1])
    }

    /// A refusal is not final: the wrong process may yet give way to the right one.
    fn keep_calling(&self, host: &Host) {
        for address in host.addresses.iter().cycle() {
            let mut pause = self.short_pause();
            if let Ok(socket) = TcpStream::connect_timeout(address, handshake::TIMEOUT) {
                let attempt = self.credentials.call(&socket, host.index);
                let has_joined = attempt.is_ok();
                if self.attempts.send(attempt.map(|peer| (peer, socket))).is_err() || has_joined {
                    return;
                }
                pause = LONG_PAUSE;
            }
            if self.status.wait_for(pause).is_some() {
                return;
            }
        }
    }

    /// Answers callers while a host is awaited, and hangs up on them after that.
    fn listen(self: Arc<Self>, listener: &TcpListener) {
        let mut callers = VecDeque::<Weak<TcpStream>>::new();
        while !self.status.has_ended() {
            let is_open = self.is_awaited.iter().any(|is_awaited| is_awaited.load(Relaxed));
            match listener.accept() {
                Ok((socket, _)) if is_open => {
                    callers.retain(|caller| caller.strong_count() > 0);
                    if callers.len() >= MOST_CALLERS
                        && let Some(oldest) = callers.pop_front().and_then(|old| old.upgrade())
                    {
                        let _ = oldest.shutdown(Shutdown::Both);
                    }
                    let (connector, socket) = (Arc::clone(&self), Arc::new(socket));
                    callers.push_back(Arc::downgrade(&socket));
                    // Without a thread the caller is dropped, and a true host calls again.
                    drop(self.status.spawn("answer", move || connector.answer(&socket)));
                }
                Ok(_) => {}
                Err(_) => {
                    self.status.wait_for(if is_open { self.short_pause() } else { LONG_PAUSE });
                }
            }
        }
    }

    fn answer(&self, socket: &TcpStream) {
        // On some systems a socket inherits the listener's mode.
        let Ok(own) = socket.set_nonblocking(false).and_then(|()| socket.try_clone()) else {
            return;
        };
        let admit =
            |index| self.is_awaited.get(index).is_some_and(|v: &AtomicBool| v.swap(false, Relaxed));
        let attempt = self.credentials.answer(socket, admit);
        let _ = self.attempts.send(attempt.map(|peer| (peer, own)));
    }
}
