//! `dynpipe bitriangles`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args};
use dynpipe_algos::bitriangles::Query;
use dynpipe_formats::Side;

use crate::engine::Engine;
use crate::failure::Failure;
use crate::memory;
use crate::output::{self, Outputs, Request};
use crate::progress::with_progress;
use crate::reading::GraphFiles;
use crate::summary::Summary;

const EXAMPLES: &str = "\
Examples:
  dynpipe bitriangles purchases.csv --columns customer,product
  dynpipe bitriangles ratings.txt --through 42 --side right --list - | head
  dynpipe bitriangles likes.txt --through-edge ann tea";

/// Count the cycles of six edges between two sets of vertices, one for each column
#[derive(Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{}", output::FORMATS))]
#[command(mut_arg("bipartite", |implied| implied.hide(true)))]
pub(crate) struct Arguments {
    /// Write each bitriangle on a line, from a left vertex round the cycle
    #[arg(long, value_name = "OUT")]
    list: Option<PathBuf>,

    /// Count and list only the bitriangles through this vertex
    #[arg(long, value_name = "VERTEX", allow_negative_numbers = true)]
    through: Option<String>,

    /// The side of that vertex, if both have its name; the source column is the left
    #[arg(long, requires = "through", value_parser = side_parser())]
    side: Option<Side>,

    /// Count and list only the bitriangles that have this edge as one of their six
    #[arg(long, num_args = 2, value_names = ["LEFT", "RIGHT"], allow_negative_numbers = true)]
    #[arg(action = ArgAction::Set, conflicts_with_all = ["through", "side"])]
    through_edge: Option<Vec<String>>,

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
}

impl Arguments {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let graph = self.graph.open(&self.graph.options()?.bipartite(true))?;
        let requests = [Request::Table(&self.list), Request::Trace(&self.engine.trace)];
        let (mut outputs, [list, trace]) = Outputs::open(requests, &self.graph.origins(&graph))?;
        // A bar would be torn by rows that go to the same terminal.
        let progress =
            graph.progress().filter(|_| !list.as_ref().is_some_and(|out| out.is_terminal()));
        let mut runner = self.engine.runner();
        let found = with_progress(progress, runner.control(), || match list {
            Some(output) => outputs.add_table(output, self.raw_names, |table| {
                self.query().write_list(table).run(graph, &mut runner)
            }),
            None => Ok(self.query().run(graph, &mut runner)?),
        })?;

        outputs.add_trace(trace, runner.trace())?;
        memory::prepare_exit();
        let summary = Summary::default()
            .with("vertices", found.vertices())
            .with("edges_read", found.report().edges_read)
            .with("edges", found.edges())
            .with_wide("bitriangles", found.count())
            .with_report(found.report())
            .with_engine(runner.stats(), self.engine.stats);
        outputs.finish(summary, self.json)
    }

    fn query<'q, 't>(&self) -> Query<'q, 't> {
        match (&self.through, self.through_edge.as_deref()) {
            (Some(name), _) => Query::new().through(name, self.side),
            (_, Some([left, right])) => Query::new().through_edge(left, right),
            _ => Query::new(),
        }
    }
}

fn side_parser() -> impl TypedValueParser<Value = Side> {
    let side = |name: String| if name == "left" { Side::Left } else { Side::Right };
    PossibleValuesParser::new(["left", "right"]).map(side)
}
