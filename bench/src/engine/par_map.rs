//! A parallel map beside rayon.

use std::hint::black_box;

use dynpipe::{Pipeline, layers};
use rayon::prelude::*;

use crate::comparison::{digest, lazy};
use crate::{Comparison, Size};

/// How often to stir for a microsecond, on a core that stirs in 1.7 ns.
const MICROSECOND: u32 = 600;

fn five_micros(item: u64) -> u64 {
    let stir = |value: u64, _| (value ^ 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
    (0..black_box(5 * MICROSECOND)).fold(item, stir)
}

pub(super) fn comparison(size: Size) -> Comparison {
    let items = size.pick(100, 100_000);
    let about = format!("An ordered parallel map over {items} items of 5 µs, collected.");
    Comparison::new("engine/par-map", about, lazy(move || digest((0..items).map(five_micros))))
        .with("dynpipe", move || {
            let mapped = Pipeline::new(layers::par_map(five_micros)).collect::<Vec<_>>(0..items);
            digest(mapped.expect("no stage fails"))
        })
        .with("rayon", move || {
            digest((0..items).into_par_iter().map(five_micros).collect::<Vec<_>>())
        })
}
