//! Parquet's encodings of values.
//!
//! The crate's decoders would make an object of each name, hide which entry of a dictionary it was, and allocate
//! for any count that a damaged page states.

use std::ops::Range;

use bytes::Bytes;
use parquet::basic::Encoding;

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

/// So many values of a column, none of them null.
pub(super) struct Encoded {
    pub bytes: Bytes,
    pub encoding: Encoding,
    pub count: usize,
}

impl Encoded {
    /// The values that have this many bytes each, one after the other.
    fn fixed(self, width: usize) -> Option<Bytes> {
        let Self { bytes, encoding, count } = self;
        let stride = bytes.len().checked_div(width).filter(|&stride| count <= stride)?;
        let gather = |value| bytes[value..].iter().step_by(stride).take(width).copied();
        match encoding {
            Encoding::PLAIN => Some(bytes.slice(..count * width)),
            Encoding::BYTE_STREAM_SPLIT => Some((0..count).flat_map(gather).collect()),
            _ => None,
        }
    }

    pub(super) fn numbers<const N: usize, T>(self, read: impl Fn([u8; N]) -> T) -> Option<Vec<T>> {
        Some(self.fixed(N)?.as_chunks().0.iter().copied().map(read).collect())
    }

    /// Deltas are summed in 64 bits, and cut to the `N` bytes that `read` takes.
    pub(super) fn integers<const N: usize>(
        self,
        read: impl Fn([u8; N]) -> i64,
    ) -> Option<Vec<i64>> {
        if self.encoding != Encoding::DELTA_BINARY_PACKED {
            return self.numbers(read);
        }
        let values = deltas(&mut &self.bytes[..], self.count)?;
        values
            .into_iter()
            .map(|value| value.to_le_bytes().first_chunk().copied().map(&read))
            .collect()
    }

    pub(super) fn booleans(self) -> Option<Vec<u32>> {
        let Self { bytes, encoding, count } = self;
        match encoding {
            Encoding::RLE => hybrid(bytes.get(4..)?, 1, count),
            Encoding::PLAIN if count <= 8 * bytes.len() => {
                Some((0..count).map(|at| bits(&bytes, at, 1)).collect())
            }
            _ => None,
        }
    }

    /// `width` is that of each, if it is fixed.
    pub(super) fn texts(self, width: Option<u32>) -> Option<Texts> {
        let (count, mut rest) = (self.count, &self.bytes[..]);
        match (self.encoding, width) {
            (Encoding::DELTA_BYTE_ARRAY, _) => prefixed_texts(&self.bytes, count),
            // More bytes than values show damage, but fastparquet pads its pages with zeros.
            (_, Some(width))
                if rest.get(count.checked_mul(width as usize)?..)?.iter().any(|&it| it != 0) =>
            {
                None
            }
            (_, Some(width)) => {
                adjacent(self.fixed(width as usize)?, (0..count).map(|_| width.into()))
            }
            (Encoding::DELTA_LENGTH_BYTE_ARRAY, _) => delta_texts(&self.bytes, rest, count),
            // Each has its length in four bytes before it.
            (Encoding::PLAIN, _) => {
                let mut spans = Vec::with_capacity(count.min(rest.len() / 4));
                for _ in 0..count {
                    let len = u32::from_le_bytes(*rest.first_chunk()?);
                    rest = rest[4..].get(len as usize..)?;
                    let end = (self.bytes.len() - rest.len()) as u32;
                    spans.push([end - len, end]);
                }
                Some(Texts(self.bytes, spans))
            }
            _ => None,
        }
    }
}

fn adjacent(bytes: Bytes, lengths: impl IntoIterator<Item = i64>) -> Option<Texts> {
    let mut at = 0u32;
    let spans = lengths.into_iter().map(|len| {
        let end = at.checked_add(len as u32).filter(|&end| end as usize <= bytes.len())?;
        Some([std::mem::replace(&mut at, end), end])
    });
    spans.collect::<Option<_>>().map(|spans| Texts(bytes, spans))
}

/// So many texts in the rest of a page: all their lengths, and then all their bytes.
fn delta_texts(page: &Bytes, mut rest: &[u8], count: usize) -> Option<Texts> {
    let lengths = deltas(&mut rest, count)?;
    adjacent(page.slice_ref(rest), lengths)
}

/// So many texts: how much each shares with the one before, and then the texts that follow that.
fn prefixed_texts(page: &Bytes, count: usize) -> Option<Texts> {
    let mut rest = &page[..];
    let (prefixes, suffixes) = (deltas(&mut rest, count)?, delta_texts(page, rest, count)?);
    let (mut text, mut spans, mut last) = (Vec::new(), Vec::new(), 0);
    for (prefix, suffix) in prefixes.into_iter().zip(suffixes.iter(0..count)) {
        let (start, prefix) = (text.len(), prefix as u32 as usize);
        (prefix <= start - last && start + prefix + suffix.len() <= i32::MAX as usize)
            .then_some(())?;
        text.extend_from_within(last..last + prefix);
        text.extend_from_slice(suffix);
        spans.push([start as u32, text.len() as u32]);
        last = start;
    }
    Some(Texts(text.into(), spans))
}

/// So many integers, each stored as its difference from the one before. It leaves what follows them.
fn deltas(bytes: &mut &[u8], count: usize) -> Option<Vec<i64>> {
    if count == 0 {
        return Some(Vec::new());
    }
    let [block_len, parts, stated] = [(); 3].map(|()| u32::try_from(varint(bytes)?).ok());
    let (part_len, parts) = (block_len?.checked_div(parts?)? as usize, parts? as usize);
    (stated? as usize == count && part_len > 0 && part_len.is_multiple_of(8)).then_some(())?;
    let mut last = signed(bytes)?;
    let mut values = vec![last];
    while values.len() < count {
        let least = signed(bytes)?;
        for &width in bytes.split_off(..parts)? {
            let (len, width) = (part_len.min(count - values.len()), usize::from(width));
            if len == 0 {
                break;
            }
            let packed = bytes.split_off(..(part_len / 8).checked_mul(width)?.min(bytes.len()))?;
            (width <= 64 && len * width <= 8 * packed.len()).then_some(())?;
            values.extend((0..len).map(|index| index * width).map(|at| {
                let high = if width > 32 { bits(packed, at + 32, width - 32) } else { 0 };
                let delta = i64::from(high) << 32 | i64::from(bits(packed, at, width.min(32)));
                last = last.wrapping_add(least).wrapping_add(delta);
                last
            }));
        }
    }
    Some(values)
}

pub(super) fn signed(bytes: &mut &[u8]) -> Option<i64> {
    varint(bytes).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

/// The first `count` integers of `width` bits, in runs of one value mixed with groups of eight packed ones.
pub(super) fn hybrid(mut bytes: &[u8], width: u32, count: usize) -> Option<Vec<u32>> {
    let (mut values, width) = (Vec::new(), (width <= u32::BITS).then_some(width as usize)?);
    while values.len() < count {
        let header = varint(&mut bytes)?;
        let (len, missing) = ((header >> 1) as usize, count - values.len());
        if header & 1 == 0 {
            let value = bits(bytes.split_off(..width.div_ceil(8))?, 0, 32);
            values.resize(values.len() + len.min(missing), value);
        } else {
            // Some writers leave off the padding of the last group.
            let len = len.saturating_mul(8).min(missing);
            let rest = bytes.get((len * width).div_ceil(8)..)?;
            values.extend((0..len).map(|index| bits(bytes, index * width, width)));
            bytes = rest;
        }
    }
    Some(values)
}

/// Up to 32 bits from this one on, with zeros beyond the end.
#[inline(always)]
fn bits(bytes: &[u8], first: usize, width: usize) -> u32 {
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
    assert_eq!(hybrid(&bytes, 3, 11).unwrap(), [5, 5, 5, 0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(hybrid(&bytes[..5], 3, 8).unwrap(), [5, 5, 5, 0, 1, 2, 3, 4]);
    assert!(hybrid(&bytes, 3, 12).is_none() && hybrid(&bytes[..5], 3, 9).is_none());
}
