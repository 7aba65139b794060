//! `dynpipe forest`.

use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::{Runner, forest};
use dynpipe_formats::{Column, Options};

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
  dynpipe forest roads.gr
  dynpipe forest pairs.parquet --weight score --maximum --edges merges.csv";

/// Find the minimum spanning forest of a weighted graph
#[derive(Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{}", output::FORMATS))]
pub(crate) struct Arguments {
    /// The column of weights [default: one named like `weight`, or the third of three]
    #[arg(long, value_name = "COLUMN")]
    weight: Option<Column>,

    /// Find the forest of greatest weight instead
    #[arg(long)]
    maximum: bool,

    /// Write the forest's edges, from the best weight on
    #[arg(long, value_name = "OUT")]
    edges: Option<PathBuf>,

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
        let options = self
            .graph
            .options()?
            .weighted(true)
            .absent_weight(dynpipe_algos::forest::absent_weight(self.maximum));
        let options = self.weight.into_iter().fold(options, Options::weight_column);
        let mut host = self.hosts.host(&self.engine, &MemoryFlags::default())?;
        let find = if self.maximum { forest::maximum } else { forest::minimum };
        let lead = |runner: &mut Runner| {
            let graph = self.graph.open(&options)?;
            let requests = [Request::Table(&self.edges), Request::Trace(&self.engine.trace)];
            let opened = Outputs::open(requests, &self.graph.origins(&graph))?;
            Ok((with_progress(graph.progress(), runner.control(), || find(graph, runner))?, opened))
        };
        let help = |runner: &mut _| find(or_none(self.graph.open(&options)), runner).map(drop);
        let name = if self.maximum { "maximum forest" } else { "forest" };
        let Some((found, (mut outputs, [edges, trace]))) = host.run(name, lead, help)? else {
            return host.tell_stats(self.json);
        };
        let runner = &mut host.runner;

        if let Some(output) = edges {
            outputs.add_table(output, self.raw_names, |table| found.write_edges(table, runner))?;
        }
        outputs.add_trace(trace, runner.trace())?;
        memory::prepare_exit();
        let summary = Summary::default()
            .with("vertices", found.vertices())
            .with("edges_read", found.report().edges_read)
            .with("components", found.components())
            .with("forest_edges", found.edge_count());
        let summary = match found.whole_weight() {
            Some(whole) => summary.with_wide("weight", whole),
            None => summary.with("weight", found.weight()),
        };
        let summary = summary.with_report(found.report());
        outputs.finish(host.with_stats(summary), self.json)
    }
}
