//! How keys and states are saved. Whether a chain's keyed methods save them is a part of its type.

#[cfg(feature = "checkpoint")]
use serde::{Serialize, de::DeserializeOwned};

#[cfg(feature = "checkpoint")]
use super::cbor;
#[cfg(feature = "checkpoint")]
use super::windows::Panes;
use crate::model::codec::{Codec, SavedBytes};
use crate::model::rules::StateKind;
use crate::model::step::Fault;

/// The mode of a [`Pipeline`](crate::Pipeline) whose keyed methods cannot be saved.
#[derive(Clone, Copy, Debug)]
pub struct Volatile;

/// The mode that [`Pipeline::persistent`](crate::Pipeline::persistent) gives.
#[cfg(feature = "checkpoint")]
#[derive(Clone, Copy, Debug)]
pub struct Persistent;

#[cfg(feature = "checkpoint")]
impl SavedBytes<'_> {
    fn take<T: DeserializeOwned>(
        &mut self,
        cbor: fn(&mut &[u8]) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if !self.is_postcard {
            return cbor(&mut self.bytes);
        }
        let (value, rest) = postcard::take_from_bytes(self.bytes)?;
        self.bytes = rest;
        Ok(value)
    }
}

type Convert<'a> =
    dyn Fn(&mut SavedBytes, StateKind, &mut Vec<u8>) -> Result<(), Fault> + Send + 'a;

/// What a conversion is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ConversionTarget {
    Keys,
    States,
    /// The value that all the keys share.
    Shared,
}

/// Reads a key or a state of an old type, and writes it as the next.
pub(crate) struct Conversion<'a> {
    /// The last that had the old type.
    pub(crate) version: u32,
    pub(crate) target: ConversionTarget,
    pub(crate) convert: Box<Convert<'a>>,
}

#[cfg(feature = "checkpoint")]
impl<'a> Conversion<'a> {
    pub(crate) fn new<Old: DeserializeOwned, New: Serialize>(
        version: u32,
        target: ConversionTarget,
        convert: impl Fn(Old) -> New + Send + 'a,
    ) -> Self {
        let convert = move |input: &mut SavedBytes, kind, out: &mut Vec<u8>| match kind {
            StateKind::Scan | StateKind::Fold => {
                cbor::write(&convert(input.take(cbor::read)?), out)
            }
            StateKind::Process => {
                let (state, timer): (Old, i64) = input.take(cbor::read)?;
                cbor::write(&(convert(state), timer), out)
            }
            StateKind::Windows(_) => {
                let open = input.take::<Vec<(i64, Old)>>(cbor::read)?.into_iter();
                cbor::write(
                    &Vec::from_iter(open.map(|(start, value)| (start, convert(value)))),
                    out,
                )
            }
            StateKind::Panes(_) => {
                cbor::write(&input.take::<Panes<Old>>(cbor::read)?.map(&convert), out)
            }
        };
        Self { version, target, convert: Box::new(convert) }
    }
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
    K: Serialize + DeserializeOwned,
    S: Serialize + DeserializeOwned,
{
    const CODEC: Option<Codec<K, S>> = Some(Codec {
        save: |key, state, out| cbor::write(key, out).and_then(|()| cbor::write(state, out)),
        key: |input| input.take(cbor::read_whole),
        state: |input| input.take(cbor::read_whole),
    });
}
