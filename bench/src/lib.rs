//! dynpipe beside its baselines and peers.
//!
//! Each [`Comparison`] is described once. criterion drives them from `benches/all.rs`, and the
//! `dynpipe-bench` binary runs their contenders in turn and prints the ratios of their medians.

#[expect(missing_debug_implementations, reason = "its types hold closures")]
mod comparison;
mod cores;
mod engine;
mod graphs;
mod streams;
mod watch;

pub use comparison::{Comparison, Contender, Size};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Every comparison. Inputs are made when first needed, and freed with the last that needs them.
pub fn comparisons(size: Size) -> Vec<Comparison> {
    [engine::comparisons, streams::comparisons, graphs::comparisons, watch::comparisons]
        .into_iter()
        .flat_map(|family| family(size))
        .collect()
}
