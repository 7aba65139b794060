//! The jobs on graphs, and their inputs.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::{Graph, Runner, bitriangles, components, forest, generate, triangles};
use dynpipe_formats::{Column, Edge, Flags, Input, Options};
use tempfile::TempPath;

use super::algos::{self, Call};
use crate::measure::options::scaled;
use crate::{Job, Result, Trial};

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
enum GraphProblem {
    Components,
    Triangles,
    Forest,
    Bitriangles,
}

pub(super) fn jobs(flags: &GraphFlags) -> [Job; 4] {
    let job = |name, problem| {
        let flags = flags.clone();
        algos::job(name, move |size| prepare(problem, &flags, size))
    };
    [
        job("components", GraphProblem::Components),
        job("triangles", GraphProblem::Triangles),
        job("forest", GraphProblem::Forest).only_on_request(),
        job("bitriangles", GraphProblem::Bitriangles).only_on_request(),
    ]
}

fn prepare(
    problem: GraphProblem,
    flags: &GraphFlags,
    size: f64,
) -> Result<(String, Call<(u128, u64)>)> {
    let (options, path) = (flags.reading.options(), flags.graph.clone());
    let options = match problem {
        GraphProblem::Forest => {
            flags.weight.iter().cloned().fold(options.weighted(true), Options::weight_column)
        }
        GraphProblem::Bitriangles => options.bipartite(true),
        GraphProblem::Components | GraphProblem::Triangles => options,
    };
    let mut title = path.display().to_string();
    // Counting bitriangles takes far longer than the other jobs on as many edges.
    let size = if problem == GraphProblem::Bitriangles { size / 64.0 } else { size };
    let prefix = if title == "names" { "user_" } else { "" };
    let save = |edges| save(edges, prefix, problem == GraphProblem::Forest);
    let (generated, count) = generate(&title, size).map(save).transpose()?.unzip();
    title.extend(count.map(|count| format!(" with {count} edges")));
    title.extend(flags.reading.describe().iter().map(|flag| format!(" {flag}")));
    let call = move |_: &mut Trial, runner: &mut Runner| {
        let graph = Graph::read([Input::path(generated.as_deref().unwrap_or(&path))], &options)?;
        Ok(match problem {
            GraphProblem::Components => {
                components::find(graph, runner).map(|all| (all.count().into(), all.largest()))
            }
            GraphProblem::Triangles => {
                triangles::count(graph, runner).map(|all| (all.count().into(), all.edges()))
            }
            GraphProblem::Forest => forest::minimum(graph, runner)
                .map(|all| (all.edge_count().into(), all.weight().to_bits())),
            GraphProblem::Bitriangles => {
                bitriangles::count(graph, runner).map(|all| (all.count(), all.edges()))
            }
        }?)
    };
    Ok((title, Box::new(call)))
}

/// Gives a file and its count of edges. Workers read one in parallel, while one stage copies text from memory.
fn save(edges: impl Iterator<Item = Edge>, prefix: &str, weighs: bool) -> Result<(TempPath, u64)> {
    let (file, path) = tempfile::NamedTempFile::with_suffix(".txt")?.into_parts();
    let (mut text, mut count, mut random) = (BufWriter::new(file), 0, fastrand::Rng::with_seed(1));
    for [a, b] in edges {
        write!(text, "{prefix}{a} {prefix}{b}")?;
        if weighs { writeln!(text, " {}", random.u32(..1_000_000)) } else { writeln!(text) }?;
        count += 1;
    }
    // Now, or the system would write it out during the runs.
    text.into_inner()?.sync_all()?;
    Ok((path, count))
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
