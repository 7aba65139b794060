//! Dividing a block's items among the shards.

use std::hash::{BuildHasher, Hash};
use std::iter::from_fn;
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;

use super::part::{Marks, PlacedMark, Sorted};
use crate::model::batch::{Batch, Event};
use crate::model::cursor::{FrontReader, first_room};
use crate::model::partition::{KeyFunction, lane_of};
use crate::model::step::{Mark, NO_WATERMARK};
use crate::operators::keying::Keying;
use crate::operators::rules::Combiner;
use crate::segment::spread::batches::Batches;

/// How many keys the sorter remembers, to combine their items.
const RECENT: usize = 1 << 13;

pub(crate) type BoxedSorter<'a, M, E> = Box<dyn Sorter<'a, M, E> + 'a>;

pub(crate) trait Sorter<'a, M, E>: Send {
    /// An instance for a lane, unless it must stay in the hub.
    fn another(&self) -> Option<BoxedSorter<'a, M, E>>;

    /// Whether it calls anything but the key function.
    fn combines(&self) -> bool {
        false
    }

    /// In a partition, the value that chooses an item's lane.
    fn lane_value(&self, _: &M) -> u64 {
        0
    }

    /// Empties `input`. After a panic, what came before that item has been sorted.
    fn sort(&mut self, input: &mut Batches<M>, marks: &mut Marks, shards: &mut [Vec<Sorted<E>>]);
}

/// Where an item stands in its block.
#[derive(Clone, Copy)]
struct ItemPlace {
    position: usize,
    marks: usize,
    /// The highest before it.
    watermark: i64,
}

impl ItemPlace {
    #[inline(always)]
    fn push<E>(self, sorted: &mut Vec<Sorted<E>>, item: E, hash: u32) {
        // As in `push_in_place`, so that the item is not first built on the stack.
        if sorted.len() == sorted.capacity() {
            sorted.reserve(first_room::<Sorted<E>>());
        }
        assert!(sorted.len() != sorted.capacity(), "room was reserved");
        sorted.push(Sorted {
            item,
            hash,
            position: self.position as u16,
            marks: self.marks as u16,
        });
    }
}

/// Notes the marks, and hands `put` each item.
#[inline(always)]
fn sort<M>(input: &mut Batches<M>, marks: &mut Marks, mut put: impl FnMut(M, ItemPlace)) {
    let mut place = ItemPlace { position: 0, marks: 0, watermark: marks.watermark };
    let mut highest = NO_WATERMARK;
    while let Some(Batch { items, events, taken, .. }) = input.front() {
        let (end, mut items) = (*taken + items.len(), FrontReader::of(items));
        marks.list.reserve(events.len());
        for event in events.iter().map(Some).chain([None]) {
            let rest = event.map_or(0, |(before, _)| end - before);
            while items.values.len() > rest
                && let Some(item) = items.values.pop_front()
            {
                marks.len = place.position as u16;
                put(item, place);
                place.position += 1;
            }
            let Some(&(_, Event::Mark(mark))) = event else { break };
            highest = mark.advance(highest);
            marks.has_others |= !matches!(mark, Mark::Watermark(_));
            marks.list.push(PlacedMark { mark, position: place.position as u16, highest });
            let watermark = place.watermark.max(highest);
            place = ItemPlace { position: place.position + 1, marks: place.marks + 1, watermark };
        }
        events.clear();
    }
    marks.len = place.position as u16;
}

/// The hash of a stage's keys. It is seeded for each run, since no result depends on it.
#[derive(Clone, Default)]
pub(crate) struct KeyHasher(DefaultHashBuilder);

impl KeyHasher {
    /// The key's shard among so many, and its hash within that shard.
    #[inline]
    pub(crate) fn locate<Q: Hash + ?Sized>(&self, key: &Q, shards: usize) -> (usize, u32) {
        // The default hash of small integers has patterns, which linear probing turns into long runs.
        let product = u128::from(self.0.hash_one(key)) * 0x9E37_79B9_7F4A_7C15;
        let hash = (product >> 64) as u64 ^ product as u64;
        ((((hash >> 32) * shards as u64) >> 32) as usize, hash as u32)
    }
}

/// Sorts items by their keys, and combines those that it can.
pub(crate) struct KeySorter<'a, M, Y, C> {
    keying: Arc<Y>,
    combiner: Arc<C>,
    hasher: KeyHasher,
    /// In a partition: what chooses the lane, and so the shard. It cannot be shared between threads.
    lane_key: Option<KeyFunction<'a, M>>,
    /// By hash: where in its shard's list a key was last put. It is a guess, which is checked.
    recent: Option<Box<[u16; RECENT]>>,
}

impl<'a, M, Y: Keying<M>, C: Combiner<Y::Item>> KeySorter<'a, M, Y, C> {
    pub(crate) fn new(
        keying: Arc<Y>,
        combiner: Arc<C>,
        hasher: KeyHasher,
        lane_key: Option<KeyFunction<'a, M>>,
    ) -> Self {
        Self {
            keying,
            combiner,
            hasher,
            lane_key,
            recent: C::COMBINES.then(|| Box::new([0; RECENT])),
        }
    }
}

impl<'a, M: 'a, Y, C> Sorter<'a, M, (Y::Held, C::Combined)> for KeySorter<'a, M, Y, C>
where
    Y: Keying<M> + 'a,
    C: Combiner<Y::Item> + 'a,
{
    fn another(&self) -> Option<BoxedSorter<'a, M, (Y::Held, C::Combined)>> {
        let (keying, combiner) = (Arc::clone(&self.keying), Arc::clone(&self.combiner));
        let another = Self::new(keying, combiner, self.hasher.clone(), None);
        self.lane_key.is_none().then(|| Box::new(another) as _)
    }

    fn combines(&self) -> bool {
        C::COMBINES
    }

    fn lane_value(&self, item: &M) -> u64 {
        self.lane_key.as_ref().map_or(0, |key| key(item))
    }

    fn sort(
        &mut self,
        input: &mut Batches<M>,
        marks: &mut Marks,
        shards: &mut [Vec<Sorted<(Y::Held, C::Combined)>>],
    ) {
        let (keying, combiner, hasher) = (&*self.keying, &*self.combiner, self.hasher.clone());
        let (lane_key, mut recent) = (self.lane_key.as_deref(), self.recent.as_deref_mut());
        sort(input, marks, |input, place| {
            if Y::BROADCASTS && Y::copy_for_all(&input).is_some() {
                for (sorted, (held, item)) in
                    shards.iter_mut().zip(from_fn(|| Y::copy_for_all(&input)))
                {
                    place.push(sorted, (held, combiner.open(item, place.watermark)), 0);
                }
                return;
            }
            // No partition combines.
            let lane =
                lane_key.filter(|_| !C::COMBINES).map(|key| lane_of(key(&input), shards.len()));
            let (held, item) = keying.split(input);
            let key = keying.probe(&held, &item);
            let (shard, hash) = hasher.locate(key, shards.len());
            let sorted = &mut shards[lane.unwrap_or(shard)];
            if let Some(recent) = recent.as_mut().filter(|_| C::COMBINES) {
                let guess = &mut recent[hash as usize % RECENT];
                if let Some(earlier) = sorted.get_mut(usize::from(*guess))
                    && earlier.hash == hash
                    && keying.probe(&earlier.item.0, C::first(&earlier.item.1)) == key
                    && combiner.absorb(&mut earlier.item.1, &item, place.watermark)
                {
                    return;
                }
                *guess = sorted.len() as u16;
            }
            place.push(sorted, (held, combiner.open(item, place.watermark)), hash);
        });
    }
}

/// Sorts items into the lanes of a partition.
pub(crate) struct LaneSorter<'a, T>(pub(crate) KeyFunction<'a, T>);

impl<'a, T> Sorter<'a, T, T> for LaneSorter<'a, T> {
    fn another(&self) -> Option<BoxedSorter<'a, T, T>> {
        None
    }

    fn sort(&mut self, input: &mut Batches<T>, marks: &mut Marks, lanes: &mut [Vec<Sorted<T>>]) {
        sort(input, marks, |item, place| {
            place.push(&mut lanes[lane_of((self.0)(&item), lanes.len())], item, 0);
        });
    }
}
