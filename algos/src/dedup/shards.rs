//! The tuned pipe, for any kind of block.

use dynpipe::{Context, Filter, Generator, Outcome, Pipe, Pipeline, Place, Spawner, Step, layers};
use hashbrown::DefaultHashBuilder;

/// Shards are what the balancer moves, so a worker's load is set in steps of one in this many.
const SHARDS_PER_WORKER: usize = 6;
/// The most hashes in a look ahead.
pub(super) const LOOKAHEAD: usize = 64;

/// A set of items that arrive in blocks.
pub(super) trait Seen: Default + Send {
    /// A block as it comes in and goes out.
    type Block: Send;
    /// A block whose items can be looked up by position.
    type Indexed: Send;

    /// Prepares a block, and gives the hash of each item.
    fn index(block: Self::Block, hasher: &DefaultHashBuilder) -> (Self::Indexed, Vec<u64>);

    /// May bring what inserts of these hashes will read into the cache.
    fn look_ahead(&self, _hashes: impl Iterator<Item = u64>) {}

    /// Adds an item, and says whether it is new.
    fn insert(&mut self, block: &Self::Indexed, position: usize, hash: u64) -> bool;

    /// The items that are new.
    fn keep(block: Self::Indexed, is_new: &[bool]) -> Self::Block;
}

/// The function that keeps the new items of each block, on one thread.
pub(super) fn sequential<S: Seen>() -> impl FnMut(S::Block) -> S::Block {
    let (hasher, mut shard) =
        (DefaultHashBuilder::default(), Shard { number: 0, seen: S::default() });
    move |block| {
        let mut block = Marked::new(block, &hasher, 1);
        shard.mark(&mut block);
        block.into_new()
    }
}

/// The pipeline that does the same on so many workers.
pub(super) fn pipeline<'a, S: Seen + 'a>(workers: usize) -> Pipeline<'a, S::Block, S::Block> {
    let (hasher, count) = (DefaultHashBuilder::default(), workers * SHARDS_PER_WORKER);
    let hash = layers::par_map(move |block| Marked::<S>::new(block, &hasher, count));
    let shards =
        Shards(Vec::from_iter((0..count).map(|number| Shard { number, seen: S::default() })));
    Pipeline::new(Pipe::new(hash).named("hash"))
        .then(shards)
        .then(Pipe::new(layers::par_map(Marked::into_new)).named("keep"))
        .layout((1..workers).map(|worker| Place::new(1, (worker * SHARDS_PER_WORKER) as u64)))
}

/// A block on its way through the shards.
struct Marked<S: Seen> {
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

struct Shard<S> {
    number: usize,
    seen: S,
}

impl<S: Seen> Shard<S> {
    fn mark(&mut self, Marked { block, by_shard, is_new }: &mut Marked<S>) {
        for items in by_shard[self.number].chunks(LOOKAHEAD) {
            self.seen.look_ahead(items.iter().map(|&(_, hash)| hash));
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

/// The shards that have had no item yet. Each is spawned by its first.
struct Shards<S>(Vec<Shard<S>>);

impl<S: Seen> Generator for Shards<S> {
    type Filter = Shard<S>;

    fn item(&mut self, mut block: Marked<S>, cx: &mut Spawner<Shard<S>>) -> Outcome {
        let needed = self.0.extract_if(.., |shard| !block.by_shard[shard.number].is_empty());
        for mut shard in needed.collect::<Vec<_>>() {
            shard.mark(&mut block);
            cx.spawn(shard);
        }
        cx.emit(block);
        Ok(Step::Next)
    }
}
