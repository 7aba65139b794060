//! The `dynpipe-perf` program: the harness with our own jobs, and two more experiments.

mod graphs;
mod lists;
mod paper;
mod primes;
mod switch;

use std::process::ExitCode;

use clap::{Args, Subcommand, value_parser};
use dynpipe::{Pipeline, layers};
use dynpipe_algos::{Method, Runner};

use self::graphs::GraphFlags;
use crate::Result;
use crate::measure::options::Common;
use crate::measure::{self, Experiments, Job, Jobs, Trial};

const PAPER: &str = "paper";

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is one for each process")]
enum Command {
    #[command(flatten)]
    OnJobs(Experiments<GraphFlags, RelayFlags>),
    /// The experiments of the Dynamic Pipeline papers, with answer traces and diefficiency
    Paper {
        #[command(flatten)]
        options: paper::Options,
        #[command(flatten)]
        common: Common,
    },
    /// The cost of a live switch: bytes on the wire, and the gap in the output
    Switch {
        #[command(flatten)]
        options: switch::Options,
        #[command(flatten)]
        common: Common,
    },
    /// One run of `paper`, in a process that can be killed
    #[command(hide = true)]
    Trial { trial: String },
}

#[derive(Args)]
struct RelayFlags {
    /// Stages of the relay, each on a worker of its own while there are workers
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=512))]
    stages: u16,
}

struct Builtin;

impl Jobs for Builtin {
    type InputFlags = GraphFlags;
    type LatencyFlags = RelayFlags;

    fn all(&self, flags: &GraphFlags) -> Vec<Job> {
        [primes::job()].into_iter().chain(graphs::jobs(flags)).chain(lists::jobs()).collect()
    }

    fn for_latency(&self, &RelayFlags { stages }: &RelayFlags) -> Vec<Job> {
        let stage = || layers::map(|number: u64| number);
        let chain = move || (1..stages).fold(Pipeline::new(stage()), |all, _| all.then(stage()));
        let name = if stages == 1 { "one stage".into() } else { format!("{stages} stages") };
        let mut relay = Job::pipeline(&name, |_| 0.., chain, <[u64]>::to_vec);
        relay.most_workers = stages.into();
        vec![relay]
    }
}

/// The `dynpipe-perf` program.
pub fn main() -> ExitCode {
    let jobs = Builtin.all(&GraphFlags::default());
    let command = clap::Command::new("").version(env!("CARGO_PKG_VERSION"));
    measure::exit_code(measure::parse(&jobs, command).and_then(run))
}

fn run(command: Command) -> Result<ExitCode> {
    let commit = env!("BUILT_COMMIT");
    match command {
        Command::OnJobs(experiment) => experiment.run(&Builtin, commit),
        Command::Paper { options, common } => measure::record("paper", &common, commit, || {
            Ok(vec![paper::measure(&options, &common)?])
        }),
        Command::Switch { options, common } => measure::record("switch", &common, commit, || {
            Ok(vec![switch::measure(&options, &common)?])
        }),
        Command::Trial { trial } => paper::serve_trial(&trial).map(|()| ExitCode::SUCCESS),
    }
}

/// Runs one of the jobs of `dynpipe-algos` by the trial's method.
fn with_runner<T>(
    trial: &mut Trial,
    job: impl FnOnce(&mut Runner) -> std::result::Result<T, dynpipe_algos::Error>,
) -> Result<T> {
    let method = match trial.method() {
        PAPER => Method::Paper,
        "sequential" => Method::Sequential,
        _ => Method::Pipe,
    };
    let mut runner = Runner::new(method).config(trial.config());
    let answer = job(&mut runner)?;
    trial.record(runner.stats().clone(), runner.trace().into());
    Ok(answer)
}
