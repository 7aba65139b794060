//! A set of values of any type.

use std::hash::{BuildHasher, Hash};

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::lanes::{Seen, lane_of};

/// Each value with its hash, so that growing the table hashes nothing again.
pub(super) struct SeenItems<T>(HashTable<(u64, T)>);

impl<T> Default for SeenItems<T> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}

impl<T: Clone + Eq + Hash + Send> Seen for SeenItems<T> {
    type Block = Vec<T>;
    /// Each item with its position in the block, and its hash.
    type Share = Vec<(usize, u64, T)>;

    fn divide(block: Vec<T>, hasher: &DefaultHashBuilder, lanes: usize) -> Vec<Self::Share> {
        let room = block.len() * 5 / 4 / lanes;
        let mut shares = Vec::from_iter((0..lanes).map(|_| Vec::with_capacity(room)));
        for (position, item) in block.into_iter().enumerate() {
            let hash = hasher.hash_one(&item);
            shares[lane_of(hash, lanes)].push((position, hash, item));
        }
        shares
    }

    fn sift(&mut self, share: &mut Self::Share) {
        // Moving items in this loop would make each lookup wait for the one before.
        let is_new = Vec::from_iter(share.iter().map(|(_, hash, item)| {
            let entry = self.0.entry(*hash, |(_, seen)| seen == item, |&(hash, _)| hash);
            let Entry::Vacant(vacant) = entry else { return false };
            vacant.insert((*hash, item.clone()));
            true
        }));
        let mut is_new = is_new.into_iter();
        share.retain(|_| is_new.next() == Some(true));
    }

    fn join(shares: Vec<Self::Share>) -> Vec<T> {
        let end = shares.iter().filter_map(|share| share.last()).map(|last| last.0 + 1).max();
        let mut block = Vec::from_iter((0..end.unwrap_or(0)).map(|_| None));
        shares.into_iter().flatten().for_each(|(position, _, item)| block[position] = Some(item));
        block.into_iter().flatten().collect()
    }

    fn bytes(share: &Self::Share) -> usize {
        share.capacity() * size_of::<(usize, u64, T)>()
    }
}
