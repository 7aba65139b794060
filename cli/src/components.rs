//! `dynpipe components`.

use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::{Runner, components};

use crate::budget::MemoryFlags;
use crate::engine::Engine;
use crate::failure::Failure;
use crate::hosts::{HostFlags, or_none};
use crate::memory;
use crate::output::{self, Outputs, Request};
use crate::progress::with_progress;
use crate::reading::GraphFiles;
use crate::summary::Summary;

const EXAMPLES: &str = "\
Examples:
  dynpipe components edges.txt.gz
  dynpipe components logins.csv --columns user,device --bipartite --labels groups.csv
  dynpipe components pairs.parquet --where 'score>=0.9' --vertices records.csv --labels clusters.parquet";

/// Find the connected components of a graph
#[derive(Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{}", output::FORMATS))]
pub(crate) struct Arguments {
    /// Write each vertex with its component, which is named by its least vertex
    #[arg(long, value_name = "OUT")]
    labels: Option<PathBuf>,

    /// Write the vertices of each component on a line
    #[arg(long, value_name = "OUT")]
    members: Option<PathBuf>,

    /// Write how many components have each size, largest first
    #[arg(long, value_name = "OUT")]
    sizes: Option<PathBuf>,

    /// Write the edges of the largest component; this reads the input twice, so it cannot be a pipe
    #[arg(long, value_name = "OUT", conflicts_with = "hosts")]
    largest: Option<PathBuf>,

    /// In CSV, do not escape names that a spreadsheet would run as a formula
    #[arg(long)]
    raw_names: bool,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    graph: GraphFiles,

    #[command(flatten)]
    engine: Engine,

    #[command(flatten)]
    hosts: HostFlags,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let options = self.graph.options()?;
        let (mut host, raw) =
            (self.hosts.host(&self.engine, &MemoryFlags::default())?, self.raw_names);
        let lead = |runner: &mut Runner| {
            let graph = self.graph.open(&options)?;
            let progress = graph.progress();
            if self.largest.is_some()
                && progress.as_ref().is_none_or(|it| it.bytes_total().is_none())
            {
                let cause = "--largest reads the input twice, so it needs files and not a pipe";
                return Err(Failure::WrongCall(cause.into()));
            }
            let requests = [
                Request::Table(&self.labels),
                Request::Lists(&self.members),
                Request::Table(&self.sizes),
                Request::Table(&self.largest),
                Request::Trace(&self.engine.trace),
            ];
            let (mut outputs, [labels, members, sizes, largest, trace]) =
                Outputs::open(requests, &self.graph.origins(&graph))?;
            // A bar would be torn by rows that go to the same terminal.
            let progress =
                progress.filter(|_| !largest.as_ref().is_some_and(|out| out.is_terminal()));
            let found = with_progress(progress, runner.control(), || match largest {
                Some(output) => outputs.add_table(output, raw, |table| {
                    let mut first = Some(graph);
                    let open = || first.take().map_or_else(|| self.graph.open(&options), Ok);
                    components::write_largest(open, table, runner)
                }),
                None => Ok(components::find(graph, runner)?),
            })?;
            Ok((found, outputs, [labels, members, sizes, trace]))
        };
        let help =
            |runner: &mut _| components::find(or_none(self.graph.open(&options)), runner).map(drop);
        let Some((found, mut outputs, [labels, members, sizes, trace])) =
            host.run("components", lead, help)?
        else {
            return host.tell_stats(self.json);
        };
        let runner = &mut host.runner;

        if let Some(output) = labels {
            outputs.add_table(output, raw, |table| found.write_labels(table, runner))?;
        }
        if let Some(output) = members {
            outputs.add_table(output, raw, |table| found.write_members(table, runner))?;
        }
        if let Some(output) = sizes {
            outputs.add_table(output, raw, |table| found.write_sizes(table))?;
        }
        outputs.add_trace(trace, runner.trace())?;
        memory::prepare_exit();
        let summary = Summary::default()
            .with("vertices", found.vertices())
            .with("edges_read", found.report().edges_read)
            .with("components", found.count())
            .with("largest", found.largest())
            .with_report(found.report());
        outputs.finish(host.with_stats(summary), self.json)
    }
}
