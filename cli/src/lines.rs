//! `dynpipe dedup` and `dynpipe sort`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::sort::{self, Order};
use dynpipe_algos::{Runner, dedup};

use crate::budget::MemoryFlags;
use crate::engine::Engine;
use crate::failure::Failure;
use crate::hosts::HostFlags;
use crate::memory;
use crate::output::{Outputs, Request};
use crate::progress::with_spill_progress;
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
    hosts: HostFlags,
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

    #[command(flatten)]
    budget: MemoryFlags,
}

impl Dedup {
    pub(crate) fn run(self) -> Result<(), Failure> {
        self.lines.run("dedup", &self.hosts, |inputs, output, runner| {
            dedup::lines(inputs.into_iter().map(Source::into_lines), output, runner)
        })
    }
}

impl Sort {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let order = if self.numeric { Order::Numeric } else { Order::Bytes };
        self.lines.run("sort", &HostFlags::default(), |inputs, output, runner| {
            sort::lines(inputs, order, output, runner)
        })
    }
}

impl Lines {
    fn run(
        self,
        name: &str,
        hosts: &HostFlags,
        job: impl Fn(
            Vec<Source>,
            &mut (dyn Write + Send),
            &mut Runner,
        ) -> Result<(), dynpipe_algos::Error>,
    ) -> Result<(), Failure> {
        let mut host = hosts.host(&self.engine, &self.budget)?;
        let lead = |runner: &mut Runner| {
            let (inputs, origins) = Source::all(&self.files)?;
            let requests = [Request::Stdout, Request::Trace(&self.engine.trace)];
            let (outputs, [stdout, trace]) = Outputs::open(requests, &origins)?;
            if let Some(mut stdout) = stdout {
                with_spill_progress(runner.control(), || job(inputs, &mut stdout, runner))?;
            }
            Ok((outputs, trace))
        };
        // The files need not exist on the other hosts.
        let help = |runner: &mut _| {
            job(
                Source::all(&self.files).map(|it| it.0).unwrap_or_default(),
                &mut io::sink(),
                runner,
            )
        };
        let Some((mut outputs, trace)) = self.budget.keep(|| host.run(name, lead, help))? else {
            return host.tell_stats(self.json);
        };
        outputs.add_trace(trace, host.runner.trace())?;
        memory::prepare_exit();
        outputs.finish(host.with_stats(Summary::default()), self.json && self.engine.stats)
    }
}
