//! The functions that write a key and its state, and read them back.

use super::step::Fault;

/// Saved values that have yet to be read.
#[cfg_attr(not(feature = "checkpoint"), expect(dead_code, reason = "there is no codec"))]
pub(crate) struct SavedBytes<'b> {
    pub(crate) bytes: &'b [u8],
    /// They are in postcard's encoding, as in format 1, and not in CBOR.
    pub(crate) is_postcard: bool,
}

pub(crate) type Read<T> = fn(&mut SavedBytes) -> Result<T, Fault>;

/// Writes a key and its state, and reads them back.
#[derive(Debug)]
pub struct Codec<K, S> {
    pub(crate) save: fn(&K, &S, &mut Vec<u8>) -> Result<(), Fault>,
    pub(crate) key: Read<K>,
    pub(crate) state: Read<S>,
}

impl<K, S> Clone for Codec<K, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, S> Copy for Codec<K, S> {}
