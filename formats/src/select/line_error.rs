//! What can be wrong with a record.

use crate::syntax::excerpt;
use crate::{Error, ErrorKind};

pub(crate) const SKIP_ADVICE: &str = "; --skip-bad-lines goes on past such lines";

/// One that can be skipped holds no text, so that it costs no allocation.
#[derive(Debug, Clone)]
pub(crate) enum LineError {
    /// Only this record is bad.
    Malformed(&'static str),
    /// The same, unless names are exact.
    Misfit(&'static str),
    MissingColumn(usize),
    OutOfRange {
        number: u64,
        declared: u64,
    },
    /// Skipping the record would hide that the whole file is misread.
    Fatal(ErrorKind, &'static str),
    /// The same, with remedies.
    Refused(Error),
}

impl LineError {
    pub(crate) const NO_VERTEX: Self = Self::Malformed("lacks a vertex number");
    pub(crate) const NO_WEIGHT: Self = Self::Malformed("has no weight");
    pub(crate) const BAD_WEIGHT: Self = Self::Malformed("has a weight that is not a finite number");
    pub(crate) const LONG_WEIGHT: Self = Self::Fatal(
        ErrorKind::Limit,
        "has a whole weight of 2^53 or more, which would be rounded; use a larger unit",
    );
    pub(crate) const NO_NUMBER: Self = Self::Malformed(
        "has no number where --where needs one (a value that --null names fails the condition)",
    );
    pub(crate) const SHORT_MATRIX_ROW: Self =
        Self::Malformed("does not have one entry for each column of the matrix");
    pub(crate) const ROUNDED_ID: Self =
        Self::Malformed("has an id in a floating-point column, too large to have kept its digits");

    pub(crate) fn can_be_skipped(&self) -> bool {
        !matches!(self, Self::Fatal(..) | Self::Refused(_))
    }

    pub(crate) fn describe(&self, line: &[u8]) -> String {
        let line = excerpt(line);
        match self {
            Self::Refused(error) => error.to_string(),
            Self::Malformed(cause) | Self::Misfit(cause) | Self::Fatal(_, cause) => {
                format!("`{line}` {cause}")
            }
            Self::MissingColumn(column) => format!(
                "`{line}` has no column {column} (if the file is misread, see --format and --delimiter)"
            ),
            Self::OutOfRange { number, declared } => format!(
                "`{line}` names vertex {number}, but the header declares 1 to {declared} (if the \
                 file is misread, see --format)"
            ),
        }
    }

    pub(crate) fn into_error(self, line: &[u8]) -> Error {
        let cause = self.describe(line);
        match self {
            Self::Refused(error) => error,
            Self::Misfit(_) => Error::malformed(cause)
                .remedy("skip-bad-lines", "to go on past such lines")
                .remedy("exact-names", "to take it as a name"),
            Self::Fatal(kind, _) => Error::new(kind, cause),
            Self::OutOfRange { .. } => Error::mismatch(cause + SKIP_ADVICE),
            Self::Malformed(_) | Self::MissingColumn(_) => Error::malformed(cause + SKIP_ADVICE),
        }
    }
}
