//! The entries of the list of hosts.

use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};

use dynpipe::Fault;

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
        self.addresses.iter().all(is_loopback)
    }

    /// Where this host listens unless it is told, if the later hosts can reach that.
    ///
    /// Debian resolves a machine's own name to 127.0.1.1, while other machines resolve it to an address
    /// that this one cannot know.
    pub(crate) fn own_addresses(&self, hosts: &[Self]) -> Result<Vec<SocketAddr>, Error> {
        // A tunnel ends at a loopback address, so one that is spelled out is meant.
        let is_meant =
            self.name.parse::<SocketAddr>().is_ok() || self.name.starts_with("localhost:");
        if self.is_loopback() && !is_meant && !hosts[self.index..].iter().all(Self::is_loopback) {
            return Err(Error::setup(format!(
                "{self} is {} here, which other machines cannot reach; list its IP address, or say \
                 where it listens with --listen",
                self.addresses[0].ip()
            )));
        }
        Ok(self.addresses.clone())
    }

    pub(crate) fn shares_machine_with(&self, other: &Self) -> bool {
        self.addresses[0].ip() == other.addresses[0].ip()
            || (self.is_loopback() && other.is_loopback())
    }

    /// An error whose message is this host and then `predicate`.
    pub(crate) fn error(&self, kind: ErrorKind, predicate: impl fmt::Display) -> Error {
        Error::new(kind, Some(self.index), format!("{self} {predicate}"))
    }

    pub(crate) fn failed(&self, cause: impl fmt::Display) -> Error {
        self.error(ErrorKind::Failed, format_args!("failed: {cause}"))
    }

    /// The same, unless the options for reading are at fault.
    pub(crate) fn failed_input(&self, fault: &Fault) -> Error {
        let input = match fault.downcast_ref() {
            Some(dynpipe_algos::Error::Input(error)) => Some(error),
            _ => fault.downcast_ref::<dynpipe_formats::Error>(),
        };
        match input.filter(|error| error.kind() == dynpipe_formats::ErrorKind::Options) {
            Some(error) => Error::setup(error.to_string()),
            None => self.failed(fault),
        }
    }
}

pub(crate) fn is_loopback(address: &SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "host {} ({})", self.index, self.name)
    }
}

#[test]
fn a_name_that_is_loopback_only_here_is_refused() {
    let host = |name: &str, address: &str| Host {
        index: 0,
        name: name.into(),
        addresses: vec![address.parse().unwrap()],
    };
    for (name, own, other, is_refused) in [
        ("alpha:7", "127.0.1.1:7", "192.0.2.2:8", true),
        ("alpha:7", "127.0.1.1:7", "[2001:db8::2]:8", true),
        ("alpha:7", "127.0.1.1:7", "127.0.0.1:8", false),
        ("alpha:7", "192.0.2.1:7", "192.0.2.2:8", false),
        ("127.0.1.1:7", "127.0.1.1:7", "192.0.2.2:8", false),
        ("localhost:7", "127.0.0.1:7", "192.0.2.2:8", false),
    ] {
        let hosts = [host(name, own), host("beta:8", other)];
        let expected = (!is_refused).then(|| hosts[0].addresses.clone());
        assert_eq!(hosts[0].own_addresses(&hosts).ok(), expected, "{name}");
    }
}
