//! Keeping every edge, in slabs of one size that the lanes fill side by side.
//!
//! Each block is given its place in order, and is copied there by a lane. No two places overlap, so
//! the atomics are there only to allow writing through a shared reference.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use bytemuck::{cast_vec, zeroed_vec};
use dynpipe_formats::Edge;

use super::sink::{EdgeBlock, EdgeSink};

/// A slab is sorted on its own, within the cache. At a power of two, allocators waste an eighth.
pub(crate) const SLAB_EDGES: usize = 7 << 13;
const SLAB_ENDS: usize = 2 * SLAB_EDGES;

/// The first lane that needs a slab allocates it, since clearing memory would hold up the stage that
/// gives out the places.
type Slab = Arc<OnceLock<Vec<AtomicU32>>>;

#[derive(Default)]
pub(crate) struct Slabs {
    slabs: Vec<Slab>,
    /// How many more ends the last slab can take.
    room: usize,
}

impl EdgeSink for Slabs {
    type Shared = Vec<(Slab, Range<usize>)>;
    type Output = ();

    fn in_order(&mut self, edges: usize) -> Self::Shared {
        let (mut places, mut unplaced) = (Vec::new(), 2 * edges);
        while unplaced > 0 {
            if self.room == 0 {
                self.slabs.push(Slab::default());
                self.room = SLAB_ENDS;
            }
            let (start, count) = (SLAB_ENDS - self.room, unplaced.min(self.room));
            places.extend(self.slabs.last().map(|slab| (Arc::clone(slab), start..start + count)));
            (self.room, unplaced) = (self.room - count, unplaced - count);
        }
        places
    }

    fn in_parallel(places: Self::Shared, block: EdgeBlock<'_>) {
        let mut ends = block.edges.as_flattened();
        for (slab, place) in places {
            let own;
            (own, ends) = ends.split_at(place.len());
            let slab = slab.get_or_init(|| zeroed_vec(SLAB_ENDS));
            slab[place].iter().zip(own).for_each(|(slot, &end)| slot.store(end, Relaxed));
        }
    }
}

impl Slabs {
    /// The edges in the order of the input.
    pub(crate) fn finish(self) -> Vec<Vec<Edge>> {
        let slabs = self.slabs.into_iter().map(|slab| {
            let ends = Arc::into_inner(slab).and_then(OnceLock::into_inner);
            let ends = ends.expect("the lanes have filled it, and have been dropped");
            cast_vec(ends.into_iter().map(AtomicU32::into_inner).collect::<Vec<_>>())
        });
        let mut slabs: Vec<Vec<Edge>> = slabs.collect();
        if let Some(last) = slabs.last_mut() {
            last.truncate((SLAB_ENDS - self.room) / 2);
        }
        slabs
    }
}

/// Fills the last slab up to `length`, and then new ones.
pub(crate) fn append<T: Copy>(slabs: &mut Vec<Vec<T>>, mut items: &[T], length: usize) {
    while !items.is_empty() {
        if let Some(slab) = slabs.last_mut().filter(|slab| slab.len() < length) {
            let fitting;
            (fitting, items) = items.split_at(items.len().min(length - slab.len()));
            slab.extend_from_slice(fitting);
        } else {
            slabs.push(Vec::with_capacity(length));
        }
    }
}
