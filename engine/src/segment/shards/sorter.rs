//! Dividing a block's items among the shards.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;

use super::part::{Marks, Placed, Sorted};
use crate::model::batch::Event;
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

    /// Empties `input`. After a panic, what came before that item has been sorted.
    fn sort(&mut self, input: &mut Batches<M>, marks: &mut Marks, shards: &mut [Vec<Sorted<E>>]);
}

/// Notes the marks, and hands `place` each item with a blank for it and the watermark before it.
#[inline]
fn sort<M>(input: &mut Batches<M>, marks: &mut Marks, mut place: impl FnMut(M, Sorted<()>, i64)) {
    let mut highest = NO_WATERMARK;
    while let Some(batch) = input.front() {
        loop {
            let (seen, watermark) = (marks.list.len() as u16, marks.watermark.max(highest));
            for _ in 0..batch.run_len() {
                let Some(item) = batch.pop_item() else { break };
                place(
                    item,
                    Sorted { item: (), hash: 0, position: marks.len, marks: seen },
                    watermark,
                );
                marks.len += 1;
            }
            let Some(Event::Mark(mark)) = batch.pop_event() else { break };
            highest = mark.advance(highest);
            marks.has_others |= !matches!(mark, Mark::Watermark(_));
            marks.list.push(Placed { mark, position: marks.len, highest });
            marks.len += 1;
        }
    }
}

impl Sorted<()> {
    #[inline]
    fn fill<E>(self, item: E, hash: u32) -> Sorted<E> {
        Sorted { item, hash, position: self.position, marks: self.marks }
    }
}

/// The hash of a stage's keys. It is seeded for each run, since no result depends on it.
#[derive(Clone, Default)]
pub(crate) struct KeyHasher(DefaultHashBuilder);

impl KeyHasher {
    /// The key's shard among so many, and its hash within that shard.
    #[inline]
    pub(crate) fn locate<Q: Hash + ?Sized>(&self, key: &Q, shards: usize) -> (usize, u32) {
        let hash = self.0.hash_one(key);
        ((((hash >> 32) * shards as u64) >> 32) as usize, hash as u32)
    }
}

/// Sorts items by their keys, and combines those that it can.
pub(crate) struct ByKey<'a, M, Y, C> {
    keying: Arc<Y>,
    combiner: Arc<C>,
    hasher: KeyHasher,
    /// In a partition: what chooses the lane, and so the shard. It cannot be shared between threads.
    lane_key: Option<KeyFunction<'a, M>>,
    /// By hash: where in its shard's list a key was last put. It is a guess, which is checked.
    recent: Vec<u16>,
}

impl<'a, M, Y, C> ByKey<'a, M, Y, C> {
    pub(crate) fn new(
        keying: Arc<Y>,
        combiner: Arc<C>,
        hasher: KeyHasher,
        lane_key: Option<KeyFunction<'a, M>>,
    ) -> Self {
        Self { keying, combiner, hasher, lane_key, recent: Vec::new() }
    }
}

impl<'a, M: 'a, Y, C> Sorter<'a, M, (Y::Held, C::Combined)> for ByKey<'a, M, Y, C>
where
    Y: Keying<M> + 'a,
    C: Combiner<Y::Item> + 'a,
{
    fn another(&self) -> Option<BoxedSorter<'a, M, (Y::Held, C::Combined)>> {
        let (keying, combiner) = (Arc::clone(&self.keying), Arc::clone(&self.combiner));
        let another = Self::new(keying, combiner, self.hasher.clone(), None);
        self.lane_key.is_none().then(|| Box::new(another) as _)
    }

    fn sort(
        &mut self,
        input: &mut Batches<M>,
        marks: &mut Marks,
        shards: &mut [Vec<Sorted<(Y::Held, C::Combined)>>],
    ) {
        self.recent.resize(if C::COMBINES { RECENT } else { 0 }, 0);
        let (keying, combiner, hasher) = (&*self.keying, &*self.combiner, self.hasher.clone());
        let (lane_key, recent) = (self.lane_key.as_deref(), &mut self.recent[..]);
        sort(input, marks, |input, blank, watermark| {
            let lane = lane_key.map(|key| lane_of(key(&input), shards.len()));
            let (held, item) = keying.split(input);
            let key = keying.probe(&held, &item);
            let (shard, hash) = hasher.locate(key, shards.len());
            let sorted = &mut shards[lane.unwrap_or(shard)];
            if C::COMBINES {
                let guess = &mut recent[hash as usize % RECENT];
                if let Some(earlier) = sorted.get_mut(usize::from(*guess))
                    && earlier.hash == hash
                    && keying.probe(&earlier.item.0, C::first(&earlier.item.1)) == key
                    && combiner.absorb(&mut earlier.item.1, &item, watermark)
                {
                    return;
                }
                *guess = sorted.len() as u16;
            }
            sorted.push(blank.fill((held, combiner.open(item, watermark)), hash));
        });
    }
}

/// Sorts items into the lanes of a partition.
pub(crate) struct ByLane<'a, T>(pub(crate) KeyFunction<'a, T>);

impl<'a, T> Sorter<'a, T, T> for ByLane<'a, T> {
    fn another(&self) -> Option<BoxedSorter<'a, T, T>> {
        None
    }

    fn sort(&mut self, input: &mut Batches<T>, marks: &mut Marks, lanes: &mut [Vec<Sorted<T>>]) {
        sort(input, marks, |item, blank, _| {
            lanes[lane_of((self.0)(&item), lanes.len())].push(blank.fill(item, 0));
        });
    }
}
