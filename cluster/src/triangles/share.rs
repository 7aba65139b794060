//! A host's share of the edges, while they arrive.

/// Two different ends, the greater in the high half.
pub(super) type Packed = u64;

#[inline]
pub(super) fn pack(a: u32, b: u32) -> Packed {
    u64::from(a.max(b)) << 32 | u64::from(a.min(b))
}

/// The greater end, and then the lesser.
#[inline]
pub(super) fn unpack(edge: Packed) -> [usize; 2] {
    [(edge >> 32) as usize, edge as u32 as usize]
}

/// A bucket is the unit of later work, so that hosts overlap and no call takes long.
pub(super) const MOST_BUCKETS: usize = 256;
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
}

#[derive(Clone)]
struct Bucket {
    edges: Vec<Packed>,
    next_sweep: usize,
}

impl Share {
    /// The share of host `index`, which is in proportion to its weight and at most `most` edges.
    pub(super) fn new(weights: &[u64], index: usize, most: usize) -> Self {
        let sum = |weights: &[u64]| weights.iter().map(|&w| u128::from(w.max(1))).sum::<u128>();
        let threshold = ((sum(&weights[..=index]) << 32) / sum(weights)) as u64;
        let count = (most / LEAST_QUOTA).clamp(1, MOST_BUCKETS);
        let bucket = Bucket { edges: Vec::new(), next_sweep: FIRST_SWEEP };
        Self { threshold, quota: most / count, buckets: vec![bucket; count] }
    }

    /// Moves this host's edges out of `edges`. False if they do not fit.
    pub(super) fn take(&mut self, edges: &mut Vec<Packed>) -> bool {
        let mut fits = true;
        edges.retain(|&edge| {
            let hash = hash(edge);
            let is_ours = hash >> 32 < self.threshold;
            if is_ours {
                let bucket = (u64::from(hash as u32) * self.buckets.len() as u64) >> 32;
                fits = fits && self.buckets[bucket as usize].push(edge, self.quota);
            }
            !is_ours
        });
        fits
    }

    /// The edges of a bucket, if this host has that many buckets.
    pub(super) fn bucket(&mut self, index: usize) -> Option<&mut Vec<Packed>> {
        self.buckets.get_mut(index).map(|bucket| &mut bucket.edges)
    }

    pub(super) fn len(&self) -> usize {
        self.buckets.iter().map(|bucket| bucket.edges.len()).sum()
    }
}

impl Bucket {
    #[inline]
    fn push(&mut self, edge: Packed, quota: usize) -> bool {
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
        self.edges.reserve_exact((length / 8).max(64).min(quota - length));
        true
    }
}

pub(super) fn drop_repeats(edges: &mut Vec<Packed>) {
    edges.sort_unstable();
    edges.dedup();
}

/// The same on every host.
#[inline]
fn hash(edge: Packed) -> u64 {
    let mix = |value: u64| (value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(edge))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares_of_a_star(weights: &[u64]) -> Vec<usize> {
        let mut edges: Vec<_> = (1..=40_000).map(|leaf| pack(0, leaf)).collect();
        let shares = (0..weights.len()).map(|index| {
            let mut share = Share::new(weights, index, 1 << 20);
            assert!(share.take(&mut edges));
            (share.len() + 500) / 1000
        });
        let shares = shares.collect();
        assert_eq!(edges, []);
        shares
    }

    #[test]
    fn even_a_hub_is_divided_by_weight() {
        assert_eq!(shares_of_a_star(&[u64::MAX; 4]), [10; 4]);
        assert_eq!(shares_of_a_star(&[100, 300]), [10, 30]);
    }

    #[test]
    fn repeats_do_not_use_up_the_budget() {
        let mut share = Share::new(&[1], 0, 100);
        assert!(share.take(&mut (0..10_000).map(|n| pack(0, 1 + n % 90)).collect()));
        assert!(!share.take(&mut (0..200).map(|n| pack(0, 1 + n)).collect()));
    }
}
