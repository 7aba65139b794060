//! The experiments that work on any [`Job`], and their command line.

mod compare;
mod diagnosis;
mod emulate;
mod flamegraph;
mod host;
mod job;
mod latency;
mod life;
pub(crate) mod options;
pub(crate) mod report;
pub(crate) mod runs;
pub(crate) mod scale;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Command, FromArgMatches, Subcommand};

#[cfg(feature = "harness")]
pub(crate) use self::host::status_mib;
pub use self::job::{Job, Trial, Workload};
use self::options::Common;
use self::report::{Folder, Part};
use crate::Result;

/// A command line that measures your jobs, with the flags and the report of `dynpipe-perf`.
///
/// ```no_run
#[doc = include_str!("../../examples/collatz.rs")]
/// ```
#[derive(Debug, Default)]
#[must_use]
pub struct Harness {
    jobs: Vec<Job>,
}

impl Harness {
    /// A harness with no jobs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a job. `scale` runs all of them by default, and the other commands the first.
    pub fn job(mut self, job: Job) -> Self {
        self.jobs.push(job);
        self
    }

    /// Does what the program's arguments ask for, and prints the results or the error.
    ///
    /// Call it at the start of `main`: `scale --emulate` starts the program a second time.
    pub fn main(self) -> ExitCode {
        let parsed = parse::<Experiments<NoFlags, NoFlags>>(&self.jobs, Command::new(""));
        // The library's own commit says nothing about the program that uses it.
        let commit = host::commit_of_working_directory();
        exit_code(parsed.and_then(|experiment| experiment.run(&self, &commit)))
    }
}

/// The jobs of a program. They may depend on flags that only this program has.
pub(crate) trait Jobs {
    type InputFlags: Args;
    type LatencyFlags: Args;

    fn all(&self, flags: &Self::InputFlags) -> Vec<Job>;

    /// The first is the default.
    fn for_latency(&self, flags: &Self::LatencyFlags) -> Vec<Job>;
}

#[derive(Args)]
pub(crate) struct NoFlags;

impl Jobs for Harness {
    type InputFlags = NoFlags;
    type LatencyFlags = NoFlags;

    fn all(&self, _: &NoFlags) -> Vec<Job> {
        self.jobs.clone()
    }

    fn for_latency(&self, _: &NoFlags) -> Vec<Job> {
        self.jobs.clone()
    }
}

#[derive(Subcommand)]
pub(crate) enum Experiments<Input: Args, Latency: Args> {
    /// Speed-up from one worker to all cores, by batch size, pinning and migration
    Scale(Flags<scale::Options, Input>),
    /// Percentiles of latency at fixed offered rates
    Latency(Flags<latency::Options, Latency>),
    /// The life of a pipe: its length over time, and which core held which filters
    Life(Flags<life::Options, Input>),
    /// A flamegraph of a job
    Flamegraph(Flags<flamegraph::Options, Input>),
    /// The times in one result folder over those in another, with confidence intervals
    Compare(compare::Options),
}

#[derive(Args)]
#[group(skip)]
pub(crate) struct Flags<Options: Args, Own: Args> {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    own: Own,
}

impl<Input: Args, Latency: Args> Experiments<Input, Latency> {
    pub(crate) fn run(
        self,
        jobs: &impl Jobs<InputFlags = Input, LatencyFlags = Latency>,
        commit: &str,
    ) -> Result<ExitCode> {
        match self {
            Self::Scale(Flags { options, common, own }) => {
                sweep("scale", &options, &jobs.all(&own), (&common, commit))
            }
            Self::Latency(Flags { options, common, own }) => {
                record("latency", &common, commit, || {
                    latency::measure(&options, &jobs.for_latency(&own), &common)
                })
            }
            Self::Life(Flags { options, common, own }) => record("life", &common, commit, || {
                Ok(vec![life::measure(&options, &jobs.all(&own), &common)?])
            }),
            Self::Flamegraph(Flags { options, common, own }) => {
                record("flamegraph", &common, commit, || {
                    Ok(vec![flamegraph::measure(&options, &jobs.all(&own), &common)?])
                })
            }
            Self::Compare(options) => compare::run(&options),
        }
    }
}

/// Records a sweep over the workers, in another process if that has to be emulated.
pub(crate) fn sweep(
    experiment: &str,
    options: &scale::Options,
    jobs: &[Job],
    (common, commit): (&Common, &str),
) -> Result<ExitCode> {
    if let Some(cores) = options.emulate.filter(|_| !emulate::is_loaded()) {
        return emulate::restart(cores);
    }
    // Each job is saved when it is done, so a sweep that is stopped keeps those.
    let mut report = PathBuf::new();
    for job in scale::choose(options, jobs)? {
        report =
            save(experiment, common, commit, || Ok(vec![scale::measure(options, job, common)?]))?;
    }
    println!("{}", report.display());
    Ok(ExitCode::SUCCESS)
}

/// Runs an experiment, and adds its parts to the result folder.
pub(crate) fn record(
    experiment: &str,
    common: &Common,
    commit: &str,
    measure: impl FnOnce() -> Result<Vec<Part>>,
) -> Result<ExitCode> {
    println!("{}", save(experiment, common, commit, measure)?.display());
    Ok(ExitCode::SUCCESS)
}

/// Gives the path of the report.
fn save(
    experiment: &str,
    common: &Common,
    commit: &str,
    measure: impl FnOnce() -> Result<Vec<Part>>,
) -> Result<PathBuf> {
    let folder = Folder::open(&common.out, experiment)?;
    let (machine, load) = (host::Machine::this(commit), host::Load::now());
    let mut parts = measure()?;
    let is_debug = env!("BUILT_OPT_LEVEL") != "3";
    let debug = is_debug.then(|| "This is not a release build, so its times mean little.".into());
    let warnings = Vec::from_iter(debug.into_iter().chain(load.and_then(host::Load::warning)));
    for part in &mut parts {
        part.describe_run(&machine, common.label.as_deref(), &warnings);
        part.draw(part.origin(common.workers()))?;
    }
    report::print_summary(&parts);
    folder.add(parts)
}

/// Reads the program's arguments. A wrong one, or `--help`, ends the process.
pub(crate) fn parse<C: Subcommand + FromArgMatches>(jobs: &[Job], command: Command) -> Result<C> {
    let list = format!("Jobs: {}", job::names(jobs));
    let command = C::augment_subcommands(command.name(program_name()))
        .about("Measures pipelines on this host, and writes CSV, JSON, SVG and one HTML report")
        .long_about(None)
        .subcommand_required(true)
        .arg_required_else_help(true);
    let with_jobs =
        |command: Command, name| command.mut_subcommand(name, |it| it.after_help(&list));
    let command = ["scale", "life", "flamegraph"].into_iter().fold(command, with_jobs);
    Ok(C::from_arg_matches(&command.get_matches())?)
}

pub(crate) fn exit_code(outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        eprintln!("{}: {error}", program_name());
        ExitCode::FAILURE
    })
}

fn program_name() -> String {
    let path = env::args_os().next().unwrap_or_default();
    Path::new(&path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
