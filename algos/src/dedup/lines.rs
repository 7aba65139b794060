//! Blocks of lines, as the shards look them up.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;
use prefetch_index::prefetch_index;

use super::line_set::LineSet;
use super::shards::Seen;
use crate::lines::split;

pub(crate) struct Lines {
    text: Vec<u8>,
    /// Where each line starts, and last where they end.
    starts: Vec<usize>,
}

impl Seen for LineSet {
    type Block = Vec<u8>;
    type Indexed = Lines;

    fn index(text: Vec<u8>, hasher: &DefaultHashBuilder) -> (Lines, Vec<u64>) {
        let (mut starts, mut end) = (vec![0], 0);
        let hashes = split(&text).map(|line| {
            end += line.len();
            starts.push(end);
            hasher.hash_one(line)
        });
        let hashes = hashes.collect();
        (Lines { text, starts }, hashes)
    }

    fn look_ahead(&self, Lines { text, starts }: &Lines, items: &[(usize, u64)]) {
        items.iter().for_each(|&(position, _)| prefetch_index(starts, position));
        self.prefetch(items.iter().map(|&(_, hash)| hash as u32));
        items.iter().for_each(|&(position, _)| prefetch_index(text, starts[position]));
    }

    fn insert(&mut self, Lines { text, starts }: &Lines, position: usize, hash: u64) -> bool {
        LineSet::insert(self, &text[starts[position]..starts[position + 1]], hash as u32)
    }

    fn keep(Lines { mut text, starts }: Lines, is_new: &[bool]) -> Vec<u8> {
        let mut kept = 0;
        for (line, _) in starts.windows(2).zip(is_new).filter(|(_, is_new)| **is_new) {
            text.copy_within(line[0]..line[1], kept);
            kept += line[1] - line[0];
        }
        text.truncate(kept);
        text
    }
}
