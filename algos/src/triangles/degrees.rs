//! How often each vertex occurs in the edges, counted by many lanes at once.
//!
//! A slab whose ids lie close together is counted in a [`RangeCounts`] of its own. For the other ends,
//! a few lanes each count in an array of their own, and the arrays are added up. For more, that
//! would take too much memory, so they share one and add with `fetch_add`, which loses no count. They
//! would all fight over the cache lines of the hubs, so each also has a small cache of counts, in
//! which a hub stays.

use std::hint::select_unpredictable;
use std::mem;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, OnceLock};

use bytemuck::zeroed_vec;
use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use super::answer::Sums;
use super::window::{RangeCounts, Windows};
use crate::ahead::look_ahead;
use crate::bits::Bits;
use crate::graph::SLAB_EDGES;
use crate::job::{Job, id_tasks};
use crate::pages::touch_page;
use crate::{Error, Phase};

/// How many ends ahead the degrees are fetched.
const LOOKAHEAD: usize = 32;
const MOST_ARRAYS: usize = 3;
const CACHE_SLOTS: usize = 1 << 11;
const FIRST_IDS: usize = 1 << 10;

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
    pub(super) fn zeroed(len: usize) -> Self {
        Self(Arc::new(zeroed_vec(len)))
    }

    /// Only one lane may touch this id meanwhile.
    pub(super) fn set(&self, id: usize, degree: u32) {
        self.0[id].store(degree, Relaxed);
    }

    /// Counts ends that cannot make a degree wrap. The first ids may be hubs, and are added up apart.
    #[inline(always)]
    pub(super) fn add(&self, ends: &[u32]) {
        let (mut first, mut others, mut count) = ([0; FIRST_IDS + 64], vec![0; ends.len()], 0);
        for (at, &id) in ends.iter().enumerate() {
            // The others count in spare slots, so that no branch is needed.
            let is_first = (id as usize) < FIRST_IDS;
            first[select_unpredictable(is_first, id as usize, FIRST_IDS + at % 64)] += 1;
            others[count] = id;
            count += usize::from(!is_first);
        }
        fetched(&others[..count], &self.0)
            .for_each(|id| _ = self.0[id as usize].fetch_add(1, Relaxed));
        let counted = self.0.iter().zip(&first[..FIRST_IDS]).filter(|(_, count)| **count > 0);
        counted.for_each(|(degree, &count)| _ = degree.fetch_add(count, Relaxed));
    }

    pub(super) fn count(
        slabs: Vec<Vec<Edge>>,
        id_bound: usize,
        job: &mut Job<'_, '_>,
    ) -> Result<Counted, Error> {
        let (is_shared, degrees) = (job.workers > MOST_ARRAYS, Self::zeroed(id_bound));
        let others: Arc<[OnceLock<Vec<AtomicU32>>; MOST_ARRAYS - 1]> = Arc::default();
        let (shared, lanes) = ((degrees.clone(), Arc::clone(&others)), AtomicUsize::new(0));
        let new_worker = move || {
            let own = if is_shared { None } else { lanes.fetch_add(1, Relaxed).checked_sub(1) };
            let ((degrees, others), mut done) = (shared.clone(), 0);
            move |(task, mut slab)| {
                let mut bare = drop_loops(&mut slab);
                let (window, strays) = RangeCounts::count(&slab).unzip();
                let ends = strays.as_deref().unwrap_or(slab.as_flattened());
                if !ends.is_empty() {
                    let array = own.map_or(&*degrees.0, |own| {
                        others[own].get_or_init(|| zeroed_vec(id_bound))
                    });
                    touch_page(array, if is_shared { task } else { done });
                    count(ends, array, is_shared, &mut bare);
                    done += 1;
                }
                (slab, window, bare)
            }
        };
        let (slabs, windows, bare) = job.fold(
            Phase::Degrees,
            slabs.into_iter().enumerate(),
            new_worker,
            (Vec::new(), Vec::new(), Bits::default()),
            |all, (slab, window, bare)| {
                all.0.push(slab);
                all.1.extend(window);
                bare.into_iter().for_each(|id| all.2.insert(id));
            },
        )?;

        let others = Arc::into_inner(others).expect("the lanes have been dropped");
        let others = others.into_iter().filter_map(OnceLock::into_inner).collect();
        let (sums, mut vertices) = degrees.merge(others, windows, u32::wrapping_add, job)?;
        vertices.insert_all(&bare);
        Ok(Counted { slabs, degrees, sums, vertices })
    }

    /// Of some edges that were counted twice, takes off the ends that fit no window. The windows
    /// are for [`subtract`](Self::subtract).
    pub(super) fn subtract_strays(&self, repeats: &[Edge]) -> Vec<RangeCounts> {
        let subtract = |edges: &[Edge]| {
            let (window, strays) = RangeCounts::count(edges).unzip();
            let ends = strays.as_deref().unwrap_or(edges.as_flattened());
            for_each_count(ends, &self.0, |id, count| {
                _ = self.0[id as usize].fetch_sub(count, Relaxed)
            });
            window
        };
        repeats.chunks(SLAB_EDGES).filter_map(subtract).collect()
    }

    /// Gives the sums of what is left.
    pub(super) fn subtract(
        &self,
        windows: Vec<RangeCounts>,
        job: &mut Job<'_, '_>,
    ) -> Result<Sums, Error> {
        Ok(self.merge(Vec::new(), windows, u32::wrapping_sub, job)?.0)
    }

    /// Applies other lanes' arrays and some windows to the degrees. Gives the sums, and the ids that any
    /// of them has counted.
    fn merge<'a>(
        &self,
        others: Vec<Vec<AtomicU32>>,
        windows: Vec<RangeCounts>,
        apply: impl Fn(u32, u32) -> u32 + Copy + Send + Sync + 'a,
        job: &mut Job<'_, 'a>,
    ) -> Result<(Sums, Bits), Error> {
        let shared = Arc::new((self.clone(), others, Windows::new(windows)));
        let merge = move |(task, ids): (usize, Range<usize>)| {
            let (degrees, others, windows) = &*shared;
            touch_page(&degrees.0, task);
            let mut counts = Vec::from_iter(degrees.of(ids.clone()));
            let mut any = counts.clone();
            let merge = |((count, any), more): ((&mut u32, &mut u32), u32)| {
                (*count, *any) = (apply(*count, more), *any | more);
            };
            for other in others {
                let more = other[ids.clone()].iter().map(|count| count.load(Relaxed));
                counts.iter_mut().zip(&mut any).zip(more).for_each(merge);
            }
            for (at, more) in windows.within(ids.clone()) {
                let more = more.iter().map(|&count| count.into());
                counts[at..].iter_mut().zip(&mut any[at..]).zip(more).for_each(merge);
            }
            degrees.0[ids].iter().zip(&counts).for_each(|(it, &count)| it.store(count, Relaxed));
            (Sums::of(counts.into_iter()), Bits::of_nonzero(&any))
        };
        let (tasks, empty) = (id_tasks(self.len()).enumerate(), (Sums::default(), Bits::default()));
        job.fold(
            Phase::Degrees,
            tasks,
            move || merge.clone(),
            empty,
            |all, (sums, counted)| {
                all.0.add(sums);
                all.1.append(&counted);
            },
        )
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn of(&self, ids: Range<usize>) -> impl Iterator<Item = u32> {
        self.0[ids].iter().map(|degree| degree.load(Relaxed))
    }

    pub(super) fn into_vec(self) -> Vec<u32> {
        let degrees = Arc::into_inner(self.0).expect("the lanes have been dropped");
        degrees.into_iter().map(AtomicU32::into_inner).collect()
    }
}

/// Gives the ids that they were at.
pub(super) fn drop_loops(slab: &mut Vec<Edge>) -> Vec<u32> {
    // No early exit, so that the search is vectorised.
    let has_loop = slab.iter().fold(false, |has_loop, [a, b]| has_loop | (a == b));
    let searched = if has_loop { slab.len() } else { 0 };
    slab.extract_if(..searched, |[a, b]| a == b).map(|[id, _]| id).collect()
}

/// Notes in `wrapped` the ids whose count may have come back to zero.
fn count(ends: &[u32], degrees: &[AtomicU32], is_shared: bool, wrapped: &mut Vec<u32>) {
    if is_shared {
        return for_each_count(ends, degrees, |id, count| {
            if degrees[id as usize].fetch_add(count, Relaxed).checked_add(count).is_none() {
                wrapped.push(id);
            }
        });
    }
    for id in fetched(ends, degrees) {
        let degree = degrees[id as usize].load(Relaxed).wrapping_add(1);
        degrees[id as usize].store(degree, Relaxed);
        if degree == 0 {
            wrapped.push(id);
        }
    }
}

/// Visits the ids of the ends with counts that add up to how often they occur, a hub's only once.
#[inline(always)]
fn for_each_count(ends: &[u32], degrees: &[AtomicU32], mut visit: impl FnMut(u32, u32)) {
    let mut add = |(id, count): (u32, u32)| {
        if count > 0 {
            visit(id, count);
        }
    };
    let mut cache = [(0, 0); CACHE_SLOTS];
    fetched(ends, degrees).for_each(|id| match &mut cache[id as usize % CACHE_SLOTS] {
        (cached, count) if *cached == id => *count += 1,
        // An id that has come twice may be a hub, so it stays for the rest of the slab.
        (_, 2..) => add((id, 1)),
        slot => add(mem::replace(slot, (id, 1))),
    });
    cache.into_iter().for_each(add);
}

#[inline(always)]
fn fetched(ends: &[u32], degrees: &[AtomicU32]) -> impl Iterator<Item = u32> {
    look_ahead(ends, LOOKAHEAD, move |&later| prefetch_index(degrees, later as usize)).copied()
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
                        drop_loops(&mut slab);
                        count(slab.as_flattened(), degrees, true, &mut Vec::new())
                    });
                }
            });
            assert!(degrees.into_iter().map(AtomicU32::into_inner).eq(expected.iter().copied()));
        }
    }
}
