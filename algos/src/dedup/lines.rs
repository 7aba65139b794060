//! A set of lines, kept end to end in one buffer.

use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use prefetch_index::prefetch_index;

use super::shards::{LOOKAHEAD, Seen};
use crate::lines::split;

#[derive(Default)]
pub(super) struct SeenLines {
    text: Vec<u8>,
    /// Each line's hash, and where it starts. Its line feed says where it ends.
    table: HashTable<(u64, usize)>,
}

pub(super) struct Lines {
    text: Vec<u8>,
    /// Where each line starts, and last where they end.
    starts: Vec<usize>,
}

impl Seen for SeenLines {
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

    /// One short loop for each step of a lookup, so that their cache misses overlap.
    fn look_ahead(&self, Lines { text, starts }: &Lines, items: &[(usize, u64)]) {
        items.iter().for_each(|&(position, _)| prefetch_index(starts, position));
        let (mut buckets, mut count) = ([0; LOOKAHEAD], 0);
        for &(_, hash) in items {
            let likely = self.table.iter_hash_buckets(hash).next();
            buckets[count] = likely.unwrap_or(0);
            count += usize::from(likely.is_some());
        }
        items.iter().for_each(|&(position, _)| prefetch_index(text, starts[position]));
        let known = buckets[..count].iter().filter_map(|&bucket| self.table.get_bucket(bucket));
        for &(_, start) in known {
            // A comparison loads whole vectors, which often reach into the next cache line.
            [start, start + 31].into_iter().for_each(|at| prefetch_index(&self.text, at));
        }
    }

    fn insert(&mut self, Lines { text, starts }: &Lines, position: usize, hash: u64) -> bool {
        let line = &text[starts[position]..starts[position + 1]];
        let is_line = |&(_, start): &(u64, usize)| self.text[start..].starts_with(line);
        let Entry::Vacant(vacant) = self.table.entry(hash, is_line, |&(hash, _)| hash) else {
            return false;
        };
        vacant.insert((hash, self.text.len()));
        self.text.extend_from_slice(line);
        true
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
