//! The hosts of a run, joined in a ring.
//!
//! timely carries the data and tracks its progress. What it lacks is here: [`muster`] connects the
//! hosts by a deadline, [`handshake`] checks them, and a [`link`] watches each for signs of life.

mod channel;
mod handshake;
mod link;
mod muster;
mod ring;
mod verdict;

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

pub(crate) use self::handshake::Credentials;
use self::link::Link;
use self::muster::Muster;
pub(crate) use self::ring::{Inlet, Outlet};
pub(crate) use self::verdict::Verdict;
use crate::error::Error;
use crate::host::Host;

/// This host's connections to all the others. Dropping it ends the run, and tells them how.
pub(crate) struct Mesh {
    pub(crate) verdict: Arc<Verdict>,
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
            verdict: Arc::new(Verdict::new(hosts[credentials.index].clone())),
            budgets: vec![credentials.budget; hosts.len()],
            links: vec![None; hosts.len()],
            threads: Vec::new(),
        };
        match mesh.connect(hosts, credentials, patience) {
            Ok((inlet, outlet)) => Ok((mesh, inlet, outlet)),
            Err(error) => {
                mesh.verdict.reach(Err(error.clone()));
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
        let (mut muster, doorman) = Muster::call(hosts, credentials, &self.verdict, patience)?;
        self.threads.push(doorman);
        while let Some((peer, socket)) = muster.next()? {
            // The pulse starts at once: the peer may have all its links long before this host has.
            let (link, pulse) = Link::open(&hosts[peer.index], socket, &self.verdict)?;
            self.threads.push(pulse);
            self.links[peer.index] = Some(link);
            self.budgets[peer.index] = peer.budget;
        }
        let (inlet, outlet, worker) = ring::start(self.links.clone(), &self.verdict)?;
        self.threads.push(worker);
        Ok((inlet, outlet))
    }

    pub(crate) fn bytes_sent(&self) -> u64 {
        self.links.iter().flatten().map(|link| link.bytes_sent()).sum()
    }
}

impl Drop for Mesh {
    fn drop(&mut self) {
        self.verdict.fail("it gave up the run");
        // A panic in one of them has already become the verdict.
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
