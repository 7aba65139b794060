//! An estimate of the number of distinct edges, to which many lanes add at once.
//!
//! This is HyperLogLog. An edge's hash picks a register, which keeps the longest run of zeros that
//! its hashes have begun with. A register only rises, by `fetch_max`, so the order of the lanes makes
//! no difference. It soon rises so seldom that the lanes only read it.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use dynpipe_formats::Edge;

use crate::graph::key;
use foldhash::quality::RandomState;

/// The usual error of the estimate is 3%.
const REGISTERS: usize = 1 << 10;

pub(super) struct Sketch {
    registers: [AtomicU8; REGISTERS],
    hasher: RandomState,
    /// The edges that have been added, repeats included.
    added: AtomicUsize,
}

impl Default for Sketch {
    fn default() -> Self {
        let registers = [const { AtomicU8::new(0) }; REGISTERS];
        Self { registers, hasher: RandomState::default(), added: AtomicUsize::new(0) }
    }
}

impl Sketch {
    pub(super) fn add(&self, edges: &[Edge]) {
        for &edge in edges {
            let hash = self.hasher.hash_one(key(edge));
            let (register, run) =
                (&self.registers[hash as usize % REGISTERS], hash.leading_zeros());
            if run >= register.load(Relaxed).into() {
                register.fetch_max(run as u8 + 1, Relaxed);
            }
        }
        self.added.fetch_add(edges.len(), Relaxed);
    }

    pub(super) fn added(&self) -> usize {
        self.added.load(Relaxed)
    }

    /// It is too high for fewer than a few thousand edges.
    pub(super) fn distinct(&self) -> usize {
        let shares =
            self.registers.iter().map(|register| 0.5f64.powi(register.load(Relaxed).into()));
        (0.72 * (REGISTERS * REGISTERS) as f64 / shares.sum::<f64>()) as usize
    }
}

#[test]
fn racing_lanes_leave_the_same_registers_as_one() {
    let edges: Vec<Edge> = (0..100_000).map(|n| [n / 300, 1000 + n % 300]).collect();
    let reversed: Vec<Edge> = edges.iter().map(|&[a, b]| [b, a]).collect();
    let shared = Sketch::default();
    let alone = Sketch { hasher: shared.hasher.clone(), ..Sketch::default() };
    alone.add(&edges);
    std::thread::scope(|scope| {
        scope.spawn(|| shared.add(&reversed));
        shared.add(&edges);
    });
    assert_eq!((shared.added(), shared.distinct()), (200_000, alone.distinct()));
    assert!((75_000..125_000).contains(&alone.distinct()));
}
