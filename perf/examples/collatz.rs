//! A pipeline of your own under the harness: `cargo run --release --example collatz -- scale`.

use std::process::ExitCode;

use dynpipe::{Pipe, Pipeline, layers};
use dynpipe_perf::{Harness, Job};

fn steps(start: u64) -> usize {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count()
}

fn main() -> ExitCode {
    let job = Job::pipeline(
        "collatz",
        |size| 0..(2e6 * size) as u64,
        || Pipeline::new(Pipe::new(layers::par_map(steps)).named("steps")),
        |numbers| numbers.iter().copied().map(steps).collect(),
    );
    Harness::new().job(job).main()
}
