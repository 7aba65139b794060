//! Blocks of lines, as the lanes look them up.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;
use prefetch_index::prefetch_index;

use super::lanes::{Seen, lane_of};
use super::line_set::{LOOKAHEAD, LineSet};
use crate::lines::split;

struct HashedLines {
    text: Vec<u8>,
    /// Where each line starts, and last where they end.
    starts: Vec<usize>,
}

pub(super) struct SeenLines {
    block: Arc<HashedLines>,
    /// The number and the hash of each of its lines.
    lines: Vec<(usize, u32)>,
}

impl Seen for LineSet {
    type Block = Vec<u8>;
    type Share = SeenLines;

    fn divide(text: Vec<u8>, hasher: &DefaultHashBuilder, lanes: usize) -> Vec<SeenLines> {
        let (mut starts, mut end) = (vec![0], 0);
        let hashes = Vec::from_iter(split(&text).map(|line| {
            end += line.len();
            starts.push(end);
            hasher.hash_one(line)
        }));
        let (block, room) = (Arc::new(HashedLines { text, starts }), hashes.len() * 5 / 4 / lanes);
        let share = |_| SeenLines { block: Arc::clone(&block), lines: Vec::with_capacity(room) };
        let mut shares = Vec::from_iter((0..lanes).map(share));
        for (line, hash) in hashes.into_iter().enumerate() {
            shares[lane_of(hash, lanes)].lines.push((line, hash as u32));
        }
        shares
    }

    fn sift(&mut self, share: &mut SeenLines) {
        let (HashedLines { text, starts }, mut kept) = (&*share.block, 0);
        for first in (0..share.lines.len()).step_by(LOOKAHEAD) {
            let end = share.lines.len().min(first + LOOKAHEAD);
            let coming = &share.lines[first..end];
            coming.iter().for_each(|&(line, _)| prefetch_index(starts, line));
            self.prefetch(coming.iter().map(|&(_, hash)| hash));
            coming.iter().for_each(|&(line, _)| prefetch_index(text, starts[line]));
            for at in first..end {
                let (line, hash) = share.lines[at];
                share.lines[kept] = (line, hash);
                kept += usize::from(self.insert(&text[starts[line]..starts[line + 1]], hash));
            }
        }
        share.lines.truncate(kept);
    }

    fn join(shares: Vec<SeenLines>) -> Vec<u8> {
        let mut is_new = vec![false; shares.first().map_or(0, |share| share.block.starts.len())];
        shares.iter().flat_map(|share| &share.lines).for_each(|&(line, _)| is_new[line] = true);
        let last = shares.into_iter().filter_map(|share| Arc::into_inner(share.block)).last();
        let HashedLines { mut text, starts } = last.expect("only the shares hold their block");
        let mut kept = 0;
        for (line, _) in starts.windows(2).zip(is_new).filter(|(_, is_new)| *is_new) {
            text.copy_within(line[0]..line[1], kept);
            kept += line[1] - line[0];
        }
        text.truncate(kept);
        text
    }

    fn bytes(share: &SeenLines) -> usize {
        size_of_val(&share.lines[..])
    }

    fn footprint(&self) -> usize {
        self.bytes_soon()
    }
}
