//! A parallel map beside rayon.

use std::hint::black_box;

use dynpipe::{Pipeline, layers};
use rayon::prelude::*;

use crate::comparison::{digest, lazy};
use crate::{Comparison, Size};

/// How often to stir for a microsecond, on a core that stirs in 1.7 ns.
const MICROSECOND: u32 = 600;

pub(super) fn comparisons(size: Size) -> Vec<Comparison> {
    vec![beside_rayon(size)]
}

#[inline]
fn stir(value: u64, rounds: u32) -> u64 {
    (0..rounds)
        .fold(value, |value, _| (value ^ 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23))
}

fn digest_in_parallel(items: u64, work: impl Fn(u64) -> u64 + Send + Sync) -> u64 {
    digest((0..items).into_par_iter().map(work).collect::<Vec<_>>())
}

fn five_micros(item: u64) -> u64 {
    stir(item, black_box(5 * MICROSECOND))
}

fn beside_rayon(size: Size) -> Comparison {
    let items = size.pick(100, 100_000);
    let about = format!("An ordered parallel map over {items} items of 5 µs, collected.");
    Comparison::new("engine/par-map", about, lazy(move || digest((0..items).map(five_micros))))
        .with("dynpipe", move || {
            let mapped = Pipeline::new(layers::par_map(five_micros)).collect::<Vec<_>>(0..items);
            digest(mapped.expect("no stage fails"))
        })
        .with("rayon", move || digest_in_parallel(items, five_micros))
        .target(0.95)
}
