//! The tuned pipe, for any kind of block.

use dynpipe::{Context, Filter, Generator, Outcome, Pipe, Pipeline, Place, Spawner, Step, layers};
use hashbrown::DefaultHashBuilder;

/// Shards are what the balancer moves, so there are at least about this many. Each more is one more
/// step for every block.
const FEWEST_SHARDS: usize = 12;
/// The most hashes in a look ahead.
pub(super) const LOOKAHEAD: usize = 64;

/// A set of items that arrive in blocks.
pub(crate) trait Seen: Default + Send {
    /// A block as it comes in and goes out.
    type Block: Send;
    /// A block whose items can be looked up by position.
    type Indexed: Send;

    /// Prepares a block, and gives the hash of each item.
    fn index(block: Self::Block, hasher: &DefaultHashBuilder) -> (Self::Indexed, Vec<u64>);

    /// May bring what the inserts of these positions and hashes will read into the cache.
    fn look_ahead(&self, _block: &Self::Indexed, _items: &[(usize, u64)]) {}

    /// Adds an item, and says whether it is new.
    fn insert(&mut self, block: &Self::Indexed, position: usize, hash: u64) -> bool;

    /// The items that are new.
    fn keep(block: Self::Indexed, is_new: &[bool]) -> Self::Block;
}

/// The shards that are no filters yet. In a pipe, each is spawned by its first item.
pub(super) struct Shards<S> {
    waiting: Vec<Shard<S>>,
    per_worker: usize,
    hasher: DefaultHashBuilder,
}

impl<S: Seen> Shards<S> {
    /// Enough for so many workers. With none, there is a single shard.
    pub(super) fn new(workers: usize) -> Self {
        let per_worker = FEWEST_SHARDS.div_ceil(workers.max(2));
        let numbers = 0..(workers * per_worker).max(1);
        let waiting = numbers.map(|number| Shard { number, seen: S::default() }).collect();
        Self { waiting, per_worker, hasher: DefaultHashBuilder::default() }
    }

    /// The new items of a block, found on this thread.
    pub(super) fn keep_new(&mut self, block: S::Block) -> S::Block {
        let mut block = Marked::new(block, &self.hasher, self.waiting.len());
        self.waiting.iter_mut().for_each(|shard| shard.mark(&mut block));
        block.into_new()
    }

    /// The pipeline that does the same for all later blocks.
    pub(super) fn pipeline<'a>(self) -> Pipeline<'a, S::Block, S::Block>
    where
        S: 'a,
    {
        let (hasher, count) = (self.hasher.clone(), self.waiting.len());
        let hash = layers::par_map(move |block| Marked::<S>::new(block, &hasher, count));
        let starts = (0..count as u64).step_by(self.per_worker).skip(1);
        Pipeline::new(Pipe::new(hash).named("hash"))
            .then(Pipe::new(self).named("shards"))
            .then(Pipe::new(layers::par_map(Marked::into_new)).named("keep"))
            .layout(starts.map(|shard| Place::new(1, shard)))
    }
}

/// A block on its way through the shards.
pub(super) struct Marked<S: Seen> {
    block: S::Indexed,
    /// The positions and hashes of each shard's items.
    by_shard: Vec<Vec<(usize, u64)>>,
    is_new: Vec<bool>,
}

impl<S: Seen> Marked<S> {
    fn new(block: S::Block, hasher: &DefaultHashBuilder, shards: usize) -> Self {
        let (block, hashes) = S::index(block, hasher);
        let share = hashes.len() * 5 / 4 / shards;
        let mut by_shard: Vec<_> = (0..shards).map(|_| Vec::with_capacity(share)).collect();
        for (position, &hash) in hashes.iter().enumerate() {
            // A hash table uses the lowest bits and the highest seven, so the shard takes others.
            by_shard[(usize::from((hash >> 40) as u16) * shards) >> 16].push((position, hash));
        }
        Self { block, by_shard, is_new: vec![false; hashes.len()] }
    }

    fn into_new(self) -> S::Block {
        S::keep(self.block, &self.is_new)
    }
}

pub(super) struct Shard<S> {
    number: usize,
    seen: S,
}

impl<S: Seen> Shard<S> {
    fn mark(&mut self, Marked { block, by_shard, is_new }: &mut Marked<S>) {
        for items in by_shard[self.number].chunks(LOOKAHEAD) {
            self.seen.look_ahead(block, items);
            for &(position, hash) in items {
                is_new[position] = self.seen.insert(block, position, hash);
            }
        }
    }
}

impl<S: Seen> Filter for Shard<S> {
    type Item = Marked<S>;
    type Out = Marked<S>;

    fn item(&mut self, mut block: Marked<S>, cx: &mut Context<Self>) -> Outcome {
        self.mark(&mut block);
        cx.pass(block);
        Ok(Step::Next)
    }
}

impl<S: Seen> Generator for Shards<S> {
    type Filter = Shard<S>;

    fn item(&mut self, mut block: Marked<S>, cx: &mut Spawner<Shard<S>>) -> Outcome {
        let needed = self.waiting.extract_if(.., |shard| !block.by_shard[shard.number].is_empty());
        for mut shard in needed.collect::<Vec<_>>() {
            shard.mark(&mut block);
            cx.spawn(shard);
        }
        cx.emit(block);
        Ok(Step::Next)
    }
}
