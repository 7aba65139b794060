//! Keyed skip: from a key to the filters that watch it.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

/// Set in an entry of `keys` that is an index into `lists`, not a slot.
const SHARED: usize = 1 << (usize::BITS - 1);

/// Watchers are slots of one segment. Most keys have a single one, which is stored in the table.
#[derive(Default)]
pub(super) struct WatchIndex {
    keys: HashTable<(u64, usize)>,
    hasher: DefaultHashBuilder,
    lists: Vec<Watchers>,
    unused_lists: Vec<usize>,
    watches: usize,
    added: usize,
}

/// The watchers of a key that has several.
#[derive(Default)]
struct Watchers {
    /// Ascending. Filters are mostly born at the back and die at the front, hence the deque.
    slots: VecDeque<usize>,
    /// Where the last search ended. An item visits the watchers in turn, so the next search mostly
    /// ends there or one place on. It is only a guess, which no change of `slots` has to mend.
    hint: usize,
}

impl Watchers {
    #[inline]
    fn first_from(&mut self, from: usize) -> Option<usize> {
        let is_before = |at: usize| self.slots.get(at).is_some_and(|&slot| slot < from);
        let guess = self.hint + usize::from(is_before(self.hint));
        let is_right = !is_before(guess) && (guess == 0 || is_before(guess - 1));
        self.hint = if is_right { guess } else { self.slots.partition_point(|&slot| slot < from) };
        self.slots.get(self.hint).copied()
    }
}

impl WatchIndex {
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
    pub(super) fn next_watcher(&mut self, key: u64, from: usize) -> Option<usize> {
        let &(_, entry) = self.keys.find(self.hasher.hash_one(key), |pair| pair.0 == key)?;
        if entry & SHARED == 0 {
            return (entry >= from).then_some(entry);
        }
        self.lists[entry & !SHARED].first_from(from)
    }

    /// Where in the table `key` probably is. This reads only the table's small index of tags.
    #[inline]
    pub(super) fn likely_bucket(&self, key: u64) -> usize {
        self.keys.iter_hash_buckets(self.hasher.hash_one(key)).next().unwrap_or(0)
    }

    /// The sole watcher in a bucket. Otherwise a number that is no slot.
    #[inline]
    pub(super) fn watcher_in(&self, bucket: usize) -> usize {
        self.keys.get_bucket(bucket).map_or(SHARED, |&(_, entry)| entry)
    }

    #[inline]
    pub(super) fn watch(&mut self, key: u64, slot: usize) {
        self.added = self.added.saturating_add(1);
        let rehash = |pair: &(u64, _)| self.hasher.hash_one(pair.0);
        let entry = match self.keys.entry(rehash(&(key, slot)), |pair| pair.0 == key, rehash) {
            Entry::Occupied(entry) if entry.get().1 == slot => return,
            Entry::Occupied(entry) => &mut entry.into_mut().1,
            Entry::Vacant(entry) => {
                entry.insert((key, slot));
                self.watches += 1;
                return;
            }
        };
        if *entry & SHARED == 0 {
            let list = self.unused_lists.pop().unwrap_or_else(|| {
                self.lists.push(Watchers::default());
                self.lists.len() - 1
            });
            self.lists[list].slots.push_back(*entry);
            *entry = list | SHARED;
        }
        let list = &mut self.lists[*entry & !SHARED].slots;
        let is_last = list.back().is_some_and(|&last| last < slot);
        if let Err(position) = if is_last { Err(list.len()) } else { list.binary_search(&slot) } {
            list.insert(position, slot);
            self.watches += 1;
        }
    }

    pub(super) fn unwatch(&mut self, key: u64, slot: usize) {
        let found = self.keys.find_entry(self.hasher.hash_one(key), |pair| pair.0 == key);
        let Ok(entry) = found else { return };
        let (_, watchers) = *entry.get();
        if watchers == slot {
            entry.remove();
            self.watches -= 1;
        } else if watchers & SHARED != 0 {
            let list = watchers & !SHARED;
            if let Ok(position) = self.lists[list].slots.binary_search(&slot) {
                self.lists[list].slots.remove(position);
                self.watches -= 1;
            }
            if self.lists[list].slots.is_empty() {
                entry.remove();
                self.unused_lists.push(list);
            }
        }
    }

    /// Gives each watcher a new slot, in the same order, or drops the watch.
    pub(super) fn renumber(&mut self, mut new_slot: impl FnMut(usize) -> Option<usize>) {
        let Self { keys, lists, unused_lists, watches, .. } = self;
        let mut keep = |slot: &mut usize| {
            let kept = new_slot(*slot).map(|new| *slot = new).is_some();
            *watches -= usize::from(!kept);
            kept
        };
        keys.retain(|(_, entry)| {
            if *entry & SHARED == 0 {
                return keep(entry);
            }
            let list = &mut lists[*entry & !SHARED].slots;
            list.retain_mut(|slot| keep(slot));
            if list.is_empty() {
                unused_lists.push(*entry & !SHARED);
            }
            !list.is_empty()
        });
        self.settle();
    }

    /// Takes the watchers from slot `at` on, which then count from there.
    pub(super) fn split_off(&mut self, at: usize) -> Self {
        let mut later = Self::default();
        self.keys.retain(|&mut (key, entry)| {
            if entry & SHARED == 0 {
                later.extend(key, entry.checked_sub(at));
                return entry < at;
            }
            let list = &mut self.lists[entry & !SHARED].slots;
            let kept = list.partition_point(|&slot| slot < at);
            later.extend(key, list.drain(kept..).map(|slot| slot - at));
            if kept == 0 {
                self.unused_lists.push(entry & !SHARED);
            }
            kept > 0
        });
        self.watches -= later.watches;
        self.settle();
        later
    }

    /// Adds the watchers of `later`, whose slots begin at `offset`, after all of these.
    pub(super) fn append(&mut self, later: &Self, offset: usize) {
        for &(key, entry) in &later.keys {
            self.extend(key, later.watchers(entry).map(|slot| slot + offset));
        }
    }

    /// Adds watchers that ascend from beyond the key's last, with one search for all of them.
    fn extend(&mut self, key: u64, slots: impl IntoIterator<Item = usize>) {
        let mut slots = slots.into_iter().peekable();
        // After two, the key has a list.
        slots.by_ref().take(2).for_each(|slot| self.watch(key, slot));
        if slots.peek().is_some()
            && let Some(&(_, entry)) =
                self.keys.find(self.hasher.hash_one(key), |pair| pair.0 == key)
        {
            let list = &mut self.lists[entry & !SHARED].slots;
            let before = list.len();
            list.extend(slots);
            self.watches += list.len() - before;
            self.added = self.added.saturating_add(list.len() - before);
        }
    }

    /// After a pass over all keys.
    fn settle(&mut self) {
        self.added = 0;
        // A scan costs the capacity, so a table that has emptied must not stay large.
        if self.keys.capacity() > 16 * self.keys.len().max(1024) {
            self.keys.shrink_to_fit(|pair| self.hasher.hash_one(pair.0));
        }
    }

    fn watchers(&self, entry: usize) -> impl Iterator<Item = usize> {
        let sole = (entry & SHARED == 0).then_some(entry);
        let list = sole.is_none().then(|| &self.lists[entry & !SHARED].slots);
        sole.into_iter().chain(list.into_iter().flatten().copied())
    }

    /// Every pair of a watcher and a key. The watchers of one key come in ascending order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, u64)> {
        self.keys.iter().flat_map(|&(key, entry)| self.watchers(entry).map(move |slot| (slot, key)))
    }
}
