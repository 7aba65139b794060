//! Keys and states whose sizes are known only at run time.
//!
//! Each pair of types compiles the engine's shards once more, so there are only two: a word each, for
//! speed, and buffers of any size. Checkpoints hold both as strings of bytes.

use std::borrow::Borrow;
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, Deserializer};
use serde::{Serialize, Serializer};

pub(super) type WideKey = Buffer<3>;
pub(super) type WideState = Buffer<6>;

/// A restore compares sizes first, so only a checkpoint that this library has not written meets this.
pub(super) const TOO_SHORT: &str = "the checkpoint had a key or a state of the wrong size";

/// Bytes with an alignment of 8.
pub(super) trait Bytes: Clone + Send + Sync + 'static {
    const MOST: usize;

    /// A copy of up to `MOST` bytes.
    fn of(bytes: &[u8]) -> Self;
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];

    /// For a callback that reads `size` bytes.
    #[inline]
    fn to_read(&self, size: usize) -> Option<*const c_void> {
        self.bytes().get(..size).map(|bytes| bytes.as_ptr().cast())
    }

    /// For a callback that may also change them.
    #[inline]
    fn to_change(&mut self, size: usize) -> Option<*mut c_void> {
        self.bytes_mut().get_mut(..size).map(|bytes| bytes.as_mut_ptr().cast())
    }
}

/// Up to 8 bytes, filled up with zeros.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Word(u64);

impl Bytes for Word {
    const MOST: usize = size_of::<Self>();

    #[inline]
    fn of(bytes: &[u8]) -> Self {
        // A copy of a constant size is a move, where any other is a call.
        Self(u64::from_ne_bytes(match *bytes {
            [a, b, c, d, e, f, g, h] => [a, b, c, d, e, f, g, h],
            [a, b, c, d] => [a, b, c, d, 0, 0, 0, 0],
            _ => std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)),
        }))
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(&self.0)
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::bytes_of_mut(&mut self.0)
    }
}

/// Any number of bytes, which are on the heap if they need more than `N` words.
#[derive(Clone)]
pub(super) enum Buffer<const N: usize> {
    Inline { length: u8, words: [u64; N] },
    Heap { length: usize, words: Box<[u64]> },
}

impl<const N: usize> Bytes for Buffer<N> {
    const MOST: usize = usize::MAX;

    fn of(bytes: &[u8]) -> Self {
        let (length, words) = (bytes.len(), bytes.len().div_ceil(8));
        let mut buffer = match u8::try_from(length) {
            Ok(length) if words <= N => Self::Inline { length, words: [0; N] },
            _ => Self::Heap { length, words: vec![0; words].into() },
        };
        buffer.bytes_mut().copy_from_slice(bytes);
        buffer
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Inline { length, words } => &bytemuck::cast_slice(words)[..usize::from(*length)],
            Self::Heap { length, words } => &bytemuck::cast_slice(words)[..*length],
        }
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Inline { length, words } => {
                &mut bytemuck::cast_slice_mut(words)[..usize::from(*length)]
            }
            Self::Heap { length, words } => &mut bytemuck::cast_slice_mut(words)[..*length],
        }
    }
}

/// A key in its item. It is copied into a [`WideKey`] only when it is new.
#[derive(PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(super) struct LentKey([u8]);

impl LentKey {
    #[inline]
    pub(super) fn new(bytes: &[u8]) -> &Self {
        // SAFETY: the type is a transparent wrapper of the slice.
        unsafe { &*(std::ptr::from_ref(bytes) as *const Self) }
    }
}

impl ToOwned for LentKey {
    type Owned = WideKey;

    fn to_owned(&self) -> WideKey {
        WideKey::of(&self.0)
    }
}

impl Borrow<LentKey> for WideKey {
    #[inline]
    fn borrow(&self) -> &LentKey {
        LentKey::new(self.bytes())
    }
}

struct Visitor<T>(PhantomData<T>);

impl<T: Bytes> de::Visitor<'_> for Visitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the bytes of a key or a state")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<T, E> {
        let fits = bytes.len() <= T::MOST;
        fits.then(|| T::of(bytes)).ok_or_else(|| E::invalid_length(bytes.len(), &self))
    }
}

macro_rules! saved_as_bytes {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(self.bytes())
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_bytes(Visitor(PhantomData))
            }
        }
    )*};
}

saved_as_bytes!(Word, WideKey, WideState);
