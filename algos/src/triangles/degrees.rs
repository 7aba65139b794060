//! How often each vertex occurs in the edges, counted by many lanes at once.
//!
//! A few lanes each count in an array of their own, and the arrays are added up. For more, that
//! would take too much memory, so they share one and add with `fetch_add`, which loses no count. They
//! would all fight over the cache lines of the hubs, so each also has a small cache of counts, in
//! which a hub stays.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use bytemuck::zeroed_vec;
use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use crate::bits::Bits;
use crate::graph::Slabs;
use crate::job::Job;
use crate::{Error, Phase};

/// How many ends ahead the degrees are fetched.
const LOOKAHEAD: usize = 32;
const MOST_ARRAYS: usize = 3;
const CACHE_SLOTS: usize = 1 << 11;

pub(super) struct Degrees {
    /// Without loops.
    pub(super) slabs: Vec<Vec<Edge>>,
    /// Repeats count too, until the rows find them. The sum may wrap, but comes back with them.
    pub(super) degrees: Vec<u32>,
    pub(super) vertices: Bits,
}

impl Degrees {
    pub(super) fn count(slabs: Slabs, job: &mut Job<'_, '_>) -> Result<Self, Error> {
        let (slabs, id_bound) = slabs.finish();
        let is_shared = job.workers > MOST_ARRAYS;
        let arrays = (0..if is_shared { 1 } else { job.workers }).map(|_| zeroed_vec(id_bound));
        let arrays = Arc::new(Vec::<Vec<AtomicU32>>::from_iter(arrays));
        let (shared, lanes) = (Arc::clone(&arrays), AtomicUsize::new(0));
        let new_worker = move || {
            let own = if is_shared { 0 } else { lanes.fetch_add(1, Relaxed) };
            let arrays = Arc::clone(&shared);
            move |mut slab| (count(&mut slab, &arrays[own], is_shared), slab)
        };
        let empty = (Vec::new(), Bits::default());
        let (slabs, mut vertices) = job.fold(
            Phase::Degrees,
            slabs.into_iter(),
            new_worker,
            empty,
            |total, (bare, slab)| {
                bare.into_iter().for_each(|id| total.1.insert(id));
                total.0.push(slab);
            },
        )?;

        let arrays = Arc::into_inner(arrays).expect("the lanes have been dropped").into_iter();
        let arrays = arrays.map(|array| array.into_iter().map(AtomicU32::into_inner).collect());
        let arrays = arrays.inspect(|array: &Vec<u32>| vertices.insert_nonzero(array));
        let degrees = arrays.reduce(|mut sums, array| {
            sums.iter_mut().zip(array).for_each(|(sum, more)| *sum = sum.wrapping_add(more));
            sums
        });
        Ok(Self { slabs, degrees: degrees.unwrap_or_default(), vertices })
    }
}

/// Drops the loops of a slab, and counts its other edges. Gives vertices whose count may be zero.
fn count(slab: &mut Vec<Edge>, degrees: &[AtomicU32], is_shared: bool) -> Vec<u32> {
    let mut bare = Vec::new();
    // No early exit, so that the search is vectorised.
    if slab.iter().fold(false, |has_loop, [a, b]| has_loop | (a == b)) {
        bare.extend(slab.extract_if(.., |[a, b]| a == b).map(|[id, _]| id));
    }
    if !is_shared {
        for_each_end(slab, degrees, |id| {
            let degree = degrees[id as usize].load(Relaxed).wrapping_add(1);
            degrees[id as usize].store(degree, Relaxed);
            if degree == 0 {
                bare.push(id);
            }
        });
        return bare;
    }
    let mut add = |(id, count): (u32, u32)| {
        if count > 0 && degrees[id as usize].fetch_add(count, Relaxed).checked_add(count).is_none()
        {
            bare.push(id);
        }
    };
    let mut cache = [(0, 0); CACHE_SLOTS];
    for_each_end(slab, degrees, |id| match &mut cache[id as usize % CACHE_SLOTS] {
        (cached, count) if *cached == id => *count += 1,
        // An id that has come twice may be a hub, so it stays for the rest of the slab.
        (_, 2..) => add((id, 1)),
        slot => add(mem::replace(slot, (id, 1))),
    });
    cache.into_iter().for_each(add);
    bare
}

#[inline(always)]
fn for_each_end(slab: &[Edge], degrees: &[AtomicU32], mut visit: impl FnMut(u32)) {
    let ends = slab.as_flattened();
    for (index, &id) in ends.iter().enumerate() {
        if let Some(&later) = ends.get(index + LOOKAHEAD) {
            prefetch_index(degrees, later as usize);
        }
        visit(id);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    #[test]
    fn racing_lanes_lose_no_count() {
        let edges: Vec<_> = crate::generate::kron(13, 50_000, 1).collect();
        let mut expected = vec![0; 1 << 13];
        edges.iter().filter(|[a, b]| a != b).flatten().for_each(|&id| expected[id as usize] += 2);
        for _ in 0..20 {
            let (degrees, start) = (zeroed_vec::<AtomicU32>(1 << 13), Barrier::new(2));
            thread::scope(|scope| {
                for mut slab in [edges.clone(), edges.clone()] {
                    let (degrees, start) = (&degrees, &start);
                    scope.spawn(move || {
                        start.wait();
                        count(&mut slab, degrees, true)
                    });
                }
            });
            assert!(degrees.into_iter().map(AtomicU32::into_inner).eq(expected.iter().copied()));
        }
    }
}
