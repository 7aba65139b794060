//! Why a switch, a version or a connection failed.

use std::sync::Arc;
use std::{fmt, io};

use super::event::Version;
use super::limits::{FORMAT, MOST_OPEN};
use crate::{Fault, SendError};

/// Whatever can go wrong in this module. Clones are cheap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// This version could not start. Those that were running still are.
    Start(Version, Arc<dyn std::error::Error + Send + Sync>),
    /// This version's state could not be handed over, or the function that should make its heir failed. The
    /// version runs on.
    NoHeir(Version, Arc<dyn std::error::Error + Send + Sync>),
    /// This version failed as it ran. The others go on.
    Failed(Version, crate::Error),
    /// A checkpoint of this version could not be taken or sent on. The version runs on.
    Unsaved(Version, crate::Error),
    /// This version is no longer running. Its outputs tell why.
    Stopped(Version),
    /// This version has not got to the point of a switch in time. After [`inherit`](super::Switch::inherit)
    /// its input stays closed until an heir is tried again, or it is [resumed](super::Switch::resume). Otherwise
    /// nothing has changed.
    TimedOut(Version),
    /// This version is not higher than the one that started before it.
    NotNewer(Version),
    /// This version is not [inheritable](super::Flow::inheritable), or has another generator type.
    NotInheritable(Version),
    /// The switch or the router was dropped before it finished.
    Abandoned,
    /// An event names a version that has not started, or has ended.
    UnknownVersion(Version),
    /// The stream was finished while this version was open.
    StillOpen(Version),
    /// More than 4,096 versions would be open on one connection.
    TooManyVersions,
    /// The peer speaks this revision of the wire format, and we do not.
    UnknownFormat(u8),
    /// A record is longer than the limit.
    #[non_exhaustive]
    Oversized {
        /// Its length in bytes.
        length: usize,
        /// The most that is allowed.
        limit: usize,
    },
    /// The bytes do not follow the wire format.
    Malformed(&'static str),
    /// The connection ended inside a frame.
    Truncated,
    /// The connection ended before the stream was finished.
    Disconnected,
    /// Reading or writing failed in some other way.
    Io(Arc<io::Error>),
}

pub(super) fn check_newer(version: Version, newest: Option<Version>) -> Result<(), Error> {
    if Some(version) > newest { Ok(()) } else { Err(Error::NotNewer(version)) }
}

impl Error {
    pub(super) fn start(version: Version, fault: impl Into<Fault>) -> Self {
        Self::Start(version, fault.into().into())
    }

    pub(super) fn no_heir(version: Version, fault: impl Into<Fault>) -> Self {
        Self::NoHeir(version, fault.into().into())
    }

    /// Why a version has not taken something.
    pub(super) fn of_sending(version: Version, error: SendError) -> Self {
        if let SendError::Full(()) = error {
            Self::TimedOut(version)
        } else {
            Self::Stopped(version)
        }
    }

    pub(super) fn of_io(error: io::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        match error.kind() {
            BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof => Self::Disconnected,
            _ => Self::Io(Arc::new(error)),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start(version, fault) => write!(f, "version {version} could not start: {fault}"),
            Self::NoHeir(version, fault) => write!(f, "version {version} got no heir: {fault}"),
            Self::Failed(version, error) => write!(f, "in version {version}, {error}"),
            Self::Unsaved(version, error) => {
                write!(f, "version {version} has lost a checkpoint: {error}")
            }
            Self::Stopped(version) => write!(f, "version {version} has stopped"),
            Self::TimedOut(version) => {
                write!(f, "version {version} is still draining: are its results being read?")
            }
            Self::NotNewer(version) => {
                write!(f, "version {version} is not higher than the one before it")
            }
            Self::NotInheritable(version) => {
                write!(f, "version {version} has no inheritable pipe of that type")
            }
            Self::Abandoned => f.write_str("the input was dropped before it finished"),
            Self::UnknownVersion(version) => write!(f, "version {version} is not open"),
            Self::StillOpen(version) => {
                write!(f, "the stream was finished while version {version} was open")
            }
            Self::TooManyVersions => write!(f, "more than {MOST_OPEN} versions would be open"),
            Self::UnknownFormat(format) => {
                write!(
                    f,
                    "the peer speaks wire format {format}, and the latest known here is {FORMAT}"
                )
            }
            Self::Oversized { length, limit } => {
                write!(f, "a record of {length} bytes is over the limit of {limit}")
            }
            Self::Malformed(flaw) => write!(f, "the stream is malformed: {flaw}"),
            Self::Truncated => f.write_str("the connection ended inside a frame"),
            Self::Disconnected => f.write_str("the connection ended before the stream did"),
            Self::Io(error) => write!(f, "the connection failed: {error}"),
        }
    }
}

impl std::error::Error for Error {
    // Each cause is part of the message, so the chain goes on from what lies behind it.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Start(_, fault) | Self::NoHeir(_, fault) => fault.source(),
            Self::Failed(_, error) | Self::Unsaved(_, error) => error.source(),
            Self::Io(error) => error.source(),
            _ => None,
        }
    }
}
