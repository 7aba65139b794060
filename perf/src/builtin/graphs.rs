//! The jobs on graphs, and their inputs.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::{Graph, bitriangles, components, forest, generate, triangles};
use dynpipe_formats::{Column, Edge, Flags, Input, Options};
use tempfile::TempPath;

use super::{PAPER, with_runner};
use crate::measure::options::scaled;
use crate::{Job, Result, Trial, Workload};

#[derive(Args, Clone, Default)]
pub(super) struct GraphFlags {
    /// For the graph jobs: kron, uniform, grid, dense, names, or a file
    #[arg(long, default_value = "kron")]
    graph: PathBuf,
    /// For `forest`, the column of weights in a file
    #[arg(long, value_name = "COLUMN")]
    weight: Option<Column>,
    #[command(flatten)]
    reading: Flags,
}

#[derive(Clone, Copy, PartialEq)]
enum Problem {
    Components,
    Triangles,
    Forest,
    Bitriangles,
}

pub(super) fn jobs(flags: &GraphFlags) -> [Job; 4] {
    let job = |name, problem| {
        let flags = flags.clone();
        let prepare = move |size| OnGraph::new(problem, &flags, size);
        Job::new(name, prepare).method(PAPER).ignore_batch_size()
    };
    [
        job("components", Problem::Components),
        job("triangles", Problem::Triangles),
        job("forest", Problem::Forest).only_on_request(),
        job("bitriangles", Problem::Bitriangles).only_on_request(),
    ]
}

struct OnGraph {
    problem: Problem,
    graph: PathBuf,
    options: Options,
    /// A file, because workers read one in parallel, while one stage copies text from memory.
    generated: Option<TempPath>,
    title: String,
}

impl OnGraph {
    fn new(problem: Problem, flags: &GraphFlags, size: f64) -> Result<Self> {
        let (options, graph) = (flags.reading.options(), flags.graph.clone());
        let options = match problem {
            Problem::Forest => {
                flags.weight.iter().cloned().fold(options.weighted(true), Options::weight_column)
            }
            Problem::Bitriangles => options.bipartite(true),
            Problem::Components | Problem::Triangles => options,
        };
        let mut title = graph.display().to_string();
        // Counting bitriangles takes far longer than the other jobs on as many edges.
        let size = if problem == Problem::Bitriangles { size / 64.0 } else { size };
        let mut generated = None;
        if let Some(edges) = generate(&title, size) {
            let (file, path) = tempfile::NamedTempFile::with_suffix(".txt")?.into_parts();
            let (mut text, mut count) = (BufWriter::new(file), 0);
            let prefix = if title == "names" { "user_" } else { "" };
            let mut weights = (problem == Problem::Forest).then(|| fastrand::Rng::with_seed(1));
            for [a, b] in edges {
                match &mut weights {
                    Some(random) => {
                        writeln!(text, "{prefix}{a} {prefix}{b} {}", random.u32(..1_000_000))?
                    }
                    None => writeln!(text, "{prefix}{a} {prefix}{b}")?,
                }
                count += 1;
            }
            // Now, or the system would write it out during the runs.
            text.into_inner()?.sync_all()?;
            generated = Some(path);
            title += &format!(" with {count} edges");
        }
        title.extend(flags.reading.describe().iter().map(|flag| format!(" {flag}")));
        Ok(Self { problem, graph, options, generated, title })
    }
}

fn generate(name: &str, size: f64) -> Option<Box<dyn Iterator<Item = Edge>>> {
    let (lines, side) = (scaled(1 << 24, size), |full| scaled(full, size.sqrt()));
    Some(match name {
        "kron" | "names" => Box::new(generate::kron((lines / 16).max(2).ilog2(), lines, 1)),
        "uniform" => Box::new(generate::uniform(lines.div_ceil(8) as u32, lines, 1)),
        "grid" => Box::new(generate::grid([side(2500) as u16; 2], 0.65, 0.05, 1)),
        "dense" => Box::new(generate::gnp(side(3000) as u32, 0.5, 1)),
        _ => return None,
    })
}

impl Workload for OnGraph {
    type Answer = (u128, u64);

    fn input(&self) -> String {
        self.title.clone()
    }

    fn sequential(&self, trial: &mut Trial) -> Result<Self::Answer> {
        self.parallel(trial)
    }

    fn parallel(&self, trial: &mut Trial) -> Result<Self::Answer> {
        let input = Input::path(self.generated.as_deref().unwrap_or(&self.graph));
        let graph = Graph::read([input], &self.options)?;
        with_runner(trial, |runner| match self.problem {
            Problem::Components => {
                components::find(graph, runner).map(|all| (all.count().into(), all.largest()))
            }
            Problem::Triangles => {
                triangles::count(graph, runner).map(|all| (all.count().into(), all.edges()))
            }
            Problem::Forest => forest::minimum(graph, runner)
                .map(|all| (all.edge_count().into(), all.weight().to_bits())),
            Problem::Bitriangles => {
                bitriangles::count(graph, runner).map(|all| (all.count(), all.edges()))
            }
        })
    }
}
