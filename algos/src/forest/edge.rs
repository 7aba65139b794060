//! An edge with its weight, as one number.

use dynpipe_formats::Edge;

const SIGN: u64 = 1 << 63;

/// Ordered by weight, then by the lesser end, and then by the greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Weighted(u128);

impl Weighted {
    pub(super) fn to_bytes(self) -> [u8; 16] {
        self.0.to_le_bytes()
    }

    pub(super) fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(u128::from_le_bytes(bytes))
    }

    /// Below every edge.
    pub(super) const LEAST: Self = Self(0);

    #[inline]
    pub(crate) fn new(ends: Edge, weight: f64) -> Self {
        // Adding zero turns −0 into 0. The bits of a negative number fall as it rises.
        let bits = (weight + 0.0).to_bits();
        let order = if bits & SIGN == 0 { bits | SIGN } else { !bits };
        Self(u128::from(order) << 64).with_ends(ends)
    }

    #[inline]
    pub(crate) fn with_ends(self, [a, b]: Edge) -> Self {
        Self(self.0 >> 64 << 64 | u128::from(a.min(b)) << 32 | u128::from(a.max(b)))
    }

    /// The lesser comes first.
    #[inline]
    pub(crate) fn ends(self) -> Edge {
        [(self.0 >> 32) as u32, self.0 as u32]
    }

    #[inline]
    pub(crate) fn weight(self) -> f64 {
        let order = (self.0 >> 64) as u64;
        f64::from_bits(if order & SIGN == 0 { !order } else { order ^ SIGN })
    }
}
