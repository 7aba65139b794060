//! Each shape of pipe on every core, with default settings, beside the same program on one.

use std::hint::black_box;

use dynpipe::{Config, Context, Filter, Outcome, Pipe, Pipeline, Spawner, Step, layers};
use rayon::prelude::*;

use crate::comparison::{digest, lazy};
use crate::{Comparison, Size};

/// How often to stir for so much work, on a core that stirs in 1.7 ns.
const TEN_NANOS: u32 = 9;
const MICROSECOND: u32 = 600;
const KEYS: u64 = 4096;

pub(super) fn comparisons(size: Size) -> Vec<Comparison> {
    vec![sieve(size), equal(size), keyed(size), partition(size), uneven(size), beside_rayon(size)]
}

#[inline]
fn stir(value: u64, rounds: u32) -> u64 {
    (0..rounds)
        .fold(value, |value, _| (value ^ 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23))
}

fn on_every_core(
    name: &str,
    about: String,
    expected: impl FnOnce() -> u64 + 'static,
    run: impl Fn(Config) -> u64 + Copy + 'static,
) -> Comparison {
    Comparison::new(format!("engine/scaling/{name}"), about, lazy(expected))
        .with("every core", move || run(Config::new()))
        .with("1 worker", move || run(Config::new().workers(1)))
}

fn digest_of<T: Send + 'static>(
    pipeline: Pipeline<'static, T, u64>,
    config: Config,
    items: impl Iterator<Item = T> + Send + 'static,
) -> u64 {
    pipeline.config(config).run(items, |results| digest(results)).expect("no stage fails")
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
    let comparison = on_every_core("sieve", about, expected, move |config| {
        let primes = layers::generator(|prime, cx: &mut Spawner<Multiples>| {
            cx.spawn(Multiples(prime));
            cx.emit(prime.into());
            Ok(Step::Next)
        });
        digest_of(Pipeline::new(primes), config, 2..bound)
    });
    comparison.target((Config::new().parallelism() == 2).then_some(1.8))
}

struct Stir(u32);

impl Filter for Stir {
    type Item = u64;
    type Out = u64;

    fn item(&mut self, value: u64, cx: &mut Context<Self>) -> Outcome {
        cx.pass(stir(value, self.0));
        Ok(Step::Next)
    }
}

fn equal(size: Size) -> Comparison {
    let (items, filters) = (size.pick(100, 1_000_000), 256);
    let expected = move || digest_in_parallel(items, |item| stir(item, filters * TEN_NANOS));
    let about = format!("{items} items through {filters} equal filters of 10 ns an item.");
    on_every_core("equal", about, expected, move |config| {
        let echo = layers::generator(|value, cx: &mut Spawner<Stir>| {
            cx.emit(value);
            Ok(Step::Next)
        });
        let pipe = Pipe::new(echo).with_filters((0..filters).map(|_| Stir(black_box(TEN_NANOS))));
        digest_of(Pipeline::new(pipe), config, 0..items)
    })
}

/// The state of one key, which each of its items stirs for 2.5 µs.
#[derive(Clone, Copy, Default)]
struct Account(u64);

impl Account {
    fn update(&mut self, key: u64) -> u64 {
        self.0 = stir(self.0 ^ key, black_box(5 * MICROSECOND / 2));
        self.0
    }
}

impl Filter for Account {
    type Item = u64;
    type Out = u64;

    fn item(&mut self, key: u64, cx: &mut Context<Self>) -> Outcome {
        cx.emit(self.update(key));
        Ok(Step::Next)
    }

    fn keys(key: &u64) -> impl IntoIterator<Item = u64> {
        [*key]
    }
}

fn accounts() -> impl dynpipe::Generator<Filter = Account> {
    layers::generator(|key, cx: &mut Spawner<Account>| {
        let mut account = Account::default();
        cx.emit(account.update(key));
        cx.spawn_watching(account, [key]);
        Ok(Step::Next)
    })
}

fn with_keys(
    name: &str,
    shape: &str,
    size: Size,
    pipeline: fn() -> Pipeline<'static, u64, u64>,
) -> Comparison {
    let items = size.pick(100, 1_000_000);
    let keys = move || (0..items).map(|item| stir(item, 3) % KEYS);
    let expected = move || {
        let mut counts = vec![0; KEYS as usize];
        keys().for_each(|key| counts[key as usize] += 1);
        let results_of = |(key, count)| {
            let mut account = Account::default();
            Vec::from_iter((0..count).map(|_| account.update(key as u64))).into_iter()
        };
        let mut results: Vec<_> = counts.into_par_iter().enumerate().map(results_of).collect();
        digest(keys().filter_map(|key| results[key as usize].next()))
    };
    let about = format!("{items} items for {KEYS} keyed filters of 2.5 µs an item, {shape}.");
    on_every_core(name, about, expected, move |config| digest_of(pipeline(), config, keys()))
}

fn keyed(size: Size) -> Comparison {
    with_keys("keyed", "in one pipe", size, || Pipeline::new(accounts()))
}

fn partition(size: Size) -> Comparison {
    with_keys("partition", "in a partition of 64 lanes", size, || {
        Pipeline::new(layers::partition(64, |key: &u64| *key, |_| accounts()))
    })
}

fn five_micros(item: u64) -> u64 {
    stir(item, black_box(5 * MICROSECOND))
}

fn uneven(size: Size) -> Comparison {
    let items = size.pick(100, 300_000);
    let work = |item| {
        let times = if stir(item, 3).is_multiple_of(100) { 50 } else { 1 };
        (0..times).fold(item, |value, _| five_micros(value))
    };
    let about = format!("`par_map` over {items} items of 5 µs, one in a hundred 50 times dearer.");
    on_every_core(
        "par-map",
        about,
        move || digest_in_parallel(items, work),
        move |config| digest_of(Pipeline::new(layers::par_map(work)), config, 0..items),
    )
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
