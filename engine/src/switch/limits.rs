//! What one connection supports. The wire code enforces it, and the errors quote it.

/// The revision of the wire format that is written. It only adds frames to the first.
pub(super) const FORMAT: u8 = 2;
/// The most versions that may be open at once.
pub(super) const MOST_OPEN: usize = 4096;
