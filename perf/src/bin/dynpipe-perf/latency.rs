//! The latency of single items at a fixed offered rate.
//!
//! An item's time counts from when it was due, not from when there was room to send it, so a stall
//! is charged to every item that it held up.

use std::task::Poll;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use dynpipe::{Config, Migration, Pipeline, Place, Waiting, layers};
use hdrhistogram::Histogram;

use crate::Result;
use crate::options::{Common, scaled};
use crate::report::{Axis, Plot, Section, Style, Table, row};
use crate::runs::{Limit, Limited, Spread, interleave, status};

const SECONDS_A_RUN: f64 = 3.0;
const PERCENTILES: [f64; 6] = [50.0, 90.0, 99.0, 99.9, 99.99, 100.0];
const WAITINGS: [(&str, Waiting); 3] =
    [("adaptive", Waiting::Adaptive), ("spin", Waiting::Spin), ("park", Waiting::Park)];

#[derive(Args)]
pub(crate) struct Options {
    /// Items a second
    #[arg(long, value_delimiter = ',', default_value = "10000,100000,1000000")]
    #[arg(value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    rates: Vec<u64>,
    /// Stages in the pipeline, each on a worker of its own while there are workers
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=512))]
    stages: u16,
}

fn relay(stages: usize, config: Config) -> Pipeline<'static, u64, u64> {
    let stage = || layers::map(|number: u64| number);
    let chain = (1..stages).fold(Pipeline::new(stage()), |chain, _| chain.then(stage()));
    let workers = config.parallelism();
    chain.config(config).layout((1..workers).map(|worker| Place::new(worker * stages / workers, 0)))
}

/// One spinning thread both sends and receives, which leaves the other cores to the workers. Gives
/// the latency at each percentile, in microseconds.
fn offer(
    pipeline: Pipeline<'static, u64, u64>,
    rate: u64,
    items: u64,
    limit: Duration,
) -> Result<Limited<[f64; PERCENTILES.len()]>> {
    let due = |item: u64| (u128::from(item) * 1_000_000_000 / u128::from(rate)) as u64;
    let mut latencies = Histogram::<u64>::new_with_max(1 << 52, 3)?;
    let (mut sender, mut receiver) = pipeline.start()?;
    let (mut sent, mut received, began) = (0, 0, Instant::now());
    while received < items {
        let result = receiver.try_recv()?;
        let now = began.elapsed().as_nanos() as u64;
        match result {
            Poll::Ready(Some(item)) if item == received => {
                latencies.record(now - due(item))?;
                received += 1;
            }
            Poll::Ready(other) => return Err(format!("item {received} came as {other:?}").into()),
            Poll::Pending => {}
        }
        if u128::from(now.saturating_sub(due(received))) > limit.as_nanos() {
            return Ok(Err(Limit::Time(limit)));
        }
        // If the pipeline is closed rather than full, the receiver tells why.
        if sent < items && due(sent) <= now && sender.try_send(sent).is_ok() {
            sent += 1;
        }
    }
    sender.finish();
    Ok(Ok(PERCENTILES.map(|percentile| latencies.value_at_percentile(percentile) as f64 / 1e3)))
}

pub(crate) fn measure(options: &Options, common: &Common) -> Result<Section> {
    let mut section = Section::new("latency");
    let stages = usize::from(options.stages);
    let workers = stages.min(common.workers().saturating_sub(1).max(1));
    section.note(format!(
        "{} runs of each case. An item makes a round trip through {stages} stage(s) on {workers} \
         worker(s), and is timed from when it was due. One more thread spins to send and receive.",
        common.runs()
    ));
    let columns = "rate,waiting,items,status,percentile,median_us,min_us,max_us";
    let mut table = Table::new("percentiles", "Latency in microseconds", columns);
    for &rate in &options.rates {
        eprintln!("{rate} items a second");
        let items = scaled(rate, SECONDS_A_RUN * common.size());
        let outcomes = interleave(&WAITINGS, common.runs(), |&(_, waiting)| {
            let config = Config::new().workers(workers).waiting(waiting).migration(Migration::Off);
            offer(relay(stages, config), rate, items, common.time_limit())
        })?;
        let title = format!("Latency at {rate} items a second");
        let (x, y) = (Axis::names("percentile", PERCENTILES), Axis::log("microseconds"));
        let mut plot =
            Plot::new(&title, x, y, Style::Line).with_series(WAITINGS.map(|each| each.0));
        for ((name, _), outcome) in WAITINGS.into_iter().zip(&outcomes) {
            for (index, percentile) in PERCENTILES.into_iter().enumerate() {
                let runs = outcome.as_ref().ok();
                let latency = runs.map(|runs| Spread::of(runs.iter().map(|run| run[index])));
                row!(
                    table,
                    rate,
                    name,
                    items,
                    status(outcome),
                    percentile.to_string(),
                    latency.map(|latency| latency.median),
                    latency.map(|latency| latency.min),
                    latency.map(|latency| latency.max),
                );
                if let Some(latency) = latency {
                    plot.add(name, index as f64, latency);
                }
            }
        }
        section.plot(&rate.to_string(), &plot)?;
    }
    section.table(table);
    Ok(section)
}
