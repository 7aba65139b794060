//! A vertex name that owns its text.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::number::two_spellings;
use crate::syntax::{decode, usual_spelling};
use crate::{Error, Side};

/// The most bytes that fit beside a length, a side and a tag, in the room that a long name takes anyway.
const INLINE: usize = 21;

/// The name of a vertex in an [`Update`](crate::Update): any bytes. A short one costs no allocation.
///
/// ```
/// use dynpipe_formats::Label;
///
/// assert_ne!(Label::from("7"), Label::from("007"));
/// assert_eq!(Label::from("Oslo").as_bytes(), b"Oslo");
/// ```
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("{:?}", decode(self.as_bytes()))]
pub struct Label(LabelText);

/// Each name has one form, and padding is zero, so equal names are equal values.
#[derive(Clone, PartialEq, Eq)]
enum LabelText {
    Short { is_right: bool, len: u8, bytes: [u8; INLINE] },
    Long { is_right: bool, bytes: Arc<[u8]> },
}

impl Label {
    /// It makes the digits in a register, since copying a few from memory would stall.
    #[inline]
    pub(super) fn of_small(mut number: u32) -> Self {
        let (mut digits, mut len, mut bytes) = (0u128, 0, [0; INLINE]);
        while len == 0 || number > 0 {
            (digits, len, number) =
                (digits << 8 | u128::from(b'0' + (number % 10) as u8), len + 1, number / 10);
        }
        bytes[..16].copy_from_slice(&digits.to_le_bytes());
        Self(LabelText::Short { is_right: false, len, bytes })
    }

    /// The name as the input spelled it, less its quotes. The byte 0x1f stands between the parts of a
    /// name from several columns.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            LabelText::Short { len, bytes, .. } => &bytes[..usize::from(*len)],
            LabelText::Long { bytes, .. } => bytes,
        }
    }

    /// The left, but for a target in a bipartite graph, which differs from the source of the same name.
    pub fn side(&self) -> Side {
        let (LabelText::Short { is_right, .. } | LabelText::Long { is_right, .. }) = self.0;
        if is_right { Side::Right } else { Side::Left }
    }

    /// The same name on this [side](Self::side).
    #[inline]
    #[must_use]
    pub fn on_side(mut self, side: Side) -> Self {
        let (LabelText::Short { is_right, .. } | LabelText::Long { is_right, .. }) = &mut self.0;
        *is_right = side == Side::Right;
        self
    }

    /// Its usual spelling, if that is another: `7` for `007` or `7.0`, lower case for hexadecimal digits, and
    /// UTF-8 for Latin-1.
    pub fn usual_spelling(&self) -> Option<Self> {
        usual_spelling(self.as_bytes()).map(|usual| Self::from(&usual[..]).on_side(self.side()))
    }

    /// The refusal of an input with both names, which have one usual spelling.
    pub fn clash(&self, other: &Self) -> Error {
        two_spellings(self.as_bytes(), other.as_bytes())
    }
}

impl From<&[u8]> for Label {
    #[inline]
    fn from(name: &[u8]) -> Self {
        let mut bytes = [0; INLINE];
        let Some(room) = bytes.get_mut(..name.len()) else {
            return Self(LabelText::Long { is_right: false, bytes: name.into() });
        };
        room.copy_from_slice(name);
        Self(LabelText::Short { is_right: false, len: name.len() as u8, bytes })
    }
}

impl From<&str> for Label {
    fn from(name: &str) -> Self {
        name.as_bytes().into()
    }
}

impl Hash for Label {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}
