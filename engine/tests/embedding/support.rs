//! What the tests share: schedules, a record of what is still alive, and ways to wait.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Wake;
use std::time::{Duration, Instant};
use std::{panic, thread};

use dynpipe::{Config, Migration, Pipeline, Waiting, layers};
use fastrand::Rng;

/// Far more than any test needs: reaching it means a hang.
pub(crate) const FOREVER: Duration = Duration::from_secs(120);

pub(crate) fn config() -> Config {
    Config::new().timeout(FOREVER)
}

pub(crate) fn schedule(seed: u64) -> Config {
    let mut random = Rng::with_seed(seed);
    config()
        .workers([1, 2, 3, 5][random.usize(..4)])
        .batch_items([1, 3, 16, 1024][random.usize(..4)])
        .ring_slots([1, 2, 16][random.usize(..3)])
        .waiting(if random.u8(..4) == 0 { Waiting::Adaptive } else { Waiting::Park })
        .migration(if random.u8(..4) == 0 {
            Migration::Balanced
        } else {
            Migration::Forced { seed }
        })
        .preallocate(random.u8(..6) == 0)
}

/// Counts the values and the worker threads of one run that still exist.
#[derive(Clone, Default)]
pub(crate) struct Ledger {
    values: Arc<()>,
    threads: Arc<()>,
}

/// Keeps its owner on a ledger. Safe code cannot drop it twice, so a count of zero means once.
pub(crate) struct Entry(#[expect(dead_code)] Arc<()>);

impl Ledger {
    pub(crate) fn entry(&self) -> Entry {
        Entry(Arc::clone(&self.values))
    }

    /// Has each worker stay on the ledger until its thread is gone.
    pub(crate) fn watch(&self, config: Config) -> Config {
        thread_local!(static ALIVE: Cell<Option<Arc<()>>> = const { Cell::new(None) });
        let threads = Arc::downgrade(&self.threads);
        config.on_worker_start(move |_| ALIVE.set(threads.upgrade()))
    }

    #[track_caller]
    pub(crate) fn assert_clear(&self, case: impl std::fmt::Debug) {
        assert_eq!(Arc::strong_count(&self.values), 1, "{case:?}: values were not dropped");
        assert_eq!(Arc::strong_count(&self.threads), 1, "{case:?}: threads are left");
    }
}

/// Panics without the hook, which would print a backtrace each time.
pub(crate) fn boom() -> ! {
    panic::resume_unwind(Box::new("boom"))
}

type Function<'a> = Box<dyn FnMut(u64) -> u64 + Send + 'a>;

/// Boxes the function, so that the engine is compiled for one type of stage only.
pub(crate) fn stage<'a>(map: impl FnMut(u64) -> u64 + Send + 'a) -> Pipeline<'a, u64, u64> {
    Pipeline::new(layers::map(Box::new(map) as Function<'a>)).config(config())
}

/// Like [`stage`], for a parallel map.
pub(crate) fn par_stage<'a>(map: impl Fn(u64) -> u64 + Send + Sync + 'a) -> Pipeline<'a, u64, u64> {
    let map: Box<dyn Fn(u64) -> u64 + Send + Sync + 'a> = Box::new(map);
    Pipeline::new(layers::par_map(map)).config(config())
}

/// Like [`stage`], for a partition in which each number is its own key.
pub(crate) fn keyed_stage<'a>(
    lanes: usize,
    map: impl FnMut(u64) -> u64 + Clone + Send + 'a,
) -> Pipeline<'a, u64, u64> {
    let lane = |_| layers::map(Box::new(map.clone()) as Function<'a>);
    Pipeline::new(layers::partition(lanes, |n: &u64| *n, lane)).config(config())
}

/// A count that threads share. As a waker, it counts its wake-ups.
#[derive(Default)]
pub(crate) struct Counter(AtomicUsize);

impl Counter {
    pub(crate) fn add(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(SeqCst)
    }
}

impl Wake for Counter {
    fn wake(self: Arc<Self>) {
        self.add();
    }
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < FOREVER, "never happened: {what}");
        thread::sleep(Duration::from_millis(1));
    }
}
