//! The engine by itself.

mod checkpoints;
mod dedup;
#[cfg(unix)]
mod idle;
mod latency;
mod par_map;
mod placement;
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
        placement::one_core(size, cores, "balanced", 1),
        placement::one_core(size, cores, "spread", 8),
        #[cfg(unix)]
        idle::comparison(size),
        small::comparison(size),
        par_map::comparison(size),
    ];
    all.extend(service::comparisons(size));
    all.extend(checkpoints::comparisons(size));
    all
}
