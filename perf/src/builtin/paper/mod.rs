//! The experiments of the Dynamic Pipeline literature.

mod approach;
mod child;
mod datasets;
mod forests;
mod kruskal;
mod mapreduce;
mod published;

use std::iter;
use std::path::PathBuf;

pub(crate) use child::serve_trial;
use clap::Args;
use clap::builder::PossibleValuesParser;
use dynpipe::Config;

use self::approach::{Approach, Problem, Trial};
use self::child::{Finished, Limits};
use self::datasets::{DATASETS, Loaded};
use super::traces::Traces;
use crate::Result;
use crate::measure::options::{Common, too_many_workers};
use crate::measure::report::{Axis, Part, Plot, Style, Table, row};
use crate::measure::runs::{Limited, interleave, status};

/// A trace has a line for each answer of each approach.
const MOST_TRACED_ANSWERS: u64 = 200_000;

#[derive(Args)]
pub(crate) struct Options {
    /// A folder that holds the graphs. A generated one stands in for each that is missing
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Only these graphs
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(DATASETS.map(|dataset| dataset.name)))]
    graphs: Vec<String>,
    /// On Linux, a run that holds more is reported as too large
    #[arg(long, value_name = "MIB", default_value_t = 4096)]
    memory_limit: u32,
    /// So is a run that needs more threads for its filters
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    thread_limit: usize,
}

/// Runs the approaches on one graph.
struct Bench<'a> {
    graph: &'a Loaded,
    sequential: Trial,
    limits: Limits,
    expected: u64,
    expected_weight: u64,
}

impl<'a> Bench<'a> {
    fn new(
        graph: &'a Loaded,
        problem: Problem,
        options: &Options,
        common: &Common,
    ) -> Result<Self> {
        let sequential = Trial {
            problem,
            approach: Approach::Sequential,
            workers: common.workers(),
            most_threads: options.thread_limit,
            is_traced: false,
        };
        let mut expected = 0;
        let expected_weight = sequential.run(&graph.edges, &mut |count| expected += count)?;
        let limits = Limits { time: common.time_limit(), memory_mib: options.memory_limit };
        Ok(Self { graph, sequential, limits, expected, expected_weight })
    }

    fn run(&self, approach: Approach, is_traced: bool) -> Result<Limited<Finished>> {
        let trial = Trial { approach, is_traced, ..self.sequential };
        let (name, graph, expected) = (approach.name(), &self.graph.label, self.expected);
        match child::run(trial, &self.graph.edges, self.limits)? {
            Ok(Finished { answers, .. }) if answers != expected => {
                Err(format!("{name} found {answers} answers in {graph}, and not {expected}").into())
            }
            Ok(Finished { weight, .. }) if weight != self.expected_weight => {
                Err(format!("{name} found a forest of the wrong weight in {graph}").into())
            }
            outcome => Ok(outcome),
        }
    }
}

pub(crate) fn measure(options: &Options, common: &Common) -> Result<Part> {
    let mut part = Part::default();
    part.warn(too_many_workers(common.workers(), Config::new().parallelism()));
    explain(&mut part, common);
    let columns = "problem,graph,edges,answers,approach,status,median_s,min_s,max_s,peak_mib";
    let mut table = Table::new("times", "From edges in memory to the last answer", columns);
    let (mut traces, mut trace_plots) = (Traces::new(), Vec::new());
    for problem in Problem::ALL {
        let is_chosen =
            |name| options.graphs.is_empty() || options.graphs.iter().any(|n| n == name);
        let datasets =
            DATASETS.iter().filter(|each| each.problem == problem && is_chosen(each.name));
        let graphs = datasets.map(|dataset| dataset.load(options.data.as_deref(), common.size()));
        let graphs = graphs.collect::<Result<Vec<_>>>()?;
        let approaches = problem.approaches();
        let y = Axis::names("", graphs.iter().rev().map(|graph| &graph.label));
        let title = problem.title();
        let mut plot = Plot::new(&title, Axis::log("seconds"), y, Style::Dots)
            .with_series(approaches.iter().map(|approach| approach.name()))
            .with_palette(Approach::names());

        for (graph, y) in iter::zip(&graphs, (0..graphs.len()).rev()) {
            eprintln!("{}", graph.origin);
            part.note(&graph.origin);
            part.subjects.push(graph.label.clone());
            let bench = Bench::new(graph, problem, options, common)?;
            let run = |&approach: &Approach| bench.run(approach, false);
            let outcomes = interleave(&graph.label, approaches, common.runs(), run)?;
            let what = (problem.name(), &graph.label, graph.edges.len(), bench.expected);
            for (approach, outcome) in iter::zip(approaches, &outcomes) {
                let runs = outcome.iter().flatten();
                let time = table.sum_up(runs.clone().map(|run| run.seconds));
                let peak = runs.filter_map(|run| run.peak_mib).reduce(f64::max);
                row!(table, what, approach.name(), status(outcome), time.cells(), peak);
                plot.add_runs(approach.name(), y as f64, time);
            }
            if problem != Problem::Forests && bench.expected <= MOST_TRACED_ANSWERS {
                let mut traced = Vec::new();
                for (&approach, outcome) in iter::zip(approaches, outcomes) {
                    let run =
                        outcome.map_or_else(|it| Ok(Err(it)), |_| bench.run(approach, true))?;
                    traced.push((approach.name().into(), run.map(|finished| finished.times)));
                }
                let plot = traces.add(&graph.label, problem.answers(), &traced, 0.0)?;
                let plot = plot.with_palette(Approach::names());
                trace_plots.push((format!("trace-{}", graph.label), plot));
            }
        }
        part.plot(problem.name(), plot);
    }
    trace_plots.into_iter().for_each(|(name, plot)| part.plot(&name, plot));
    part.table(table);
    published::tables().into_iter().for_each(|table| part.table(table));
    traces.finish(&mut part);
    Ok(part)
}

fn explain(part: &mut Part, common: &Common) {
    part.note(format!(
        "{} runs of each case on {} workers, each in a new process. Reading the graph and dropping \
         repeated edges are not timed. Every count is compared with the sequential program's.",
        common.runs(),
        common.workers()
    ));
    part.note(
        "Only the streams are incremental in their input. No component is final before the input \
         ends, and no cycle is found before every edge has been read once. A trace of those shows \
         only how the answers are spread over the time after that.",
    );
    part.note(format!(
        "A trace is of one more run. In it an answer is one component, listed cycle or forest of a stream. A graph with over \
         {MOST_TRACED_ANSWERS} of them has no trace. dief@t is taken at the last answer of the \
         slowest approach that finished, and dief@k at the last answer. dief@k counts from an \
         approach's own first answer, so it is 0 for one that gives them all at once."
    ));
}
