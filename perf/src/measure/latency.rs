//! The latency of single items at fixed offered rates.

use std::iter;
use std::time::Duration;

use clap::{Args, value_parser};
use dynpipe::{Config, Waiting};

use super::job::{self, Job};
use super::life;
use super::offer::{Offer, PERCENTILES, Pace};
use super::options::{Common, describe_cores, positive, scaled, too_many_workers};
use super::report::{Axis, Plot, ReportPart, ReportTable, Style, row};
use super::runs::{interleave, status};
use crate::Result;

const SECONDS_A_RUN: f64 = 3.0;
/// The items of a run are held in memory.
const MOST_ITEMS: u64 = 30_000_000;
/// A percentile is given only if this many items of a run lie beyond it.
const LEAST_BEYOND: f64 = 10.0;
pub(super) const CONFIGURED: &str = "as configured";
const ALONE: &str = "one thread alone";
const WAITINGS: [(&str, Waiting); 3] =
    [("adaptive", Waiting::Adaptive), ("spin", Waiting::Spin), ("park", Waiting::Park)];

#[derive(Args)]
pub(crate) struct Options {
    /// What to run [default: the first job that is one pipeline]
    #[arg(long)]
    job: Option<String>,
    /// Items a second
    #[arg(long, value_delimiter = ',', default_value = "10000,100000,1000000")]
    #[arg(value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    pub(super) rates: Vec<u64>,
    /// Pin a worker to each of these cores, such as 2-5
    #[arg(long, value_name = "LIST", value_parser = Config::parse_cores)]
    // With its full path, clap takes the list as one value.
    cores: Option<std::vec::Vec<usize>>,
    /// Take a checkpoint this often, and encode it on another thread
    #[arg(long, value_name = "SECONDS", value_parser = positive::<100_000>)]
    checkpoint_every: Option<f64>,
}

pub(super) fn measure(
    options: &Options,
    rate: u64,
    jobs: &[Job],
    common: &Common,
) -> Result<ReportPart> {
    let first = jobs.iter().find(|job| job.latency.is_some()).map(|job| &job.name);
    let job = job::find(jobs, options.job.as_ref().or(first).map(String::as_str))?;
    let prepare = job.latency.as_ref().ok_or("latency needs a job that is one pipeline")?;
    let checkpoint_every = options.checkpoint_every.map(Duration::from_secs_f64);
    let remarks = [
        options.cores.as_ref().map(|cores| format!(" ({})", describe_cores(cores))),
        options.checkpoint_every.map(|it| format!(" (a checkpoint every {it} s)")),
    ];
    let name = job.name.clone() + &String::from_iter(remarks.into_iter().flatten());
    let most = scaled(rate, SECONDS_A_RUN * common.size()).min(MOST_ITEMS);
    let mut offer = prepare(common.size(), most as usize);
    if offer.items == 0 {
        return Err(format!("{} has no items", job.name).into());
    }
    // One sends and receives, and another encodes any checkpoints.
    let own_threads = 1 + usize::from(checkpoint_every.is_some());
    let spare = common.workers().saturating_sub(own_threads).clamp(1, job.most_workers);
    offer.config = match (&options.cores, offer.config.chosen_workers()) {
        (Some(cores), _) => offer.config.cores(cores.clone()).workers(cores.len()),
        (None, Some(_)) if !common.has_workers() => offer.config,
        (None, _) => offer.config.workers(spare),
    };
    let workers = offer.config.chosen_workers().unwrap_or(1);

    let title = format!("Latency of {name} at {rate} items a second");
    let mut part = ReportPart::about(&format!("{title}, on {workers} worker(s)"));
    part.workers = Some(workers);
    let end = if offer.has_one_result_each { "its result" } else { "a beacon sent after it" };
    part.note(format!(
        "{} runs of each case. An item is timed from when it was due until {end} comes out. One more \
         thread spins to send and receive, and as \"{ALONE}\" it does the pipeline's work too.",
        common.runs()
    ));
    let config = &offer.config;
    part.note(format!("\"{CONFIGURED}\" is {config:?}. The others change only its waiting."));
    part.warn(too_many_workers(workers + own_threads, Config::new().parallelism()));
    let pace = Pace { rate, limit: common.time_limit(), checkpoint_every };
    add_percentiles(&mut part, [&name, &title], &offer, pace, common.runs())?;
    add_timeline(&mut part, &title, &offer, pace)?;
    Ok(part)
}

fn add_percentiles(
    part: &mut ReportPart,
    [job, title]: [&str; 2],
    offer: &Offer,
    pace: Pace,
    runs: usize,
) -> Result<()> {
    let configured = || offer.config.clone();
    let mut cases = vec![(CONFIGURED, Some(configured())), (ALONE, None)];
    cases.extend(WAITINGS.map(|(name, waiting)| (name, Some(configured().waiting(waiting)))));
    let outcomes = interleave(title, &cases, runs, |case| (offer.run)(case.1.clone(), pace))?;

    let beyond = |percentile: f64| (offer.items as f64 * (100.0 - percentile)).round() / 100.0;
    let shown = PERCENTILES.into_iter().filter(|&it| it == 100.0 || beyond(it) >= LEAST_BEYOND);
    let names = shown.clone().map(|it| if it == 100.0 { "maximum".into() } else { it.to_string() });
    let (x, y) = (Axis::names("percentile", names), Axis::log("microseconds"));
    let mut plot = Plot::new(title, x, y, Style::Line);
    let columns = "rate,waiting,items,status,percentile,median_us,min_us,max_us,job";
    let mut table = ReportTable::new("percentiles", "Latency in microseconds", columns);
    for ((name, _), outcome) in iter::zip(cases, &outcomes) {
        for (index, percentile) in PERCENTILES.into_iter().enumerate() {
            let x = shown.clone().position(|shown| shown == percentile);
            let runs = outcome.iter().flatten().filter(|_| x.is_some());
            let latency = table.sum_up(runs.map(|run| run.percentiles[index]));
            let is_too_few = x.is_none() && outcome.is_ok();
            let status = if is_too_few { "too few items".into() } else { status(outcome) };
            let percentile = percentile.to_string();
            row!(table, pace.rate, name, offer.items, status, percentile, latency.cells(), job);
            x.into_iter().for_each(|x| plot.add_runs(name, x as f64, latency));
        }
    }
    part.plot(&pace.rate.to_string(), plot);
    part.table(table);
    Ok(())
}

/// From runs of their own, since a trace costs a little.
fn add_timeline(part: &mut ReportPart, title: &str, offer: &Offer, pace: Pace) -> Result<()> {
    let (x, y) = (Axis::linear("seconds"), Axis::log("microseconds"));
    let mut plot = Plot::new(title, x, y, Style::Steps)
        .caption("The worst latency in each slice of one more run")
        .with_series([CONFIGURED, ALONE]);
    for (name, config) in [(CONFIGURED, Some(offer.config.clone().trace(true))), (ALONE, None)] {
        let Ok(run) = (offer.run)(config, pace)? else {
            plot.over_limit(name, 0.0);
            continue;
        };
        run.worst.into_iter().for_each(|(time, micros)| plot.add(name, time, micros));
        if name == CONFIGURED {
            let events = life::add_trace(part, &format!("{}-trace.json", pace.rate), &run.trace)?;
            life::mark(&mut plot, &events, run.lead);
        }
    }
    part.plot(&format!("{}-over-time", pace.rate), plot);
    Ok(())
}
