//! Measures dynpipe on this host, and writes CSV, JSON, SVG and one HTML report.

#![forbid(unsafe_code)]

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    dynpipe_perf::main()
}
