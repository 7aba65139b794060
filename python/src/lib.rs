//! `dynpipe._native`. The package around it converts arguments and results, and has the docs.

mod answer;
mod capsule;
mod jobs;
mod live;
mod request;
mod table;
mod wait;

use std::alloc::System;

use dynpipe_alloc::HugePages;

/// The system's allocator, because it is safe across `fork` and keeps little after a job.
#[global_allocator]
static ALLOCATOR: HugePages<System> = HugePages::new(System);

#[pyo3::pymodule(gil_used = false)]
mod _native {
    #[pymodule_export]
    use crate::answer::Answer;
    #[pymodule_export]
    use crate::capsule::ArrowRows;
    #[pymodule_export]
    use crate::jobs::{bitriangles, components, forest, triangles};
    #[pymodule_export]
    use crate::live::{LiveGraph, watch};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
