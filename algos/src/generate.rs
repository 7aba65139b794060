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
