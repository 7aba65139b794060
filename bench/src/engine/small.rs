//! Runs so small that starting and ending them is most of their cost.

use dynpipe::{Config, Pipeline, Pool, layers};
use rayon::prelude::*;

use crate::comparison::{Sample, lazy, timed};
use crate::{Comparison, Size};

const ITEMS: u64 = 1000;

type Increment = Pipeline<'static, u64, u64>;

pub(super) fn comparison(size: Size) -> Comparison {
    let runs = size.pick(2, 2000);
    let about = format!("Adding 1 to each of {ITEMS} items, collected: the median of {runs} runs.");
    let map = || Pipeline::new(layers::map(|item: u64| item + 1));
    let par_map = || Pipeline::new(layers::par_map(|item: u64| item + 1));
    let on_pool = move |pipeline: fn() -> Increment| {
        let pool = Pool::new(Config::new()).expect("the workers start");
        median(runs, || collect(pipeline().on(&pool)))
    };
    Comparison::new("engine/small-runs", about, lazy(|| (1..=ITEMS).sum()))
        .with_sample("map, on a pool", move || on_pool(map))
        .with_sample("map, on the calling thread", move || {
            median(runs, || collect(map().on_calling_thread()))
        })
        .with_sample("par_map, on a pool", move || on_pool(par_map))
        .with_sample("map, on new threads", move || median(runs, || collect(map())))
        .with_sample("rayon", move || {
            median(runs, || (0..ITEMS).into_par_iter().map(|item| item + 1).collect())
        })
        .target(0.5)
}

fn collect(pipeline: Increment) -> Vec<u64> {
    pipeline.collect(0..ITEMS).expect("no stage fails")
}

fn median(runs: usize, run: impl Fn() -> Vec<u64>) -> Sample {
    let mut samples: Vec<_> = (0..runs).map(|_| timed(|| run().iter().sum())).collect();
    samples.sort_unstable_by_key(|sample| sample.time);
    samples.swap_remove(runs / 2)
}
