//! Duplicate elimination and sorting, of numbers and of lines.

use std::io::Write;

use dynpipe_algos::sort::Order;
use dynpipe_algos::{Runner, dedup, sort};

use super::algos::{Call, job};
use crate::measure::options::scaled;
use crate::{Job, Result, Trial};

pub(super) fn jobs() -> [Job; 4] {
    [
        job("dedup", |size| Ok(on_numbers(false, size))),
        job("sort", |size| Ok(on_numbers(true, size))),
        job("dedup-lines", |size| on_lines(false, size)),
        job("sort-lines", |size| on_lines(true, size)),
    ]
    .map(Job::only_on_request)
}

fn random_numbers(count: u64, values: u64) -> impl Iterator<Item = u64> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| random.u64(..values))
}

fn on_numbers(sorts: bool, size: f64) -> (String, Call<Vec<u64>>) {
    let count = scaled(20_000_000, size);
    let numbers = Vec::from_iter(random_numbers(count, count.div_ceil(10)));
    let call = move |trial: &mut Trial, runner: &mut Runner| {
        if !sorts {
            return Ok(dedup::distinct(numbers.iter().copied(), runner)?);
        }
        let numbers = numbers.clone();
        trial.restart_timer();
        Ok(sort::by(numbers, u64::cmp, runner)?)
    };
    (format!("{count} numbers"), Box::new(call))
}

fn on_lines(sorts: bool, size: f64) -> Result<(String, Call<Vec<u8>>)> {
    let (count, mut text) = (scaled(3_000_000, size), Vec::new());
    for number in random_numbers(count, count.div_ceil(3)) {
        writeln!(text, "user_{number} opened page {}", number % 977)?;
    }
    let call = move |trial: &mut Trial, runner: &mut Runner| {
        // The copy touches the pages of the output, which is no part of the job.
        let (inputs, mut output) = ([&text[..]], text.clone());
        output.clear();
        trial.restart_timer();
        match sorts {
            true => sort::lines(inputs, Order::Bytes, &mut output, runner)?,
            false => dedup::lines(inputs, &mut output, runner)?,
        };
        Ok(output)
    };
    Ok((format!("{count} lines"), Box::new(call)))
}
