//! Parquet's encoding of small integers: runs of one value, mixed with groups of eight packed ones.

use super::{Result, damaged};

/// The first `count` integers, of `width` bits each.
pub(super) fn decode(mut bytes: &[u8], width: u32, count: usize) -> Result<Vec<u32>> {
    let cut_short = || damaged("a page has fewer values than its header states");
    if width > u32::BITS {
        return Err(damaged("a page has indices of more than 32 bits"));
    }
    let (mut values, width) = (Vec::new(), width as usize);
    while values.len() < count {
        let header = varint(&mut bytes).ok_or_else(cut_short)?;
        let (len, missing) = ((header >> 1) as usize, count - values.len());
        if header & 1 == 0 {
            let value = bytes.split_off(..width.div_ceil(8)).ok_or_else(cut_short)?;
            values.resize(values.len() + len.min(missing), bits(value, 0, u32::BITS as usize));
        } else {
            // Some writers leave off the padding of the last group.
            let len = len.saturating_mul(8).min(missing);
            let rest = bytes.get((len * width).div_ceil(8)..).ok_or_else(cut_short)?;
            values.extend((0..len).map(|index| bits(bytes, index * width, width)));
            bytes = rest;
        }
    }
    Ok(values)
}

/// Up to 32 bits from this one on, with zeros beyond the end.
#[inline(always)]
pub(super) fn bits(bytes: &[u8], first: usize, width: usize) -> u32 {
    let rest = &bytes[first / 8..];
    let word = match rest.first_chunk() {
        Some(&word) => u64::from_le_bytes(word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    (word >> (first % 8) & ((1 << width) - 1)) as u32
}

pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    let digits = bytes.split_off(..len)?.iter().rev();
    Some(digits.fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

#[test]
fn runs_and_packed_groups_follow_one_another() {
    // Three times 5, and then 0 to 7 in three bits each, as the specification packs them.
    let bytes = [3 << 1, 5, 1 << 1 | 1, 0b1000_1000, 0b1100_0110, 0b1111_1010];
    assert_eq!(decode(&bytes, 3, 11).unwrap(), [5, 5, 5, 0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(decode(&bytes[..5], 3, 8).unwrap(), [5, 5, 5, 0, 1, 2, 3, 4]);
    assert!(decode(&bytes, 3, 12).is_err() && decode(&bytes[..5], 3, 9).is_err());
}
