//! Measures dynpipe on this host, and writes CSV, JSON, SVG and one HTML report.

#![forbid(unsafe_code)]

use dynpipe_alloc::HugePages;
use mimalloc::MiMalloc;

/// The same as the command's, so that the figures hold for that.
#[global_allocator]
static ALLOCATOR: HugePages<MiMalloc> = HugePages::new(MiMalloc);

fn main() -> std::process::ExitCode {
    dynpipe_perf::main()
}
