//! The stream between hosts, and its packing into parcels.

use std::mem;
use std::sync::Arc;

use dynpipe::{Filter, Generator, ItemOf, OutOf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Notice, Stopped};
use crate::net::{Inlet, Outlet, Verdict};

/// A parcel leaves once it is this large, or sooner if nothing more is ready.
const PARCEL_BYTES: usize = 64 << 10;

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
pub(crate) enum Token<G: Portable> {
    Item(ItemOf<G>),
    Result(OutOf<G>),
    Generator(Box<G>),
    Channel(usize),
    Round,
    End,
    Failed(Notice),
}

impl<G: Portable> Token<G> {
    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::Item(item) => G::Filter::item_bytes(item),
            Self::Result(result) => G::Filter::out_bytes(result),
            _ => 0,
        }
    }
}

pub(super) struct Packer {
    outlet: Outlet,
    parcel: Vec<u8>,
    verdict: Arc<Verdict>,
}

impl Packer {
    pub(super) fn new(outlet: Outlet, verdict: &Arc<Verdict>) -> Self {
        Self { outlet, parcel: Vec::new(), verdict: Arc::clone(verdict) }
    }

    pub(super) fn push<G: Portable>(&mut self, token: &Token<G>) -> Result<(), Stopped> {
        if let Err(error) = bincode::serialize_into(&mut self.parcel, token) {
            self.verdict.fail(format_args!("cannot serialise a value: {error}"));
            return Err(Stopped);
        }
        if self.parcel.len() >= PARCEL_BYTES { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> Result<(), Stopped> {
        if self.parcel.is_empty() { Ok(()) } else { self.outlet.send(mem::take(&mut self.parcel)) }
    }
}

pub(crate) struct Unpacker {
    inlet: Inlet,
    parcel: Vec<u8>,
    read: usize,
    verdict: Arc<Verdict>,
}

impl Unpacker {
    pub(crate) fn new(inlet: Inlet, verdict: &Arc<Verdict>) -> Self {
        Self { inlet, parcel: Vec::new(), read: 0, verdict: Arc::clone(verdict) }
    }

    /// Whether the next token may have to be waited for.
    pub(super) fn is_between_parcels(&self) -> bool {
        self.read == self.parcel.len()
    }

    pub(crate) fn next<G: Portable>(&mut self) -> Result<Token<G>, Stopped> {
        if self.is_between_parcels() {
            (self.parcel, self.read) = (self.inlet.recv()?, 0);
        }
        let mut unread = &self.parcel[self.read..];
        let token = bincode::deserialize_from(&mut unread);
        self.read = self.parcel.len() - unread.len();
        token.map_err(|error| {
            self.verdict.fail(format_args!("cannot deserialise a value: {error}"));
            Stopped
        })
    }
}
