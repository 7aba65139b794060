//! Keys and states as CBOR (RFC 8949), which says what each value is.
//!
//! The bytes are minicbor's. The mapping from serde is ours, because the usual ones do not give a value
//! back as it was: they read `Some(None)` as `None`, round an `f64` into an `f32`, and drop a field
//! that has no place. docs/checkpoints.md defines it.

mod read;
mod write;

use std::fmt;

use minicbor::data::Tag;

pub(crate) use self::read::{read, read_whole};
pub(crate) use self::write::write;

/// Stands for `Some` where the value after it could be taken for `None`. It is not registered.
const SOME: Tag = Tag::new(0x536f);
/// Reading takes stack for each level, so a deeper value is neither written nor read.
const MOST_LEVELS: u32 = 128;

#[inline]
fn deeper(depth: u32) -> Result<u32, Error> {
    match depth {
        MOST_LEVELS.. => Err(Error::of(format_args!("a value has more than {MOST_LEVELS} levels"))),
        _ => Ok(depth + 1),
    }
}

#[derive(Debug)]
struct Error(Box<str>);

impl Error {
    #[cold]
    fn of(cause: impl fmt::Display) -> Self {
        Self(cause.to_string().into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::of(message)
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::of(message)
    }
}

impl From<minicbor::decode::Error> for Error {
    fn from(error: minicbor::decode::Error) -> Self {
        Self::of(error)
    }
}

impl<E: fmt::Display> From<minicbor::encode::Error<E>> for Error {
    fn from(error: minicbor::encode::Error<E>) -> Self {
        Self::of(error)
    }
}
