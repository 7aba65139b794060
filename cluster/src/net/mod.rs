//! The hosts of a run, joined in a ring.
//!
//! timely carries the data and tracks its progress. What it lacks is here: [`rendezvous`] connects the
//! hosts by a deadline, [`handshake`] checks them, and a [`link`] watches each for signs of life.

mod channel;
mod handshake;
mod link;
mod rendezvous;
mod ring;
mod status;

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

pub(crate) use self::handshake::Credentials;
use self::link::Link;
use self::rendezvous::Rendezvous;
pub(crate) use self::ring::{Inlet, Outlet};
pub(crate) use self::status::RunStatus;
use crate::error::Error;
use crate::host::Host;

/// This host's connections to all the others. Dropping it ends the run, and tells them how.
pub(crate) struct Mesh {
    pub(crate) status: Arc<RunStatus>,
    /// The memory budget of each host.
    pub(crate) budgets: Vec<u64>,
    links: Vec<Option<Arc<Link>>>,
    threads: Vec<JoinHandle<()>>,
}

impl Mesh {
    /// Waits for every host, and gives the ends of the ring: from the host before, and to the next.
    pub(crate) fn join(
        hosts: &[Host],
        credentials: Credentials,
        patience: Duration,
    ) -> Result<(Self, Inlet, Outlet), Error> {
        let mut mesh = Self {
            status: Arc::new(RunStatus::new(hosts[credentials.index].clone())),
            budgets: vec![credentials.budget; hosts.len()],
            links: vec![None; hosts.len()],
            threads: Vec::new(),
        };
        match mesh.connect(hosts, credentials, patience) {
            Ok((inlet, outlet)) => Ok((mesh, inlet, outlet)),
            Err(error) => {
                mesh.status.end(Err(error.clone()));
                Err(error)
            }
        }
    }

    fn connect(
        &mut self,
        hosts: &[Host],
        credentials: Credentials,
        patience: Duration,
    ) -> Result<(Inlet, Outlet), Error> {
        let (mut rendezvous, acceptor) =
            Rendezvous::call(hosts, credentials, &self.status, patience)?;
        self.threads.push(acceptor);
        while let Some((peer, socket)) = rendezvous.next()? {
            // The heartbeat starts at once: the peer may have all its links long before this host has.
            let (link, heartbeat) = Link::open(&hosts[peer.index], socket, &self.status)?;
            self.threads.push(heartbeat);
            self.links[peer.index] = Some(link);
            self.budgets[peer.index] = peer.budget;
        }
        let (inlet, outlet, worker) = ring::start(self.links.clone(), &self.status)?;
        self.threads.push(worker);
        Ok((inlet, outlet))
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
