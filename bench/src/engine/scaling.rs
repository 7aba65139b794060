//! The sieve on every core beside one worker, and a parallel map beside rayon.

use std::hint::black_box;

use dynpipe::{Config, Context, Filter, Outcome, Pipeline, Spawner, Step, layers};
use rayon::prelude::*;

use crate::comparison::{digest, lazy};
use crate::{Comparison, Size};

/// How often to stir for a microsecond, on a core that stirs in 1.7 ns.
const MICROSECOND: u32 = 600;

pub(super) fn comparisons(size: Size) -> Vec<Comparison> {
    vec![sieve(size), beside_rayon(size)]
}

#[inline]
fn stir(value: u64, rounds: u32) -> u64 {
    (0..rounds)
        .fold(value, |value, _| (value ^ 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23))
}

fn digest_in_parallel(items: u64, work: impl Fn(u64) -> u64 + Send + Sync) -> u64 {
    digest((0..items).into_par_iter().map(work).collect::<Vec<_>>())
}

struct Multiples(u32);

impl Filter for Multiples {
    type Item = u32;
    type Out = u64;

    fn item(&mut self, number: u32, cx: &mut Context<Self>) -> Outcome {
        if !number.is_multiple_of(self.0) {
            cx.pass(number);
        }
        Ok(Step::Next)
    }
}

fn sieve(size: Size) -> Comparison {
    let bound = size.pick(1000, 300_000u32);
    let is_prime = |n: &u32| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    let expected = move || digest((2..bound).filter(is_prime).map(u64::from));
    let about =
        format!("The sieve below {bound}: a filter for each prime, with no `batch` method.");
    let run = move |config| {
        let primes = layers::generator(|prime, cx: &mut Spawner<Multiples>| {
            cx.spawn(Multiples(prime));
            cx.emit(prime.into());
            Ok(Step::Next)
        });
        let pipeline = Pipeline::new(primes).config(config);
        pipeline.run(2..bound, |primes| digest(primes)).expect("no stage fails")
    };
    Comparison::new("engine/scaling/sieve", about, lazy(expected))
        .with("every core", move || run(Config::new()))
        .with("1 worker", move || run(Config::new().workers(1)))
        .target((Config::new().parallelism() == 2).then_some(1.8))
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
