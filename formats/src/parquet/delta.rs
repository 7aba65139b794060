//! Parquet's delta encodings. The crate's decoders allocate for any count that a damaged page states.

use bytes::Bytes;

use super::hybrid::{bits, varint};
use super::texts::Texts;
use super::{Result, damaged};

/// So many integers, each stored as its difference from the one before. It leaves what follows them.
pub(super) fn integers(bytes: &mut &[u8], count: usize) -> Result<Vec<i64>> {
    decode(bytes, count).ok_or_else(|| damaged("a page does not hold the values that it states"))
}

fn decode(bytes: &mut &[u8], count: usize) -> Option<Vec<i64>> {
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
            values.extend((0..len).map(|index| {
                let low = bits(packed, index * width, width.min(32));
                let high =
                    if width > 32 { bits(packed, index * width + 32, width - 32) } else { 0 };
                last =
                    last.wrapping_add(least).wrapping_add(i64::from(high) << 32 | i64::from(low));
                last
            }));
        }
    }
    Some(values)
}

fn signed(bytes: &mut &[u8]) -> Option<i64> {
    varint(bytes).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

/// So many texts: all their lengths, and then all their bytes.
pub(super) fn texts(page: Bytes, count: usize) -> Result<Texts> {
    let mut rest = &page[..];
    let lengths = integers(&mut rest, count)?;
    let mut at = (page.len() - rest.len()) as u32;
    let spans = lengths.into_iter().map(|len| {
        let end = at.checked_add(len as u32).filter(|&end| end as usize <= page.len())?;
        Some([std::mem::replace(&mut at, end), end])
    });
    let spans = spans.collect::<Option<_>>();
    Ok(Texts(page, spans.ok_or_else(|| damaged("a text runs past the end of its page"))?))
}

/// So many texts: how much each shares with the one before, and then the [`texts`] that follow that.
pub(super) fn prefixed_texts(page: Bytes, count: usize) -> Result<Texts> {
    let mut rest = &page[..];
    let prefixes = integers(&mut rest, count)?;
    let suffixes = texts(page.slice(page.len() - rest.len()..), count)?;
    let (mut text, mut spans, mut last) = (Vec::new(), Vec::new(), 0);
    for (prefix, suffix) in prefixes.into_iter().zip(suffixes.iter(0..count)) {
        let (start, prefix) = (text.len(), prefix as u32 as usize);
        if prefix > start - last || start + prefix + suffix.len() > i32::MAX as usize {
            return Err(damaged("a text shares more with the one before it than there is"));
        }
        text.extend_from_within(last..last + prefix);
        text.extend_from_slice(suffix);
        spans.push([start as u32, text.len() as u32]);
        last = start;
    }
    Ok(Texts(text.into(), spans))
}
