//! Speed-up over the sequential program, from one worker to all cores.

use std::iter;

use clap::Args;
use dynpipe::{Config, Migration};
use dynpipe_algos::Method;

use crate::Result;
use crate::options::Common;
use crate::report::{Axis, Plot, Section, Style, Table, row};
use crate::runs::{Spread, interleave, status};
use crate::workload::{GraphOption, Job, Workload, name_of};

const DEFAULT_BATCH: usize = 1024;
const SEQUENTIAL: &str = "sequential";

#[derive(Args)]
pub(crate) struct Options {
    /// What to run
    #[arg(long, value_delimiter = ',', default_value = "components,triangles,primes")]
    jobs: Vec<Job>,
    #[command(flatten)]
    graph: GraphOption,
    /// Batch sizes to try beside the default, where the job's items are not whole blocks
    #[arg(long, value_name = "ITEMS", value_delimiter = ',', default_value = "16,128,8192")]
    batches: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Setting {
    workers: usize,
    is_pinned: bool,
    migrates: bool,
    batch: Option<usize>,
}

impl Setting {
    fn config(self) -> Config {
        let migration = if self.migrates { Migration::Balanced } else { Migration::Off };
        let config = Config::new().workers(self.workers).pin(self.is_pinned).migration(migration);
        config.batch_items(self.batch.unwrap_or(DEFAULT_BATCH))
    }

    fn label(self) -> String {
        match (self.batch, self.is_pinned, self.migrates) {
            (Some(batch), ..) if batch != DEFAULT_BATCH => format!("batches of {batch}"),
            (_, false, true) => "default".into(),
            (_, true, true) => "pinned".into(),
            (_, false, false) => "no migration".into(),
            (_, true, false) => "pinned, no migration".into(),
        }
    }
}

/// The powers of two below `most`, and `most`.
fn worker_counts(most: usize) -> Vec<usize> {
    iter::successors(Some(1), |&count| (count < most).then(|| most.min(2 * count))).collect()
}

fn settings(workers: usize, batches: Option<&[usize]>) -> impl Iterator<Item = Setting> {
    let batch = batches.map(|_| DEFAULT_BATCH);
    let default = Setting { workers, is_pinned: false, migrates: true, batch };
    let placements = [(false, true), (true, true), (false, false), (true, false)];
    let placed = placements.map(|(is_pinned, migrates)| Setting { is_pinned, migrates, ..default });
    let others = batches.into_iter().flatten().filter(|&&batch| batch != DEFAULT_BATCH);
    placed.into_iter().chain(others.map(move |&batch| Setting { batch: Some(batch), ..default }))
}

pub(crate) fn measure(options: &Options, common: &Common) -> Result<Section> {
    let mut section = Section::new("scale");
    section.note(format!(
        "{} runs of each case. Every answer is compared with the sequential program's.",
        common.runs()
    ));
    section.note("The graph jobs include parsing. Generated graphs are text in memory.");
    section.note("The tuned jobs move whole blocks, so batch sizes are tried on the primes alone.");
    let columns = "job,method,workers,pinned,migration,batch,status,median_s,min_s,max_s,speedup";
    let mut table = Table::new("times", "Time by workers and settings", columns);
    let counts = worker_counts(common.workers());
    for &job in &options.jobs {
        let workload = Workload::prepare(job, &options.graph, common)?;
        eprintln!("{}", workload.title);
        let batches = (job == Job::Primes).then_some(&options.batches[..]);
        let piped = counts.iter().flat_map(|&workers| settings(workers, batches));
        let cases: Vec<_> = iter::once(None).chain(piped.map(Some)).collect();
        let outcomes = interleave(&cases, common.runs(), |case| {
            let run = match case {
                Some(setting) => workload.run(Method::Pipe, setting.config())?,
                None => workload.run(Method::Sequential, Config::new())?,
            };
            Ok(run.map(|measured| measured.seconds))
        })?;

        let (x, y) = (Axis::names("workers", &counts), Axis::linear("speed-up over sequential"));
        let mut plot = Plot::new(&workload.title, x, y, Style::Line);
        let baseline = Spread::of(outcomes[0].iter().flatten().copied()).median;
        for (case, outcome) in iter::zip(&cases, &outcomes) {
            let samples = outcome.as_ref().ok();
            let time = samples.map(|samples| Spread::of(samples.iter().copied()));
            row!(
                table,
                workload.title,
                case.map_or(SEQUENTIAL, |_| "pipe"),
                case.map(|setting| setting.workers),
                case.map(|setting| setting.is_pinned),
                case.map(|setting| setting.migrates),
                case.and_then(|setting| setting.batch),
                status(outcome),
                time.map(|time| time.median),
                time.map(|time| time.min),
                time.map(|time| time.max),
                time.map(|time| baseline / time.median),
            );
            let Some(samples) = samples else { continue };
            let speedup = Spread::of(samples.iter().map(|seconds| baseline / seconds));
            // The sequential program is a level line over all of them.
            for (x, &workers) in counts.iter().enumerate() {
                if case.is_none_or(|setting| setting.workers == workers) {
                    plot.add(&case.map_or(SEQUENTIAL.into(), Setting::label), x as f64, speedup);
                }
            }
        }
        section.plot(&name_of(job), &plot)?;
    }
    section.table(table);
    Ok(section)
}
