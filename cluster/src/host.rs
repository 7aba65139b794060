//! The entries of the list of hosts.

use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};

use crate::error::{Error, ErrorKind};

/// One entry of the list. It displays as `host 2 (10.0.0.7:7000)`.
#[derive(Clone, Debug)]
pub(crate) struct Host {
    pub(crate) index: usize,
    pub(crate) name: String,
    /// What the name resolves to: never empty.
    pub(crate) addresses: Vec<SocketAddr>,
}

impl Host {
    pub(crate) fn resolve(index: usize, name: &str) -> Result<Self, Error> {
        let refuse =
            |why: &dyn fmt::Display| Error::setup(format!("host {index} (`{name}`): {why}"));
        let addresses: Vec<_> = name
            .to_socket_addrs()
            .map_err(|error| refuse(&format_args!("{error}; expected `address:port`")))?
            .collect();
        let is_vague = |address: &SocketAddr| address.ip().is_unspecified() || address.port() == 0;
        if addresses.is_empty() || addresses.iter().any(is_vague) {
            return Err(refuse(&"give the address and the port at which the others reach it"));
        }
        Ok(Self { index, name: name.into(), addresses })
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.addresses.iter().all(|address| address.ip().to_canonical().is_loopback())
    }

    pub(crate) fn shares_machine_with(&self, other: &Self) -> bool {
        self.addresses[0].ip() == other.addresses[0].ip()
            || (self.is_loopback() && other.is_loopback())
    }

    /// An error whose message is this host and then `predicate`.
    pub(crate) fn blame(&self, kind: ErrorKind, predicate: impl fmt::Display) -> Error {
        Error::new(kind, Some(self.index), format!("{self} {predicate}"))
    }

    pub(crate) fn failed(&self, cause: impl fmt::Display) -> Error {
        self.blame(ErrorKind::Failed, format_args!("failed: {cause}"))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "host {} ({})", self.index, self.name)
    }
}
