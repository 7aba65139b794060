//! All the rows, packed one after another, and how they are built from the buckets.
//!
//! A row never needs more words than it had edges, so each bucket's place is known beforehand, and
//! lanes fill those places side by side. Repeats leave a gap at the end of their bucket.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::zeroed_vec;
use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use super::buckets::Buckets;
use super::marks::Marks;
use super::row::{BLOCK_WORDS, Block, Row, wide_words};
use crate::job::Job;
use crate::pages::touch_page;
use crate::{Error, Phase};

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

/// What the lanes share while they build the rows. Each writes only its bucket's part, so the
/// atomics are there only to let it do that through a shared reference.
struct Unfinished {
    buckets: Buckets,
    headers: Vec<AtomicU64>,
    words: Vec<AtomicU32>,
}

impl Rows {
    /// Builds the rows. The lanes hand `repeated` the edges that were there already, by rank.
    pub(super) fn new<'a>(
        buckets: Buckets,
        job: &mut Job<'_, 'a>,
        repeated: impl Fn(Vec<Edge>) + Clone + Send + Sync + 'a,
    ) -> Result<Self, Error> {
        let mut edges = 0;
        let first_words: Vec<_> = buckets
            .sizes
            .iter()
            .map(|size| {
                edges += size;
                edges - size
            })
            .collect();
        let headers = zeroed_vec(buckets.ranks + buckets.sizes.len());
        let unfinished = Arc::new(Unfinished { buckets, headers, words: zeroed_vec(edges) });
        let shared = Arc::clone(&unfinished);
        let new_worker = move || {
            let (rows, mut builder) = (Arc::clone(&shared), Builder::new(shared.buckets.ranks));
            let repeated = repeated.clone();
            move |(bucket, first_word)| repeated(builder.build(&rows, bucket, first_word))
        };
        job.fold(
            Phase::Indexing,
            first_words.into_iter().enumerate(),
            new_worker,
            (),
            |(), ()| {},
        )?;
        let Unfinished { buckets: Buckets { shift, ranks, sizes, .. }, headers, words } =
            Arc::into_inner(unfinished).expect("the lanes have been dropped");
        let headers = headers.into_iter().map(AtomicU64::into_inner).collect();
        let words = words.into_iter().map(AtomicU32::into_inner).collect();
        Ok(Self { headers, words, shift, ranks, sizes })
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

struct Builder {
    marks: Marks,
    /// The bucket's neighbours by row, and where each row's end.
    lists: Vec<u32>,
    ends: Vec<usize>,
    /// The bucket's rows, before they are copied to their place.
    packed: Vec<u32>,
}

impl Builder {
    fn new(ranks: usize) -> Self {
        Self { marks: Marks::new(ranks), lists: Vec::new(), ends: Vec::new(), packed: Vec::new() }
    }

    /// Writes the rows of a bucket from `first_word` on, and gives the repeats.
    fn build(&mut self, rows: &Unfinished, bucket: usize, first_word: usize) -> Vec<Edge> {
        touch_page(&rows.headers, bucket);
        touch_page(&rows.words, bucket);
        let Buckets { shift, ranks, .. } = rows.buckets;
        let first_rank = bucket << shift;
        self.group(&rows.buckets, bucket, first_rank, (ranks - first_rank).min(1 << shift));
        self.packed.resize(self.lists.len(), 0);
        let (mut repeats, mut start, mut used) = (Vec::new(), 0, 0);
        let set_header = |row: usize, used, blocks| {
            let header = ((first_word + used) as u64) << BLOCK_COUNT_BITS | blocks as u64;
            rows.headers[first_rank + bucket + row].store(header, Relaxed);
        };
        for (row, &end) in self.ends.iter().enumerate() {
            let (neighbours, room) = (&self.lists[start..end], &mut self.packed[used..]);
            let repeat = |b| repeats.push([(first_rank + row) as u32, b]);
            let (blocks, length) = pack(neighbours, room, &mut self.marks, repeat);
            set_header(row, used, blocks);
            (start, used) = (end, used + length);
        }
        set_header(self.ends.len(), used, 0);
        let places = &rows.words[first_word..];
        places
            .iter()
            .zip(&self.packed[..used])
            .for_each(|(place, &word)| place.store(word, Relaxed));
        repeats
    }

    /// A counting sort of the bucket's edges by row.
    fn group(&mut self, buckets: &Buckets, bucket: usize, first_rank: usize, rows: usize) {
        let Self { lists, ends, .. } = self;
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
