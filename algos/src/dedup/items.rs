//! A set of values of any type.

use std::hash::{BuildHasher, Hash};

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::shards::Seen;

/// Each value with its hash, so that growing the table hashes nothing again.
pub(super) struct SeenItems<T>(HashTable<(u64, T)>);

impl<T> Default for SeenItems<T> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}

impl<T: Clone + Eq + Hash + Send> Seen for SeenItems<T> {
    type Block = Vec<T>;
    type Indexed = Vec<T>;

    fn index(block: Vec<T>, hasher: &DefaultHashBuilder) -> (Vec<T>, Vec<u64>) {
        let hashes = block.iter().map(|item| hasher.hash_one(item)).collect();
        (block, hashes)
    }

    fn insert(&mut self, block: &Vec<T>, position: usize, hash: u64) -> bool {
        let item = &block[position];
        let entry = self.0.entry(hash, |(_, seen)| seen == item, |&(hash, _)| hash);
        let Entry::Vacant(vacant) = entry else { return false };
        vacant.insert((hash, item.clone()));
        true
    }

    fn keep(block: Vec<T>, is_new: &[bool]) -> Vec<T> {
        block.into_iter().zip(is_new).filter_map(|(item, is_new)| is_new.then_some(item)).collect()
    }
}
