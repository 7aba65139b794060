//! The experiments that work on any [`Job`], and their command line.

mod compare;
mod diagnosis;
mod emulate;
mod flamegraph;
mod host;
mod job;
mod latency;
mod life;
mod offer;
mod one_pipeline;
pub(crate) mod options;
pub(crate) mod report;
pub(crate) mod runs;
pub(crate) mod scale;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use clap::{Args, Command, FromArgMatches, Subcommand};

#[cfg(feature = "harness")]
pub(crate) use self::host::status_mib;
pub use self::job::{Job, Trial, Workload};
use self::options::Common;
use self::report::{Folder, ReportPart};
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
        let jobs = |_: &NoFlags| self.jobs.clone();
        exit_code(parsed.and_then(|experiment| experiment.run(jobs, jobs, &commit)))
    }
}

/// The experiments on jobs. Each program has flags of its own, on which its jobs may depend.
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
pub(crate) struct NoFlags;

#[derive(Args)]
#[group(skip)]
pub(crate) struct Flags<Options: Args, Own: Args = NoFlags> {
    #[command(flatten)]
    pub(crate) options: Options,
    #[command(flatten)]
    pub(crate) common: Common,
    #[command(flatten)]
    own: Own,
}

impl<Input: Args, Latency: Args> Experiments<Input, Latency> {
    pub(crate) fn run(
        self,
        jobs: impl Fn(&Input) -> Vec<Job>,
        latency_jobs: impl Fn(&Latency) -> Vec<Job>,
        commit: &str,
    ) -> Result<ExitCode> {
        match &self {
            Self::Scale(Flags { options, common, own }) => {
                sweep("scale", options, &jobs(own), common, commit)
            }
            Self::Latency(Flags { options, common, own }) => {
                let jobs = &latency_jobs(own);
                let at = |&rate| move || latency::measure(options, rate, jobs, common);
                record("latency", common, commit, options.rates.iter().map(at))
            }
            Self::Life(Flags { options, common, own }) => {
                record("life", common, commit, [|| life::measure(options, &jobs(own), common)])
            }
            Self::Flamegraph(Flags { options, common, own }) => {
                let measure = || flamegraph::measure(options, &jobs(own), common);
                record("flamegraph", common, commit, [measure])
            }
            Self::Compare(options) => compare::run(options),
        }
    }
}

/// Records a sweep over the workers, in another process if that has to be emulated.
pub(crate) fn sweep(
    experiment: &str,
    options: &scale::Options,
    jobs: &[Job],
    common: &Common,
    commit: &str,
) -> Result<ExitCode> {
    if let Some(cores) = options.emulate.filter(|_| !emulate::is_loaded()) {
        return emulate::restart(cores);
    }
    let of = |job| move || scale::measure(options, job, common);
    record(experiment, common, commit, scale::choose(options, jobs)?.into_iter().map(of))
}

/// Measures each part of an experiment, and adds it to the result folder at once, so that a run that
/// is stopped keeps what it has.
pub(crate) fn record(
    experiment: &str,
    common: &Common,
    commit: &str,
    parts: impl IntoIterator<Item = impl FnOnce() -> Result<ReportPart>>,
) -> Result<ExitCode> {
    let folder = Folder::open(&common.out, experiment)?;
    for measure in parts {
        let (machine, load) = (host::Machine::this(commit), host::Load::now());
        let mut part = measure()?;
        let is_debug = env!("BUILT_OPT_LEVEL") != "3";
        part.warn(
            is_debug.then(|| "This is not a release build, so its times mean little.".into()),
        );
        part.warn(load.and_then(host::Load::warning));
        part.describe_run(machine, common.label.clone());
        part.draw(part.origin(common.workers()))?;
        folder.add(part)?;
    }
    println!("{}", folder.report().display());
    Ok(ExitCode::SUCCESS)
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
