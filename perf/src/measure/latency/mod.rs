//! The latency of single items at fixed offered rates.

mod offer;

use std::iter;
use std::time::Duration;

use clap::{Args, value_parser};
use dynpipe::{Config, Waiting};

pub(super) use self::offer::{Offer, offer};
use self::offer::{PERCENTILES, Pace};
use super::job::{self, Job};
use super::life;
use super::options::{Common, describe_cores, positive, scaled, too_many_workers};
use super::report::{Axis, Part, Plot, Style, Table, row};
use super::runs::{Spread, interleave, status};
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
    rates: Vec<u64>,
    /// Pin a worker to each of these cores, such as 2-5
    #[arg(long, value_name = "LIST", value_parser = Config::parse_cores)]
    // With its full path, clap takes the list as one value.
    cores: Option<std::vec::Vec<usize>>,
    /// Take a checkpoint this often, and encode it on another thread
    #[arg(long, value_name = "SECONDS", value_parser = positive::<100_000>)]
    checkpoint_every: Option<f64>,
}

pub(super) fn measure(options: &Options, jobs: &[Job], common: &Common) -> Result<Vec<Part>> {
    let first = jobs.iter().find(|job| job.latency.is_some()).map(|job| &job.name);
    let job = job::find(jobs, options.job.as_ref().or(first).map(String::as_str))?;
    let prepare = job.latency.as_ref().ok_or("latency needs a job that is one pipeline")?;
    let checkpoint_every = options.checkpoint_every.map(Duration::from_secs_f64);
    let remarks = [
        options.cores.as_ref().map(|cores| format!(" ({})", describe_cores(cores))),
        options.checkpoint_every.map(|it| format!(" (a checkpoint every {it} s)")),
    ];
    let name = job.name.clone() + &String::from_iter(remarks.into_iter().flatten());
    let at_rate = |&rate: &u64| {
        let most = scaled(rate, SECONDS_A_RUN * common.size()).min(MOST_ITEMS);
        let mut offer = prepare(common.size(), most as usize);
        if offer.items == 0 {
            return Err(format!("{} has no items", job.name).into());
        }
        let spare = common
            .workers()
            .saturating_sub(own_threads(checkpoint_every))
            .clamp(1, job.most_workers);
        offer.config = match (&options.cores, offer.config.chosen_workers()) {
            (Some(cores), _) => offer.config.cores(cores.clone()).workers(cores.len()),
            (None, Some(_)) if !common.has_workers() => offer.config,
            (None, _) => offer.config.workers(spare),
        };
        measure_rate(
            &name,
            &offer,
            Pace { rate, limit: common.time_limit(), checkpoint_every },
            common,
        )
    };
    options.rates.iter().map(at_rate).collect()
}

/// One sends and receives, and another encodes any checkpoints.
fn own_threads(checkpoint_every: Option<Duration>) -> usize {
    1 + usize::from(checkpoint_every.is_some())
}

fn measure_rate(job: &str, offer: &Offer, pace: Pace, common: &Common) -> Result<Part> {
    let title = format!("Latency of {job} at {} items a second", pace.rate);
    let workers = offer.config.chosen_workers().unwrap_or(1);
    let mut part = Part::about(&format!("{title}, on {workers} worker(s)")).on_workers(workers);
    let end = if offer.has_one_result_each { "its result" } else { "a beacon sent after it" };
    part.note(format!(
        "{} runs of each case. An item is timed from when it was due until {end} comes out. One more \
         thread spins to send and receive, and as \"{ALONE}\" it does the pipeline's work too.",
        common.runs()
    ));
    part.note(format!(
        "\"{CONFIGURED}\" is {:?}. The others change only its waiting.",
        offer.config
    ));
    part.warn(too_many_workers(
        workers + own_threads(pace.checkpoint_every),
        Config::new().parallelism(),
    ));
    let mut cases = vec![(CONFIGURED, Some(offer.config.clone())), (ALONE, None)];
    cases.extend(
        WAITINGS.map(|(name, waiting)| (name, Some(offer.config.clone().waiting(waiting)))),
    );
    let outcomes =
        interleave(&title, &cases, common.runs(), |(_, config)| (offer.run)(config.clone(), pace))?;

    let is_supported = |percentile: &f64| {
        *percentile == 100.0
            || (offer.items as f64 * (100.0 - percentile)).round() >= 100.0 * LEAST_BEYOND
    };
    let shown = PERCENTILES.into_iter().filter(is_supported);
    let names = shown.clone().map(|it| if it == 100.0 { "maximum".into() } else { it.to_string() });
    let (x, y) = (Axis::names("percentile", names), Axis::log("microseconds"));
    let mut plot = Plot::new(&title, x, y, Style::Line);
    let columns = "rate,waiting,items,status,percentile,median_us,min_us,max_us,job";
    let mut table = Table::new("percentiles", "Latency in microseconds", columns);
    for ((name, _), outcome) in iter::zip(cases, &outcomes) {
        for (index, percentile) in PERCENTILES.into_iter().enumerate() {
            let x = shown.clone().position(|shown| shown == percentile);
            let samples = || {
                outcome.iter().flatten().filter(|_| x.is_some()).map(|run| run.percentiles[index])
            };
            let latency = samples().next().map(|_| Spread::of(samples()));
            row!(
                table,
                pace.rate,
                name,
                offer.items,
                if x.is_none() && outcome.is_ok() {
                    "too few items".into()
                } else {
                    status(outcome)
                },
                percentile.to_string(),
                latency.map(|latency| latency.median),
                latency.map(|latency| latency.min),
                latency.map(|latency| latency.max),
                job,
            );
            table.keep_samples(samples());
            match (x, latency) {
                (Some(x), Some(latency)) => plot.add(name, x as f64, latency),
                (Some(x), None) => plot.over_limit(name, x as f64),
                (None, _) => {}
            }
        }
    }
    part.plot(&pace.rate.to_string(), plot);
    part.table(table);
    add_timeline(&mut part, &title, offer, pace)?;
    Ok(part)
}

/// From runs of their own, since a trace costs a little.
fn add_timeline(part: &mut Part, title: &str, offer: &Offer, pace: Pace) -> Result<()> {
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
            life::mark(&mut plot, &life::events(&run.trace), run.lead);
            life::add_perfetto_file(part, &format!("{}-trace.json", pace.rate), &run.trace)?;
        }
    }
    part.plot(&format!("{}-over-time", pace.rate), plot);
    Ok(())
}
