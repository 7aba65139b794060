//! `dynpipe dedup` and `dynpipe sort`.

use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::sort::{self, Order};
use dynpipe_algos::{Runner, dedup};

use crate::engine::Engine;
use crate::failure::Failure;
use crate::hosts::Hosts;
use crate::memory;
use crate::output::{Output, Outputs, Request};
use crate::source::Source;
use crate::summary::Summary;

/// Print the first occurrence of each line, as it arrives
#[derive(Args)]
#[command(
    after_help = "Examples:\n  dynpipe dedup a.txt b.txt\n  tail -f access.log | dynpipe dedup"
)]
pub(crate) struct Dedup {
    #[command(flatten)]
    lines: Lines,

    #[command(flatten)]
    hosts: Hosts,
}

/// Sort lines by their bytes; equal lines keep their order
#[derive(Args)]
#[command(after_help = "Examples:\n  dynpipe sort words.txt\n  du -k | dynpipe sort --numeric")]
pub(crate) struct Sort {
    /// Sort by the number at the start of each line, like sort -n
    #[arg(long, short)]
    numeric: bool,

    #[command(flatten)]
    lines: Lines,
}

#[derive(Args)]
struct Lines {
    /// Files or folders of any bytes; none, or -, is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Print what --stats reports as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    engine: Engine,
}

impl Dedup {
    pub(crate) fn run(self) -> Result<(), Failure> {
        if let Some(host) = self.hosts.host(&self.lines.engine)? {
            return host.dedup(&self.lines.files, self.lines.json);
        }
        self.lines.run(|inputs, output, runner| {
            dedup::lines(inputs.into_iter().map(Source::into_lines), output, runner)
        })
    }
}

impl Sort {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let order = if self.numeric { Order::Numeric } else { Order::Bytes };
        self.lines.run(|inputs, output, runner| sort::lines(inputs, order, output, runner))
    }
}

impl Lines {
    fn run(
        self,
        job: impl FnOnce(Vec<Source>, Output, &mut Runner) -> Result<(), dynpipe_algos::Error>,
    ) -> Result<(), Failure> {
        let (inputs, origins) = Source::all(&self.files)?;
        let requests = [Request::Stdout, Request::Trace(&self.engine.trace)];
        let (mut outputs, [stdout, trace]) = Outputs::open(requests, &origins)?;
        let mut runner = self.engine.runner();
        if let Some(stdout) = stdout {
            job(inputs, stdout, &mut runner)?;
        }
        outputs.add_trace(trace, runner.trace())?;
        memory::prepare_exit();
        let summary = Summary::default().with_engine(runner.stats(), self.engine.stats);
        outputs.finish(summary, self.json && self.engine.stats)
    }
}
