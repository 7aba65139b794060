//! A set of vertex ids.

use std::ops::Range;

/// One bit for each id up to the highest in the set.
#[derive(Debug, Default)]
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    /// The set that has the bits of these words, the lowest first.
    pub(crate) fn from_words(words: Vec<u64>) -> Self {
        Self(words)
    }

    /// The words of all ids below a bound.
    pub(crate) fn words_below(&mut self, id_bound: usize) -> &mut [u64] {
        self.0.resize(id_bound.div_ceil(64), 0);
        &mut self.0
    }

    #[inline]
    pub(crate) fn insert(&mut self, id: u32) {
        let word = id as usize / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (id % 64);
    }

    /// Adds the ids of `later`, counted from the end of this set's last word.
    pub(crate) fn append(&mut self, later: &Self) {
        self.0.extend_from_slice(&later.0);
    }

    pub(crate) fn insert_all(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
    }

    /// The ids whose count is not zero.
    pub(crate) fn of_nonzero(counts: &[u32]) -> Self {
        let word = |counts: &[u32]| {
            let mut bytes = [0; 64];
            bytes.iter_mut().zip(counts).for_each(|(byte, &count)| *byte = u8::from(count != 0));
            // The product gathers the low bits of eight bytes in the top one.
            let gather =
                |&bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            bytes.as_chunks().0.iter().rfold(0, |word, bytes| word << 8 | gather(bytes))
        };
        Self(counts.chunks(64).map(word).collect())
    }

    #[inline]
    pub(crate) fn contains(&self, id: u32) -> bool {
        self.0.get(id as usize / 64).is_some_and(|word| word >> (id % 64) & 1 == 1)
    }

    pub(crate) fn len(&self) -> u64 {
        self.0.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    /// The ids in ascending order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        self.within(0..64 * self.0.len())
    }

    /// Those in the words that hold these ids.
    pub(crate) fn within(&self, ids: Range<usize>) -> impl Iterator<Item = u32> {
        let words = (ids.start / 64..).zip(&self.0[ids.start / 64..ids.end.div_ceil(64)]);
        words.flat_map(|(index, &word)| ones(word).map(move |bit| index as u32 * 64 + bit))
    }
}

/// The positions of the bits that are set, in ascending order.
#[inline(always)]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(bit)
    })
}

/// The first eight bytes, as a number that has their order.
pub(crate) fn first_bytes(text: &[u8]) -> u64 {
    u64::from_be_bytes(text.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 8];
        padded[..text.len()].copy_from_slice(text);
        padded
    }))
}
