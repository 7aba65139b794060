//! All the rows, packed one after another, and how they are built from the buckets.
//!
//! A row never needs more words than it had edges, so each bucket's place is known beforehand, and
//! lanes fill those places side by side. Repeats leave a gap at the end of their bucket.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{cast, zeroed_vec};
use dynpipe_formats::Edge;
use multiversion::multiversion;
use prefetch_index::prefetch_index;

use super::buckets::Buckets;
use super::marks::Marks;
use super::row::{BLOCK_WORDS, Block, Row, wide_words};
use crate::ahead::look_ahead;
use crate::bits::Bits;
use crate::group::Groups;
use crate::job::Job;
use crate::pages::touch_page;
use crate::{Error, Phase};

/// A short row fits one vector.
pub(super) const SHORT: usize = 8;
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
    /// It exceeds the ranks if these are the rows of a part.
    pub(super) member_bound: usize,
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
    /// Builds the rows. The lanes hand `repeated` the edges of each bucket that were there already, by rank.
    pub(super) fn new<'a, R: Send + 'a>(
        buckets: Buckets,
        job: &mut Job<'_, 'a>,
        repeated: impl Fn(Vec<Edge>) -> R + Clone + Send + Sync + 'a,
    ) -> Result<(Self, Vec<R>), Error> {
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
            let (rows, mut builder) =
                (Arc::clone(&shared), Builder::new(shared.buckets.member_bound));
            let repeated = repeated.clone();
            move |(bucket, first_word)| repeated(builder.build(&rows, bucket, first_word))
        };
        let tasks = first_words.into_iter().enumerate();
        let repeats = job.fold(Phase::Indexing, tasks, new_worker, Vec::new(), Vec::push)?;
        let Unfinished {
            buckets: Buckets { shift, ranks, member_bound, sizes, .. },
            headers,
            words,
        } = Arc::into_inner(unfinished).expect("the lanes have been dropped");
        let headers = headers.into_iter().map(AtomicU64::into_inner).collect();
        let words = words.into_iter().map(AtomicU32::into_inner).collect();
        Ok((Self { headers, words, shift, ranks, member_bound, sizes }, repeats))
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

    /// A row's bits and list as they are stored. With fewer than a block of words, it is all list.
    #[inline(always)]
    pub(super) fn words_of(&self, rank: u32) -> &[u32] {
        &self.words[self.locate(rank).0]
    }

    /// A short row with the words that follow it, and its length.
    #[inline(always)]
    pub(super) fn padded(&self, rank: u32) -> Option<(&[u32; SHORT], usize)> {
        let (words, _) = self.locate(rank);
        let length = words.end - words.start;
        Some((self.words[words.start..].first_chunk().filter(|_| length <= SHORT)?, length))
    }

    /// The number of words in each of some rows of one bucket.
    #[inline(always)]
    pub(super) fn lengths(&self, ranks: Range<usize>) -> impl Iterator<Item = u64> {
        let headers = &self.headers[self.header_index(ranks.start as u32)..][..=ranks.len()];
        headers
            .array_windows()
            .map(|[own, next]| (next >> BLOCK_COUNT_BITS) - (own >> BLOCK_COUNT_BITS))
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
    /// The bucket's edges by row.
    edges: Groups<Edge>,
    /// The bucket's rows, before they are copied to their place.
    packed: Vec<u32>,
}

impl Builder {
    fn new(ranks: usize) -> Self {
        Self { marks: Marks::new(ranks), edges: Groups::default(), packed: Vec::new() }
    }

    /// Writes the rows of a bucket from `first_word` on, and gives the repeats.
    fn build(&mut self, rows: &Unfinished, bucket: usize, first_word: usize) -> Vec<Edge> {
        touch_page(&rows.headers, bucket);
        touch_page(&rows.words, bucket);
        let Buckets { shift, ranks, .. } = rows.buckets;
        let (first_rank, Self { marks, edges, packed }) = (bucket << shift, self);
        let count = (ranks - first_rank).min(1 << shift);
        let pieces = Vec::from_iter(rows.buckets.pieces(bucket).filter(|piece| !piece.is_empty()));
        let fetch = |piece: &&[Edge]| {
            (0..piece.len().min(64)).step_by(8).for_each(|at| prefetch_index(*piece, at))
        };
        edges.refill(count, || {
            look_ahead(&pieces, 4, fetch)
                .copied()
                .flatten()
                .map(|&edge| (edge[0] as usize - first_rank, edge))
        });

        let headers = &rows.headers[first_rank + bucket..][..=count];
        let header =
            |used, blocks| ((first_word + used) as u64) << BLOCK_COUNT_BITS | blocks as u64;
        let places = rows.words[first_word..].iter();
        if let Some(repeats) = drop_repeats_if_short(edges, first_rank) {
            headers
                .iter()
                .zip(&edges.starts)
                .for_each(|(it, &start)| it.store(header(start, 0), Relaxed));
            places.zip(&edges.items).for_each(|(place, edge)| place.store(edge[1], Relaxed));
            return repeats;
        }
        packed.resize(edges.items.len(), 0);
        let (mut repeats, mut used) = (Vec::new(), 0);
        for (row, own) in headers[..count].iter().enumerate() {
            let (blocks, length) = pack(edges.get(row), &mut packed[used..], marks, &mut repeats);
            own.store(header(used, blocks), Relaxed);
            used += length;
        }
        headers[count].store(header(used, 0), Relaxed);
        places.zip(&packed[..used]).for_each(|(place, &word)| place.store(word, Relaxed));
        repeats
    }
}

/// If no row is long enough for bits, an edge's repeats are among the next few. Looking for them there
/// spares a loop for each row, whose end would be hard to predict.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn drop_repeats_if_short(rows: &mut Groups<Edge>, first_rank: usize) -> Option<Vec<Edge>> {
    let longest = rows.sizes().fold(0, usize::max);
    if longest >= BLOCK_WORDS {
        return None;
    }
    let (edges, mut is_repeat) = (&rows.items, vec![0u32; rows.items.len()]);
    for distance in 1..longest {
        let pairs =
            edges.iter().zip(&edges[distance..]).map(|(&a, &b)| [a, b].map(cast::<Edge, u64>));
        is_repeat[distance..]
            .iter_mut()
            .zip(pairs)
            .for_each(|(is, [a, b])| *is |= u32::from(a == b));
    }
    let are_repeats = Bits::of_nonzero(&is_repeat);
    let repeats = Vec::from_iter(are_repeats.iter().map(|at| edges[at as usize]));
    if !repeats.is_empty() {
        let (mut distinct, mut kept) = (edges.clone(), 0);
        for (&edge, is_repeat) in edges.iter().zip(is_repeat) {
            distinct[kept] = edge;
            kept += 1 - is_repeat as usize;
        }
        let by_row = || distinct[..kept].iter().map(|&edge| (edge[0] as usize - first_rank, edge));
        rows.refill(rows.starts.len() - 1, by_row);
    }
    Some(repeats)
}

/// Writes a row at the start of `room`, and gives its number of blocks and its length in words.
#[inline(always)]
fn pack(
    edges: &[Edge],
    room: &mut [u32],
    marks: &mut Marks,
    repeats: &mut Vec<Edge>,
) -> (usize, usize) {
    let mut distinct = 0;
    for &[own, neighbour] in edges {
        if marks.insert(neighbour) {
            room[distinct] = neighbour;
            distinct += 1;
        } else {
            repeats.push([own, neighbour]);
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
    marks.clear_ranks(edges.iter().map(|edge| edge[1]));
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
