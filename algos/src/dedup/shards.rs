//! The tuned pipe, for any kind of block.

use std::convert::Infallible;
use std::io;

use dynpipe::{Context, Filter, Generator, Outcome, Pipe, Pipeline, Spawner, Step, layers};
use hashbrown::DefaultHashBuilder;

use crate::shares::Shares;
use crate::{Error, Method, Runner};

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

/// Hands `take` the new items of each block.
pub(super) fn run<S: Seen>(
    mut blocks: impl Iterator<Item = io::Result<S::Block>> + Send,
    may_block: bool,
    runner: &mut Runner,
    mut take: impl FnMut(S::Block) -> io::Result<()> + Send,
) -> Result<(), Error> {
    let (hasher, workers) = (&DefaultHashBuilder::default(), runner.parallelism());
    if runner.method == Method::Sequential {
        let mut shard = Shard { number: 0, seen: S::default() };
        return Ok(blocks.try_for_each(|block| {
            let mut block = Marked::new(block?, hasher, 1);
            shard.mark(&mut block);
            take(block.into_new())
        })?);
    }
    let count = workers * SHARDS_PER_WORKER;
    let hash = Shares::pipe(workers, || |block| Marked::<S>::new(block, hasher, count));
    let pipeline = Pipeline::new(hash.named("hash"))
        .then(Shards(Vec::from_iter((0..count).map(|number| Shard { number, seen: S::default() }))))
        .then(Pipe::new(layers::try_map(|block: Marked<S>| take(block.into_new()))).named("write"))
        .then(layers::filter_map(|()| None::<Infallible>))
        .config(runner.for_blocks());
    runner.run(pipeline, blocks, may_block, |end| end.for_each(drop))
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
