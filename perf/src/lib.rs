//! Measures pipelines on your own host.
//!
//! - `Harness` gives a pipeline of yours the commands of `dynpipe-perf`: `scale`, `latency`, `life`,
//!   `flamegraph` and `compare`. It needs the feature `measure`.
//! - `race` has its runner and its chart, for other benchmarks. It needs the same feature.
//! - [`ThreadPerFilter`] runs a pipe as the published implementations do, as a baseline.
//!
//! The default feature, `harness`, adds the `dynpipe-perf` program with its own jobs.

#![forbid(unsafe_code)]

#[cfg(feature = "harness")]
mod builtin;
#[cfg(feature = "measure")]
mod measure;
#[cfg(feature = "measure")]
pub mod race;
mod threads;

#[cfg(feature = "harness")]
pub use builtin::main;
#[cfg(feature = "measure")]
pub use measure::{Harness, Job, Trial, Workload};
pub use threads::{Error, ThreadPerFilter};

#[cfg(feature = "measure")]
type Result<T> = std::result::Result<T, dynpipe::Fault>;
