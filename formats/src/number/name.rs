//! A vertex's name, and the order of names.

use std::cmp::Ordering;
use std::fmt;

use crate::Side;
use crate::syntax::{decode, is_plain, plain_integer};

/// The name of a vertex. Different vertices never have equal `Name`s, even if they read the same.
///
/// Plain integers (digits with no sign or leading zero) come first, by value and at any size; then
/// other names, by bytes. Ties go by side, and among equal Pajek labels by vertex number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name<'a> {
    spelling: Spelling<'a>,
    side: Option<Side>,
    /// The number of a vertex that has one, which tells equal labels apart.
    number: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Spelling<'a> {
    Integer(u64),
    HugeInteger(Digits<'a>),
    Text(&'a [u8]),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Digits<'a>(&'a [u8]);

impl Ord for Digits<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), self.0).cmp(&(other.0.len(), other.0))
    }
}

impl PartialOrd for Digits<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<'a> Name<'a> {
    #[inline]
    pub(super) fn integer(value: u64, side: Option<Side>) -> Self {
        Self { spelling: Spelling::Integer(value), side, number: value as u32 }
    }

    pub(super) fn text(text: &'a [u8], side: Option<Side>, number: u32) -> Self {
        let spelling = match plain_integer(text) {
            Some(value) => Spelling::Integer(value),
            None if is_plain(text) => Spelling::HugeInteger(Digits(text)),
            None => Spelling::Text(text),
        };
        Self { spelling, side, number }
    }

    /// Appends the name as the input spelled it, less any quoting. UTF-16 comes out as UTF-8.
    #[inline]
    pub fn write_to(&self, out: &mut Vec<u8>) {
        match self.spelling {
            Spelling::Integer(value) => {
                out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes())
            }
            Spelling::HugeInteger(Digits(text)) | Spelling::Text(text) => {
                out.extend_from_slice(text)
            }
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
            Spelling::Integer(value) => value.fmt(f),
            Spelling::HugeInteger(Digits(text)) | Spelling::Text(text) => f.pad(&decode(text)),
        }
    }
}
