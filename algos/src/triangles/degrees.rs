//! How often each vertex occurs in the edges, counted by many lanes at once.
//!
//! A few lanes each count in an array of their own, and the arrays are added up. For more, that
//! would take too much memory, so they share one and add with `fetch_add`, which loses no count. They
//! would all fight over the cache lines of the hubs, so each also has a small cache of counts, in
//! which a hub stays.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use bytemuck::zeroed_vec;
use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use super::answer::Sums;
use crate::bits::Bits;
use crate::job::{Job, id_tasks};
use crate::pages::touch_page;
use crate::{Error, Phase};

/// How many ends ahead the degrees are fetched.
const LOOKAHEAD: usize = 32;
const MOST_ARRAYS: usize = 3;
const CACHE_SLOTS: usize = 1 << 11;

/// The degree of each id. Repeats count too, until the rows find them and take them off. A degree may
/// wrap meanwhile, but comes back with them.
#[derive(Clone)]
pub(super) struct Degrees(Arc<Vec<AtomicU32>>);

/// What counting the degrees gives.
pub(super) struct Counted {
    /// Without loops.
    pub(super) slabs: Vec<Vec<Edge>>,
    pub(super) degrees: Degrees,
    pub(super) sums: Sums,
    pub(super) vertices: Bits,
}

impl Degrees {
    pub(super) fn new(degrees: Vec<u32>) -> Self {
        Self(Arc::new(degrees.into_iter().map(AtomicU32::new).collect()))
    }

    pub(super) fn count(
        slabs: Vec<Vec<Edge>>,
        id_bound: usize,
        job: &mut Job<'_, '_>,
    ) -> Result<Counted, Error> {
        let is_shared = job.workers > MOST_ARRAYS;
        let arrays = (0..if is_shared { 1 } else { job.workers }).map(|_| zeroed_vec(id_bound));
        let arrays = Arc::new(Vec::<Vec<AtomicU32>>::from_iter(arrays));
        let (shared, lanes) = (Arc::clone(&arrays), AtomicUsize::new(0));
        let new_worker = move || {
            let own = if is_shared { 0 } else { lanes.fetch_add(1, Relaxed) };
            let arrays = Arc::clone(&shared);
            move |(task, mut slab)| {
                if is_shared {
                    touch_page(&arrays[own], task);
                }
                (count(&mut slab, &arrays[own], is_shared), slab)
            }
        };
        let empty = (Vec::new(), Bits::default());
        let (slabs, bare) = job.fold(
            Phase::Degrees,
            slabs.into_iter().enumerate(),
            new_worker,
            empty,
            |total, (bare, slab)| {
                bare.into_iter().for_each(|id| total.1.insert(id));
                total.0.push(slab);
            },
        )?;

        let mut others = Arc::into_inner(arrays).expect("the lanes have been dropped");
        let degrees = Self(Arc::new(others.swap_remove(0)));
        let (sums, mut vertices) = degrees.add_up(others, job)?;
        bare.iter().for_each(|id| vertices.insert(id));
        Ok(Counted { slabs, degrees, sums, vertices })
    }

    pub(super) fn sums(&self, job: &mut Job<'_, '_>) -> Result<Sums, Error> {
        let degrees = self.clone();
        let new_worker = move || {
            let degrees = degrees.clone();
            move |ids| Sums::of(degrees.of(ids))
        };
        job.fold(Phase::Degrees, id_tasks(self.len()), new_worker, Sums::default(), Sums::add)
    }

    /// Adds the other lanes' arrays. Gives the sums, and the ids that some array has counted.
    fn add_up(
        &self,
        others: Vec<Vec<AtomicU32>>,
        job: &mut Job<'_, '_>,
    ) -> Result<(Sums, Bits), Error> {
        let shared = Arc::new((self.clone(), others));
        let new_worker = move || {
            let (shared, mut counts) = (Arc::clone(&shared), Vec::new());
            move |ids: Range<usize>| {
                let ((degrees, others), mut counted) = (&*shared, Bits::default());
                counts.clear();
                counts.extend(degrees.of(ids.clone()));
                counted.insert_nonzero(&counts);
                for other in others {
                    let other: Vec<_> =
                        other[ids.clone()].iter().map(|it| it.load(Relaxed)).collect();
                    counted.insert_nonzero(&other);
                    counts
                        .iter_mut()
                        .zip(other)
                        .for_each(|(sum, more)| *sum = sum.wrapping_add(more));
                }
                if !others.is_empty() {
                    degrees.0[ids]
                        .iter()
                        .zip(&counts)
                        .for_each(|(degree, &sum)| degree.store(sum, Relaxed));
                }
                (Sums::of(counts.iter().copied()), counted)
            }
        };
        let empty = (Sums::default(), Bits::default());
        job.fold(Phase::Degrees, id_tasks(self.len()), new_worker, empty, |all, (sums, counted)| {
            all.0.add(sums);
            all.1.append(&counted);
        })
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn of(&self, ids: Range<usize>) -> impl Iterator<Item = u32> {
        self.0[ids].iter().map(|degree| degree.load(Relaxed))
    }

    /// Takes off some edges that were counted twice.
    pub(super) fn subtract(&self, repeats: &[Edge]) {
        for_each_count(repeats, &self.0, |id, count| {
            _ = self.0[id as usize].fetch_sub(count, Relaxed)
        });
    }

    pub(super) fn into_vec(self) -> Vec<u32> {
        let degrees = Arc::into_inner(self.0).expect("the lanes have been dropped");
        degrees.into_iter().map(AtomicU32::into_inner).collect()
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
    for_each_count(slab, degrees, |id, count| {
        if degrees[id as usize].fetch_add(count, Relaxed).checked_add(count).is_none() {
            bare.push(id);
        }
    });
    bare
}

/// Visits the ids of the ends with counts that add up to how often they occur, a hub's only once.
#[inline(always)]
fn for_each_count(slab: &[Edge], degrees: &[AtomicU32], mut visit: impl FnMut(u32, u32)) {
    let mut add = |(id, count): (u32, u32)| {
        if count > 0 {
            visit(id, count);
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
