//! Eight bytes at a time in an ordinary register. The first byte is the least significant.

const ONES: u64 = 0x0101_0101_0101_0101;
const HIGH: u64 = 0x80 * ONES;
pub(crate) const ZEROS: u64 = b'0' as u64 * ONES;

#[inline(always)]
pub(crate) fn load(text: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*text.get(at..)?.first_chunk()?))
}

/// The offset of the first byte that is below `limit` or equal to `other`, or else 8.
#[inline(always)]
pub(crate) fn find(word: u64, limit: u8, other: u8) -> usize {
    // A borrow can only mark bytes after a true match.
    let below = |word: u64, limit: u8| word.wrapping_sub(u64::from(limit) * ONES) & !word;
    let marks = below(word, limit) | below(word ^ (u64::from(other) * ONES), 1);
    (marks & HIGH).trailing_zeros() as usize / 8
}

/// A bit for each byte, where each byte is 0 or 1.
#[inline(always)]
pub(crate) fn low_bits(word: u64) -> u64 {
    word.wrapping_mul(0x0102_0408_1020_4080) >> 56
}

/// How many digits the word starts with.
#[inline(always)]
pub(crate) fn count_digits(word: u64) -> usize {
    let values = word ^ ZEROS;
    ((values.wrapping_add(0x76 * ONES) | values) & HIGH).trailing_zeros() as usize / 8
}

/// The number that the first `len` bytes spell, which are 1 to 8 digits.
#[inline(always)]
pub(crate) fn value(word: u64, len: usize) -> u32 {
    let digits = (word ^ ZEROS) << (64 - 8 * len);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}
