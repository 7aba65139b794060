//! The `dynpipe-perf` program: the harness with our own jobs, and more experiments.

mod algos;
mod all;
mod cards;
mod dief;
mod graphs;
mod hardware;
mod lists;
mod paper;
mod primes;
mod streams;
mod switch;
mod traces;

use std::process::ExitCode;

use clap::{Args, Subcommand, value_parser};
use dynpipe::{Pipe, Pipeline, layers};

use self::graphs::GraphFlags;
use crate::Result;
use crate::measure::options::{Common, scaled};
use crate::measure::{self, Experiments, Flags, Job, record, scale};

const PAPER: &str = "paper";

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is one for each process")]
enum Command {
    #[command(flatten)]
    OnJobs(Experiments<GraphFlags, RelayFlags>),
    /// NEXMark, word count and the Yahoo benchmark: speed-up over a plain loop
    Streams(Flags<scale::Options>),
    /// Cloned cards at ATMs, by the filters' capacity and the cores, with answer traces
    Cards(Common),
    /// This host's memory bandwidth, and the latency between its cores
    Hardware(Common),
    /// Every experiment within a budget of time, for one report
    All(Flags<all::Options>),
    /// The experiments of the Dynamic Pipeline papers, with answer traces and diefficiency
    Paper(Flags<paper::Options>),
    /// The cost of a live switch: bytes on the wire, and the gap in the output
    Switch(Flags<switch::Options>),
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

fn jobs(flags: &GraphFlags) -> Vec<Job> {
    let jobs = [primes::job()].into_iter().chain(graphs::jobs(flags)).chain(lists::jobs());
    jobs.chain(streams::jobs()).chain([balances()]).collect()
}

/// The first is the default.
fn latency_jobs(&RelayFlags { stages }: &RelayFlags) -> Vec<Job> {
    let stage = || Pipe::new(layers::map(|number: u64| number)).stateless();
    let chain = move || (1..stages).fold(Pipeline::new(stage()), |all, _| all.then(stage()));
    let name = if stages == 1 { "one stage".into() } else { format!("{stages} stages") };
    let mut relay = Job::pipeline(&name, |_| 0.., chain, <[u64]>::to_vec);
    relay.most_workers = stages.into();
    vec![relay, balances()]
}

/// A service with state to save: the running balances of 100,000 accounts.
fn balances() -> Job {
    const ACCOUNTS: u64 = 100_000;
    let pay = |balance: &mut u64, amount: u64| {
        *balance += amount;
        *balance
    };
    let pipeline = move || {
        let by_account = dynpipe::input::<u64>().persistent().key_by(|n| n * 7919 % ACCOUNTS);
        by_account.scan(0, move |_, balance, n| Some(pay(balance, n))).named("balances").into()
    };
    let sequential = move |all: &[u64]| {
        let mut balances = hashbrown::HashMap::new();
        all.iter().map(|&n| pay(balances.entry(n * 7919 % ACCOUNTS).or_default(), n)).collect()
    };
    Job::pipeline("balances", |size| 0..scaled(5_000_000, size), pipeline, sequential)
        .only_on_request()
}

/// Runs the `dynpipe-perf` program, with its own jobs, on the arguments of this process. To measure
/// other jobs, use a [`Harness`](crate::Harness).
pub fn main() -> ExitCode {
    let jobs = jobs(&GraphFlags::default());
    let command = clap::Command::new("").version(env!("CARGO_PKG_VERSION"));
    measure::exit_code(measure::parse(&jobs, command).and_then(run))
}

fn run(command: Command) -> Result<ExitCode> {
    let commit = env!("BUILT_COMMIT");
    match command {
        Command::OnJobs(experiment) => experiment.run(jobs, latency_jobs, commit),
        Command::Streams(Flags { options, common, .. }) => {
            let mut jobs = streams::jobs();
            jobs.iter_mut().for_each(|job| (job.is_default, job.tries_settings) = (true, false));
            measure::sweep("streams", &options, &jobs, &common, commit)
        }
        Command::Cards(common) => record("cards", &common, commit, [|| cards::measure(&common)]),
        Command::Hardware(common) => {
            record("hardware", &common, commit, [|| hardware::measure(&common)])
        }
        Command::All(Flags { options, common, .. }) => {
            let mut has_failed = false;
            record("all", &common, commit, [|| all::measure(&options, &common, &mut has_failed)])?;
            Ok(u8::from(has_failed).into())
        }
        Command::Paper(Flags { options, common, .. }) => {
            record("paper", &common, commit, [|| paper::measure(&options, &common)])
        }
        Command::Switch(Flags { options, common, .. }) => {
            record("switch", &common, commit, [|| switch::measure(&options, &common)])
        }
        Command::Trial { trial } => paper::serve_trial(&trial).map(|()| ExitCode::SUCCESS),
    }
}
