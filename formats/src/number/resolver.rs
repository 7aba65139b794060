//! The part of step 3 that can run on any thread: from names to ids.
//!
//! The table's value for a short key is the name's place and the key's tail. For a long key it is
//! the offset of the text in the store. Both count from 1, since zero means an empty slot.
//!
//! A name is checked for Unicode composition only when the table lacks it. If it is not composed, it goes in as an
//! *alias*, whose value leads to the place of the composed name.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::ids::split;
use super::store::{NameStore, SharedStore};
use crate::block::Contents;
use crate::key::{Key, LongTexts, Stored, is_long};
use crate::name_table::{ProbeTable, Unresolved};
use crate::parse::{PENDING, Parsed};
use crate::syntax::{composed, usual_spelling};
use crate::{Block, Side};

/// How many keys ahead slots are fetched. The text of a long name follows at half the distance.
const AHEAD: usize = 32;
/// How many places and words a resolver claims at a time, so that it seldom writes a shared line.
const CLAIMED_PLACES: usize = 64;
const CLAIMED_WORDS: usize = 512;
/// An alias takes a slot and leaves an id unused, so none is added beyond this place.
const LAST_ALIAS_PLACE: usize = 1 << 20;

/// Gives ids to the names in blocks that
/// [`Numbering::number_in_order`](crate::Numbering::number_in_order) has taken.
///
/// Each thread needs a clone of its own. The clones share one lock-free table, so they agree on
/// every name.
#[derive(derive_more::Debug)]
#[debug("Resolver")]
pub struct Resolver {
    shared: Arc<SharedNames>,
    /// Claimed, and not used yet.
    places: Range<usize>,
    words: Range<usize>,
    /// Those of the keys that have been fetched ahead, by their index modulo the length.
    hashes: [u64; 2 * AHEAD],
    /// Whether the keys at hand stand for their composed names.
    composes: bool,
}

#[derive(Default)]
struct SharedNames {
    store: SharedStore,
    unresolved_blocks: AtomicUsize,
    /// Whether some name has a [usual spelling](usual_spelling) that is not its own.
    has_unusual: AtomicBool,
}

impl Resolver {
    pub(super) fn new() -> Self {
        Self::with(Arc::default())
    }

    fn with(shared: Arc<SharedNames>) -> Self {
        Self { shared, places: 0..0, words: 0..0, hashes: [0; _], composes: false }
    }

    /// Completes the block's [edges](Block::edges), unless they are complete already.
    pub fn resolve(&mut self, block: &mut Block) {
        let Contents { parsed, unresolved, id_bound, .. } = &mut *block.0;
        let is_ours = |it: &mut Unresolved| it.owner == Arc::as_ptr(&self.shared).addr();
        if let Some(Unresolved { table, direct, .. }) = unresolved.take_if(is_ours) {
            self.resolve_ends(parsed, &table, direct);
            parsed.complete();
            // Only now: a later block, on another thread, may have numbered some of these names.
            *id_bound = direct as usize + self.bound();
            self.shared.unresolved_blocks.fetch_sub(1, Release);
        }
    }

    /// For a block whose names get the ids from `direct` on.
    pub(super) fn defer(&self, table: Arc<ProbeTable>, direct: u32) -> Unresolved {
        self.shared.unresolved_blocks.fetch_add(1, Relaxed);
        Unresolved { table, direct, owner: Arc::as_ptr(&self.shared).addr() }
    }

    /// Every place that this thread knows of is below this.
    pub(super) fn bound(&self) -> usize {
        let claimed = self.shared.store.entries.claimed();
        if self.places.end == claimed { self.places.start } else { claimed }
    }

    /// The memory of the stored names.
    pub(super) fn bytes(&self) -> usize {
        let SharedStore { entries, words } = &self.shared.store;
        size_of::<[u32; 3]>() * entries.claimed() + size_of::<u64>() * words.claimed()
    }

    /// Nothing if a block has not been resolved.
    pub(super) fn copy_store(&self) -> Option<NameStore> {
        let SharedNames { store, unresolved_blocks, .. } = &*self.shared;
        (unresolved_blocks.load(Acquire) == 0).then(|| store.copy(self.bound()))
    }

    /// Nothing if a block has not been resolved, or a clone is still alive.
    pub(super) fn finish(self, table: &Arc<ProbeTable>) -> Option<ResolvedNames> {
        let (len, table) = (self.bound(), Arc::clone(table.newest()));
        let SharedNames { store, unresolved_blocks, has_unusual } = Arc::into_inner(self.shared)?;
        let (store, has_unusual) = (store.finish(len), has_unusual.into_inner());
        (unresolved_blocks.into_inner() == 0).then_some(ResolvedNames { store, table, has_unusual })
    }

    fn resolve_ends(&mut self, parsed: &mut Parsed, table: &Arc<ProbeTable>, direct: u32) {
        let (bound, bipartite) = (parsed.bound, parsed.bipartite);
        self.composes = !parsed.has_exact_names;
        let (ends, keys, long) = parsed.ends_and_keys();
        if bound > direct {
            let outside = ends.iter().enumerate().filter(|&(_, &id)| id >= direct && id != PENDING);
            keys.extend(outside.map(|(end, &id)| {
                let (number, side) = split(id, bipartite);
                Key::integer(end, side, number)
            }));
        }
        self.resolve_keys(keys, long, table, direct, ends);
    }

    /// Sets the end that each key waits for.
    pub(super) fn resolve_keys(
        &mut self,
        keys: &[Key],
        long: &LongTexts,
        mut table: &Arc<ProbeTable>,
        direct: u32,
        ends: &mut [u32],
    ) {
        self.hashes.iter_mut().zip(keys).for_each(|(hash, key)| *hash = key.hash());
        let mut at = 0;
        while at < keys.len() {
            table = table.newest();
            at = if long.0.is_empty() {
                self.resolve_known::<false>(table, at, keys, long, direct, ends)
            } else {
                self.resolve_known::<true>(table, at, keys, long, direct, ends)
            };
            if let Some(key) = keys.get(at) {
                let place = self.add(table, key, long);
                // The numbering refuses a block that takes the ids too far.
                ends[key.end as usize] = direct.wrapping_add(place);
                at += 1;
            }
        }
    }

    /// Resolves keys from `first` on, and gives the first that it does not find.
    #[inline(always)]
    fn resolve_known<const ANY_LONG: bool>(
        &mut self,
        table: &ProbeTable,
        first: usize,
        keys: &[Key],
        long: &LongTexts,
        direct: u32,
        ends: &mut [u32],
    ) -> usize {
        let (store, hashes) = (&self.shared.store, &mut self.hashes);
        let index = |at: usize| at % (2 * AHEAD);
        for (at, key) in (first..).zip(&keys[first..]) {
            if let Some(later) = keys.get(at + AHEAD) {
                hashes[index(at + AHEAD)] = later.hash();
                table.prefetch(hashes[index(at + AHEAD)]);
            }
            if ANY_LONG
                && let Some(later) = keys.get(at + AHEAD / 2).filter(|key| is_long(key.head))
                && let Some(value) = table.find(later.head, hashes[index(at + AHEAD / 2)], |_| true)
            {
                store.prefetch_text(value as usize - 1, long.get(later).1.len());
            }
            let is_long = ANY_LONG && is_long(key.head);
            let is_key = |value| matches(store, key, long, is_long, value);
            let Some(value) = table.find(key.head, hashes[index(at)], is_key) else { return at };
            ends[key.end as usize] = direct.wrapping_add(place(store, is_long, value));
        }
        keys.len()
    }

    /// The place of a name that is probably new.
    fn add(&mut self, table: &ProbeTable, key: &Key, long: &LongTexts) -> u32 {
        let alias_of = key.with_name(long, |name, side| {
            let (Stored::Text(text), true) = (name, self.composes) else { return None };
            let mut long = LongTexts::default();
            let key = Key::text(0, side, &composed(text)?, &mut long);
            Some(self.add(table, &key, &long) as usize)
        });
        if let Some(place) = alias_of.filter(|_| self.places.start > LAST_ALIAS_PLACE) {
            return place as u32;
        } else if self.places.is_empty() {
            self.places = self.shared.store.entries.claim(CLAIMED_PLACES);
            table.make_room(self.places.end);
        }
        let (store, is_long) = (&self.shared.store, is_long(key.head));
        let own = alias_of.unwrap_or(self.places.start);
        let (mut offer, mut words) = ((own as u64 + 1) << 32 | u64::from(key.tail), 0);
        if is_long {
            words = 1 + long.get(key).1.len();
            if self.words.len() < words {
                self.words = store.words.claim(words.max(CLAIMED_WORDS));
            }
            store.set_text(self.words.start, own, long.get(key));
            offer = self.words.start as u64 + 1;
        }
        let is_key = |value| matches(store, key, long, is_long, value);
        let value = table.insert(key.head, key.hash(), is_key, offer);
        if value == offer && alias_of.is_none() {
            store.set_entry(own, key, self.words.start);
            let is_unusual = |name: Stored<'_>, _| matches!(name, Stored::Text(it) if usual_spelling(it).is_some());
            if !self.shared.has_unusual.load(Relaxed) && key.with_name(long, is_unusual) {
                self.shared.has_unusual.store(true, Relaxed);
            }
        }
        // An alias uses up a place too, since places count the table's entries.
        if value == offer {
            self.places.start += 1;
            self.words.start += words;
        }
        place(store, is_long, value)
    }
}

#[inline(always)]
fn matches(store: &SharedStore, key: &Key, long: &LongTexts, is_long: bool, value: u64) -> bool {
    if is_long {
        store.has_text(value as usize - 1, long.get(key))
    } else {
        value as u32 == key.tail
    }
}

#[inline(always)]
fn place(store: &SharedStore, is_long: bool, value: u64) -> u32 {
    if is_long {
        store.place_of_text(value as usize - 1)
    } else {
        ((value >> 32) as u32).wrapping_sub(1)
    }
}

impl Clone for Resolver {
    fn clone(&self) -> Self {
        Self::with(Arc::clone(&self.shared))
    }
}

/// All the names, once every block has been resolved.
pub(super) struct ResolvedNames {
    pub(super) store: NameStore,
    table: Arc<ProbeTable>,
    pub(super) has_unusual: bool,
}

impl ResolvedNames {
    pub(super) fn has(&self, name: Stored<'_>, side: Side) -> bool {
        let key = Key::of(0, side, name, &mut LongTexts::default());
        let is_key = |value: u64| match is_long(key.head) {
            true => Stored::Text(self.store.text_at(value as usize - 1)) == name,
            false => value as u32 == key.tail,
        };
        self.table.find(key.head, key.hash(), is_key).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    /// Threads add the same names at once, while the table grows several times. Many short names
    /// share a head, so threads also race for the second word of a slot.
    #[test]
    fn racing_resolvers_agree_on_every_name() {
        let name = |n: usize| {
            if n.is_multiple_of(3) { format!("a long name {n}") } else { format!("user_{n:06}") }
        };
        let names: Vec<_> = (0..6000).map(name).collect();
        for round in 0..60 {
            let (first, table, start) =
                (Resolver::new(), Arc::<ProbeTable>::default(), Barrier::new(3));
            let race = |seed| {
                let (mut resolver, mut long) = (first.clone(), LongTexts::default());
                let mut order: Vec<_> = names.iter().collect();
                order.chunks_mut(4).for_each(|few| fastrand::Rng::with_seed(seed).shuffle(few));
                start.wait();
                let places = order.into_iter().map(|name| {
                    let key = Key::text(0, Side::Left, name.as_bytes(), &mut long);
                    (name, resolver.add(table.newest(), &key, &long))
                });
                places.collect::<HashMap<_, _>>()
            };
            let [a, b, c] = thread::scope(|scope| {
                let threads = [0, 1, 2].map(|thread| scope.spawn(move || race(3 * round + thread)));
                threads.map(|thread| thread.join().unwrap())
            });
            assert!(a == b && b == c);
            let dictionary = first.finish(&table).unwrap();
            assert_eq!(dictionary.store.names().count(), names.len());
            for (name, place) in a {
                let name = Stored::Text(name.as_bytes());
                assert!(dictionary.store.get(place as usize) == Some((name, Side::Left)));
                assert!(dictionary.has(name, Side::Left));
            }
        }
    }
}
