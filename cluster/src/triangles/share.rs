//! A host's share of the edges, while they arrive.

use dynpipe_formats::Edge;

/// Repeats are dropped one bucket at a time, so that no call takes long.
const MOST_BUCKETS: usize = 256;
/// Smaller buckets would fill too unevenly.
const LEAST_QUOTA: usize = 4096;
/// Below this, and below its quota, a bucket is not searched for repeats.
const FIRST_SWEEP: usize = 1 << 16;

pub(super) struct Share {
    /// This host takes the edges that reach it with the top half of their hash below this.
    threshold: u64,
    /// The most edges in a bucket.
    quota: usize,
    buckets: Vec<Bucket>,
    /// Once it is set, the edges are gone.
    has_overflowed: bool,
}

#[derive(Clone)]
struct Bucket {
    edges: Vec<Edge>,
    next_sweep: usize,
}

impl Share {
    /// The share of host `index`, which is in proportion to its weight and at most `most` edges.
    pub(super) fn new(weights: &[u64], index: usize, most: usize) -> Self {
        // A host without a budget counts as the largest with one, or it would get every edge.
        let largest =
            weights.iter().copied().filter(|&weight| weight < u64::MAX).max().unwrap_or(1);
        let sum = |weights: &[u64]| -> u128 {
            weights.iter().map(|&weight| u128::from(weight.min(largest).max(1))).sum()
        };
        let threshold = ((sum(&weights[..=index]) << 32) / sum(weights)) as u64;
        let count = (most / LEAST_QUOTA).clamp(1, MOST_BUCKETS);
        let bucket = Bucket { edges: Vec::new(), next_sweep: FIRST_SWEEP };
        Self { threshold, quota: most / count, buckets: vec![bucket; count], has_overflowed: false }
    }

    /// Takes this host's edges, and moves the others to the front. Gives the number of those.
    pub(super) fn take(&mut self, edges: &mut [Edge]) -> usize {
        // Both copies are always made, since a branch on a hash cannot be predicted.
        let (mut own, mut taken, mut left) = (vec![[0; 2]; edges.len()], 0, 0);
        for at in 0..edges.len() {
            let [a, b] = edges[at];
            let edge = [a.max(b), a.min(b)];
            let is_own = hash(edge) >> 32 < self.threshold;
            (own[taken], edges[left]) = (edge, edge);
            (taken, left) = (taken + usize::from(is_own), left + usize::from(!is_own));
        }
        let count = self.buckets.len() as u64;
        let mut push = |&edge: &Edge| {
            self.buckets[((u64::from(hash(edge) as u32) * count) >> 32) as usize]
                .push(edge, self.quota)
        };
        if self.has_overflowed || !own[..taken].iter().all(&mut push) {
            (self.buckets, self.has_overflowed) = (Vec::new(), true);
        }
        left
    }

    /// Whether it has at most so many edges, if need be after dropping repeats.
    pub(super) fn fits(&mut self, most: usize) -> bool {
        if self.buckets.iter().map(|bucket| bucket.edges.capacity()).sum::<usize>() > most {
            for Bucket { edges, .. } in &mut self.buckets {
                drop_repeats(edges);
                // A copy, because an allocator may keep the whole of a block that is shrunk.
                *edges = edges.clone();
            }
        }
        !self.has_overflowed && self.len() <= most
    }

    pub(super) fn take_buckets(&mut self) -> Vec<Vec<Edge>> {
        self.buckets.drain(..).map(|bucket| bucket.edges).collect()
    }

    fn len(&self) -> usize {
        self.buckets.iter().map(|bucket| bucket.edges.len()).sum()
    }
}

impl Bucket {
    #[inline]
    fn push(&mut self, edge: Edge, quota: usize) -> bool {
        let fits = self.edges.len() < self.edges.capacity() || self.make_room(quota);
        if fits {
            self.edges.push(edge);
        }
        fits
    }

    /// Grows by an eighth, since all buckets grow at about the same moment.
    #[cold]
    fn make_room(&mut self, quota: usize) -> bool {
        if self.edges.len() >= self.next_sweep.min(quota) {
            drop_repeats(&mut self.edges);
            self.next_sweep = FIRST_SWEEP.max(2 * self.edges.len());
            // Any fuller, and it would be swept again after every few edges.
            if self.edges.len() >= quota - quota / 32 {
                return false;
            }
        }
        let length = self.edges.len();
        self.edges.reserve_exact((length / 8).max(LEAST_QUOTA).min(quota - length));
        true
    }
}

fn drop_repeats(edges: &mut Vec<Edge>) {
    edges.sort_unstable_by_key(|&edge| hash(edge));
    edges.dedup();
}

/// The same on every host. No two edges have the same one.
#[inline]
fn hash([a, b]: Edge) -> u64 {
    let mix = |value: u64| (value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(u64::from(a) << 32 | u64::from(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares_of_a_star(weights: &[u64]) -> Vec<usize> {
        let mut edges: Vec<_> = (1..=40_000).map(|leaf| [0, leaf]).collect();
        let shares = (0..weights.len()).map(|index| {
            let mut share = Share::new(weights, index, 1 << 20);
            let left = share.take(&mut edges);
            edges.truncate(left);
            (share.len() + 500) / 1000
        });
        let shares = shares.collect();
        assert!(edges.is_empty());
        shares
    }

    #[test]
    fn even_a_hub_is_divided_by_weight() {
        assert_eq!(shares_of_a_star(&[u64::MAX; 4]), [10; 4]);
        assert_eq!(shares_of_a_star(&[100, 300]), [10, 30]);
        assert_eq!(shares_of_a_star(&[100, u64::MAX, 200]), [8, 16, 16]);
    }

    #[test]
    fn repeats_do_not_use_up_the_budget() {
        let mut share = Share::new(&[1], 0, 100);
        share.take(&mut Vec::from_iter((0..10_000).map(|n| [0, 1 + n % 90])));
        assert!(share.fits(90) && !share.fits(89));
        share.take(&mut Vec::from_iter((0..200).map(|n| [0, 1 + n])));
        assert!(!share.fits(usize::MAX));
    }
}
