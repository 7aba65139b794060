//! NEXMark, word count and the Yahoo benchmark, each as a pipeline and as a plain loop. The crate
//! `dynpipe-bench` compiles this module too, and sets its peers beside them.

pub(crate) mod inputs;
pub(crate) mod methods;
pub(crate) mod plain;

/// The items in a slice of the input.
pub(crate) const SLICE: usize = 4096;
/// In milliseconds.
pub(crate) const WINDOW: i64 = 10_000;
pub(crate) const SLIDE: i64 = 2_000;
/// The auctions that q3 asks for.
const CATEGORY: u32 = 10;

/// The value of one result. Answers are sums of these, since the peers keep no order between keys.
#[inline]
pub(crate) fn mix(key: u64, value: u64) -> u64 {
    (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ value).wrapping_mul(0xD1B5_4A32_D192_ED03)
}
