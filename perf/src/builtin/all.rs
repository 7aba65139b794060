//! Every experiment within a budget of time. Each step is a process, which can be stopped.

use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use clap::Args;

use crate::Result;
use crate::measure::options::{Common, positive};
use crate::measure::report::{ReportPart, ReportTable, row};

/// The most telling first, each with its weight in the budget.
const STEPS: [(&str, u32); 14] = [
    ("hardware", 2),
    ("streams", 10),
    ("scale --batches 1024 --jobs components", 6),
    ("scale --batches 1024 --jobs triangles", 12),
    ("scale --batches 1024 --jobs primes", 6),
    ("latency --job balances --rates 100000 --checkpoint-every 0.1", 2),
    ("latency", 4),
    ("life", 1),
    ("life --job q5", 1),
    ("flamegraph --job triangles", 1),
    ("cards", 4),
    ("scale --batches 1024 --jobs forest,dedup-lines,sort-lines", 12),
    ("switch", 1),
    ("paper", 12),
];
/// A step may take this many times its share of the time that is left.
const PATIENCE: f64 = 2.5;
/// With less time than this, most steps would not finish at their full size.
const LEAST_FULL_MINUTES: f64 = 20.0;

#[derive(Args)]
pub(super) struct Options {
    /// The time to finish in. A step that takes far more than its share is stopped, and run again with --quick
    #[arg(long, default_value_t = 55.0, value_parser = positive::<100_000>)]
    minutes: f64,
    /// A folder with the graphs for `paper`
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

/// Passes on what a step says, and gives the last of that if it has failed. `None` if it had to be stopped.
fn run(
    command: &mut Command,
    allowed: Duration,
) -> Result<Option<std::result::Result<(), String>>> {
    let (began, mut step) = (Instant::now(), command.stderr(Stdio::piped()).spawn()?);
    let lines = BufReader::new(step.stderr.take().ok_or("no pipe from a step")?).lines();
    let last =
        thread::spawn(|| lines.map_while(io::Result::ok).inspect(|it| eprintln!("{it}")).last());
    while began.elapsed() < allowed {
        if let Some(status) = step.try_wait()? {
            let last = last.join().ok().flatten().unwrap_or_default();
            return Ok(Some(if status.success() {
                Ok(())
            } else {
                Err(format!("{last} ({status})"))
            }));
        }
        thread::sleep(Duration::from_millis(50));
    }
    step.kill()?;
    step.wait()?;
    Ok(None)
}

/// Sets `has_failed` if any step fails.
pub(super) fn measure(
    options: &Options,
    common: &Common,
    has_failed: &mut bool,
) -> Result<ReportPart> {
    let (began, budget) = (Instant::now(), Duration::from_secs_f64(60.0 * options.minutes));
    let left = || budget.saturating_sub(began.elapsed());
    let mut table = ReportTable::new("steps", "The steps", "step,outcome,seconds");
    let mut part = ReportPart::about("every experiment");
    for (index, (step, weight)) in STEPS.into_iter().enumerate() {
        let minutes = left().as_secs_f64() / 60.0;
        eprintln!(
            "\nStep {} of {}, with {minutes:.1} minutes left: {step}",
            index + 1,
            STEPS.len()
        );
        let weights: u32 = STEPS[index..].iter().map(|it| it.1).sum();
        let allowed =
            || left().mul_f64((PATIENCE * f64::from(weight) / f64::from(weights)).min(1.0));
        // A step that is stopped cannot remove its temporary files.
        let (temporary, started) = (tempfile::tempdir()?, Instant::now());
        let mut command = Command::new(env::current_exe()?);
        command.args(step.split(' ')).args(common.flags()).stdout(Stdio::null());
        command.env("TMPDIR", temporary.path());
        if let Some(data) = options.data.as_ref().filter(|_| step == "paper") {
            command.arg("--data").arg(data);
        }
        let is_full = options.minutes >= LEAST_FULL_MINUTES && !common.quick;
        let full = if is_full { run(&mut command, allowed())? } else { None };
        let remark = if full.is_some() { "" } else { " with --quick" };
        let ending = if full.is_some() { full } else { run(command.arg("--quick"), allowed())? };
        let outcome = match &ending {
            Some(Ok(())) => format!("done{remark}"),
            Some(Err(cause)) => format!("failed: {cause}"),
            None => "out of time".into(),
        };
        *has_failed |= matches!(ending, Some(Err(_)));
        part.warn((ending != Some(Ok(()))).then(|| format!("`{step}` did not finish: {outcome}.")));
        row!(table, step, outcome, started.elapsed().as_secs_f64());
    }
    part.table(table);
    Ok(part)
}
