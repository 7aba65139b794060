//! A vertex's name, and the order of names.

use std::cmp::Ordering;
use std::fmt;

use crate::Side;
use crate::syntax::{PART_SEPARATOR, decode, is_plain, plain_integer};

/// The name of a vertex. Different vertices never have equal `Name`s, even if they read the same.
///
/// Plain integers (digits with no sign or leading zero) come first, by value and at any size; then
/// other names, by bytes. Ties go by side, and among equal Pajek labels by vertex number.
/// Names with several [parts](Self::parts) are ordered so, part by part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name<'a> {
    spelling: NameForm<'a>,
    side: Option<Side>,
    /// The number of a vertex that has one, which tells equal labels apart.
    number: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum NameForm<'a> {
    Integer(u64),
    /// The digits, after their count, so that longer is greater.
    HugeInteger(usize, &'a [u8]),
    Text(&'a [u8]),
    Parts(NameParts<'a>),
}

/// Parts with a separator between them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct NameParts<'a>(&'a [u8]);

impl<'a> NameParts<'a> {
    fn iter(self) -> impl Iterator<Item = Name<'a>> {
        self.0.split(|&byte| byte == PART_SEPARATOR).map(|part| Name::text(part, None, 0))
    }
}

impl Ord for NameParts<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().cmp(other.iter())
    }
}

impl PartialOrd for NameParts<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<'a> Name<'a> {
    #[inline]
    pub(super) fn integer(value: u64, side: Option<Side>) -> Self {
        Self { spelling: NameForm::Integer(value), side, number: value as u32 }
    }

    pub(super) fn text(text: &'a [u8], side: Option<Side>, number: u32) -> Self {
        let spelling = match plain_integer(text) {
            Some(value) => NameForm::Integer(value),
            None if is_plain(text) => NameForm::HugeInteger(text.len(), text),
            None => NameForm::Text(text),
        };
        Self { spelling, side, number }
    }

    pub(super) fn of_parts(text: &'a [u8], side: Option<Side>) -> Self {
        Self { spelling: NameForm::Parts(NameParts(text)), side, number: 0 }
    }

    /// One name for each of the [columns](crate::Options::columns) that name a vertex together, or
    /// else just this one. Written as a whole, the parts have a `+` between them.
    #[inline]
    pub fn parts(&self) -> impl Iterator<Item = Self> + use<'a> {
        let parts = if let NameForm::Parts(parts) = self.spelling { Some(parts) } else { None };
        let whole = parts.is_none().then_some(*self);
        whole.into_iter().chain(parts.into_iter().flat_map(NameParts::iter))
    }

    /// The value of a plain integer that fits 64 bits.
    #[inline]
    pub fn as_integer(&self) -> Option<u64> {
        if let NameForm::Integer(value) = self.spelling { Some(value) } else { None }
    }

    /// Its bytes, if it has one part and is no plain integer of any size. Such names sort as their bytes do.
    #[inline]
    pub fn as_text(&self) -> Option<&'a [u8]> {
        if let NameForm::Text(text) = self.spelling { Some(text) } else { None }
    }

    /// Appends the name as the input spelled it, less any quoting. UTF-16 comes out as UTF-8.
    #[inline]
    pub fn write_to(&self, out: &mut Vec<u8>) {
        let shown = |&byte: &u8| if byte == PART_SEPARATOR { b'+' } else { byte };
        match self.spelling {
            NameForm::Integer(value) => out.extend(itoa::Buffer::new().format(value).as_bytes()),
            NameForm::HugeInteger(_, text) | NameForm::Text(text) => out.extend(text),
            NameForm::Parts(NameParts(text)) => out.extend(text.iter().map(shown)),
        }
    }

    /// The vertex's side, if the graph is bipartite.
    pub fn side(&self) -> Option<Side> {
        self.side
    }
}

/// A name that is not UTF-8 is shown as Latin-1.
impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.spelling {
            NameForm::Integer(value) => value.fmt(f),
            NameForm::HugeInteger(_, text) | NameForm::Text(text) => f.pad(&decode(text)),
            NameForm::Parts(it) => f.pad(&decode(it.0).replace(char::from(PART_SEPARATOR), "+")),
        }
    }
}
