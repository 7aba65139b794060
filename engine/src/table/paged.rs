//! A vector that grows without moving what it holds.

use std::ops::{Index, IndexMut};

use prefetch_index::prefetch_index;

const PAGE: usize = 1 << 11;

pub(super) struct Paged<T> {
    pages: Vec<Vec<T>>,
    len: usize,
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), len: 0 }
    }
}

impl<T> Paged<T> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn push(&mut self, value: T) {
        let page = self.len / PAGE;
        if page == self.pages.len() {
            // The first page starts small, since most tables are.
            self.pages.push(Vec::with_capacity(if page == 0 { 0 } else { PAGE }));
        }
        self.pages[page].push(value);
        self.len += 1;
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.pages.truncate(len / PAGE + 1);
        if let Some(last) = self.pages.get_mut(len / PAGE) {
            last.truncate(len % PAGE);
        }
        self.len = len;
    }

    #[inline]
    pub(super) fn get(&self, at: usize) -> Option<&T> {
        self.pages.get(at / PAGE)?.get(at % PAGE)
    }

    #[inline]
    pub(super) fn prefetch(&self, at: usize) {
        prefetch_index(&self.pages[at / PAGE], at % PAGE);
    }

    pub(super) fn into_values(self) -> impl Iterator<Item = T> {
        self.pages.into_iter().flatten()
    }
}

impl<T> Index<usize> for Paged<T> {
    type Output = T;

    #[inline]
    fn index(&self, at: usize) -> &T {
        &self.pages[at / PAGE][at % PAGE]
    }
}

impl<T> IndexMut<usize> for Paged<T> {
    #[inline]
    fn index_mut(&mut self, at: usize) -> &mut T {
        &mut self.pages[at / PAGE][at % PAGE]
    }
}
