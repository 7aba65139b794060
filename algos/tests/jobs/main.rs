//! Every method of every job against brute force, on seeded random inputs and schedules.

mod bitriangles;
mod control;
mod forests;
mod generators;
mod graphs;
mod lines;
mod reading;
mod spilling;

use dynpipe::{Config, Migration};
use dynpipe_algos::{Method, Runner};
use fastrand::Rng;

const METHODS: [Method; 3] = [Method::Pipe, Method::Paper, Method::Sequential];

fn random_runner(method: Method, random: &mut Rng) -> Runner {
    let forced = Migration::Forced { seed: random.u64(..) };
    let config = Config::new()
        .workers([1, 2, 2, 3, 4, 16, 64][random.usize(..7)])
        .ring_slots([1, 2, 16][random.usize(..3)])
        .migration([forced, Migration::Balanced, Migration::Off][random.usize(..3)]);
    Runner::new(method).config(config)
}
