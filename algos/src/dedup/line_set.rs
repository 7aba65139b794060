//! A set of lines that knows how much memory it takes.

use hashbrown::{HashTable, hash_table};
use prefetch_index::prefetch_index;

/// The most hashes in a look ahead.
pub(super) const LOOKAHEAD: usize = 64;
/// A new page adds this fraction to the pages so far, within the two limits.
const PAGE_FRACTION: usize = 16;
const LEAST_PAGE_BYTES: usize = 1 << 10;
const MOST_PAGE_BYTES: usize = 1 << 20;
/// At least what the first table takes.
const FIRST_TABLE_BYTES: usize = 128;

/// Every line ends with its line feed, and comes with its hash.
#[derive(Debug, Default)]
pub struct LineSet {
    table: HashTable<Entry>,
    /// The lines, end to end. A page is never reallocated, so growing copies no text.
    pages: Vec<Vec<u8>>,
    page_bytes: usize,
}

#[derive(Debug)]
struct Entry {
    hash: u32,
    page: u32,
    start: u32,
}

impl Entry {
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
    /// Whether the line has been inserted.
    pub fn contains(&self, line: &[u8], hash: u32) -> bool {
        self.table.find(widen(hash), |entry| entry.is(line, hash, &self.pages)).is_some()
    }

    /// Adds a line, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, line: &[u8], hash: u32) -> bool {
        let Self { table, pages, page_bytes } = self;
        let entry = table.entry(widen(hash), |it| it.is(line, hash, pages), |it| widen(it.hash));
        let hash_table::Entry::Vacant(vacant) = entry else { return false };
        if let new_page @ 1.. = new_page_for(line.len(), pages, *page_bytes) {
            pages.push(Vec::with_capacity(new_page));
            *page_bytes += new_page;
        }
        let page = pages.len() - 1;
        vacant.insert(Entry { hash, page: page as u32, start: pages[page].len() as u32 });
        pages[page].extend_from_slice(line);
        true
    }

    /// The memory that it takes now.
    pub fn bytes(&self) -> usize {
        self.page_bytes + self.table.allocation_size()
    }

    /// The most that it takes while a line of this length is inserted. A table that doubles is held
    /// in both sizes for a moment.
    pub fn bytes_during_insert(&self, length: usize) -> usize {
        let is_full = self.table.len() == self.table.capacity();
        let doubled = FIRST_TABLE_BYTES.max(2 * self.table.allocation_size());
        let new_page = new_page_for(length, &self.pages, self.page_bytes);
        self.bytes() + new_page + if is_full { doubled } else { 0 }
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
fn lines_of_one_hash_are_told_apart_and_memory_is_as_predicted() {
    let line = |n: u32| format!("{n:0width$}\n", width = if n == 50 { 5000 } else { 1 });
    let mut set = LineSet::default();
    for n in 0..2000 {
        let predicted = set.bytes_during_insert(line(n).len());
        assert!(!set.contains(line(n).as_bytes(), n % 7) && set.insert(line(n).as_bytes(), n % 7));
        assert!(set.bytes() <= predicted);
    }
    assert!((0..2000).all(|n| !set.insert(line(n).as_bytes(), n % 7)));
}
