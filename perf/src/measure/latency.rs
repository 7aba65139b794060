//! The latency of single items at a fixed offered rate.
//!
//! An item's time counts from when it was due, not from when there was room to send it, so a stall
//! is charged to every item that it held up.

use std::iter;
use std::task::Poll;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use dynpipe::{Config, Mark, Migration, SendError, Token, Waiting};
use hdrhistogram::Histogram;

use super::job::{self, Job, OnePipeline};
use super::options::{Common, scaled, too_many_workers};
use super::report::{Axis, Part, Plot, Style, Table, row};
use super::runs::{Limit, Limited, Spread, interleave, status};
use crate::Result;

const SECONDS_A_RUN: f64 = 3.0;
/// The items of a run are held in memory.
const MOST_ITEMS: u64 = 30_000_000;
const PERCENTILES: [f64; 6] = [50.0, 90.0, 99.0, 99.9, 99.99, 100.0];
/// A percentile is given only if this many items of a run lie beyond it.
const LEAST_BEYOND: f64 = 10.0;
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
}

/// In microseconds, at each of the percentiles.
type Latencies = [f64; PERCENTILES.len()];

/// A pipeline with the items to offer it.
pub(super) struct Offer {
    items: usize,
    /// If not, an item is done when a beacon that was sent after it has come out.
    has_one_result_each: bool,
    run: Box<dyn Fn(Config, Pace) -> Result<Limited<Latencies>>>,
}

#[derive(Clone, Copy)]
struct Pace {
    rate: u64,
    /// How far a run may fall behind.
    limit: Duration,
}

pub(super) fn offer<In, Out>(workload: OnePipeline<In, Out>) -> Offer
where
    In: Clone + Send + 'static,
    Out: PartialEq + Send + 'static,
{
    let (items, expected) = (workload.items.len(), (workload.sequential)(&workload.items));
    Offer {
        items,
        has_one_result_each: expected.len() == items,
        run: Box::new(move |config, pace| run(&workload, &expected, config, pace)),
    }
}

/// One spinning thread both sends and receives, which leaves the other cores to the workers.
fn run<In: Clone + Send + 'static, Out: PartialEq + Send + 'static>(
    workload: &OnePipeline<In, Out>,
    expected: &[Out],
    config: Config,
    Pace { rate, limit }: Pace,
) -> Result<Limited<Latencies>> {
    const WRONG: &str = "the results differ from the sequential ones";
    let due = |item: usize| (item as u128 * 1_000_000_000 / u128::from(rate)) as u64;
    let (count, uses_beacons) = (workload.items.len(), expected.len() != workload.items.len());
    let mut latencies = Histogram::<u64>::new_with_max(1 << 52, 3)?;
    let (mut items, mut expected) = (workload.items.clone().into_iter(), expected.iter());
    let (sender, mut receiver) = (workload.pipeline)().config(config).start()?;
    let (mut sender, mut next, mut owes_beacon) = (Some(sender), items.next(), false);
    let (mut sent, mut done, began) = (0, 0, Instant::now());
    loop {
        let token = receiver.try_recv_token()?;
        let now = began.elapsed().as_nanos() as u64;
        let ends_an_item = match token {
            Poll::Ready(None) => break,
            Poll::Ready(Some(Token::Item(result))) if expected.next() != Some(&result) => {
                return Err(WRONG.into());
            }
            Poll::Ready(Some(Token::Item(_))) => !uses_beacons,
            Poll::Ready(Some(Token::Mark(Mark::Beacon(_)))) => uses_beacons,
            _ => false,
        };
        if ends_an_item {
            latencies.record(now.saturating_sub(due(done)))?;
            done += 1;
        }
        if u128::from(now.saturating_sub(due(done))) > limit.as_nanos() {
            return Ok(Err(Limit::Time(limit)));
        }
        // If the pipeline is closed rather than full, the receiver tells why.
        let Some(open) = &mut sender else { continue };
        if let Some(item) = next.take_if(|_| !owes_beacon && due(sent) <= now) {
            next = open.try_send(item).err().map(SendError::into_inner);
            if next.is_none() {
                (sent, next, owes_beacon) = (sent + 1, items.next(), uses_beacons);
            }
        }
        owes_beacon = owes_beacon && open.try_beacon().is_err();
        if let Some(finished) = sender.take_if(|_| sent == count && !owes_beacon) {
            finished.finish();
        }
    }
    if expected.next().is_some() {
        return Err(WRONG.into());
    }
    Ok(Ok(PERCENTILES.map(|percentile| latencies.value_at_percentile(percentile) as f64 / 1e3)))
}

pub(super) fn measure(options: &Options, jobs: &[Job], common: &Common) -> Result<Vec<Part>> {
    let first = jobs.iter().find(|job| job.latency.is_some()).map(|job| &job.name);
    let job = job::find(jobs, options.job.as_ref().or(first).map(String::as_str))?;
    let prepare = job.latency.as_ref().ok_or("latency needs a job that is one pipeline")?;
    let at_rate = |&rate: &u64| {
        let most = scaled(rate, SECONDS_A_RUN * common.size()).min(MOST_ITEMS);
        let offer = prepare(common.size(), most as usize);
        if offer.items == 0 {
            return Err(format!("{} has no items", job.name).into());
        }
        measure_rate(job, &offer, Pace { rate, limit: common.time_limit() }, common)
    };
    options.rates.iter().map(at_rate).collect()
}

fn measure_rate(job: &Job, offer: &Offer, pace: Pace, common: &Common) -> Result<Part> {
    let title = format!("Latency of {} at {} items a second", job.name, pace.rate);
    let workers = common.workers().saturating_sub(1).clamp(1, job.most_workers);
    let mut part = Part::about(&title);
    let end = if offer.has_one_result_each { "its result" } else { "a beacon sent after it" };
    part.note(format!(
        "{} runs of each case, on {workers} worker(s). An item is timed from when it was due until \
         {end} comes out. One more thread spins to send and receive.",
        common.runs()
    ));
    part.warn(too_many_workers(workers + 1, Config::new().parallelism()));
    let outcomes = interleave(&title, &WAITINGS, common.runs(), |&(_, waiting)| {
        (offer.run)(Config::new().workers(workers).waiting(waiting).migration(Migration::Off), pace)
    })?;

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
    for ((name, _), outcome) in iter::zip(WAITINGS, &outcomes) {
        for (index, percentile) in PERCENTILES.into_iter().enumerate() {
            let x = shown.clone().position(|shown| shown == percentile);
            let samples = || outcome.iter().flatten().filter(|_| x.is_some()).map(|run| run[index]);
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
                job.name,
            );
            table.keep_samples(samples());
            match (x, latency) {
                (Some(x), Some(latency)) => plot.add(name, x as f64, latency),
                (Some(x), None) => plot.over_limit(name, x as f64),
                (None, _) => {}
            }
        }
    }
    part.plot(&pace.rate.to_string(), &plot)?;
    part.table(table);
    Ok(part)
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use dynpipe::{Pipeline, layers};

    use super::*;

    #[test]
    fn a_pipeline_that_drops_items_is_timed_by_beacons_and_checked() {
        for (kept, is_right) in [(0, true), (1, false)] {
            let offer = offer(OnePipeline {
                items: (0..5000).collect(),
                pipeline: Rc::new(|| {
                    Pipeline::new(layers::filter_map(|n: u32| n.is_multiple_of(2).then_some(n)))
                }),
                sequential: Rc::new(move |all| {
                    all.iter().copied().filter(|n| n % 2 == kept).collect()
                }),
            });
            assert!(!offer.has_one_result_each);
            let pace = Pace { rate: 1_000_000_000, limit: Duration::from_secs(600) };
            let outcome = (offer.run)(Config::new().workers(1).ring_slots(1), pace);
            assert_eq!(matches!(outcome, Ok(Ok([median, ..])) if median > 0.0), is_right);
        }
    }
}
