//! Whether the keyed methods of a chain save their state, as a part of its type.

use crate::model::step::Fault;

/// The mode of a [`Pipeline`](crate::Pipeline) whose keyed methods cannot be saved.
#[derive(Clone, Copy, Debug)]
pub struct Volatile;

/// The mode that [`Pipeline::persistent`](crate::Pipeline::persistent) gives.
#[cfg(feature = "checkpoint")]
#[derive(Clone, Copy, Debug)]
pub struct Persistent;

type Restore<T> = fn(&[u8]) -> Result<T, Fault>;

/// Writes a key and its state, and reads them back.
#[derive(Debug)]
pub struct Codec<K, S> {
    pub(crate) save: fn(&K, &S, &mut Vec<u8>) -> Result<(), Fault>,
    pub(crate) restore: Restore<(K, S)>,
}

/// A mode that allows keys `K` and states `S`.
#[diagnostic::on_unimplemented(
    message = "the keys and states of a persistent pipeline need serde's `Serialize` and `Deserialize`"
)]
pub trait Mode<K, S> {
    /// How they are saved, if they are.
    const CODEC: Option<Codec<K, S>>;
}

impl<K, S> Mode<K, S> for Volatile {
    const CODEC: Option<Codec<K, S>> = None;
}

#[cfg(feature = "checkpoint")]
impl<K, S> Mode<K, S> for Persistent
where
    K: serde::Serialize + serde::de::DeserializeOwned,
    S: serde::Serialize + serde::de::DeserializeOwned,
{
    const CODEC: Option<Codec<K, S>> = Some(Codec {
        save: |key, state, out| crate::checkpoint::encode(&(key, state), out),
        restore: |saved| crate::checkpoint::decode(saved),
    });
}

impl<K, S> Clone for Codec<K, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, S> Copy for Codec<K, S> {}
