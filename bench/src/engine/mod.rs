//! The engine by itself.

mod checkpoints;
mod dedup;
#[cfg(unix)]
mod idle;
mod latency;
mod placement;
mod scaling;
mod service;
mod small;
mod throughput;

use crate::cores::Cores;
use crate::{Comparison, Size};

pub(crate) fn comparisons(size: Size) -> Vec<Comparison> {
    let cores = Cores::choose();
    let mut all = vec![
        throughput::comparison(size, cores),
        latency::comparison(size, cores),
        dedup::unkeyed(size),
        dedup::keyed(size),
        placement::growing(size),
        placement::hot_spot(size),
        placement::one_core(size, cores),
        placement::one_core_spread(size, cores),
        #[cfg(unix)]
        idle::comparison(size),
        small::comparison(size),
    ];
    all.extend(scaling::comparisons(size));
    all.extend(service::comparisons(size));
    all.extend(checkpoints::comparisons(size));
    all
}
