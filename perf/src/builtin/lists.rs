//! Duplicate elimination and sorting, of numbers and of lines.

use std::io::Write;

use dynpipe_algos::sort::Order;
use dynpipe_algos::{dedup, sort};

use super::{PAPER, with_runner};
use crate::measure::options::scaled;
use crate::{Job, Result, Trial, Workload};

pub(super) fn jobs() -> [Job; 4] {
    [
        Job::new("dedup", |size| Ok(Numbers::new(false, size))),
        Job::new("sort", |size| Ok(Numbers::new(true, size))),
        Job::new("dedup-lines", |size| Lines::new(false, size)),
        Job::new("sort-lines", |size| Lines::new(true, size)),
    ]
    .map(|job| job.method(PAPER).ignore_batch_size().only_on_request())
}

fn random_numbers(count: u64, values: u64) -> impl Iterator<Item = u64> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| random.u64(..values))
}

struct Numbers {
    sorts: bool,
    numbers: Vec<u64>,
}

impl Numbers {
    fn new(sorts: bool, size: f64) -> Self {
        let count = scaled(20_000_000, size);
        Self { sorts, numbers: random_numbers(count, count.div_ceil(10)).collect() }
    }
}

impl Workload for Numbers {
    type Answer = Vec<u64>;

    fn input(&self) -> String {
        format!("{} numbers", self.numbers.len())
    }

    fn sequential(&self, trial: &mut Trial) -> Result<Vec<u64>> {
        self.parallel(trial)
    }

    fn parallel(&self, trial: &mut Trial) -> Result<Vec<u64>> {
        if !self.sorts {
            return with_runner(trial, |runner| {
                dedup::distinct(self.numbers.iter().copied(), runner)
            });
        }
        let numbers = self.numbers.clone();
        trial.restart_timer();
        with_runner(trial, |runner| sort::by(numbers, u64::cmp, runner))
    }
}

struct Lines {
    sorts: bool,
    count: u64,
    text: Vec<u8>,
}

impl Lines {
    fn new(sorts: bool, size: f64) -> Result<Self> {
        let (count, mut text) = (scaled(3_000_000, size), Vec::new());
        for number in random_numbers(count, count.div_ceil(3)) {
            writeln!(text, "user_{number} opened page {}", number % 977)?;
        }
        Ok(Self { sorts, count, text })
    }
}

impl Workload for Lines {
    type Answer = Vec<u8>;

    fn input(&self) -> String {
        format!("{} lines", self.count)
    }

    fn sequential(&self, trial: &mut Trial) -> Result<Vec<u8>> {
        self.parallel(trial)
    }

    fn parallel(&self, trial: &mut Trial) -> Result<Vec<u8>> {
        // The copy touches the pages of the output, which is no part of the job.
        let (inputs, mut output) = ([&self.text[..]], self.text.clone());
        output.clear();
        trial.restart_timer();
        with_runner(trial, |runner| match self.sorts {
            true => sort::lines(inputs, Order::Bytes, &mut output, runner),
            false => dedup::lines(inputs, &mut output, runner),
        })?;
        Ok(output)
    }
}
