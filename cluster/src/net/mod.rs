//! The hosts of a run, each connected to all the others.
//!
//! timely carries the data and tracks its progress, in a [`ring`] for a pipe and in an [`exchange`] for a
//! job. What it lacks is here: [`rendezvous`] connects the
//! hosts by a deadline, [`handshake`] checks them, and a [`link`] watches each for signs of life.

mod channel;
mod exchange;
mod handshake;
mod link;
mod rendezvous;
mod ring;
mod status;
mod worker;

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use self::exchange::Exchange;
pub(crate) use self::handshake::Credentials;
use self::handshake::Peer;
use self::link::Link;
use self::rendezvous::Rendezvous;
pub(crate) use self::ring::{Inlet, Outlet};
pub(crate) use self::status::RunStatus;
use crate::error::Error;
use crate::host::Host;

/// This host's connections to all the others. Dropping it ends the run, and tells them how.
pub(crate) struct Mesh {
    pub(crate) status: Arc<RunStatus>,
    links: Vec<Option<Arc<Link>>>,
    threads: Vec<JoinHandle<()>>,
}

impl Mesh {
    /// Waits for every host. Nothing is read from them until the ring or the exchange has started.
    pub(crate) fn join(
        hosts: &[Host],
        listening: &[SocketAddr],
        credentials: Credentials,
        patience: Duration,
    ) -> Result<Self, Error> {
        let status = Arc::new(RunStatus::new(hosts[credentials.index].clone()));
        let mut mesh = Self { status, links: vec![None; hosts.len()], threads: Vec::new() };
        let connect = || {
            let (mut rendezvous, acceptor) =
                Rendezvous::call(hosts, listening, credentials, &mesh.status, patience)?;
            mesh.threads.push(acceptor);
            while let Some((Peer { index, cipher }, socket)) = rendezvous.next()? {
                // The heartbeat starts at once: the peer may have all its links long before this host has.
                let (link, heartbeat) = Link::open(&hosts[index], socket, cipher, &mesh.status)?;
                mesh.threads.push(heartbeat);
                mesh.links[index] = Some(link);
            }
            Ok(())
        };
        connect().inspect_err(|error: &Error| mesh.status.end(Err(error.clone())))?;
        Ok(mesh)
    }

    /// The ends of the ring: from the host before, and to the next.
    pub(crate) fn ring(&mut self) -> Result<(Inlet, Outlet), Error> {
        let (inlet, outlet, worker) = ring::start(self.links.clone(), &self.status)?;
        self.threads.push(worker);
        Ok((inlet, outlet))
    }

    pub(crate) fn exchange(&mut self) -> Result<Exchange, Error> {
        let (exchange, worker) = exchange::start(self.links.clone(), &self.status)?;
        self.threads.push(worker);
        Ok(exchange)
    }

    pub(crate) fn bytes_sent(&self) -> u64 {
        self.links.iter().flatten().map(|link| link.bytes_sent()).sum()
    }
}

impl Drop for Mesh {
    fn drop(&mut self) {
        self.status.fail("it gave up the run");
        // A panic in one of them has already failed the run.
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
