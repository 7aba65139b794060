//! `dynpipe components`.

use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::components::{self, Components};
use dynpipe_algos::{Error, Runner};

use crate::engine::Engine;
use crate::failure::Failure;
use crate::memory;
use crate::output::{Outputs, Table};
use crate::progress::with_progress;
use crate::reading::Reading;
use crate::summary::Summary;

const EXAMPLES: &str = "\
Examples:
  dynpipe components edges.txt.gz
  dynpipe components logins.csv --columns user,device --bipartite --labels groups.csv
  dynpipe components matches/ --vertices records.txt --members -

An OUT is tab-separated with a header row, or CSV if it ends in .csv; - is standard output.";

/// Find the connected components of a graph
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Write each vertex with its component, which is named by its least vertex
    #[arg(long, value_name = "OUT")]
    labels: Option<PathBuf>,

    /// Write the vertices of each component on a line
    #[arg(long, value_name = "OUT")]
    members: Option<PathBuf>,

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
}

impl Arguments {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let graph = self.reading.graph()?;
        let paths = [&self.labels, &self.members, &self.engine.trace];
        let (mut outputs, [labels, members, trace]) =
            Outputs::open(paths, graph.files(), self.reading.reads_stdin())?;
        let mut runner = self.engine.runner();
        let found = with_progress(graph.progress(), runner.control(), || {
            components::find(graph, &mut runner)
        })?;

        if let Some(mut table) = labels.map(|output| Table::new(output, self.raw_names)) {
            write_labels(&found, &mut table, &mut runner)?;
            outputs.add_table(table)?;
        }
        if let Some(mut table) = members.map(|output| Table::new(output, self.raw_names)) {
            write_members(&found, &mut table, &mut runner)?;
            outputs.add_table(table)?;
        }
        outputs.add_trace(trace, runner.trace())?;
        memory::prepare_exit();
        let summary = Summary::default()
            .with("vertices", found.vertices())
            .with("edges_read", found.report().edges_read)
            .with("components", found.count())
            .with("largest", found.largest())
            .with_report(found.report())
            .with_engine(self.engine.stats.then(|| runner.stats()));
        outputs.finish(summary, self.json)
    }
}

fn write_labels(found: &Components, table: &mut Table, runner: &mut Runner) -> Result<(), Error> {
    let columns = ["vertex", "component", "side", "component_side"];
    table.header(&columns[..if found.is_bipartite() { 4 } else { 2 }])?;
    let Table { output, format } = table;
    found.write_labels(output, runner, |vertex, component, text| {
        format.row(text).name(vertex).name(component).side(vertex).side(component).end();
    })
}

fn write_members(found: &Components, table: &mut Table, runner: &mut Runner) -> Result<(), Error> {
    table.header(if found.is_bipartite() { &["member", "side"] } else { &["members"] })?;
    let Table { output, format } = table;
    found.write_members(output, runner, |member, is_last, text| {
        let row = format.row(text).name(member).side(member);
        if is_last {
            row.end();
        }
    })
}
