//! `dynpipe triangles`.

use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::Runner;
use dynpipe_algos::triangles::{self, Query};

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
  dynpipe triangles edges.txt.gz
  dynpipe triangles follows.csv --columns follower,followed --per-vertex clustering.tsv
  dynpipe triangles matrix.mtx --list - | head";

/// Count the triangles of a graph
#[derive(Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{}", output::FORMATS))]
pub(crate) struct Arguments {
    /// Write each vertex with its triangles, its clustering coefficient and its degree
    #[arg(long, value_name = "OUT")]
    per_vertex: Option<PathBuf>,

    /// Write each triangle on a line, in no promised order
    #[arg(long, value_name = "OUT", conflicts_with = "hosts")]
    list: Option<PathBuf>,

    /// Report the average clustering coefficient, as --per-vertex also does
    #[arg(long)]
    clustering: bool,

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
    budget: MemoryFlags,

    #[command(flatten)]
    hosts: HostFlags,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let (options, raw) = (self.graph.options()?, self.raw_names);
        let mut host = self.hosts.host(&self.engine, &self.budget)?;
        let lead = |runner: &mut Runner| {
            let graph = self.graph.open(&options)?;
            let requests = [
                Request::Table(&self.per_vertex),
                Request::Table(&self.list),
                Request::Trace(&self.engine.trace),
            ];
            let (mut outputs, [per_vertex, list, trace]) =
                Outputs::open(requests, &self.graph.origins(&graph))?;
            // A bar would be torn by rows that go to the same terminal.
            let progress =
                graph.progress().filter(|_| !list.as_ref().is_some_and(|out| out.is_terminal()));
            let query = Query::new().per_vertex(self.clustering || per_vertex.is_some());
            let found = with_progress(progress, runner.control(), || match list {
                Some(output) => outputs
                    .add_table(output, raw, |table| query.write_list(table).run(graph, runner)),
                None => Ok(query.run(graph, runner)?),
            })?;
            Ok((found, outputs, per_vertex, trace))
        };
        let help =
            |runner: &mut _| triangles::count(or_none(self.graph.open(&options)), runner).map(drop);
        let Some((found, mut outputs, per_vertex, trace)) =
            self.budget.keep(|| host.run("triangles", lead, help))?
        else {
            return host.tell_stats(self.json);
        };
        let runner = &mut host.runner;

        if let Some(output) = per_vertex {
            outputs.add_table(output, raw, |table| found.write_per_vertex(table, runner))?;
        }
        outputs.add_trace(trace, runner.trace())?;
        memory::prepare_exit();
        let summary = Summary::default()
            .with("vertices", found.vertices())
            .with("edges_read", found.report().edges_read)
            .with("edges", found.edges())
            .with("triangles", found.count())
            .with("transitivity", found.transitivity())
            .with_any("average_clustering", found.average_clustering())
            .with_report(found.report());
        outputs.finish(host.with_stats(summary), self.json)
    }
}
