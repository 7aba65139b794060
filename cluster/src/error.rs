//! Why a run over several hosts gave no answer.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The list of hosts, the index, the secret or the options for reading cannot be used.
    Setup,
    /// A host did not join in time, or was turned away.
    Missing,
    /// A host died or fell silent.
    Lost,
    /// A pipe has used the memory budget of every host.
    Full,
    /// The input, a stage, the output or the system failed on some host.
    Failed,
}

/// Why a run gave no answer. Every host that is still there is told the same.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    host: Option<usize>,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, host: Option<usize>, message: String) -> Self {
        Self { kind, host, message }
    }

    pub(crate) fn setup(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Setup, None, message.into())
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The index of the host where it went wrong.
    pub fn host(&self) -> Option<usize> {
        self.host
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// An [`Error`] on its way to another host, so that its encoding is no part of the API.
#[derive(Serialize, Deserialize)]
pub(crate) struct SerializedError(#[serde(with = "Fields")] pub(crate) Error);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Error")]
struct Fields {
    #[serde(with = "Kinds")]
    kind: ErrorKind,
    host: Option<usize>,
    message: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ErrorKind")]
enum Kinds {
    Setup,
    Missing,
    Lost,
    Full,
    Failed,
}

/// Nothing more can be sent, since the run is over. [`Cluster::run`](crate::Cluster::run) tells why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stopped;

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the run has stopped")
    }
}

impl std::error::Error for Stopped {}
