//! Measures dynpipe on this host, and writes CSV, JSON, SVG and one HTML report.

#![forbid(unsafe_code)]

mod flamegraph;
mod latency;
mod life;
mod options;
mod paper;
mod primes;
mod report;
mod runs;
mod scale;
mod switch;
mod workload;

use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::options::Common;
use crate::report::Section;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, dynpipe::Fault>;

/// Measures dynpipe on this host, and writes CSV, JSON, SVG and one HTML report.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Speed-up from one worker to all cores, by batch size, pinning and migration
    Scale(Experiment<scale::Options>),
    /// Percentiles of latency at fixed offered rates
    Latency(Experiment<latency::Options>),
    /// The experiments of the Dynamic Pipeline papers, with answer traces and diefficiency
    Paper(Experiment<paper::Options>),
    /// The cost of a live switch: bytes on the wire, and the gap in the output
    Switch(Experiment<switch::Options>),
    /// The life of a pipe: its length over time, and which core held which filters
    Life(Experiment<workload::Choice>),
    /// A flamegraph of a workload
    Flamegraph(Experiment<workload::Choice>),
    /// One run of `paper`, in a process that can be killed
    #[command(hide = true)]
    Trial { trial: String },
}

#[derive(Args)]
struct Experiment<Own: Args> {
    #[command(flatten)]
    own: Own,
    #[command(flatten)]
    common: Common,
}

impl<Own: Args> Experiment<Own> {
    fn run(self, measure: fn(&Own, &Common) -> Result<Section>) -> Result<()> {
        let out = &self.common.out;
        report::prepare(out)?;
        if env!("BUILT_OPT_LEVEL") != "3" {
            eprintln!("dynpipe-perf: this is not a release build, so its times mean little");
        }
        let report = measure(&self.own, &self.common)?.write(out)?;
        println!("{}", report.display());
        Ok(())
    }
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Scale(experiment) => experiment.run(scale::measure),
        Command::Latency(experiment) => experiment.run(latency::measure),
        Command::Paper(experiment) => experiment.run(paper::measure),
        Command::Switch(experiment) => experiment.run(switch::measure),
        Command::Life(experiment) => experiment.run(life::measure),
        Command::Flamegraph(experiment) => experiment.run(flamegraph::measure),
        Command::Trial { trial } => paper::serve_trial(&trial),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("dynpipe-perf: {error}");
    ExitCode::FAILURE
}
