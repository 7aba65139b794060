//! Speed-up over the sequential program, from one worker to all cores.

mod report;

use std::iter;

use clap::{Args, ValueEnum};
use dynpipe::{Config, Migration};

use super::emulate;
use super::host::topology::{Placement, Topology};
use super::job::{self, Job, PIPE, Prepared, SEQUENTIAL, Trial};
use super::options::{Common, describe_cores, worker_count};
use super::report::ReportPart;
use super::runs::{Limited, Spread, interleave};
use crate::Result;

const DEFAULT_BATCH: usize = 1024;

#[derive(Args)]
pub(crate) struct Options {
    /// What to run [default: the main jobs]
    #[arg(long, value_delimiter = ',')]
    jobs: Vec<String>,
    /// Which of each job's programs, such as `paper`
    #[arg(long, default_value = PIPE)]
    method: String,
    /// Batch sizes to try beside the default, where the job's items are not whole blocks
    #[arg(long, value_name = "ITEMS", value_delimiter = ',', default_value = "16,128,8192")]
    batches: Vec<usize>,
    /// Pin the workers to these cores, in this order, such as 0,2-5
    #[arg(long, value_name = "LIST", value_parser = Config::parse_cores)]
    // With its full path, clap takes the list as one value.
    cores: Option<std::vec::Vec<usize>>,
    /// Pin the workers near each other, or far apart
    #[arg(long)]
    placement: Option<Placement>,
    /// Weak scaling: the input grows with the number of workers
    #[arg(long)]
    weak: bool,
    /// Predict the times on a host with this many cores (Linux)
    #[arg(long, value_name = "CORES", value_parser = worker_count())]
    #[arg(conflicts_with_all = ["cores", "placement"])]
    pub(super) emulate: Option<usize>,
}

#[derive(Clone, Copy)]
struct Setting {
    workers: usize,
    is_pinned: bool,
    migrates: bool,
    batch: usize,
}

/// One setting, or the sequential program, with its runs.
struct Case {
    title: String,
    setting: Option<Setting>,
    outcome: Limited<Vec<Trial>>,
    /// The median time of the sequential program on the same input.
    baseline: f64,
}

struct Sweep<'a> {
    options: &'a Options,
    common: &'a Common,
    topology: Topology,
    cores: usize,
    counts: Vec<usize>,
}

/// The jobs that the options ask for.
pub(super) fn choose<'j>(options: &Options, jobs: &'j [Job]) -> Result<Vec<&'j Job>> {
    let named = options.jobs.iter().map(|name| job::find(jobs, Some(name)));
    let mut chosen = named.collect::<Result<Vec<_>>>()?;
    if chosen.is_empty() {
        chosen.extend(jobs.iter().filter(|job| job.is_default));
    }
    if chosen.is_empty() {
        chosen.push(job::find(jobs, None)?);
    }
    if options.method == SEQUENTIAL {
        return Err("scale always runs the sequential program; name a parallel method".into());
    }
    chosen.iter().try_for_each(|job| job.check_method(&options.method))?;
    Ok(chosen)
}

pub(super) fn measure(options: &Options, job: &Job, common: &Common) -> Result<ReportPart> {
    let sweep = Sweep::new(options, common)?;
    sweep.report(job, &sweep.run(job)?)
}

impl<'a> Sweep<'a> {
    fn new(options: &'a Options, common: &'a Common) -> Result<Self> {
        let (mut topology, mut cores) = (Topology::this(), Config::new().parallelism());
        if let Some(named) = &options.cores {
            if let Some(core) = named.iter().find(|core| !topology.ids().contains(core)) {
                return Err(format!("this process may not use core {core}").into());
            }
            topology = topology.among(named);
            cores = topology.ids().len();
        }
        Ok(Self { options, common, topology, cores, counts: common.worker_counts(cores) })
    }

    /// The cores for so many workers, if the flags choose them.
    fn placed(&self, workers: usize) -> Option<Vec<usize>> {
        match (self.options.placement, &self.options.cores) {
            (Some(placement), _) => Some(self.topology.place(placement, workers)),
            (None, cores) => Some(cores.as_ref()?.iter().copied().take(workers).collect()),
        }
    }

    /// That of the library, unless the flags choose the cores.
    fn default_setting(&self, workers: usize) -> Setting {
        let is_pinned = self.placed(workers).is_some();
        Setting { workers, is_pinned, migrates: true, batch: DEFAULT_BATCH }
    }

    fn settings(&self, job: &Job, workers: usize) -> Vec<Setting> {
        let default = self.default_setting(workers);
        if self.options.emulate.is_some() || !job.tries_settings {
            return vec![default];
        }
        let placements = [(false, true), (true, true), (false, false), (true, false)]
            .into_iter()
            .filter(|&(is_pinned, _)| is_pinned || self.placed(workers).is_none())
            .map(|(is_pinned, migrates)| Setting { is_pinned, migrates, ..default });
        let batches = self.options.batches.iter();
        let batches = batches.filter(|&&batch| job.uses_batch_size && batch != DEFAULT_BATCH);
        placements.chain(batches.map(|&batch| Setting { batch, ..default })).collect()
    }

    fn is_default(&self, Setting { workers, is_pinned, migrates, batch }: Setting) -> bool {
        migrates && batch == DEFAULT_BATCH && is_pinned == self.default_setting(workers).is_pinned
    }

    fn config(&self, setting: Setting) -> Config {
        let config = match self.placed(setting.workers) {
            Some(cores) => Config::new().cores(cores).workers(setting.workers),
            // A job that is not told its workers may start fewer for a small input.
            None if setting.workers == self.cores && self.is_default(setting) => Config::new(),
            None => Config::new().workers(setting.workers).pin(setting.is_pinned),
        };
        let migration = if setting.migrates { Migration::Balanced } else { Migration::Off };
        config.migration(migration).batch_items(setting.batch)
    }

    /// Says all that makes these times differ from those of a plain run, so that no row hides it.
    fn title(&self, prepared: &Prepared) -> String {
        let Options { cores, placement, weak, emulate, .. } = self.options;
        let placement = placement.and_then(|it| it.to_possible_value());
        let remarks = [
            weak.then(|| "weak scaling".into()),
            cores.as_deref().map(describe_cores),
            placement.map(|placement| format!("{} placement", placement.get_name())),
            emulate.map(|cores| format!("emulated on {cores} cores")),
        ];
        let title = prepared.title.clone();
        remarks.into_iter().flatten().fold(title, |title, remark| format!("{title} ({remark})"))
    }

    fn run(&self, job: &Job) -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        for counts in self.counts.chunks(if self.options.weak { 1 } else { self.counts.len() }) {
            let factor = if self.options.weak { counts[0] as f64 } else { 1.0 };
            let prepared =
                job.prepare(&self.options.method, self.common.size() * factor, self.common)?;
            let title = self.title(&prepared);
            let parallel = counts.iter().flat_map(|&workers| self.settings(job, workers));
            let settings = Vec::from_iter(iter::once(None).chain(parallel.map(Some)));
            let outcomes = interleave(&title, &settings, self.common.runs(), |&setting| {
                self.sample(&prepared, setting)
            })?;
            let baseline = match &outcomes[0] {
                Ok(samples) => Spread::of(samples.iter().map(|sample| sample.seconds)).median,
                Err(limit) => return Err(format!("{title}: the baseline is {limit}").into()),
            };
            cases.extend(iter::zip(settings, outcomes).map(|(setting, outcome)| Case {
                title: title.clone(),
                setting,
                outcome,
                baseline,
            }));
        }
        Ok(cases)
    }

    fn sample(&self, prepared: &Prepared, setting: Option<Setting>) -> Result<Limited<Trial>> {
        let run = || match setting {
            Some(setting) => prepared.run(&self.options.method, self.config(setting)),
            None => prepared.run(SEQUENTIAL, Config::new()),
        };
        match self.options.emulate {
            Some(_) => emulate::slowed(setting.map_or(1, |setting| setting.workers), run)?,
            None => run(),
        }
    }
}
