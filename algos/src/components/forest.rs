//! The union-find that all lanes share, and how it grows.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use bytemuck::zeroed_slice_box;
use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use crate::ahead::look_ahead;
use crate::bits::ones;
use crate::graph::{EdgeBlock, EdgeSink};
use crate::job::{Job, id_tasks};
use crate::pages::{HUGE_PAGE_BYTES, touch_page};
use crate::union::{parent, unite};
use crate::{Error, Phase};

/// How many edges ahead the parents are fetched.
const LOOKAHEAD: usize = 16;
/// A shorter block is most likely all of a small graph, which needs few pages.
const LONG_BLOCK_EDGES: usize = 1 << 12;
const ROOM_TO_GROW: usize = 4;
/// The first forest has room for an id for every so many bytes of input, within limits.
const BYTES_PER_ID: u64 = 16;
const FEWEST_FIRST_IDS: u64 = 1 << 10;
const MOST_FIRST_IDS: u64 = 1 << 23;

pub(super) struct UnionFind {
    /// How far below each id its parent is. Zeroed memory is thus a forest of roots, and room that is
    /// never used is never touched.
    pub(super) distances: Box<[AtomicU32]>,
    /// A bit for each id. It is set for ids that must count as vertices even if they are roots.
    pub(super) marked: Box<[AtomicU64]>,
    /// How many of the first huge pages of `distances` a lane has set out to touch.
    touched: AtomicUsize,
}

impl UnionFind {
    pub(super) fn new(ids: usize) -> Self {
        let distances: Box<[_]> = zeroed_slice_box(ids);
        Self {
            marked: zeroed_slice_box(distances.len().div_ceil(64)),
            distances,
            touched: 0.into(),
        }
    }

    #[inline(always)]
    pub(super) fn parent(&self, id: u32) -> u32 {
        parent(&self.distances, id)
    }

    #[inline]
    pub(super) fn mark(&self, id: u32) {
        let (word, bit) = (&self.marked[id as usize / 64], 1 << (id % 64));
        if word.load(Relaxed) & bit == 0 {
            word.fetch_or(bit, Relaxed);
        }
    }

    /// Where ids rise through the input, one lane faults the next page in before the others need it.
    fn touch_ahead(&self, id_bound: usize) {
        let wanted = (id_bound * size_of::<u32>() + HUGE_PAGE_BYTES / 2) / HUGE_PAGE_BYTES;
        let next = |touched| (touched <= wanted).then_some(touched + 1);
        if let Ok(page) = self.touched.fetch_update(Relaxed, Relaxed, next) {
            touch_page(&self.distances, page);
        }
    }

    /// It `is_shared` if other lanes may do the same meanwhile.
    pub(super) fn unite(&self, edges: &[Edge], is_shared: bool) {
        if is_shared { self.unite_all::<true>(edges) } else { self.unite_all::<false>(edges) }
    }

    fn unite_all<const SHARED: bool>(&self, edges: &[Edge]) {
        let fetch =
            |edge: &Edge| edge.iter().for_each(|&id| prefetch_index(&self.distances, id as usize));
        for &[a, b] in look_ahead(edges, LOOKAHEAD, fetch) {
            // A loop leaves no trace in the parents, but makes its id a vertex.
            if a == b {
                self.mark(a);
            }
            unite::<SHARED>(&self.distances, a, b);
        }
    }

    /// Adds what `smaller` knows of these ids.
    fn absorb(&self, smaller: &Self, ids: Range<usize>) {
        for word in ids.start / 64..ids.end.div_ceil(64) {
            ones(smaller.marked[word].load(Relaxed))
                .for_each(|bit| self.mark(64 * word as u32 + bit));
        }
        for id in ids.map(|id| id as u32).filter(|&id| smaller.parent(id) != id) {
            unite::<true>(&self.distances, id, smaller.parent(id));
        }
    }
}

/// A forest cannot grow while lanes use it. So when the ids outgrow it, later edges go to a larger
/// one, and the forests are merged at the end.
pub(super) struct Forests {
    /// Each is `ROOM_TO_GROW` times as large as the one before, and is made when a block needs it.
    by_size: [OnceLock<Arc<UnionFind>>; 16],
    first_ids: usize,
    is_shared: bool,
}

impl Forests {
    pub(super) fn new(input_bytes: Option<u64>, is_shared: bool) -> Arc<Self> {
        let first_ids =
            (input_bytes.unwrap_or(0) / BYTES_PER_ID).clamp(FEWEST_FIRST_IDS, MOST_FIRST_IDS);
        Arc::new(Self { by_size: Default::default(), first_ids: first_ids as usize, is_shared })
    }

    /// The smallest with room for these ids.
    fn holding(&self, id_bound: usize) -> &Arc<UnionFind> {
        let (mut index, mut ids) = (0, self.first_ids);
        while ids < id_bound {
            (index, ids) = (index + 1, ids.saturating_mul(ROOM_TO_GROW));
        }
        self.by_size[index].get_or_init(|| Arc::new(UnionFind::new(ids.min(u32::MAX as usize))))
    }

    /// Gives one forest with every edge. All ids are below `id_bound`.
    pub(super) fn merge(
        self: Arc<Self>,
        id_bound: usize,
        job: &mut Job<'_, '_>,
    ) -> Result<Arc<UnionFind>, Error> {
        let largest = Arc::clone(self.holding(id_bound));
        let smaller =
            self.by_size.iter().filter_map(OnceLock::get).filter(|it| !Arc::ptr_eq(it, &largest));
        let parts = smaller.flat_map(|forest| {
            id_tasks(forest.distances.len())
                .map(|ids| (Arc::clone(&largest), Arc::clone(forest), ids))
        });
        let parts: Vec<_> = parts.collect();
        drop(self);
        if !parts.is_empty() {
            let absorb =
                |(all, part, ids): (Arc<UnionFind>, Arc<UnionFind>, _)| all.absorb(&part, ids);
            job.fold(Phase::Labelling, parts.into_iter(), move || absorb, (), |(), ()| {})?;
        }
        Ok(largest)
    }
}

impl EdgeSink for Arc<Forests> {
    type Shared = Self;
    type Output = ();

    fn in_order(&mut self, _: usize) -> Self {
        Arc::clone(self)
    }

    fn in_parallel(forests: Self, EdgeBlock { edges, id_bound, .. }: EdgeBlock<'_>) {
        let forest = forests.holding(id_bound);
        if edges.len() >= LONG_BLOCK_EDGES {
            forest.touch_ahead(id_bound);
        }
        forest.unite(edges, forests.is_shared);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    /// Threads race through the two halves of a tree, so one lost union would split it.
    #[test]
    fn racing_unions_lose_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut ids: Vec<u32> = (0..4000).collect();
            random.shuffle(&mut ids);
            let tree: Vec<_> =
                (1..ids.len()).map(|at| [ids[at], ids[random.usize(..at)]]).collect();
            let (forest, start) = (UnionFind::new(ids.len()), Barrier::new(2));
            thread::scope(|scope| {
                for half in tree.chunks(ids.len() / 2) {
                    scope.spawn(|| {
                        start.wait();
                        forest.unite_all::<true>(half);
                    });
                }
            });
            assert_eq!(ids.iter().filter(|&&id| forest.parent(id) == id).count(), 1);
        }
    }
}
