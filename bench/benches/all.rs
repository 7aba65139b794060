//! Every comparison under criterion: a group for each, and a benchmark for each contender.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use dynpipe_bench::{Size, comparisons};

fn main() {
    // `cargo bench` passes this flag, and `cargo test` does not.
    let has = |flag: &str| std::env::args().any(|argument| argument == flag);
    let size = if has("--bench") && !has("--test") { Size::Full } else { Size::Tiny };

    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_secs(1))
        .configure_from_args();
    for comparison in comparisons(size) {
        let mut group = criterion.benchmark_group(&comparison.name);
        group.sampling_mode(SamplingMode::Flat);
        if let Some(items) = comparison.items {
            group.throughput(Throughput::Elements(items));
        }
        for contender in &comparison.contenders {
            group.bench_function(&contender.name, |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(|_| comparison.measure(contender)).sum());
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
