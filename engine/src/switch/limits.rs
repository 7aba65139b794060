//! What one connection supports. The wire code enforces it, and the errors quote it.

/// The only revision of the wire format.
pub(super) const FORMAT: u8 = 1;
/// The most versions that may be open at once.
pub(super) const MOST_OPEN: usize = 4096;
