//! The one message that bad input gets.

use std::{fmt, io};

/// Why a graph could not be read. It displays as the file, the line, the cause and the flag that
/// helps.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    file: Option<String>,
    line: Option<u64>,
    cause: String,
}

/// The class of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system could not open or read an input.
    Io,
    /// An archive or an encoding is truncated or corrupt.
    Corrupt,
    /// The input is in a format that this crate does not read.
    Unsupported,
    /// The input has several readings, and an option must choose.
    Ambiguous,
    /// A line breaks the rules of its format.
    Malformed,
    /// The data contradicts a header, or another file.
    Mismatch,
    /// A line is too long, or there are too many vertices.
    Limit,
    /// An option has a value that makes no sense.
    Options,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, file: None, line: None, cause: cause.into() }))
    }

    /// For a format whose feature was left out of the build.
    #[cfg(not(all(feature = "graphml", feature = "parquet")))]
    pub(crate) fn not_built(format: crate::Format) -> Self {
        Self::new(ErrorKind::Unsupported, format!("this build lacks the feature `{format}`"))
    }

    pub(crate) fn io(error: &io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            Some(ours) => ours.clone(),
            None => Self::new(ErrorKind::Io, error.to_string()),
        }
    }

    pub(crate) fn in_file(mut self, file: &str) -> Self {
        self.0.file = Some(file.to_owned());
        self
    }

    pub(crate) fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Turns a line counted from the start of a block into one counted from the start of the file.
    pub(crate) fn after_lines(mut self, lines: u64) -> Self {
        self.0.line = self.0.line.map(|line| line + lines);
        self
    }

    /// The reverse of [`after_lines`](Self::after_lines).
    pub(crate) fn before_lines(mut self, lines: u64) -> Self {
        self.0.line = self.0.line.map(|line| line - lines);
        self
    }

    pub(crate) fn or_at_line(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The name of the input at fault, if one is.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line at fault, from 1, if one is. In Parquet it is the row.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file() {
            write!(f, "{file}: ")?;
        }
        if let Some(line) = self.line() {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Error {}
