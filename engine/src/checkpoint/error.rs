//! Why a checkpoint could not be stored or read.

use std::{fmt, io};

use super::origin::{FORMAT, Program};

/// Whatever can go wrong with a stored checkpoint.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are cut short or changed, or never were a checkpoint.
    Damaged(&'static str),
    /// It is in this format, from a later release.
    UnknownFormat(u32),
    /// It was saved by this other program, or a later version of this one.
    Foreign(Program),
    /// It was saved on a platform that computes [keys](crate::key) otherwise.
    OtherKeys,
    /// Another store has the folder open.
    Locked,
    /// A stage could not save its keys, or a side output has not got as far.
    Unsaved(crate::Error),
    /// Reading or writing failed.
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(flaw) => write!(f, "the checkpoint is damaged: {flaw}"),
            Self::UnknownFormat(format) => {
                write!(
                    f,
                    "the checkpoint has format {format}, and the latest known here is {FORMAT}"
                )
            }
            Self::Foreign(Program { name, version }) => {
                write!(f, "the checkpoint belongs to version {version} of `{name}`")
            }
            Self::OtherKeys => {
                f.write_str("the checkpoint is from a platform that hashes keys otherwise")
            }
            Self::Locked => f.write_str("another process is using the folder"),
            Self::Unsaved(error) => write!(f, "the checkpoint is not whole, since {error}"),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Self::Io(error) = self { error.source() } else { None }
    }
}
