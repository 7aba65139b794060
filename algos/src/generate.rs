//! Random graphs. A seed gives the same edges in every release and on every platform.
//!
//! ```
//! use dynpipe_algos::generate;
//!
//! assert_eq!(generate::kron(10, 16 << 10, 1).count(), 16 << 10);
//! assert_eq!(generate::gnp(3, 1.0, 1).collect::<Vec<_>>(), [[0, 1], [0, 2], [1, 2]]);
//! ```

use std::iter;

use dynpipe_formats::Edge;

/// Graph500's R-MAT graph (0.57, 0.19, 0.19) on `2^scale` shuffled ids, with its repeats and loops.
/// A scale above 32 counts as 32.
pub fn kron(scale: u32, edges: u64, seed: u64) -> impl Iterator<Item = Edge> + Send {
    let (scale, mut random) = (scale.min(32), Random(seed));
    let [first, second, third] = [0.57, 0.76, 0.95].map(threshold);
    let keys = [random.next(), random.next(), random.next()];
    // Each step can be undone, so no two ids meet.
    let shuffle = move |id: u64| {
        keys.iter().fold(id, |id, key| {
            let mixed = id.wrapping_add(key >> 32).wrapping_mul(key | 1) % (1 << scale);
            mixed ^ mixed >> scale.div_ceil(2)
        })
    };
    (0..edges).map(move |_| {
        let ends = (0..scale).fold([0, 0], |[a, b], _| {
            let draw = random.next() >> 11;
            let is_right = (draw >= first) ^ (draw >= second) ^ (draw >= third);
            [a << 1 | u64::from(draw >= second), b << 1 | u64::from(is_right)]
        });
        ends.map(|id| shuffle(id) as u32)
    })
}

/// Edges with both ends drawn evenly from `0..vertices`. Without vertices there are none.
pub fn uniform(vertices: u32, edges: u64, seed: u64) -> impl Iterator<Item = Edge> + Send {
    let (edges, mut random) = (if vertices == 0 { 0 } else { edges }, Random(seed));
    (0..edges).map(move |_| [random.below(vertices), random.below(vertices)])
}

/// A lattice like a road map, in the order of its vertices. Each side of a cell, and one of its
/// diagonals, is an edge with the given probability.
pub fn grid(
    [width, height]: [u16; 2],
    sides: f64,
    diagonals: f64,
    seed: u64,
) -> impl Iterator<Item = Edge> + Send {
    let (width, height, mut random) = (u32::from(width), u32::from(height), Random(seed));
    let steps = [(1, 0, sides), (0, 1, sides), (1, 1, diagonals)];
    let cells = (0..height).flat_map(move |y| (0..width).map(move |x| (x, y)));
    let candidates = cells.flat_map(move |cell| steps.map(|step| (cell, step)));
    candidates.filter_map(move |((x, y), (right, down, probability))| {
        let is_edge = x + right < width && y + down < height && random.is_under(probability);
        is_edge.then(|| [y * width + x, (y + down) * width + x + right])
    })
}

/// Gilbert's graph: each pair of vertices is an edge with the given probability. The time follows
/// the edges, not the pairs.
pub fn gnp(vertices: u32, probability: f64, seed: u64) -> impl Iterator<Item = Edge> + Send {
    // The binary digits of the gap between two edges are independent. Drawing them one by one
    // needs no logarithm, whose last bit differs between platforms.
    let powers =
        iter::successors(Some(1.0 - probability.clamp(0.0, 1.0)), |power| Some(power * power));
    let digits: Vec<_> =
        powers.map(|q| q / (1.0 + q)).take_while(|&p| p > 1e-16).take(64).collect();
    let vertices = if digits.len() < 64 && probability > 0.0 { u64::from(vertices) } else { 0 };
    let (mut random, mut a, mut b) = (Random(seed), 0, 0);
    iter::from_fn(move || {
        let gap =
            digits.iter().rfold(0, |gap, &digit| gap << 1 | u64::from(random.is_under(digit)));
        b += 1 + gap;
        while b >= vertices && a < vertices {
            a += 1;
            b = b - vertices + a + 1;
        }
        (a < vertices).then_some([a as u32, b as u32])
    })
}

/// Separate groups of friends, as in the schools of a social network. Each group has consecutive ids, and
/// from half to one and a half times `size` of them. Degrees are skewed around their mean, and friends
/// of friends are often friends. The edges are distinct, and sorted by their second end.
///
/// Memory follows the edges of one group. The graph ends where the ids run out.
pub fn social(groups: u32, size: u16, degree: u8, seed: u64) -> impl Iterator<Item = Edge> + Send {
    let (mut random, mut end, size) = (Random(seed), 0u32, u32::from(size));
    let groups = (0..groups).map_while(move |_| {
        let (first, people) = (end, size.div_ceil(2) + random.below(size));
        end = first.checked_add(people)?;
        let pairs = friendships(people, degree.into(), &mut random).into_iter();
        Some(pairs.map(move |[lesser, greater]| [first + greater, first + lesser]))
    });
    groups.flatten()
}

/// People stand in a ring in a random order, where a sociable one takes more places. An edge joins two
/// places, which are mostly within `degree` people of each other.
fn friendships(people: u32, degree: usize, random: &mut Random) -> Vec<Edge> {
    /// It gives the transitivity of real networks, 0.15.
    const NEAR_SHARE: f64 = 0.74;
    /// Each round draws as many edges as repeats and loops have taken away.
    const ROUNDS: usize = 8;
    let mut order = Vec::from_iter(0..people);
    (1..people).for_each(|last| order.swap(last as usize, random.below(last + 1) as usize));
    let places =
        |person| iter::repeat_n(person, 6 + (random.below(16) * random.below(16)) as usize);
    let ring = Vec::from_iter(order.into_iter().flat_map(places));
    let (places, mut pairs) = (ring.len() as u32, Vec::new());
    let near = places / people.max(1) * degree as u32;
    for _ in 0..ROUNDS {
        for _ in pairs.len()..people as usize * degree / 2 {
            let (from, reach) =
                (random.below(places), if random.is_under(NEAR_SHARE) { near } else { places });
            let [a, b] = [from, (from + random.below(reach)) % places].map(|at| ring[at as usize]);
            pairs.extend((a != b).then_some([a.min(b), a.max(b)]));
        }
        pairs.sort();
        pairs.dedup();
    }
    pairs
}

/// SplitMix64. It is written out because a crate may change its stream between versions.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, bound: u32) -> u32 {
        ((u128::from(self.next()) * u128::from(bound)) >> 64) as u32
    }

    fn is_under(&mut self, probability: f64) -> bool {
        self.next() >> 11 < threshold(probability)
    }
}

/// The number that 53 random bits are below with this probability.
fn threshold(probability: f64) -> u64 {
    (probability * (1u64 << 53) as f64) as u64
}
