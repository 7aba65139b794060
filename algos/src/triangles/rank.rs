//! The order of the vertices. Any order gives the right count; falling degree gives it fastest.
//!
//! It is a counting sort by class of degree. Lanes count the classes in each range of ids, which tells
//! each range where its ranks begin, and then hand those out. No two ranges write one place.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::zeroed_vec;

use super::answer::Sums;
use super::degrees::Degrees;
use crate::job::{Job, id_tasks};
use crate::{Error, Phase};

/// Degrees that agree in so many bits after their highest are in one class.
const PRECISION: u32 = 5;
const CLASSES: usize = class(u32::MAX) + 1;

pub(super) enum Ranking {
    /// The ids serve as they are.
    ById,
    /// Only the ids that have an edge are ranked.
    ByDegree { ranks: Vec<u32>, ids: Vec<u32> },
    /// These ids come first, and then all the others in their order.
    HubsFirst(Vec<u32>),
}

impl Ranking {
    pub(super) fn new(degrees: &Degrees, sums: Sums, job: &mut Job<'_, '_>) -> Result<Self, Error> {
        let id_bound = degrees.len();
        if is_even(sums, id_bound) {
            return Ok(Self::ById);
        }
        let mut first_ranks = class_sizes(degrees.clone(), job)?;
        let mut ranked = 0;
        for class in (0..CLASSES).rev() {
            for sizes in &mut first_ranks {
                (sizes[class], ranked) = (ranked, ranked + sizes[class]);
            }
        }
        let arrays = Arc::new([id_bound, ranked as usize].map(zeroed_vec::<AtomicU32>));
        let shared = (degrees.clone(), Arc::clone(&arrays));
        let new_worker = move || {
            let (degrees, arrays) = shared.clone();
            move |(ids, mut next_ranks): (Range<usize>, Vec<u32>)| {
                for (id, class) in classes(&degrees, ids) {
                    arrays[0][id].store(next_ranks[class], Relaxed);
                    arrays[1][next_ranks[class] as usize].store(id as u32, Relaxed);
                    next_ranks[class] += 1;
                }
            }
        };
        job.fold(Phase::Ranking, id_tasks(id_bound).zip(first_ranks), new_worker, (), |(), ()| {})?;
        let arrays = Arc::into_inner(arrays).expect("the lanes have been dropped");
        let [ranks, ids] =
            arrays.map(|array| array.into_iter().map(AtomicU32::into_inner).collect());
        Ok(Self::ByDegree { ranks, ids })
    }

    /// Every rank is below this.
    pub(super) fn len(&self, id_bound: usize) -> usize {
        match self {
            Self::ById => id_bound,
            Self::HubsFirst(hubs) => hubs.len() + id_bound,
            Self::ByDegree { ids, .. } => ids.len(),
        }
    }

    #[inline]
    pub(super) fn id(&self, rank: u32) -> u32 {
        match self {
            Self::ById => rank,
            Self::HubsFirst(hubs) => {
                hubs.get(rank as usize).copied().unwrap_or(rank.wrapping_sub(hubs.len() as u32))
            }
            Self::ByDegree { ids, .. } => ids[rank as usize],
        }
    }
}

/// The rank of each id, or nothing if the ids serve.
impl AsRef<[u32]> for Ranking {
    fn as_ref(&self) -> &[u32] {
        if let Self::ByDegree { ranks, .. } = self { ranks } else { &[] }
    }
}

const fn class(degree: u32) -> usize {
    let dropped = (degree | 1).ilog2().saturating_sub(PRECISION);
    ((dropped << PRECISION) + (degree >> dropped)) as usize
}

/// The ids that have an edge, with their classes.
fn classes(degrees: &Degrees, ids: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
    let with_edges = ids.clone().zip(degrees.of(ids)).filter(|&(_, degree)| degree > 0);
    with_edges.map(|(id, degree)| (id, class(degree)))
}

/// For each task of ids, the size of each class.
fn class_sizes(degrees: Degrees, job: &mut Job<'_, '_>) -> Result<Vec<Vec<u32>>, Error> {
    let tasks = id_tasks(degrees.len());
    let new_worker = move || {
        let degrees = degrees.clone();
        move |ids| {
            let mut sizes = vec![0; CLASSES];
            classes(&degrees, ids).for_each(|(_, class)| sizes[class] += 1);
            sizes
        }
    };
    job.fold(Phase::Ranking, tasks, new_worker, Vec::new(), Vec::push)
}

/// Whether the degrees deviate by less than their mean. Ranking then saves little, and would lose
/// whatever locality the ids have. Gaps among the ids count as degrees of zero.
fn is_even(Sums { degrees, squares }: Sums, ids: usize) -> bool {
    squares as f64 * ids as f64 <= 2.0 * (degrees as f64).powi(2) && degrees > 0
}
