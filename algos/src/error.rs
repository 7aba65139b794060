//! Why a job gave no answer.

use std::path::PathBuf;
use std::{fmt, io};

/// Why a job gave no answer.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The graph could not be read, or is malformed.
    Input(dynpipe_formats::Error),
    /// A reader or a writer of the caller's failed.
    Io(io::Error),
    /// The pipeline could not start, or was cut short.
    Engine(dynpipe::Error),
    /// The job was [cancelled](crate::JobControl::cancel).
    Cancelled,
    /// The [state](crate::live::State) in this folder could not be read or saved.
    State(PathBuf, dynpipe::checkpoint::Error),
    /// The job outgrew its [memory](crate::Runner::memory), and the disk failed it.
    TempFile(TempFileError),
    /// What was asked does not fit the graph, for this reason.
    Query(String),
}

/// A temporary file could not be made, written or read.
#[derive(Debug)]
#[non_exhaustive]
pub struct TempFileError {
    /// Where it was to be.
    pub folder: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

impl From<dynpipe_formats::Error> for Error {
    fn from(error: dynpipe_formats::Error) -> Self {
        Self::Input(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let other = |error: io::Error| error.downcast().map_or_else(Self::Io, Self::TempFile);
        error.downcast().map_or_else(other, Self::Input)
    }
}

impl From<dynpipe::Error> for Error {
    /// Bad input is the same error whichever stage met it.
    fn from(error: dynpipe::Error) -> Self {
        let failed = error.fault().downcast_ref::<io::Error>();
        let cause = failed.and_then(io::Error::get_ref).unwrap_or(error.fault());
        if let Some(input) = cause.downcast_ref::<dynpipe_formats::Error>() {
            return Self::Input(input.clone());
        }
        match failed {
            Some(failed) => Self::Io(io::Error::new(failed.kind(), failed.to_string())),
            None => Self::Engine(error),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(error) => error.fmt(f),
            Self::Io(error) => error.fmt(f),
            Self::Engine(error) => error.fmt(f),
            Self::Cancelled => f.write_str("the job was cancelled"),
            Self::State(folder, error) => write!(f, "{}: {error}", folder.display()),
            Self::TempFile(error) => error.fmt(f),
            Self::Query(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Input(error) => error.source(),
            Self::Io(error) => error.source(),
            Self::Engine(error) => error.source(),
            Self::State(_, error) => error.source(),
            Self::Cancelled | Self::TempFile(_) | Self::Query(_) => None,
        }
    }
}

impl fmt::Display for TempFileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { folder, cause } = self;
        write!(
            f,
            "the job outgrew its memory, and a temporary file in {} failed: {cause}",
            folder.display()
        )
    }
}

impl std::error::Error for TempFileError {}
