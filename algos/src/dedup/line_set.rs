//! A set of lines that knows how much memory it takes.

use hashbrown::{HashTable, hash_table};
use prefetch_index::prefetch_index;

/// The most hashes in a look ahead.
pub(super) const LOOKAHEAD: usize = 64;
/// A new page adds this fraction to the pages so far, within the two limits.
const PAGE_FRACTION: usize = 16;
const LEAST_PAGE_BYTES: usize = 1 << 10;
const MOST_PAGE_BYTES: usize = 1 << 20;

/// Every line ends with its line feed, and comes with its hash.
#[derive(Debug, Default)]
pub(super) struct LineSet {
    table: HashTable<Slot>,
    /// The lines, end to end. A page is never reallocated, so growing copies no text.
    pages: Vec<Vec<u8>>,
    page_bytes: usize,
}

#[derive(Debug)]
struct Slot {
    hash: u32,
    page: u32,
    start: u32,
}

impl Slot {
    #[inline]
    fn is(&self, line: &[u8], hash: u32, pages: &[Vec<u8>]) -> bool {
        // The line feed makes a stored line that starts with `line` equal to it.
        self.hash == hash && pages[self.page as usize][self.start as usize..].starts_with(line)
    }
}

/// The table takes its tag from the top bits of 64, and its position from the bottom ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The size of the page that a line needs, or 0 if it fits the last one.
#[inline]
fn new_page_for(length: usize, pages: &[Vec<u8>], page_bytes: usize) -> usize {
    if pages.last().is_some_and(|page| page.capacity() - page.len() >= length) {
        return 0;
    }
    (page_bytes / PAGE_FRACTION).clamp(LEAST_PAGE_BYTES, MOST_PAGE_BYTES).max(length)
}

impl LineSet {
    /// Adds a line, and says whether it is new.
    #[inline]
    pub(super) fn insert(&mut self, line: &[u8], hash: u32) -> bool {
        let Self { table, pages, page_bytes } = self;
        let entry = table.entry(widen(hash), |it| it.is(line, hash, pages), |it| widen(it.hash));
        let hash_table::Entry::Vacant(vacant) = entry else { return false };
        if let new_page @ 1.. = new_page_for(line.len(), pages, *page_bytes) {
            pages.push(Vec::with_capacity(new_page));
            *page_bytes += new_page;
        }
        let page = pages.len() - 1;
        vacant.insert(Slot { hash, page: page as u32, start: pages[page].len() as u32 });
        pages[page].extend_from_slice(line);
        true
    }

    pub(super) fn len(&self) -> usize {
        self.table.len()
    }

    /// The memory that it takes. A table that is about to double counts as doubled, and half of it is
    /// added for the moment in which both are held.
    pub(super) fn bytes_soon(&self) -> usize {
        let (table, is_filling) =
            (self.table.allocation_size(), 8 * self.len() > 7 * self.table.capacity());
        self.page_bytes + if is_filling { table * 5 / 2 } else { table }
    }

    /// Its lines, in blocks.
    pub(super) fn into_pages(self) -> Vec<Vec<u8>> {
        self.pages
    }

    /// Fetches the stored lines that probably have these hashes, of which there are at most
    /// [`LOOKAHEAD`]. Each step has a short loop of its own, so that its cache misses overlap.
    #[inline]
    pub(super) fn prefetch(&self, hashes: impl Iterator<Item = u32>) {
        let (mut buckets, mut count) = ([0; LOOKAHEAD], 0);
        for hash in hashes {
            let likely = self.table.iter_hash_buckets(widen(hash)).next();
            buckets[count] = likely.unwrap_or(0);
            count += usize::from(likely.is_some());
        }
        for entry in buckets[..count].iter().filter_map(|&bucket| self.table.get_bucket(bucket)) {
            let (page, start) = (&self.pages[entry.page as usize], entry.start as usize);
            // A comparison loads whole vectors, which often reach into the next cache line.
            [start, start + 31].into_iter().for_each(|at| prefetch_index(page, at));
        }
    }
}

#[test]
fn lines_of_one_hash_are_told_apart() {
    let line = |n: u32| format!("{n:0width$}\n", width = if n == 50 { 5000 } else { 1 });
    let mut set = LineSet::default();
    for n in 0..2000 {
        assert!(set.insert(line(n).as_bytes(), n % 7));
    }
    assert!((0..2000).all(|n| !set.insert(line(n).as_bytes(), n % 7)));
}
