//! The experiments of the Dynamic Pipeline literature.

mod approach;
mod child;
mod datasets;
mod forests;
mod kruskal;
mod mapreduce;
mod programs;
mod published;

use std::iter;
use std::path::PathBuf;

pub(crate) use child::serve_trial;
use clap::Args;
use clap::builder::PossibleValuesParser;
use dynpipe::Config;

use self::approach::{Approach, PaperRun, Problem};
use self::child::{ChildLimits, Finished};
use self::datasets::{DATASETS, Loaded};
use super::traces::Traces;
use crate::Result;
use crate::measure::options::{Common, too_many_workers};
use crate::measure::report::{Axis, Plot, ReportPart, ReportTable, Style, row};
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

/// Runs a trial in a process of its own. It must give the `expected` count of answers, and their weight.
fn check(
    trial: PaperRun,
    graph: &Loaded,
    limits: ChildLimits,
    expected: (u64, u64),
) -> Result<Limited<Finished>> {
    let (name, label, (count, weight)) = (trial.approach.name(), &graph.label, expected);
    match child::run(trial, &graph.edges, limits)? {
        Ok(Finished { answers, .. }) if answers != count => {
            Err(format!("{name} found {answers} answers in {label}, and not {count}").into())
        }
        Ok(finished) if finished.weight != weight => {
            Err(format!("{name} found a forest of the wrong weight in {label}").into())
        }
        outcome => Ok(outcome),
    }
}

pub(crate) fn measure(options: &Options, common: &Common) -> Result<ReportPart> {
    let mut part = ReportPart::default();
    part.warn(too_many_workers(common.workers(), Config::new().parallelism()));
    explain(&mut part, common);
    let columns = "problem,graph,edges,answers,approach,status,median_s,min_s,max_s,peak_mib";
    let mut table = ReportTable::new("times", "From edges in memory to the last answer", columns);
    let (mut traces, mut trace_plots) = (Traces::new(), Vec::new());
    let mut chosen = Vec::from(DATASETS);
    chosen.retain(|it| options.graphs.is_empty() || options.graphs.contains(&it.name.into()));
    let limits = ChildLimits { time: common.time_limit(), memory_mib: options.memory_limit };
    let (workers, most_threads) = (common.workers(), options.thread_limit);
    for datasets in chosen.chunk_by(|a, b| a.problem == b.problem) {
        let problem = datasets[0].problem;
        let trial =
            |approach, is_traced| PaperRun { problem, approach, workers, most_threads, is_traced };
        let graphs = datasets.iter().map(|it| it.load(options.data.as_deref(), common.size()));
        let graphs = graphs.collect::<Result<Vec<_>>>()?;
        let approaches = problem.approaches();
        let y = Axis::names("", graphs.iter().rev().map(|graph| &graph.label));
        let mut plot = Plot::new(&problem.title(), Axis::log("seconds"), y, Style::Dots)
            .with_series(Approach::names());

        for (graph, y) in iter::zip(&graphs, (0..graphs.len()).rev()) {
            eprintln!("{}", graph.origin);
            part.note(&graph.origin);
            part.subjects.push(graph.label.clone());
            let (sequential, mut answers) = (trial(Approach::Sequential, false), 0);
            let weight = sequential.run(&graph.edges, &mut |count| answers += count)?;
            let run = |trial| check(trial, graph, limits, (answers, weight));
            let timed = |&approach: &Approach| run(trial(approach, false));
            let outcomes = interleave(&graph.label, approaches, common.runs(), timed)?;
            let what = (problem.name(), &graph.label, graph.edges.len(), answers);
            for (approach, outcome) in iter::zip(approaches, &outcomes) {
                let runs = outcome.iter().flatten();
                let time = table.sum_up(runs.clone().map(|run| run.seconds));
                let peak = runs.filter_map(|run| run.peak_mib).reduce(f64::max);
                row!(table, what, approach.name(), status(outcome), time.cells(), peak);
                plot.add_runs(approach.name(), y as f64, time);
            }
            if problem != Problem::Forests && answers <= MOST_TRACED_ANSWERS {
                let mut traced = Vec::new();
                for (&approach, outcome) in iter::zip(approaches, outcomes) {
                    let run =
                        outcome.map_or_else(|it| Ok(Err(it)), |_| run(trial(approach, true)))?;
                    traced.push((approach.name().into(), run.map(|finished| finished.times)));
                }
                let plot = traces.add(&graph.label, &problem.answers(), &traced, 0.0)?;
                let plot = plot.with_series(Approach::names());
                trace_plots.push((format!("trace-{}", graph.label), plot));
            }
        }
        part.plot(&problem.name(), plot);
    }
    trace_plots.into_iter().for_each(|(name, plot)| part.plot(&name, plot));
    part.table(table);
    published::tables().into_iter().for_each(|table| part.table(table));
    traces.finish(&mut part);
    Ok(part)
}

fn explain(part: &mut ReportPart, common: &Common) {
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
