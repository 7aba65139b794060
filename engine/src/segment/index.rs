//! Keyed skip: from a key to the filters that watch it.

use std::collections::VecDeque;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

/// Set in an entry of `keys` that is an index into `lists`, not a slot.
const SHARED: usize = 1 << (usize::BITS - 1);

/// Watchers are slots of one segment. Most keys have a single one, which is stored in the table.
#[derive(Default)]
pub(super) struct Index {
    keys: HashMap<u64, usize>,
    /// Ascending. Filters are mostly born at the back and die at the front, hence the deque.
    lists: Vec<VecDeque<usize>>,
    unused_lists: Vec<usize>,
    watches: usize,
    added: usize,
}

impl Index {
    /// The number of pairs of a key and a watcher.
    pub(super) fn len(&self) -> usize {
        self.watches
    }

    /// How often a key was watched since the last [`renumber`](Self::renumber).
    pub(super) fn added(&self) -> usize {
        self.added
    }

    /// The first watcher of `key` at or after slot `from`.
    #[inline]
    pub(super) fn next_watcher(&self, key: u64, from: usize) -> Option<usize> {
        let entry = *self.keys.get(&key)?;
        if entry & SHARED == 0 {
            return (entry >= from).then_some(entry);
        }
        let list = &self.lists[entry & !SHARED];
        list.get(list.partition_point(|&slot| slot < from)).copied()
    }

    #[inline]
    pub(super) fn watch(&mut self, key: u64, slot: usize) {
        self.added = self.added.saturating_add(1);
        let entry = match self.keys.entry(key) {
            Entry::Occupied(entry) if *entry.get() == slot => return,
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(slot);
                self.watches += 1;
                return;
            }
        };
        if *entry & SHARED == 0 {
            let list = self.unused_lists.pop().unwrap_or_else(|| {
                self.lists.push(VecDeque::new());
                self.lists.len() - 1
            });
            self.lists[list].push_back(*entry);
            *entry = list | SHARED;
        }
        let list = &mut self.lists[*entry & !SHARED];
        if let Err(position) = list.binary_search(&slot) {
            list.insert(position, slot);
            self.watches += 1;
        }
    }

    pub(super) fn unwatch(&mut self, key: u64, slot: usize) {
        let Entry::Occupied(entry) = self.keys.entry(key) else { return };
        if *entry.get() == slot {
            entry.remove();
            self.watches -= 1;
        } else if *entry.get() & SHARED != 0 {
            let list = *entry.get() & !SHARED;
            if let Ok(position) = self.lists[list].binary_search(&slot) {
                self.lists[list].remove(position);
                self.watches -= 1;
            }
            if self.lists[list].is_empty() {
                entry.remove();
                self.unused_lists.push(list);
            }
        }
    }

    /// Gives each watcher a new slot, in the same order, or drops the watch.
    pub(super) fn renumber(&mut self, mut new_slot: impl FnMut(u64, usize) -> Option<usize>) {
        let Self { keys, lists, unused_lists, watches, added } = self;
        *added = 0;
        let mut keep = |key: u64, slot: &mut usize| {
            let kept = new_slot(key, *slot).map(|new| *slot = new).is_some();
            *watches -= usize::from(!kept);
            kept
        };
        keys.retain(|&key, entry| {
            if *entry & SHARED == 0 {
                return keep(key, entry);
            }
            let list = &mut lists[*entry & !SHARED];
            list.retain_mut(|slot| keep(key, slot));
            if list.is_empty() {
                unused_lists.push(*entry & !SHARED);
            }
            !list.is_empty()
        });
        // A scan costs the capacity, so a table that has emptied must not stay large.
        if keys.capacity() > 16 * keys.len().max(1024) {
            keys.shrink_to_fit();
        }
    }

    /// Every pair of a watcher and a key. The watchers of one key come in ascending order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, u64)> {
        self.keys.iter().flat_map(|(&key, &entry)| {
            let sole = (entry & SHARED == 0).then_some(entry);
            let list = sole.is_none().then(|| &self.lists[entry & !SHARED]);
            sole.into_iter().chain(list.into_iter().flatten().copied()).map(move |slot| (slot, key))
        })
    }
}
