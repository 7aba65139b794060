//! The entries of the list of hosts.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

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

    /// Where this host listens: at its own address, unless the others cannot reach that.
    ///
    /// Debian resolves a machine's own name to 127.0.1.1, while other machines resolve it to an address
    /// that this one cannot know. Such a host listens on every interface.
    pub(crate) fn listening_addresses(&self, hosts: &[Self]) -> Vec<SocketAddr> {
        // A tunnel ends at a loopback address, so one that is spelled out is meant.
        let is_meant =
            self.name.parse::<SocketAddr>().is_ok() || self.name.starts_with("localhost:");
        let remote = hosts.iter().find(|host| !host.is_loopback());
        let Some(remote) = remote.filter(|_| self.is_loopback() && !is_meant) else {
            return self.addresses.clone();
        };
        let any: IpAddr = match remote.addresses[0] {
            SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        vec![SocketAddr::new(any, self.addresses[0].port())]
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
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "host {} ({})", self.index, self.name)
    }
}

#[test]
fn a_name_that_is_loopback_only_here_listens_on_every_interface() {
    let host = |name: &str, address: &str| Host {
        index: 0,
        name: name.into(),
        addresses: vec![address.parse().unwrap()],
    };
    for (name, own, other, expected) in [
        ("alpha:7", "127.0.1.1:7", "192.0.2.2:8", "0.0.0.0:7"),
        ("alpha:7", "127.0.1.1:7", "[2001:db8::2]:8", "[::]:7"),
        ("alpha:7", "127.0.1.1:7", "127.0.0.1:8", "127.0.1.1:7"),
        ("alpha:7", "192.0.2.1:7", "192.0.2.2:8", "192.0.2.1:7"),
        ("127.0.1.1:7", "127.0.1.1:7", "192.0.2.2:8", "127.0.1.1:7"),
        ("localhost:7", "127.0.0.1:7", "192.0.2.2:8", "127.0.0.1:7"),
    ] {
        let hosts = [host(name, own), host("beta:8", other)];
        assert_eq!(hosts[0].listening_addresses(&hosts), [expected.parse().unwrap()], "{name}");
    }
}
