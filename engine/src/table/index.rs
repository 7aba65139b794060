//! From a key's hash to its slot.
//!
//! The index is a row of small hash tables, called pages, and grows by splitting one page at a time
//! (linear hashing). The low bits of a hash choose the page, and the high bits the place in it. A
//! general-purpose map would not do: it rehashes everything at once, and cannot be fetched ahead.

use std::mem;

use prefetch_index::prefetch_index;

/// The mean number of keys in a page.
const KEYS_PER_PAGE: usize = 4096;

/// A hash in the high half, and its slot plus one in the low half. An empty cell is zero.
type Cell = u64;

fn cell(hash: u32, slot: usize) -> Cell {
    u64::from(hash) << 32 | (slot as u64 + 1)
}

fn hash_of(cell: Cell) -> u32 {
    (cell >> 32) as u32
}

/// Open addressing with linear probing. The number of cells is a power of two, and some are empty.
struct Page {
    cells: Box<[Cell]>,
    len: usize,
}

impl Page {
    fn of(cells: &[Cell], capacity: usize) -> Self {
        let mut page = Self { cells: vec![0; capacity].into(), len: 0 };
        cells.iter().for_each(|&cell| page.insert(cell));
        page
    }

    /// The full cells that pass a test, gathered without a branch that could not be predicted.
    fn select(&self, passes: impl Fn(Cell) -> bool) -> Vec<Cell> {
        let (mut selected, mut count) = (vec![0; self.len + 1], 0);
        for &cell in &self.cells {
            selected[count] = cell;
            count += usize::from((cell != 0) & passes(cell));
        }
        selected.truncate(count);
        selected
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.cells.len() as u64) >> 32) as usize
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        (at + 1) & (self.cells.len() - 1)
    }

    /// The first cell from the home of `hash` on that is empty or passes the test.
    #[inline]
    fn probe(&self, hash: u32, is_wanted: impl Fn(Cell) -> bool) -> usize {
        let mut at = self.home(hash);
        while self.cells[at] != 0 && !is_wanted(self.cells[at]) {
            at = self.after(at);
        }
        at
    }

    #[inline]
    fn insert(&mut self, cell: Cell) {
        self.cells[self.probe(hash_of(cell), |_| false)] = cell;
        self.len += 1;
    }

    /// Moves later cells back into the gap, so that no probe ends there too soon.
    fn remove(&mut self, mut gap: usize) {
        let (mut at, mask) = (self.after(gap), self.cells.len() - 1);
        while self.cells[at] != 0 {
            let from_home = at.wrapping_sub(self.home(hash_of(self.cells[at]))) & mask;
            if from_home >= at.wrapping_sub(gap) & mask {
                self.cells[mem::replace(&mut gap, at)] = self.cells[at];
            }
            at = self.after(at);
        }
        self.cells[gap] = 0;
        self.len -= 1;
    }
}

pub(super) struct Index {
    pages: Vec<Page>,
    /// One less than the number of pages, once that is rounded up to a power of two.
    mask: usize,
    len: usize,
}

impl Default for Index {
    fn default() -> Self {
        Self { pages: vec![Page::of(&[], 4)], mask: 0, len: 0 }
    }
}

impl Index {
    #[inline]
    fn page_of(&self, hash: u32) -> usize {
        let page = hash as usize & self.mask;
        if page < self.pages.len() { page } else { page & self.mask >> 1 }
    }

    #[inline]
    pub(super) fn prefetch(&self, hash: u32) {
        let page = &self.pages[self.page_of(hash)];
        prefetch_index(&page.cells, page.home(hash));
    }

    /// The first slot that has this hash and passes the test.
    #[inline]
    pub(super) fn find(&self, hash: u32, is_wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let page = &self.pages[self.page_of(hash)];
        let mut at = page.home(hash);
        loop {
            let cell = page.cells[at];
            let slot = (cell as u32).checked_sub(1)? as usize;
            if hash_of(cell) == hash && is_wanted(slot) {
                return Some(slot);
            }
            at = page.after(at);
        }
    }

    /// Gives nothing if the slot is too high for a cell.
    #[inline]
    pub(super) fn insert(&mut self, hash: u32, slot: usize) -> Option<()> {
        u32::try_from(slot + 1).ok()?;
        if self.len >= KEYS_PER_PAGE * self.pages.len() {
            self.split();
        }
        // A lone page is in the cache, where collisions cost more than the memory that avoids them.
        let fullest_quarters = if self.mask == 0 { 1 } else { 3 };
        let at = self.page_of(hash);
        let page = &mut self.pages[at];
        if 4 * page.len >= fullest_quarters * page.cells.len() {
            *page = Page::of(&page.select(|_| true), 2 * page.cells.len());
        }
        page.insert(cell(hash, slot));
        self.len += 1;
        Some(())
    }

    #[cold]
    fn split(&mut self) {
        self.mask = (self.pages.len() + 1).next_power_of_two() - 1;
        let (new_bit, old) = (self.mask.div_ceil(2), self.pages.len() & self.mask >> 1);
        let [stay, go] = [0, new_bit].map(|bit| {
            let cells = self.pages[old].select(|cell| hash_of(cell) as usize & new_bit == bit);
            Page::of(&cells, (cells.len() * 3 / 2 + 4).next_power_of_two())
        });
        self.pages[old] = stay;
        self.pages.push(go);
    }

    /// The page and the place in it of a slot. A key whose hash has changed is not found.
    #[inline]
    fn locate(&mut self, hash: u32, slot: usize) -> Option<(&mut Page, usize)> {
        let page = self.page_of(hash);
        let page = &mut self.pages[page];
        let at = page.probe(hash, |other| other == cell(hash, slot));
        (page.cells[at] != 0).then_some((page, at))
    }

    #[inline]
    pub(super) fn remove(&mut self, hash: u32, slot: usize) {
        if let Some((page, at)) = self.locate(hash, slot) {
            page.remove(at);
            self.len -= 1;
        }
    }

    #[inline]
    pub(super) fn renumber(&mut self, hash: u32, slot: usize, new_slot: usize) {
        if let Some((page, at)) = self.locate(hash, slot) {
            page.cells[at] = cell(hash, new_slot);
        }
    }
}
