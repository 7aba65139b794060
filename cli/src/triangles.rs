//! `dynpipe triangles`.

use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::triangles::{Query, Triangles};
use dynpipe_algos::{Error, Runner};

use crate::engine::Engine;
use crate::failure::Failure;
use crate::hosts::Hosts;
use crate::memory;
use crate::output::{Outputs, Table};
use crate::progress::with_progress;
use crate::reading::Reading;
use crate::summary::Summary;

const EXAMPLES: &str = "\
Examples:
  dynpipe triangles edges.txt.gz
  dynpipe triangles follows.csv --columns follower,followed --per-vertex clustering.tsv
  dynpipe triangles matrix.mtx --list - | head

An OUT is tab-separated with a header row, or CSV if it ends in .csv; - is standard output.";

/// Count the triangles of a graph
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Write each vertex with its triangles and its clustering coefficient
    #[arg(long, value_name = "OUT", conflicts_with = "hosts")]
    per_vertex: Option<PathBuf>,

    /// Write each triangle on a line, in no promised order
    #[arg(long, value_name = "OUT", conflicts_with = "hosts")]
    list: Option<PathBuf>,

    /// In CSV, do not escape names that a spreadsheet would run as a formula
    #[arg(long)]
    raw_names: bool,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    reading: Reading,

    #[command(flatten)]
    engine: Engine,

    #[command(flatten)]
    hosts: Hosts,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<(), Failure> {
        if let Some(host) = self.hosts.host(&self.engine)? {
            return host.triangles(&self.reading, self.json);
        }
        let graph = self.reading.graph()?;
        let paths = [&self.per_vertex, &self.list, &self.engine.trace];
        let (mut outputs, [per_vertex, list, trace]) =
            Outputs::open(paths, graph.files(), self.reading.reads_stdin())?;
        // A bar would be torn by rows that go to the same terminal.
        let progress =
            graph.progress().filter(|_| !list.as_ref().is_some_and(|out| out.is_terminal()));
        let [per_vertex, mut list] = [per_vertex, list]
            .map(|output| output.map(|output| Table::new(output, self.raw_names)));
        let mut query = Query::new().per_vertex(per_vertex.is_some());
        if let Some(table) = &mut list {
            table.header(&["a", "b", "c"])?;
            let Table { output, format } = table;
            query = query.write_list(output, |[a, b, c], text| {
                format.row(text).name(a).name(b).name(c).end()
            });
        }
        let mut runner = self.engine.runner();
        let found = with_progress(progress, runner.control(), || query.run(graph, &mut runner))?;

        if let Some(table) = list {
            outputs.add_table(table)?;
        }
        if let Some(mut table) = per_vertex {
            write_per_vertex(&found, &mut table, &mut runner)?;
            outputs.add_table(table)?;
        }
        outputs.add_trace(trace, runner.trace())?;
        memory::prepare_exit();
        let summary = Summary::default()
            .with("vertices", found.vertices())
            .with("edges_read", found.report().edges_read)
            .with("edges", found.edges())
            .with("triangles", found.count())
            .with("transitivity", found.transitivity())
            .with_report(found.report())
            .with_engine(self.engine.stats.then(|| runner.stats()));
        outputs.finish(summary, self.json)
    }
}

fn write_per_vertex(
    found: &Triangles,
    table: &mut Table,
    runner: &mut Runner,
) -> Result<(), Error> {
    let columns = ["vertex", "triangles", "clustering", "side"];
    table.header(&columns[..if found.is_bipartite() { 4 } else { 3 }])?;
    let Table { output, format } = table;
    found.write_per_vertex(output, runner, |vertex, text| {
        let row = format.row(text).name(vertex.name).plain(vertex.triangles);
        row.plain(vertex.clustering).side(vertex.name).end();
    })
}
