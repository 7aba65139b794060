//! The flags that say how a job runs, and what to tell about the engine.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use dynpipe::{Config, Migration};
use dynpipe_algos::Runner;

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub(crate) struct Engine {
    /// Which program to run; all give the same answer
    #[arg(long, value_enum, default_value_t)]
    pub(crate) method: Method,

    #[command(flatten)]
    pub(crate) placement: Placement,

    /// Report what the engine did
    #[arg(long)]
    pub(crate) stats: bool,

    /// Write a timeline of segments, spawns and migrations, for ui.perfetto.dev
    #[arg(long, value_name = "OUT")]
    pub(crate) trace: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(crate) enum Method {
    /// The tuned pipe
    #[default]
    Pipe,
    /// The paper's program
    Paper,
    /// The one-thread baseline
    Sequential,
}

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub(crate) struct Placement {
    /// The number of workers [default: as many as the input can use, up to one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=512))]
    workers: Option<u16>,

    /// Pin the workers to these cores, such as 0,2-5
    #[arg(long, value_name = "LIST", value_parser = |list: &str| Config::parse_cores(list).map(Cores), conflicts_with = "no_pin")]
    cores: Option<Cores>,

    /// Pin the workers to cores that dynpipe chooses; best on a host that runs nothing else
    #[arg(long, conflicts_with = "no_pin")]
    pin: bool,

    /// Leave the placement of workers to the operating system [default]
    #[arg(long)]
    no_pin: bool,

    /// Turn off the balancer, which moves filters between workers
    #[arg(long)]
    no_migrate: bool,
}

#[derive(Clone)]
struct Cores(Vec<usize>);

impl Engine {
    pub(crate) fn runner(&self) -> Runner {
        let method = match self.method {
            Method::Pipe => dynpipe_algos::Method::Pipe,
            Method::Paper => dynpipe_algos::Method::Paper,
            Method::Sequential => dynpipe_algos::Method::Sequential,
        };
        Runner::new(method).config(self.placement.config().trace(self.trace.is_some()))
    }
}

impl Placement {
    pub(crate) fn config(&self) -> Config {
        let mut config = match &self.cores {
            Some(Cores(cores)) => Config::new().cores(cores.iter().copied()),
            None => Config::new().pin(self.pin && !self.no_pin),
        };
        if let Some(workers) = self.workers {
            config = config.workers(workers.into());
        }
        if self.no_migrate { config.migration(Migration::Off) } else { config }
    }
}
