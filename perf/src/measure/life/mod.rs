//! The life of a pipe, from the engine's trace.

mod plots;
mod trace;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use dynpipe::{Config, TraceEvent};

pub(super) use self::plots::mark;
use self::trace::LifeEvent;
use super::diagnosis;
use super::job::{self, Job, PIPE, Trial};
use super::options::{Common, positive, too_many_workers};
use super::report::{ReportPart, ReportTable, row};
use crate::Result;

#[derive(Args)]
pub(crate) struct Options {
    /// What to run [default: the first job]
    #[arg(long)]
    job: Option<String>,
    /// Which of its programs, such as `paper`
    #[arg(long, default_value = PIPE)]
    method: String,
    /// For a job that is one pipeline: take a checkpoint this often
    #[arg(long, value_name = "SECONDS", value_parser = positive::<100_000>)]
    checkpoint_every: Option<f64>,
    /// Run nothing, and draw this file: one from `dynpipe --trace`, or a life-trace.csv
    #[arg(long, value_name = "FILE", conflicts_with_all = ["job", "method", "checkpoint_every"])]
    trace: Option<PathBuf>,
}

pub(super) fn measure(options: &Options, jobs: &[Job], common: &Common) -> Result<ReportPart> {
    if let Some(path) = &options.trace {
        let read = || trace::parse(&fs::read_to_string(path)?);
        let events = read().map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let title = path.file_name().unwrap_or_default().to_string_lossy();
        let mut part = ReportPart::about(&title);
        draw(&mut part, &events, &[])?;
        part.note("Drawn from a saved trace, which may come from another host.");
        return Ok(part);
    }
    let job = job::find(jobs, options.job.as_deref())?;
    if options.checkpoint_every.is_some() && job.latency.is_none() {
        return Err("--checkpoint-every needs a job that is one pipeline".into());
    }
    let mut prepared = job.prepare(&options.method, common.size(), common)?;
    prepared.checkpoint_every = options.checkpoint_every.map(Duration::from_secs_f64);
    let config = Config::new().workers(common.workers()).pin(true).trace(true);
    let Trial { stats, trace, .. } = prepared.run_to_end(&options.method, config)?;
    let title = prepared.title;
    let mut part = ReportPart::about(&title);
    let events = add_trace(&mut part, "trace.json", &trace)?;
    let checkpoints = events.iter().filter(|it| it.checkpoint).count();
    draw(&mut part, &events, &Vec::from_iter(stats.workers.iter().map(|it| it.core)))?;
    part.note(format!(
        "One traced run on pinned workers: {} filters spawned, at most {} alive, {} moves of filters or \
         shards to another worker, and {checkpoints} checkpoints.",
        stats.filters_spawned, stats.filters_peak, events.iter().flat_map(|it| it.moved_to).count()
    ));
    part.warn(too_many_workers(common.workers(), Config::new().parallelism()));
    let has_none = options.checkpoint_every.is_some() && checkpoints == 0;
    part.warn(has_none.then(|| "The input was sent before any checkpoint was due.".into()));
    diagnosis::add(&mut part, &title, &stats);
    Ok(part)
}

/// Adds the file for Perfetto, and gives its events.
pub(super) fn add_trace(
    part: &mut ReportPart,
    name: &str,
    trace: &[TraceEvent],
) -> Result<Vec<LifeEvent>> {
    let mut json = Vec::new();
    dynpipe::write_trace(trace, &mut json)?;
    let json = String::from_utf8(json)?;
    let events = trace::parse(&json)?;
    part.file(name, json);
    Ok(events)
}

/// `cores` are those of the workers, so far as they are known.
fn draw(part: &mut ReportPart, events: &[LifeEvent], cores: &[Option<usize>]) -> Result<()> {
    let last = events.iter().map(|event| event.worker.max(event.moved_to.unwrap_or(0))).max();
    let last =
        last.ok_or("there is no pipe to draw: the trace is empty, as a sequential run's is")?;
    let mut table =
        ReportTable::new("workers", "Time spent running segments", "worker,core,busy_s");
    for worker in 0..=last {
        let own = events.iter().filter(|event| event.worker == worker);
        row!(table, worker, cores.get(worker), own.filter_map(|event| event.busy_s).sum::<f64>());
    }
    let workers = Vec::from_iter((0..=last).map(|worker| format!("worker {worker}")));
    let title = &part.subjects.join(", ");
    part.workers = Some(last + 1);
    part.plot("length", plots::length(title, events));
    part.plot("filters", plots::filters(title, events, &workers));
    part.plot("shards", plots::shards(title, events, &workers));
    part.plot("workers", plots::workers(title, events, &workers));
    part.file("trace.csv", trace::to_csv(events)?);
    part.table(table);
    Ok(())
}
