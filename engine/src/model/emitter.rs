//! A shard's results, each with its place in the output.

use std::collections::VecDeque;
use std::{iter, mem};

use super::batch::{Limits, Weighers};
use super::cursor::push_in_place;
use super::discard::discard;
use super::step::{Mark, NO_WATERMARK, Token};

/// The place of an item or a mark in its block.
pub(crate) type BlockPosition = u16;

/// Results leave a stage in the order of their ranks. No two shards give results of the same rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// That of the item or the mark that caused them.
    pub(crate) position: BlockPosition,
    /// Zero for an item. At a mark it is the key's birth, or in a partition the lane plus one.
    pub(crate) order: u64,
}

impl Rank {
    pub(crate) const LAST: Self = Self { position: BlockPosition::MAX, order: u64::MAX };
}

pub(crate) type Rest<'a, O> = Box<dyn Iterator<Item = O> + Send + 'a>;

/// Takes results until it is full. It keeps an iterator that has more, and reads on when there is room.
pub(crate) struct Emitter<'a, O> {
    /// What items have caused.
    pub(crate) results: VecDeque<(BlockPosition, O)>,
    /// What marks have caused, and whatever follows a mark that an item has caused.
    pub(crate) ranked: VecDeque<(Rank, Token<O>)>,
    /// That of the call under way.
    pub(crate) rank: Rank,
    is_ranked: bool,
    /// The highest before the item, or up to the mark, of the call under way.
    pub(crate) watermark: i64,
    /// How many of the results that it has taken were late items.
    pub(crate) late: u64,
    /// How much more it may take.
    room: Limits,
    weigher: Weighers<O>,
    rest: VecDeque<Rest<'a, O>>,
}

impl<O> Drop for Emitter<'_, O> {
    fn drop(&mut self) {
        discard(self.results.drain(..));
        discard(self.ranked.drain(..));
        discard(self.rest.drain(..));
    }
}

impl<'a, O> Emitter<'a, O> {
    /// It has no room yet.
    pub(crate) fn new(weigher: Weighers<O>) -> Self {
        Self {
            results: VecDeque::new(),
            ranked: VecDeque::new(),
            rank: Rank::default(),
            is_ranked: false,
            watermark: NO_WATERMARK,
            late: 0,
            room: Limits { count: 0, bytes: 0 },
            weigher,
            rest: VecDeque::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.results.len() + self.ranked.len()
    }

    /// Lets it hold up to `limits`. What it holds is not weighed again, so only an empty one may take
    /// more bytes.
    pub(crate) fn make_room(&mut self, limits: Limits) {
        let bytes = if self.len() == 0 { limits.bytes } else { self.room.bytes };
        let count = if bytes == 0 { 0 } else { limits.count.saturating_sub(self.len()) };
        self.room = Limits { count, bytes };
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.room.count == 0
    }

    #[inline]
    pub(crate) fn begin(&mut self, position: BlockPosition, order: u64) {
        (self.rank, self.is_ranked) = (Rank { position, order }, order > 0);
    }

    /// Takes a result even if it is full.
    #[inline(always)]
    pub(crate) fn emit(&mut self, result: O) {
        self.room.count = self.room.count.saturating_sub(1);
        if mem::needs_drop::<O>() {
            self.room.bytes = self.room.bytes.saturating_sub(self.weigher.weigh(&result));
            if self.room.bytes == 0 {
                self.room.count = 0;
            }
        }
        if self.is_ranked {
            push_in_place(&mut self.ranked, || (self.rank, Token::Item(result)));
        } else {
            push_in_place(&mut self.results, || (self.rank.position, result));
        }
    }

    pub(crate) fn emit_mark(&mut self, mark: Mark) {
        (self.room.count, self.is_ranked) = (self.room.count.saturating_sub(1), true);
        self.ranked.push_back((self.rank, Token::Mark(mark)));
    }

    /// Takes as many results as there is room for, and keeps the iterator if it may have more.
    #[inline(always)]
    pub(crate) fn emit_all(&mut self, results: impl IntoIterator<Item = O, IntoIter: Send + 'a>) {
        let mut results = results.into_iter();
        if self.fill(&mut results) && results.size_hint().1 != Some(0) {
            self.rest.push_back(Box::new(results));
        }
    }

    /// Tells whether it stopped for lack of room.
    #[inline(always)]
    fn fill(&mut self, results: &mut impl Iterator<Item = O>) -> bool {
        for result in results {
            self.emit(result);
            if self.is_full() {
                return true;
            }
        }
        false
    }

    /// Reads on in the iterators that it has kept. Unless it is then full, none is left.
    pub(crate) fn resume(&mut self) {
        // If one panics, those after it are dropped with it.
        let mut rest = mem::take(&mut self.rest);
        while !self.is_full()
            && let Some(first) = rest.front_mut()
            && !self.fill(first)
        {
            rest.pop_front();
        }
        self.rest = rest;
    }

    pub(crate) fn has_more(&self) -> bool {
        !self.rest.is_empty()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.results.capacity()
    }
}

/// An emitter for a call that may give results after an iterator, which it then has to queue.
pub(crate) trait Queue<'a, O> {
    fn add(&mut self, result: O);

    fn add_all(&mut self, results: Rest<'a, O>);
}

impl<'a: 'e, 'e, O: Send + 'a> Queue<'a, O> for Emitter<'e, O> {
    fn add(&mut self, result: O) {
        if self.rest.is_empty() {
            self.emit(result);
        } else {
            self.rest.push_back(Box::new(iter::once(result)));
        }
    }

    fn add_all(&mut self, results: Rest<'a, O>) {
        self.rest.push_back(results);
        self.resume();
    }
}
