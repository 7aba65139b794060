//! The `dynpipe` command: arguments in, answers out.

#![deny(unsafe_code)]

mod bitriangles;
mod budget;
mod components;
mod engine;
mod failure;
mod forest;
mod generate;
mod heap;
mod hosts;
mod lines;
mod memory;
mod output;
mod progress;
mod reading;
mod source;
mod stdin;
mod summary;
mod triangles;
mod watch;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::failure::Failure;
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  dynpipe components edges.csv --labels labels.tsv
  dynpipe triangles graph.txt.gz --json
  dynpipe gen kron --scale 16 | dynpipe triangles --stats
  tail -f access.log | dynpipe dedup

Exit status: 0 on success, 2 for a wrong call, 1 for anything else.";

/// Components, triangles, spanning forests, distinct lines and sorting, as Dynamic Pipelines
#[derive(Parser)]
#[command(name = "dynpipe", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Components(components::Arguments),
    Triangles(triangles::Arguments),
    Forest(forest::Arguments),
    Bitriangles(bitriangles::Arguments),
    Dedup(lines::Dedup),
    Sort(lines::Sort),
    Watch(watch::Arguments),
    Gen(generate::Arguments),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(dynpipe completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// What helps if memory runs out.
    fn advice(&self) -> &'static str {
        match self {
            Self::Components(_) | Self::Forest(_) => "small integer ids take less than names, ",
            Self::Triangles(_) | Self::Dedup(_) | Self::Sort(_) => {
                "a smaller --host-memory puts more on disk, "
            }
            Self::Bitriangles(_) => "fewer --workers take less, ",
            Self::Watch(_) => "--window bounds the graph, ",
            Self::Gen(_) | Self::Completions { .. } => "",
        }
    }
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    failure::silence_caught_panics();
    memory::set_up(command.advice());
    let outcome = match command {
        Command::Components(arguments) => arguments.run(),
        Command::Triangles(arguments) => arguments.run(),
        Command::Forest(arguments) => arguments.run(),
        Command::Bitriangles(arguments) => arguments.run(),
        Command::Dedup(arguments) => arguments.run(),
        Command::Sort(arguments) => arguments.run(),
        Command::Watch(arguments) => arguments.run(),
        Command::Gen(arguments) => arguments.run(),
        Command::Completions { shell } => print_completions(shell),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // Into memory first, since the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "dynpipe", &mut script);
    Ok(Output::stdout()?.write_all(&script)?)
}

#[test]
fn the_arguments_are_consistent() {
    Arguments::command().debug_assert();
}
