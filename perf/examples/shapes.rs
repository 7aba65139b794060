//! Each shape of pipe under the harness, and programs with a known serial share, which check the
//! emulator: `cargo run --release --example shapes -- scale --emulate 16`.

use std::hint::black_box;
use std::process::ExitCode;

use dynpipe::{Context, Fault, Filter, Generator, Outcome, Pipe, Pipeline, Spawner, Step, layers};
use dynpipe_perf::{Harness, Job, Trial, Workload};

/// How often to stir for so much work, on a core that stirs in 1.7 ns.
const TEN_NANOS: u32 = 9;
const MICROSECOND: u32 = 600;
const KEYS: u64 = 4096;

fn stir(value: u64, rounds: u32) -> u64 {
    let once = |value: u64| (value ^ 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
    (0..black_box(rounds)).fold(value, |value, _| once(value))
}

fn numbers(count: f64) -> impl Fn(f64) -> std::ops::Range<u64> {
    move |size| 0..(count * size) as u64
}

fn mapping(work: impl Fn(u64) -> u64) -> impl Fn(&[u64]) -> Vec<u64> {
    move |items| items.iter().map(|&item| work(item)).collect()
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

/// 256 equal filters of 10 ns an item.
fn equal() -> Job {
    let pipeline = || {
        let echo = layers::generator(|value, cx: &mut Spawner<Stir>| {
            cx.emit(value);
            Ok(Step::Next)
        });
        Pipeline::new(Pipe::new(echo).with_filters((0..256).map(|_| Stir(TEN_NANOS))))
    };
    Job::pipeline("equal", numbers(1e6), pipeline, mapping(|item| stir(item, 256 * TEN_NANOS)))
}

/// The state of one key, which each of its items stirs for 2.5 µs.
#[derive(Clone, Copy, Default)]
struct Account(u64);

impl Account {
    fn update(&mut self, key: u64) -> u64 {
        self.0 = stir(self.0 ^ key, 5 * MICROSECOND / 2);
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

fn accounts() -> impl Generator<Filter = Account> {
    layers::generator(|key, cx: &mut Spawner<Account>| {
        let mut account = Account::default();
        cx.emit(account.update(key));
        cx.spawn_watching(account, [key]);
        Ok(Step::Next)
    })
}

fn keyed(name: &str, pipeline: fn() -> Pipeline<'static, u64, u64>) -> Job {
    let keys = |size| numbers(1e6)(size).map(|item| stir(item, 3) % KEYS);
    Job::pipeline(name, keys, pipeline, |keys| {
        let mut accounts = vec![Account::default(); KEYS as usize];
        keys.iter().map(|&key| accounts[key as usize].update(key)).collect()
    })
}

/// Items of 5 µs, one in a hundred 50 times as costly.
fn uneven() -> Job {
    let work =
        |item| stir(item, MICROSECOND * if stir(item, 3).is_multiple_of(100) { 250 } else { 5 });
    Job::pipeline(
        "par-map",
        numbers(3e5),
        move || Pipeline::new(layers::par_map(work)),
        mapping(work),
    )
}

/// A second of work on plain threads, of which one thread first does a known share alone. By Amdahl's
/// law, n cores gain 1 / (share + (1 - share) / n).
struct PartlySerial {
    micros: u32,
    percent: u32,
}

impl PartlySerial {
    fn work(micros: impl Iterator<Item = u32>) -> u64 {
        micros.fold(0, |sum, micro| sum ^ stir(micro.into(), MICROSECOND))
    }
}

impl Workload for PartlySerial {
    type Answer = u64;

    fn input(&self) -> String {
        format!("{} ms of work", self.micros / 1000)
    }

    fn sequential(&self, _: &mut Trial) -> Result<u64, Fault> {
        Ok(Self::work(0..self.micros))
    }

    fn parallel(&self, trial: &mut Trial) -> Result<u64, Fault> {
        let (threads, serial) = (trial.config().parallelism(), self.micros / 100 * self.percent);
        let alone = Self::work(0..serial);
        let share = |thread| Self::work((serial + thread as u32..self.micros).step_by(threads));
        std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..threads).map(|at| scope.spawn(move || share(at))));
            threads.into_iter().try_fold(alone, |sum, thread| {
                Ok(sum ^ thread.join().map_err(|_| "a thread panicked")?)
            })
        })
    }
}

fn partly_serial(percent: u32) -> Job {
    let prepare = move |size| Ok(PartlySerial { micros: (1e6 * size) as u32, percent });
    Job::new(&format!("serial-{percent}"), prepare).ignore_batch_size().only_on_request()
}

fn main() -> ExitCode {
    let lanes = || Pipeline::new(layers::partition(64, |key: &u64| *key, |_| accounts()));
    let one_pipe = keyed("keyed", || Pipeline::new(accounts()));
    let shapes = [equal(), one_pipe, keyed("partition", lanes), uneven()];
    let jobs = shapes.into_iter().chain([0, 10, 25].map(partly_serial));
    jobs.fold(Harness::new(), Harness::job).main()
}
