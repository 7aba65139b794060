//! The stream between hosts, and its packing into packets.

use std::mem;
use std::sync::Arc;

use dynpipe::{Filter, Generator, ItemOf, OutOf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{SerializedError, Stopped};
use crate::net::{Inlet, Outlet, RunStatus};

/// A packet leaves once it is this large, or sooner if nothing more is ready.
const PACKET_BYTES: usize = 64 << 10;

/// A generator that serialises, and whose items and results do. Filters need not: they never move
/// between hosts. Every such generator has this trait.
pub trait Portable:
    Generator<Filter: Filter<Item: Serialize + DeserializeOwned, Out: Serialize + DeserializeOwned>>
    + Serialize
    + DeserializeOwned
    + 'static
{
}

impl<G> Portable for G where
    G: Generator<
            Filter: Filter<Item: Serialize + DeserializeOwned, Out: Serialize + DeserializeOwned>,
        > + Serialize
        + DeserializeOwned
        + 'static
{
}

/// One element of the stream. Items follow the generator, and never reach the Output.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) enum Message<G: Portable> {
    Item(ItemOf<G>),
    Result(OutOf<G>),
    Generator(Box<G>),
    Channel(usize),
    Round,
    End,
    Failed(SerializedError),
}

impl<G: Portable> Message<G> {
    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::Item(item) => G::Filter::item_bytes(item),
            Self::Result(result) => G::Filter::out_bytes(result),
            _ => 0,
        }
    }
}

pub(super) struct MessageWriter {
    outlet: Outlet,
    packet: Vec<u8>,
    status: Arc<RunStatus>,
}

impl MessageWriter {
    pub(super) fn new(outlet: Outlet, status: &Arc<RunStatus>) -> Self {
        Self { outlet, packet: Vec::new(), status: Arc::clone(status) }
    }

    pub(super) fn push<G: Portable>(&mut self, message: &Message<G>) -> Result<(), Stopped> {
        if let Err(error) = bincode::serialize_into(&mut self.packet, message) {
            self.status.fail(format_args!("cannot serialise a value: {error}"));
            return Err(Stopped);
        }
        if self.packet.len() >= PACKET_BYTES { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> Result<(), Stopped> {
        if self.packet.is_empty() { Ok(()) } else { self.outlet.send(mem::take(&mut self.packet)) }
    }
}

pub(crate) struct MessageReader {
    inlet: Inlet,
    packet: Vec<u8>,
    read: usize,
    status: Arc<RunStatus>,
}

impl MessageReader {
    pub(crate) fn new(inlet: Inlet, status: &Arc<RunStatus>) -> Self {
        Self { inlet, packet: Vec::new(), read: 0, status: Arc::clone(status) }
    }

    /// Whether the next message may have to be waited for.
    pub(super) fn is_between_packets(&self) -> bool {
        self.read == self.packet.len()
    }

    pub(crate) fn next<G: Portable>(&mut self) -> Result<Message<G>, Stopped> {
        if self.is_between_packets() {
            (self.packet, self.read) = (self.inlet.recv()?, 0);
        }
        let mut unread = &self.packet[self.read..];
        let message = bincode::deserialize_from(&mut unread);
        self.read = self.packet.len() - unread.len();
        message.map_err(|error| {
            self.status.fail(format_args!("cannot deserialise a value: {error}"));
            Stopped
        })
    }
}
