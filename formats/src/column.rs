//! How the caller names a column.

use std::str::FromStr;

use crate::Error;

/// A column of a table. Digits parse as a number, and anything else as a name.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Column {
    /// By position, from 1.
    Number(usize),
    /// By its name in the header, in any letter case.
    Name(String),
}

impl Column {
    /// The columns that a name such as `table+id` or `1+2` joins.
    pub(crate) fn parts(&self) -> Option<Vec<Self>> {
        let Self::Name(name) = self else { return None };
        name.contains('+').then(|| name.split('+').map(|part| part.parse().ok()).collect())?
    }

    pub(crate) fn is_positional(&self) -> bool {
        matches!(self, Self::Number(_))
            || self.parts().is_some_and(|parts| parts.iter().all(Self::is_positional))
    }
}

impl FromStr for Column {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text.trim(), text.trim().parse()) {
            ("", _) | (_, Ok(0)) => Err(Error::options("a column is a name, or a number from 1")),
            (_, Ok(number)) => Ok(Self::Number(number)),
            (name, Err(_)) => Ok(Self::Name(name.to_owned())),
        }
    }
}
