//! Runs so small that starting and ending them is most of their cost.

use dynpipe::{Config, Pipeline, Pool, layers};
use rayon::prelude::*;

use crate::comparison::{lazy, median};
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
        median(runs, |_| collect(pipeline().on(&pool)))
    };
    Comparison::new("engine/small-runs", about, lazy(move || runs * (1..=ITEMS).sum::<u64>()))
        .with_sample("map, on a pool", move || on_pool(map))
        .with_sample("map, on the calling thread", move || {
            median(runs, |_| collect(map().on_calling_thread()))
        })
        .with_sample("par_map, on a pool", move || on_pool(par_map))
        .with_sample("map, on new threads", move || median(runs, |_| collect(map())))
        .with_sample("rayon", move || median(runs, |_| rayon()))
}

fn collect(pipeline: Increment) -> u64 {
    pipeline.collect::<Vec<_>>(0..ITEMS).expect("no stage fails").iter().sum()
}

fn rayon() -> u64 {
    (0..ITEMS).into_par_iter().map(|item| item + 1).collect::<Vec<_>>().iter().sum()
}
