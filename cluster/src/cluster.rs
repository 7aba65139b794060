//! The hosts of a run, and running a pipe on them.

use std::fmt;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use dynpipe::{Config, Fault, OutOf, Stats};

use crate::ends::{Ending, Input, Output};
use crate::error::{Error, SerializedError};
use crate::host::{Host, is_loopback};
use crate::local::{EngineHandle, HostContext, LocalPipe, Message, MessageReader, Portable};
use crate::net::{Credentials, Mesh};

/// What a system that does not tell is taken to have free.
const GUESSED_MEMORY: u64 = 2 << 30;

/// A list of hosts, and the settings of the one that this process is.
///
/// ```
/// use dynpipe_cluster::Cluster;
///
/// let cluster = Cluster::new(["10.0.0.1:7000", "10.0.0.2:7000"], 1)?
///     .secret(*b"32 random bytes, on every host")
///     .memory(8 << 30);
/// # Ok::<(), dynpipe_cluster::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Cluster {
    hosts: Vec<Host>,
    pub(crate) index: usize,
    secret: Vec<u8>,
    pub(crate) memory: Option<u64>,
    listening: Option<Vec<SocketAddr>>,
    patience: Duration,
    pub(crate) config: Config,
    on_failure: Option<Arc<AssertUnwindSafe<Box<FailureHook>>>>,
}

type FailureHook = dyn Fn(&Error) + Send + Sync;

/// What a host knows after a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finished<R> {
    /// The answer, on host 0 only.
    pub answer: Option<R>,
    /// The bytes that this host sent to the others.
    pub bytes_sent: u64,
    /// What this host's engine did.
    pub stats: Stats,
}

impl Cluster {
    /// This process as host `index` of a list of `address:port`, which is the same on every host.
    ///
    /// # Errors
    ///
    /// If an entry does not resolve or occurs twice, or the index is not in the list.
    pub fn new(
        addresses: impl IntoIterator<Item = impl AsRef<str>>,
        index: usize,
    ) -> Result<Self, Error> {
        let mut hosts = Vec::<Host>::new();
        for name in addresses {
            let host = Host::resolve(hosts.len(), name.as_ref())?;
            let clashes = |other: &&Host| other.addresses.contains(&host.addresses[0]);
            if let Some(twin) = hosts.iter().find(clashes) {
                return Err(Error::setup(format!("{twin} and {host} have the same address")));
            }
            hosts.push(host);
        }
        match hosts.len().checked_sub(1) {
            None => return Err(Error::setup("the list of hosts is empty")),
            Some(last) if index > last => {
                let message = format!("there is no host {index}: the list has hosts 0 to {last}");
                return Err(Error::setup(message));
            }
            Some(_) => {}
        }
        let (secret, patience) = (Vec::new(), Duration::from_secs(10));
        Ok(Self {
            hosts,
            index,
            secret,
            memory: None,
            listening: None,
            patience,
            config: Config::new(),
            on_failure: None,
        })
    }

    /// What keys the encryption, and so what hosts prove to each other. It is required unless every address is loopback.
    pub fn secret(mut self, secret: impl Into<Vec<u8>>) -> Self {
        self.secret = secret.into();
        self
    }

    /// Whether any address is not loopback, so that a run without a secret is refused.
    pub fn needs_secret(&self) -> bool {
        let mut listening = self.listening.iter().flatten();
        !(self.hosts.iter().all(Host::is_loopback) && listening.all(is_loopback))
    }

    /// Where this host listens, if not on its address in the list: an IP address, which takes the
    /// list's port, or an `address:port`. `0.0.0.0` is every interface.
    ///
    /// # Errors
    ///
    /// If it does not resolve.
    pub fn listen(mut self, address: &str) -> Result<Self, Error> {
        let port = self.hosts[self.index].addresses[0].port();
        let addresses = match address.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) => Ok(vec![(ip, port).into()]),
            Err(_) => address.to_socket_addrs().map(Vec::from_iter),
        };
        let refuse = |error| Error::setup(format!("cannot listen on `{address}`: {error}"));
        self.listening = Some(addresses.map_err(refuse)?);
        Ok(self)
    }

    /// This host's budget in bytes. The filters of a [pipe](Self::run) stay within it, and a
    /// [job](Self::job) puts the rest on disk. By default it is half of the free memory for a pipe and
    /// most of it for a job, shared among the hosts that have this one's IP address.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = Some(bytes);
        self
    }

    /// How long to wait for the other hosts at the start: 10 seconds by default.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// This host's workers, their cores and the like.
    pub fn config(mut self, config: Config) -> Self {
        self.config = config;
        self
    }

    /// Has another thread call `hook` as soon as a run has failed.
    ///
    /// A run cannot return while its caller is blocked in writing the output. A program that must end
    /// even then can exit from here.
    pub fn on_failure(mut self, hook: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.on_failure = Some(Arc::new(AssertUnwindSafe(Box::new(hook))));
        self
    }

    /// Runs a pipe, with the output that it has on one host. Every host makes the same call; see
    /// the [example](crate).
    ///
    /// Hosts that name another `job` are turned away, so put the version of your types in it. Only
    /// host 0 uses `generator`, `feed` and `consume`. If `consume` returns early, the run ends well
    /// on every host.
    ///
    /// `feed` has a thread of its own, and may block. A run that ends early does not wait for that
    /// thread, or for a filter's current call.
    ///
    /// # Errors
    ///
    /// On every host: the earliest failure in the stream, the loss of a host, or a pipe that has
    /// outgrown all of them.
    pub fn run<G: Portable, R>(
        &self,
        job: &str,
        generator: G,
        feed: impl FnOnce(&mut Input<G>) -> Result<(), Fault> + Send + 'static,
        consume: impl FnOnce(&mut dyn Iterator<Item = OutOf<G>>) -> Result<R, Fault>,
    ) -> Result<Finished<R>, Error> {
        let mut mesh = self.join(job)?;
        let (inlet, outlet) = mesh.ring()?;
        let status = &mesh.status;
        let default_budget = || self.share_of_free_memory().unwrap_or(GUESSED_MEMORY) / 2;
        let host = Arc::new(HostContext {
            job: job.into(),
            config: self.config.clone(),
            budget: self.memory.unwrap_or_else(default_budget),
            is_last: self.index + 1 == self.hosts.len(),
            status: Arc::clone(status),
            engine: EngineHandle::default(),
        });
        let local_pipe = LocalPipe::new(Arc::clone(&host), outlet);

        let mut answer = None;
        if self.index == 0 {
            let here = status.here.clone();
            let feeder =
                status.spawn("input", move || feed_pipe(local_pipe, generator, feed, &here))?;
            let mut output = Output::<G>::new(MessageReader::new(inlet, status));
            match (consume(&mut output), output.ending) {
                (_, Some(Ending::Stopped)) => {}
                (_, Some(Ending::Failed(error))) => status.end(Err(error)),
                (Err(fault), _) => status.fail(fault),
                (Ok(made), ending) => {
                    answer = Some(made);
                    if ending.is_some() {
                        drop(feeder.join());
                    }
                    status.end(Ok(()));
                }
            }
        } else {
            status.spawn("inlet", move || _ = local_pipe.follow(inlet))?;
        }
        let ending = status.wait();
        host.engine.stop();
        ending.map(|()| Finished {
            answer,
            bytes_sent: mesh.bytes_sent(),
            stats: host.engine.stats(),
        })
    }

    /// Waits for all the hosts of a job.
    pub(crate) fn join(&self, job: &str) -> Result<Mesh, Error> {
        if self.secret.is_empty() && self.needs_secret() {
            return Err(Error::setup("a secret is required unless every address is loopback"));
        }
        let own = || self.hosts[self.index].own_addresses(&self.hosts);
        let listening = self.listening.clone().map_or_else(own, Ok)?;
        let credentials = Credentials::new(&self.hosts, self.index, &self.secret, job);
        let mesh = Mesh::join(&self.hosts, &listening, credentials, self.patience)?;
        if let Some(hook) = self.on_failure.clone() {
            let status = Arc::clone(&mesh.status);
            mesh.status.spawn("failure", move || status.wait().unwrap_or_else(|it| hook.0(&it)))?;
        }
        Ok(mesh)
    }

    /// The hosts on this machine.
    pub(crate) fn neighbours(&self) -> u64 {
        self.hosts.iter().filter(|host| host.shares_machine_with(&self.hosts[self.index])).count()
            as u64
    }

    pub(crate) fn share_of_free_memory(&self) -> Option<u64> {
        Some(dynpipe_algos::free_memory()? / self.neighbours())
    }
}

/// Starts the pipe on host 0, and feeds it.
fn feed_pipe<G: Portable>(
    mut local_pipe: LocalPipe<G>,
    generator: G,
    feed: impl FnOnce(&mut Input<G>) -> Result<(), Fault>,
    here: &Host,
) {
    if local_pipe.take(Message::Generator(Box::new(generator))).is_ok() {
        let mut input = Input(local_pipe);
        let failed = |fault: Fault| Message::Failed(SerializedError(here.failed_input(&fault)));
        let last = feed(&mut input).map_or_else(failed, |()| Message::End);
        let _ = input.0.take(last);
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("hosts", &self.hosts)
            .field("index", &self.index)
            .field("memory", &self.memory)
            .finish_non_exhaustive()
    }
}
