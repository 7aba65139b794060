//! The jobs that `scale`, `life` and `flamegraph` run, and their inputs.

use std::hash::Hash;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use dynpipe::{Config, ErrorKind, Pipeline, Stats, TraceEvent, key};
use dynpipe_algos::{Error, Graph, Method, Runner, components, dedup, generate, sort, triangles};
use dynpipe_formats::{Edge, Input, Options};

use crate::options::{Common, scaled};
use crate::runs::{Limit, Limited};
use crate::{Result, primes};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Job {
    Components,
    Triangles,
    Dedup,
    Sort,
    Primes,
}

#[derive(Clone, Copy, ValueEnum)]
enum Program {
    Pipe,
    Paper,
    Sequential,
}

/// The name that the command line has for a value.
pub(crate) fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

#[derive(Args)]
pub(crate) struct GraphOption {
    /// For the graph jobs: kron, uniform, grid, dense, or a file
    #[arg(long, default_value = "kron")]
    graph: PathBuf,
}

/// One job by one method.
#[derive(Args)]
pub(crate) struct Choice {
    /// What to run
    #[arg(long, default_value = "primes")]
    job: Job,
    /// Which of its programs
    #[arg(long, default_value = "pipe")]
    method: Program,
    #[command(flatten)]
    graph: GraphOption,
}

impl Choice {
    pub(crate) fn prepare(&self, common: &Common) -> Result<(Workload, Method)> {
        let method = match self.method {
            Program::Pipe => Method::Pipe,
            Program::Paper => Method::Paper,
            Program::Sequential => Method::Sequential,
        };
        Ok((Workload::prepare(self.job, &self.graph, common)?, method))
    }
}

enum Data {
    File(PathBuf),
    Text(Vec<u8>),
    Numbers(Vec<u64>),
    Below(u32),
}

/// A job with its input, and the answer that the sequential program gives.
pub(crate) struct Workload {
    pub(crate) title: String,
    job: Job,
    data: Data,
    expected: u64,
    time_limit: Duration,
}

pub(crate) struct Measured {
    pub(crate) seconds: f64,
    pub(crate) stats: Stats,
    pub(crate) trace: Vec<TraceEvent>,
    /// A hash of the answer.
    answer: u64,
}

impl Workload {
    pub(crate) fn prepare(job: Job, graph: &GraphOption, common: &Common) -> Result<Self> {
        let size = common.size();
        let (input, data) = match job {
            Job::Components | Job::Triangles => graph_input(&graph.graph, size)?,
            Job::Dedup | Job::Sort => {
                let (count, mut rng) = (scaled(20_000_000, size), fastrand::Rng::with_seed(1));
                let numbers = (0..count).map(|_| rng.u64(..count.div_ceil(10))).collect();
                (format!("{count} numbers"), Data::Numbers(numbers))
            }
            // The work grows about as the square of the bound.
            Job::Primes => {
                let bound = scaled(300_000, size.sqrt());
                (format!("numbers below {bound}"), Data::Below(bound as u32))
            }
        };
        let title = format!("{} of {input}", name_of(job));
        let mut workload = Self { title, job, data, expected: 0, time_limit: common.time_limit() };
        workload.expected = workload.execute(Method::Sequential, Config::new())?.answer;
        Ok(workload)
    }

    /// Runs it once, and checks the answer. The time limit applies to each of the job's pipelines.
    pub(crate) fn run(&self, method: Method, config: Config) -> Result<Limited<Measured>> {
        match self.execute(method, config.timeout(self.time_limit)) {
            Ok(measured) if measured.answer == self.expected => Ok(Ok(measured)),
            Ok(_) => {
                Err(format!("{}: the answer differs from the sequential one", self.title).into())
            }
            Err(Error::Engine(error)) if error.kind() == ErrorKind::TimedOut => {
                Ok(Err(Limit::Time(self.time_limit)))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// For an experiment that has nothing to show without this one run.
    pub(crate) fn run_to_end(&self, method: Method, config: Config) -> Result<Measured> {
        let advice = "lower --size or raise --time-limit";
        Ok(self
            .run(method, config)?
            .map_err(|limit| format!("{}: {limit}; {advice}", self.title))?)
    }

    fn execute(&self, method: Method, config: Config) -> std::result::Result<Measured, Error> {
        let mut runner = Runner::new(method).config(config.clone());
        let on_graph = |graph: Graph<'_>, runner: &mut Runner| match self.job {
            Job::Components => {
                components::find(graph, runner).map(|all| [all.count(), all.largest()])
            }
            _ => triangles::count(graph, runner).map(|all| [all.count(), all.edges()]),
        };
        let (seconds, answer) = match &self.data {
            Data::File(path) => timed(|| on_graph(Graph::open(path)?, &mut runner))?,
            Data::Text(text) => timed(|| {
                let graph = Graph::read([Input::bytes("graph.txt", text)], &Options::default())?;
                on_graph(graph, &mut runner)
            })?,
            Data::Numbers(numbers) if self.job == Job::Sort => {
                let numbers = numbers.clone();
                timed(|| sort::by(numbers, u64::cmp, &mut runner))?
            }
            Data::Numbers(numbers) => {
                timed(|| dedup::distinct(numbers.iter().copied(), &mut runner))?
            }
            Data::Below(bound) if method == Method::Sequential => {
                timed(|| Ok(primes::sequential(*bound)))?
            }
            Data::Below(bound) => return sieve(*bound, config),
        };
        Ok(Measured {
            seconds,
            answer,
            stats: runner.stats().clone(),
            trace: runner.trace().into(),
        })
    }
}

fn timed<T: Hash>(
    work: impl FnOnce() -> std::result::Result<T, Error>,
) -> std::result::Result<(f64, u64), Error> {
    let began = Instant::now();
    let answer = work()?;
    Ok((began.elapsed().as_secs_f64(), key(&answer)))
}

fn sieve(bound: u32, config: Config) -> std::result::Result<Measured, Error> {
    let mut control = None;
    let (seconds, answer) = timed(|| {
        Ok(Pipeline::new(primes::Primes).config(config).run(2..bound, |primes| {
            control = Some(primes.control());
            primes.collect::<Vec<_>>()
        })?)
    })?;
    let (stats, trace) =
        control.map(|control| (control.stats(), control.trace())).unwrap_or_default();
    Ok(Measured { seconds, answer, stats, trace })
}

/// A generated graph becomes text in memory, so that parsing is part of the job and the disk is not.
fn graph_input(graph: &Path, size: f64) -> Result<(String, Data)> {
    let (lines, side) = (scaled(1 << 24, size), |full| scaled(full, size.sqrt()));
    let edges: Box<dyn Iterator<Item = Edge>> = match graph.to_str() {
        Some("kron") => Box::new(generate::kron((lines / 16).max(2).ilog2(), lines, 1)),
        Some("uniform") => Box::new(generate::uniform(lines.div_ceil(8) as u32, lines, 1)),
        Some("grid") => Box::new(generate::grid([side(2500) as u16; 2], 0.65, 0.05, 1)),
        Some("dense") => Box::new(generate::gnp(side(3000) as u32, 0.5, 1)),
        _ => return Ok((graph.display().to_string(), Data::File(graph.into()))),
    };
    let (mut text, mut count) = (Vec::new(), 0);
    for [a, b] in edges {
        writeln!(text, "{a} {b}")?;
        count += 1;
    }
    Ok((format!("{} with {count} edges", graph.display()), Data::Text(text)))
}
