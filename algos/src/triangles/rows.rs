//! All the rows, packed one after another, and how they are built from the buckets.
//!
//! A row never needs more words than it had edges, so each bucket's place is known beforehand, and
//! filters fill those places side by side. Repeats leave a gap at the end of their bucket.

use std::mem;
use std::ops::Range;

use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use super::buckets::Buckets;
use super::marks::Marks;
use super::row::{BLOCK_WORDS, Block, Row, wide_words};
use crate::{Error, Runner};

/// The low bits of a header count the row's blocks, and the others give its first word.
const BLOCK_COUNT_BITS: u32 = 24;
/// Beyond this many cache lines of a row, the processor fetches ahead by itself.
const MOST_LINES_AHEAD: usize = 48;

pub(super) struct Rows {
    /// One for each rank, and after each bucket one more that gives its end.
    headers: Vec<u64>,
    words: Vec<u32>,
    pub(super) shift: u32,
    pub(super) ranks: usize,
    /// The number of edges that each bucket had, repeats included.
    pub(super) sizes: Vec<usize>,
}

/// Where one bucket's rows go.
struct Plot<'a> {
    bucket: usize,
    headers: &'a mut [u64],
    words: &'a mut [u32],
    first_word: usize,
}

impl Rows {
    /// Builds the rows, and tells `repeated` of each edge that was there already.
    pub(super) fn new(
        buckets: Buckets,
        runner: &mut Runner,
        mut repeated: impl FnMut(Edge) + Send,
    ) -> Result<Self, Error> {
        let Buckets { shift, ranks, ref sizes, .. } = buckets;
        let mut headers = vec![0; ranks + sizes.len()];
        let mut words = vec![0; sizes.iter().sum()];
        let (mut free, mut next_word) = (&mut words[..], 0);
        let plots = headers.chunks_mut((1 << shift) + 1).enumerate().map(|(bucket, headers)| {
            let words;
            (words, free) = mem::take(&mut free).split_at_mut(sizes[bucket]);
            next_word += words.len();
            Plot { bucket, headers, first_word: next_word - words.len(), words }
        });
        let hire = || {
            let (buckets, marks) = (&buckets, Marks::new(ranks));
            let mut builder = Builder { buckets, marks, ends: Vec::new(), lists: Vec::new() };
            move |plot| builder.build(plot)
        };
        runner.fold(plots, hire, |repeats| repeats.into_iter().for_each(&mut repeated))?;
        Ok(Self { headers, words, shift, ranks, sizes: buckets.sizes })
    }

    #[inline(always)]
    fn header_index(&self, rank: u32) -> usize {
        rank as usize + (rank as usize >> self.shift)
    }

    /// A row's words, and how many blocks of them are bits.
    #[inline(always)]
    fn locate(&self, rank: u32) -> (Range<usize>, usize) {
        let index = self.header_index(rank);
        let (next, header) = (self.headers[index + 1], self.headers[index]);
        let [start, end] = [header, next].map(|header| (header >> BLOCK_COUNT_BITS) as usize);
        (start..end, header as usize % (1 << BLOCK_COUNT_BITS))
    }

    #[inline(always)]
    pub(super) fn get(&self, rank: u32) -> Row<'_> {
        let (words, blocks) = self.locate(rank);
        let (bits, list) = self.words[words].split_at(blocks * BLOCK_WORDS);
        Row { bits: bits.as_chunks().0, list }
    }

    #[inline(always)]
    pub(super) fn prefetch_header(&self, rank: u32) {
        prefetch_index(&self.headers, self.header_index(rank));
    }

    /// Fetches the start of a row whose header has been fetched.
    #[inline(always)]
    pub(super) fn prefetch_start(&self, rank: u32) {
        let (Range { start, .. }, blocks) = self.locate(rank);
        prefetch_index(&self.words, start);
        prefetch_index(&self.words, start + BLOCK_WORDS / 2);
        if blocks > 0 {
            prefetch_index(&self.words, start + blocks * BLOCK_WORDS);
        }
    }

    /// Fetches the rest of a long row, four cache lines at a step.
    #[inline(always)]
    pub(super) fn prefetch_rest(&self, rank: u32) {
        let (Range { start, end }, _) = self.locate(rank);
        let mut at = start + BLOCK_WORDS;
        while at < end.min(start + MOST_LINES_AHEAD * BLOCK_WORDS) {
            (0..4).for_each(|line| prefetch_index(&self.words, at + line * BLOCK_WORDS));
            at += 4 * BLOCK_WORDS;
        }
    }
}

struct Builder<'a> {
    buckets: &'a Buckets,
    marks: Marks,
    /// The bucket's neighbours by row, and where each row's end.
    lists: Vec<u32>,
    ends: Vec<usize>,
}

impl Builder<'_> {
    /// Fills a plot, and gives the repeats.
    fn build(&mut self, Plot { bucket, headers, words, first_word }: Plot<'_>) -> Vec<Edge> {
        let first_rank = bucket << self.buckets.shift;
        self.group(bucket, first_rank, headers.len() - 1);
        let (mut repeats, mut start, mut used) = (Vec::new(), 0, 0);
        let header =
            |used, blocks| ((first_word + used) as u64) << BLOCK_COUNT_BITS | blocks as u64;
        for (row, &end) in self.ends.iter().enumerate() {
            let (neighbours, room) = (&self.lists[start..end], &mut words[used..]);
            let repeat = |b| repeats.push([(first_rank + row) as u32, b]);
            let (blocks, length) = pack(neighbours, room, &mut self.marks, repeat);
            headers[row] = header(used, blocks);
            (start, used) = (end, used + length);
        }
        headers[self.ends.len()] = header(used, 0);
        repeats
    }

    /// A counting sort of the bucket's edges by row.
    fn group(&mut self, bucket: usize, first_rank: usize, rows: usize) {
        let Self { buckets, lists, ends, .. } = self;
        ends.clear();
        ends.resize(rows, 0);
        let mut ahead = buckets.pieces(bucket).skip(4);
        for piece in buckets.pieces(bucket) {
            let later = ahead.next().unwrap_or_default();
            (0..later.len().min(64)).step_by(8).for_each(|edge| prefetch_index(later, edge));
            piece.iter().for_each(|&[a, _]| ends[a as usize - first_rank] += 1);
        }
        let mut total = 0;
        for end in ends.iter_mut() {
            total += mem::replace(end, total);
        }
        lists.resize(total, 0);
        for piece in buckets.pieces(bucket) {
            for &[a, b] in piece {
                let end = &mut ends[a as usize - first_rank];
                lists[*end] = b;
                *end += 1;
            }
        }
    }
}

/// Writes a row at the start of `room`, and gives its number of blocks and its length in words.
#[inline(always)]
fn pack(
    neighbours: &[u32],
    room: &mut [u32],
    marks: &mut Marks,
    mut repeated: impl FnMut(u32),
) -> (usize, usize) {
    let mut distinct = 0;
    for &neighbour in neighbours {
        if marks.insert(neighbour) {
            room[distinct] = neighbour;
            distinct += 1;
        } else {
            repeated(neighbour);
        }
    }
    let blocks = if distinct < BLOCK_WORDS { 0 } else { dense_blocks(marks.blocks(), distinct) };
    let mut length = distinct;
    if blocks > 0 {
        let (bits, mut listed) = (marks.blocks()[..blocks].as_flattened(), 0);
        for at in 0..distinct {
            room[listed] = room[at];
            listed += usize::from(room[at] as usize >= 32 * bits.len());
        }
        room.copy_within(..listed, bits.len());
        room[..bits.len()].copy_from_slice(bits);
        length = bits.len() + listed;
    }
    marks.clear(Row { bits: &[], list: neighbours });
    (blocks, length)
}

/// How many of the first blocks save the most words, as bits in place of a list.
fn dense_blocks(marks: &[Block], marked: usize) -> usize {
    let (mut best, mut most_saved, mut saved) = (0, 0, 0);
    for (index, block) in marks.chunks(1).take(marked / BLOCK_WORDS).enumerate() {
        saved += wide_words(block).map(u64::count_ones).sum::<u32>() as i64 - BLOCK_WORDS as i64;
        if saved >= most_saved {
            (best, most_saved) = (index + 1, saved);
        }
    }
    best
}
