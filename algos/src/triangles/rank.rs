//! The order of the vertices. Any order gives the right count; falling degree gives it fastest.

use crate::bits::Bits;

/// Degrees from here on are not told apart. Few vertices can have them.
const DEGREE_CLASSES: usize = 1 << 16;

pub(super) enum Ranking {
    /// The ids below this bound serve as they are.
    ById(usize),
    ByDegree {
        ranks: Vec<u32>,
        ids: Vec<u32>,
    },
}

impl Ranking {
    pub(super) fn new(degrees: &[u32], vertices: &Bits) -> Self {
        if is_even(degrees) {
            return Self::ById(degrees.len());
        }
        let class = |id: u32| (degrees[id as usize] as usize).min(DEGREE_CLASSES - 1);
        let mut next_rank = vec![0u32; DEGREE_CLASSES];
        vertices.iter().for_each(|id| next_rank[class(id)] += 1);
        let mut ranked = 0;
        for size in next_rank.iter_mut().rev() {
            (*size, ranked) = (ranked, ranked + *size);
        }
        let (mut ranks, mut ids) = (vec![0; degrees.len()], vec![0; ranked as usize]);
        vertices.iter().for_each(|id| {
            let rank = &mut next_rank[class(id)];
            (ranks[id as usize], ids[*rank as usize]) = (*rank, id);
            *rank += 1;
        });
        Self::ByDegree { ranks, ids }
    }

    /// Every rank is below this.
    pub(super) fn len(&self) -> usize {
        match self {
            Self::ById(bound) => *bound,
            Self::ByDegree { ids, .. } => ids.len(),
        }
    }

    #[inline]
    pub(super) fn id(&self, rank: u32) -> u32 {
        match self {
            Self::ById(_) => rank,
            Self::ByDegree { ids, .. } => ids[rank as usize],
        }
    }
}

/// Whether the degrees deviate by less than their mean. Ranking then saves little, and would lose
/// whatever locality the ids have. Gaps among the ids count as degrees of zero.
fn is_even(degrees: &[u32]) -> bool {
    let (sum, squares) = degrees.iter().fold((0u64, 0u128), |(sum, squares), &degree| {
        (sum + u64::from(degree), squares + u128::from(u64::from(degree).pow(2)))
    });
    squares as f64 * degrees.len() as f64 <= 2.0 * (sum as f64).powi(2) && sum > 0
}
