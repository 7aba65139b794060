//! The limits of the host that a scaling curve runs into: memory bandwidth, and the latency between cores.

use std::hint::{black_box, spin_loop};
use std::sync::Barrier;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};
use std::{iter, thread};

use core_affinity::CoreId;
use dynpipe::Config;

use crate::Result;
use crate::measure::options::{Common, scaled};
use crate::measure::report::{Axis, Plot, ReportPart, ReportTable, Style, row};
use crate::measure::runs::{Spread, interleave};

/// For all threads together. That is beyond the caches of the largest processors.
const BYTES: u64 = 2 << 30;
const PING_TIME: Duration = Duration::from_millis(20);

/// Runs `work` on each of these cores at once, with the core's place among them.
fn on_cores<T: Send>(cores: &[CoreId], work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let start = |(place, &core)| {
            let work = &work;
            scope.spawn(move || {
                core_affinity::set_for_current(core);
                work(place)
            })
        };
        let threads = Vec::from_iter(cores.iter().enumerate().map(start));
        threads.into_iter().map(|it| it.join().expect("the work does not panic")).collect()
    })
}

/// In GB a second. Each thread reads memory that it has written itself, which is therefore near it.
fn bandwidth(cores: &[CoreId], bytes: u64) -> f64 {
    let (words, all_ready) = (bytes.div_ceil(8 * cores.len() as u64), Barrier::new(cores.len()));
    let spans = on_cores(cores, |_| {
        let memory = Vec::from_iter(0..words);
        all_ready.wait();
        let began = Instant::now();
        black_box(black_box(&memory).iter().fold(0, |sum, word| sum ^ word));
        let ended = Instant::now();
        all_ready.wait();
        (began, ended)
    });
    let span = spans.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    span.map_or(0.0, |(began, ended)| bytes as f64 / (ended - began).as_nanos() as f64)
}

/// The nanoseconds that a cache line takes from one core to the other.
fn latency(pair: [CoreId; 2]) -> f64 {
    const STOP: u64 = u64::MAX;
    let (ball, both_ready) = (AtomicU64::new(0), Barrier::new(2));
    let times = on_cores(&pair, |side| {
        both_ready.wait();
        let (began, mut next) = (Instant::now(), side as u64);
        loop {
            match ball.load(Acquire) {
                STOP => return began.elapsed().as_nanos() as f64 / next as f64,
                count if count != next => spin_loop(),
                count if count % 256 == 255 && began.elapsed() > PING_TIME => {
                    ball.store(STOP, Release)
                }
                count => {
                    ball.store(count + 1, Release);
                    next += 2;
                }
            }
        }
    });
    times[1]
}

/// Adds a table and a plot of one figure over `places`.
fn add(
    part: &mut ReportPart,
    (name, title, [x, y]): (&str, &str, [&str; 2]),
    (places, runs): (&[usize], usize),
    measure: impl Fn(usize) -> f64,
) -> Result<()> {
    let outcomes = interleave(title, places, runs, |&place| Ok(Ok(measure(place))))?;
    // A linear axis of a few would have fractions.
    let ticks = places.iter().map(|&place| place as f64);
    let across = if places.len() < 12 { Axis::log_with_ticks(x, ticks) } else { Axis::linear(x) };
    let mut plot = Plot::new(title, across, Axis::linear(y), Style::Line);
    let mut table =
        ReportTable::new(name, &format!("{title}, in {y}"), &format!("{x},median,min,max"));
    for (&place, samples) in iter::zip(places, outcomes.into_iter().flatten()) {
        let figure = Spread::of(samples);
        row!(table, place, figure.cells());
        plot.add(name, place as f64, figure);
    }
    part.plot(name, plot);
    part.table(table);
    Ok(())
}

pub(super) fn measure(common: &Common) -> Result<ReportPart> {
    let cores = core_affinity::get_core_ids().filter(|it| !it.is_empty());
    let cores = cores.ok_or("this system does not tell which cores there are")?;
    let bytes = scaled(BYTES, common.size().min(1.0));
    let mut part = ReportPart::about("memory and cores");
    part.note(format!(
        "Bandwidth is that of reading {} MiB, divided among threads that are pinned to the first cores. \
         Latency is half a round trip of one cache line.",
        bytes >> 20
    ));
    let mut counts = common.worker_counts(Config::new().parallelism());
    counts.retain(|&count| count <= cores.len());
    let about = ("bandwidth", "Memory bandwidth", ["threads", "GB a second"]);
    add(&mut part, about, (&counts, common.runs()), |count| bandwidth(&cores[..count], bytes))?;

    let others = Vec::from_iter(cores[1..].iter().map(|core| core.id));
    let title = format!("Latency from core {}", cores[0].id);
    let about = ("latency", &*title, ["core", "nanoseconds"]);
    add(&mut part, about, (&others, common.runs()), |id| latency([cores[0], CoreId { id }]))?;
    Ok(part)
}
