//! Finding the new items of each block, in the lanes of a partition.
//!
//! A block is divided by hash into one share for each lane. A share travels as one item, so the
//! engine does no work for each line or number in it, and each kind of item can have its own kind of set.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, mem};

use dynpipe::{Pipe, Pipeline, layers};
use hashbrown::DefaultHashBuilder;

use crate::lend::{Lender, lend};

/// More than one lane for each worker evens out their loads.
const LANES_PER_WORKER: usize = 2;
/// And small sets grow in small steps.
const FEWEST_LANES: usize = 12;
/// Every block is cut for every lane, by one stage. Beyond so many workers the pieces are so small that
/// it spends its time waking them.
pub(super) const MOST_WORKERS: usize = 24;

/// The items that one lane has seen.
pub(super) trait Seen: Default + Send {
    type Block: Send;
    type Share: Send;

    fn divide(block: Self::Block, hasher: &DefaultHashBuilder, lanes: usize) -> Vec<Self::Share>;

    /// Leaves only the items that are new, and adds them to the set.
    fn sift(&mut self, share: &mut Self::Share);

    /// The items that are left in all the shares of a block, in their order.
    fn join(shares: Vec<Self::Share>) -> Self::Block;

    fn bytes(share: &Self::Share) -> usize;

    /// The memory that the set takes, or is about to.
    fn footprint(&self) -> usize {
        0
    }
}

/// A hash table uses the lowest bits and the highest seven, so the lane takes others.
#[inline]
pub(super) fn lane_of(hash: u64, lanes: usize) -> usize {
    (usize::from((hash >> 40) as u16) * lanes) >> 16
}

pub(super) struct Lanes<S> {
    pub(super) sets: Vec<S>,
    hasher: DefaultHashBuilder,
    /// That of all the sets. A lane writes it only when its set has allocated.
    pub(super) footprint: Arc<AtomicUsize>,
}

fn sift<S: Seen>(set: &mut S, share: &mut S::Share, footprint: &AtomicUsize) {
    let before = set.footprint();
    set.sift(share);
    if set.footprint() != before {
        footprint.fetch_add(set.footprint().wrapping_sub(before), Relaxed);
    }
}

impl<S: Seen> Lanes<S> {
    /// For so many workers, or for none.
    pub(super) fn new(workers: usize) -> Self {
        let lanes = if workers == 0 {
            1
        } else {
            FEWEST_LANES.max(LANES_PER_WORKER * workers.min(MOST_WORKERS))
        };
        let sets = (0..lanes).map(|_| S::default()).collect();
        Self { sets, hasher: DefaultHashBuilder::default(), footprint: Arc::default() }
    }

    /// The new items of a block, found on this thread.
    pub(super) fn keep_new(&mut self, block: S::Block) -> S::Block {
        let mut shares = S::divide(block, &self.hasher, self.sets.len());
        self.sets
            .iter_mut()
            .zip(&mut shares)
            .for_each(|(set, share)| sift(set, share, &self.footprint));
        S::join(shares)
    }

    /// The pipeline that does the same for all later blocks, once a lane has loaded each. The sets
    /// can be taken back after its run.
    pub(super) fn pipeline<'a, I: Send + 'a>(
        self,
        load: fn(I) -> io::Result<S::Block>,
    ) -> (Pipeline<'a, I, S::Block>, Vec<Lender<S>>)
    where
        S: 'a,
    {
        let Self { mut sets, hasher, footprint } = self;
        let (count, mut gathered, mut lenders) = (sets.len(), Vec::new(), Vec::new());
        let lane = |lane: usize| {
            let ((mut set, lender), footprint) =
                (lend(mem::take(&mut sets[lane])), footprint.clone());
            lenders.push(lender);
            let sift = layers::map(move |(_, mut share)| {
                sift(&mut *set, &mut share, &footprint);
                share
            });
            Pipe::new(sift).named("shards")
        };
        let pipeline = dynpipe::input()
            .try_map(load)
            .flat_map(move |block| S::divide(block, &hasher, count).into_iter().enumerate())
            .output_bytes(|(_, share)| S::bytes(share))
            .named("hash")
            .then(layers::partition(count, |(lane, _): &(usize, _)| *lane as u64, lane))
            .output_bytes(S::bytes)
            .then(layers::filter_map(move |share| {
                gathered.push(share);
                (gathered.len() == count).then(|| mem::take(&mut gathered))
            }))
            .output_bytes(|shares| shares.iter().map(S::bytes).sum())
            .named("gather")
            .map(S::join)
            .named("keep");
        (pipeline, lenders)
    }
}
