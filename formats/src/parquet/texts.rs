//! The texts of a page, with no object for each.

use std::ops::Range;

use bytes::Bytes;

/// Bytes, and where in them each text is.
pub(super) struct Texts(pub Bytes, pub Vec<[u32; 2]>);

impl Texts {
    #[inline(always)]
    pub(super) fn get(&self, at: usize) -> &[u8] {
        let [start, end] = self.1[at];
        &self.0[start as usize..end as usize]
    }

    #[inline(always)]
    pub(super) fn iter(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let bytes = &self.0[..];
        self.1[range].iter().map(move |&[start, end]| &bytes[start as usize..end as usize])
    }
}
