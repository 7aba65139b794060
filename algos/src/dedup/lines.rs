//! Finding the new lines of each block, in the lanes of a partition.

use std::hash::BuildHasher;
use std::mem;
use std::sync::Arc;

use dynpipe::{Pipe, Pipeline, layers};
use hashbrown::DefaultHashBuilder;
use prefetch_index::prefetch_index;

use super::line_set::{LOOKAHEAD, LineSet};
use crate::lines::split;

/// More than one lane for each worker evens out their loads.
const LANES_PER_WORKER: usize = 2;

struct Block {
    text: Vec<u8>,
    /// Where each line starts, and last where they end.
    starts: Vec<usize>,
}

/// The lines of a block that belong to one lane. As one item, they cost the engine nothing for each
/// line, and need no copy.
struct Share {
    block: Arc<Block>,
    lane: usize,
    /// The number and the hash of each.
    lines: Vec<(usize, u32)>,
}

fn divide(text: Vec<u8>, hasher: &DefaultHashBuilder, lanes: usize) -> Vec<Share> {
    let (mut starts, mut end) = (vec![0], 0);
    let hashes = Vec::from_iter(split(&text).map(|line| {
        end += line.len();
        starts.push(end);
        hasher.hash_one(line)
    }));
    let (block, room) = (Arc::new(Block { text, starts }), hashes.len() * 5 / 4 / lanes);
    let share = |lane| Share { block: Arc::clone(&block), lane, lines: Vec::with_capacity(room) };
    let mut shares = Vec::from_iter((0..lanes).map(share));
    for (line, hash) in hashes.into_iter().enumerate() {
        shares[((hash >> 32) * lanes as u64 >> 32) as usize].lines.push((line, hash as u32));
    }
    shares
}

/// Leaves only the lines that the set has not seen, and adds them to it.
fn sift(seen: &mut LineSet, mut share: Share) -> Share {
    let (Block { text, starts }, mut kept) = (&*share.block, 0);
    for first in (0..share.lines.len()).step_by(LOOKAHEAD) {
        let end = share.lines.len().min(first + LOOKAHEAD);
        let coming = &share.lines[first..end];
        coming.iter().for_each(|&(line, _)| prefetch_index(starts, line));
        seen.prefetch(coming.iter().map(|&(_, hash)| hash));
        coming.iter().for_each(|&(line, _)| prefetch_index(text, starts[line]));
        for at in first..end {
            let (line, hash) = share.lines[at];
            share.lines[kept] = (line, hash);
            kept += usize::from(seen.insert(&text[starts[line]..starts[line + 1]], hash));
        }
    }
    share.lines.truncate(kept);
    share
}

/// The lines that are left in all the shares of a block, in their order.
fn join(shares: Vec<Share>) -> Vec<u8> {
    let mut is_new = vec![false; shares.first().map_or(0, |share| share.block.starts.len())];
    shares.iter().flat_map(|share| &share.lines).for_each(|&(line, _)| is_new[line] = true);
    let last = shares.into_iter().filter_map(|share| Arc::into_inner(share.block)).last();
    let Block { mut text, starts } = last.expect("only the shares hold their block");
    let mut kept = 0;
    for (line, _) in starts.windows(2).zip(is_new).filter(|(_, is_new)| *is_new) {
        text.copy_within(line[0]..line[1], kept);
        kept += line[1] - line[0];
    }
    text.truncate(kept);
    text
}

/// The lines so far, divided among lanes by their hashes.
pub(super) struct SeenLines {
    lanes: Vec<LineSet>,
    hasher: DefaultHashBuilder,
}

impl SeenLines {
    /// For so many workers, or for none.
    pub(super) fn new(workers: usize) -> Self {
        let lanes = (0..(LANES_PER_WORKER * workers).max(1)).map(|_| LineSet::default()).collect();
        Self { lanes, hasher: DefaultHashBuilder::default() }
    }

    /// The new lines of a block, found on this thread.
    pub(super) fn keep_new(&mut self, text: Vec<u8>) -> Vec<u8> {
        let shares = divide(text, &self.hasher, self.lanes.len()).into_iter();
        join(shares.zip(&mut self.lanes).map(|(share, seen)| sift(seen, share)).collect())
    }

    /// The pipeline that does the same for all later blocks.
    pub(super) fn pipeline<'a>(self) -> Pipeline<'a, Vec<u8>, Vec<u8>> {
        let Self { mut lanes, hasher } = self;
        let (count, mut gathered) = (lanes.len(), Vec::new());
        let lane = |lane: usize| {
            let mut seen = mem::take(&mut lanes[lane]);
            Pipe::new(layers::map(move |share| sift(&mut seen, share))).named("shards")
        };
        dynpipe::input()
            .flat_map(move |text| divide(text, &hasher, count))
            .named("hash")
            .then(layers::partition(count, |share: &Share| share.lane as u64, lane))
            .then(layers::filter_map(move |share| {
                gathered.push(share);
                (gathered.len() == count).then(|| mem::take(&mut gathered))
            }))
            .named("gather")
            .map(join)
            .named("keep")
    }
}
