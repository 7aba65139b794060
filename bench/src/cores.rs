//! The same two cores for every contender.

use std::thread;

use core_affinity::CoreId;
use dynpipe::{Config, Pipeline, layers};

/// The cores that the engine would choose, which are physical ones first. None if pinning fails.
#[derive(Clone, Copy)]
pub(crate) struct Cores(pub [Option<usize>; 2]);

impl Cores {
    pub(crate) fn choose() -> Self {
        let idle = Pipeline::new(layers::map(|(): ()| ())).config(pinned(2));
        let stats = idle.run([], |results| results.control()).expect("the engine starts").stats();
        Self([0, 1].map(|worker| stats.workers[worker].core))
    }

    /// Pins the calling thread, which must not be the main one: its children would inherit that.
    pub(crate) fn pin(self, index: usize) {
        if let Some(id) = self.0[index] {
            core_affinity::set_for_current(CoreId { id });
        }
    }

    /// Workers that all run on one of the two.
    pub(crate) fn only(self, index: usize, workers: usize) -> Config {
        let config = Config::new().workers(workers);
        self.0[index].into_iter().fold(config, |config, core| config.cores([core]))
    }

    /// Runs a closure on each, and gives the answer of the second.
    pub(crate) fn run<R: Send>(
        self,
        first: impl FnOnce() + Send,
        second: impl FnOnce() -> R + Send,
    ) -> R {
        thread::scope(|scope| {
            scope.spawn(move || {
                self.pin(0);
                first();
            });
            let second = scope.spawn(move || {
                self.pin(1);
                second()
            });
            second.join().expect("the contender does not panic")
        })
    }
}

pub(crate) fn pinned(workers: usize) -> Config {
    Config::new().workers(workers).pin(true)
}
