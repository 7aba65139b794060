//! The columns that say whether a row adds its edge or removes it.

use super::{Cell, LineError};
use crate::syntax::{boolean, float, integer, may_delete, operation, simplify, words};

/// How a column says whether a row's edge is added or removed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Operations {
    /// Each cell is a word such as `insert` or `delete`.
    Words,
    /// A word such as `delete` removes, and anything else adds.
    Removals,
    /// Only a word that can mean little else removes, and the sample has none.
    Deletions,
    /// True removes.
    Flags,
    /// A time removes, unless it stands for none.
    Times,
}

impl Operations {
    /// How a column of this name is read, unless its cells show more.
    pub(crate) fn by_name(name: &[u8]) -> Option<Self> {
        match &*simplify(name) {
            "deleted" | "isdeleted" | "removed" | "isremoved" => Some(Self::Flags),
            "deletedat" | "deletedon" | "removedat" | "removedon" => Some(Self::Times),
            _ if Self::is_tools(name) => Some(Self::Flags),
            "op" | "operation" => Some(Self::Removals),
            name if Self::tells_of_change(name) => Some(Self::Deletions),
            name => ["type", "kind", "status", "state"]
                .iter()
                .any(|word| name.ends_with(word))
                .then_some(Self::Deletions),
        }
    }

    /// Whether it is the flag that a tool adds to a table, as `_fivetran_deleted` is.
    pub(crate) fn is_tools(name: &[u8]) -> bool {
        name.starts_with(b"_")
            && name.ends_with(b"_deleted")
            && simplify(name).len() > "isdeleted".len()
    }

    pub(crate) fn tells_of_change(name: &str) -> bool {
        ["action", "change", "event", "update", "operation"].iter().any(|word| name.contains(word))
    }

    /// Whether a text removes its edge. One that would be a bad line does not.
    pub(crate) fn removes(self, text: &[u8]) -> bool {
        self.is_removal(Cell::Text(text)).unwrap_or(false)
    }

    pub(super) fn is_removal(self, cell: Cell<'_>) -> Result<bool, LineError> {
        let word = cell.to_bytes();
        match (self, operation(&word)) {
            (Self::Flags, _) => Ok(boolean(&word).unwrap_or_else(|| float(&word) == Some(1.0))),
            (Self::Times, _) => Ok(is_set(&word)),
            (Self::Deletions, is_insert) => Ok(is_insert == Some(false) && may_delete(&word)),
            (Self::Words, None) if !word.is_empty() => Err(LineError::Malformed(
                "has an operation that is neither an insert nor a delete (--where on its column chooses the rows)",
            )),
            (_, is_insert) => Ok(is_insert == Some(false)),
        }
    }
}

/// Whether a cell has a time. Where a column cannot be null, a 0 or a date such as 1970-01-01 or 9999-12-31 stands for none.
fn is_set(time: &[u8]) -> bool {
    if let Some(number) = float(time) {
        // The last is the end of the year 9999 in Unix time.
        return number > 0.0
            && !words(b"00010101 19000101 19700101 9999 253402")
                .any(|start| time.starts_with(start));
    }
    // The offset of a zone has four digits too, but is below 1500.
    let numbers = time.split(|byte| !byte.is_ascii_digit()).filter(|it| matches!(it.len(), 4 | 8));
    match numbers.filter_map(|it| integer(&it[..4])).find(|year| matches!(year, 1 | 1500..)) {
        Some(year) => (1971..2200).contains(&year),
        None => time.iter().any(|byte| matches!(byte, b'1'..=b'9')),
    }
}
