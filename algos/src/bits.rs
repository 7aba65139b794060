//! A set of vertex ids.

/// One bit for each id up to the highest in the set.
#[derive(Debug, Default)]
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    /// The set that has the bits of these words, the lowest first.
    pub(crate) fn from_words(words: Vec<u64>) -> Self {
        Self(words)
    }

    #[inline]
    pub(crate) fn insert(&mut self, id: u32) {
        self.insert_new(id);
    }

    /// Tells whether the id was new.
    #[inline]
    pub(crate) fn insert_new(&mut self, id: u32) -> bool {
        let (word, bit) = (id as usize / 64, 1 << (id % 64));
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        let is_new = self.0[word] & bit == 0;
        self.0[word] |= bit;
        is_new
    }

    /// Adds the ids of `later`, counted from the end of this set's last word.
    pub(crate) fn append(&mut self, later: &Self) {
        self.0.extend_from_slice(&later.0);
    }

    pub(crate) fn insert_all(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
    }

    /// Adds each id whose count is not zero.
    pub(crate) fn insert_nonzero(&mut self, counts: &[u32]) {
        self.0.resize(self.0.len().max(counts.len().div_ceil(64)), 0);
        for (word, counts) in self.0.iter_mut().zip(counts.chunks(64)) {
            let bits = counts.iter().enumerate();
            *word |= bits.fold(0, |word, (bit, &count)| word | u64::from(count != 0) << bit);
        }
    }

    #[inline]
    pub(crate) fn contains(&self, id: u32) -> bool {
        self.0.get(id as usize / 64).is_some_and(|word| word >> (id % 64) & 1 == 1)
    }

    #[inline]
    pub(crate) fn prefetch(&self, id: u32) {
        prefetch_index::prefetch_index(&self.0, id as usize / 64);
    }

    pub(crate) fn len(&self) -> u64 {
        self.0.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    /// The ids in ascending order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        let words = self.0.iter().enumerate();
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
