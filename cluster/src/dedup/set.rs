//! A set of lines that never outgrows its quota, not even while its table is being doubled.

use hashbrown::HashTable;

use super::lines::Status;

const MOST_PAGE_BYTES: usize = 1 << 20;

pub(super) struct LineSet {
    table: HashTable<Entry>,
    /// The lines, end to end. A page is never reallocated.
    pages: Vec<Vec<u8>>,
    page_bytes: usize,
    quota: usize,
    /// Final: a line that was refused is now on a later host, and must not be taken here as well.
    is_full: bool,
}

struct Entry {
    hash: u32,
    page: u32,
    start: u32,
}

/// The table takes its tag from the top bits, and its place from the bottom ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl LineSet {
    pub(super) fn new(quota: u64) -> Self {
        let quota = usize::try_from(quota).unwrap_or(usize::MAX);
        Self { table: HashTable::new(), pages: Vec::new(), page_bytes: 0, quota, is_full: false }
    }

    pub(super) fn bytes(&self) -> usize {
        self.page_bytes + self.table.allocation_size()
    }

    /// `line` ends with its newline, so a stored line that starts with it is equal to it.
    pub(super) fn insert(&mut self, line: &[u8], hash: u32) -> Status {
        let is_same = |entry: &Entry| {
            entry.hash == hash
                && self.pages[entry.page as usize][entry.start as usize..].starts_with(line)
        };
        if self.table.find(widen(hash), is_same).is_some() {
            return Status::Repeat;
        }
        self.is_full = self.is_full || !self.make_room(line.len());
        if self.is_full {
            return Status::Undecided;
        }
        let page = self.pages.len() - 1;
        let entry = Entry { hash, page: page as u32, start: self.pages[page].len() as u32 };
        self.pages[page].extend_from_slice(line);
        self.table.insert_unique(widen(hash), entry, |entry| widen(entry.hash));
        Status::New
    }

    fn make_room(&mut self, length: usize) -> bool {
        let must_double = self.table.len() == self.table.capacity();
        let new_table = if must_double { 2 * self.table.allocation_size() } else { 0 };
        let fits = self.pages.last().is_some_and(|page| page.capacity() - page.len() >= length);
        let new_page = if fits { 0 } else { (self.quota / 64).min(MOST_PAGE_BYTES).max(length) };
        if self.bytes() + new_table + new_page > self.quota {
            return false;
        }
        if !fits {
            self.pages.push(Vec::with_capacity(new_page));
            self.page_bytes += new_page;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_within_its_quota_and_stays_full() {
        let mut set = LineSet::new(10_000);
        // Few hashes, so that lines are told apart by their text.
        let mut insert = |n: u32| set.insert(format!("{n}\n").as_bytes(), n % 7);
        let taken = (1..).take_while(|&n| insert(n) == Status::New).count() as u32;
        assert!(taken > 200, "{taken}");
        assert!((1..=taken).all(|n| insert(n) == Status::Repeat));
        assert!(insert(0) == Status::Undecided);
        assert!(set.bytes() <= 10_000);
    }
}
