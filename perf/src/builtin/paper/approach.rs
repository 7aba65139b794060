//! The programs that are compared, each from edges in memory to its answers.

use std::iter;

use dynpipe::{Config, Mark, Pipeline, Token, layers};
use dynpipe_algos::components::paper::{Message, Seeds};
use dynpipe_algos::triangles::paper::{Appointer, Found};
use dynpipe_algos::triangles::{self, Query};
use dynpipe_algos::{Method, Runner, bitriangles, components};
use dynpipe_formats::Edge;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::datasets::DATASETS;
use super::forests::{self, Capacity};
use super::kruskal::Solver;
use super::mapreduce;
use crate::{Result, ThreadPerFilter};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Problem {
    Triangles,
    Components,
    Bitriangles,
    Forests,
    /// A forest after each operation of a stream.
    Streams,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Approach {
    Threads,
    Engine,
    Tuned,
    Sequential,
    MapReduce,
    DpKruskal(Capacity),
    Solver(Solver),
}

impl Problem {
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// What its answers are, in the plural.
    pub(super) fn answers(self) -> String {
        match self {
            Self::Forests => "edges of the forest".into(),
            Self::Streams => "forests".into(),
            _ => self.name(),
        }
    }

    pub(super) fn title(self) -> String {
        match self {
            Self::Forests => "Time to find a minimum spanning forest".into(),
            Self::Streams => "Time to find a forest after each operation of a stream".into(),
            _ => format!("Time to count {}", self.name()),
        }
    }

    pub(super) fn approaches(self) -> &'static [Approach] {
        use Approach::{DpKruskal, Engine, MapReduce, Sequential, Threads, Tuned};
        match self {
            Self::Triangles => &[Threads, Engine, Tuned, Sequential, MapReduce],
            Self::Components => &[Threads, Engine, Tuned, Sequential],
            Self::Bitriangles => &[Engine, Tuned, Sequential],
            Self::Forests | Self::Streams => &[
                DpKruskal(Capacity::Ten),
                DpKruskal(Capacity::Log),
                DpKruskal(Capacity::Root),
                Tuned,
                Sequential,
                Approach::Solver(Solver::Kruskal),
                Approach::Solver(Solver::FilterKruskal),
            ],
        }
    }
}

impl Approach {
    /// Each once. The sequential program is first, as in the other experiments.
    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        let all = DATASETS.iter().flat_map(|dataset| dataset.problem.approaches());
        iter::once(&Self::Sequential).chain(all).map(|approach| approach.name()).unique()
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Threads => "paper on threads",
            Self::Engine => "paper on the engine",
            Self::Tuned => "tuned pipe",
            Self::Sequential => "sequential",
            Self::MapReduce => "MapReduce",
            Self::DpKruskal(Capacity::Ten) => "DP_Kruskal F = 10",
            Self::DpKruskal(Capacity::Log) => "DP_Kruskal F = log n",
            Self::DpKruskal(Capacity::Root) => "DP_Kruskal F = √n",
            Self::Solver(Solver::Kruskal) => "Kruskal",
            Self::Solver(Solver::FilterKruskal) => "Filter-Kruskal",
        }
    }
}

/// One run of one program.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Trial {
    pub(super) problem: Problem,
    pub(super) approach: Approach,
    pub(super) workers: usize,
    pub(super) most_threads: usize,
    /// Whether every answer is given on its own, to be timed.
    pub(super) is_traced: bool,
}

impl Trial {
    /// Tells `found` how many answers have just become known. Gives the weight of all forests found.
    pub(super) fn run(self, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<u64> {
        match self.problem {
            Problem::Components => self.components(edges, found).map(|()| 0),
            Problem::Triangles => self.triangles(edges, found).map(|()| 0),
            Problem::Bitriangles => self.bitriangles(edges, found).map(|()| 0),
            Problem::Forests => forests::one(self, edges, found),
            Problem::Streams => forests::each(self, edges, found),
        }
    }

    fn components(self, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<()> {
        match self.approach {
            Approach::Threads => {
                let messages = edges.iter().map(|&edge| Token::Item(Message::from(edge)));
                let ends = [0, 1].map(|channel| Token::Mark(Mark::Channel(channel)));
                self.threads().run(Seeds, messages.chain(ends), |_| found(1))?;
            }
            Approach::Engine => {
                let pipeline = components::paper::pipeline().config(self.config());
                pipeline.run(edges.iter().copied(), |sets| sets.for_each(|_| found(1)))?;
            }
            _ => found(components::find(edges, &mut self.runner())?.count()),
        }
        Ok(())
    }

    fn triangles(self, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<()> {
        let appointer = Appointer::new(self.is_traced);
        let number = |result| if let Found::Count(count) = result { count } else { 1 };
        match self.approach {
            Approach::Threads => {
                let round =
                    edges.iter().map(|&edge| Token::Item(edge)).chain([Token::Mark(Mark::Round)]);
                let rounds = iter::repeat_n(round, 2).flatten();
                self.threads().run(appointer, rounds, |result| found(number(result)))?;
            }
            Approach::Engine => {
                let pipeline =
                    Pipeline::new(layers::rounds(2)).then(appointer).config(self.config());
                pipeline
                    .run(edges.iter().copied(), |results| results.map(number).for_each(found))?;
            }
            Approach::MapReduce => mapreduce::triangles(edges, self.workers, found),
            _ if self.is_traced => {
                Query::new().list(|_| one_more(found)).run(edges, &mut self.runner())?;
            }
            _ => found(triangles::count(edges, &mut self.runner())?.count()),
        }
        Ok(())
    }

    fn bitriangles(self, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<()> {
        if self.is_traced {
            bitriangles::Query::new().list(|_| one_more(found)).run(edges, &mut self.runner())?;
        } else {
            found(bitriangles::count(edges, &mut self.runner())?.count().try_into()?);
        }
        Ok(())
    }

    fn threads(self) -> ThreadPerFilter {
        ThreadPerFilter::new().most_filters(self.most_threads)
    }

    pub(super) fn config(self) -> Config {
        Config::new().workers(self.workers)
    }

    pub(super) fn runner(self) -> Runner {
        let method = match self.approach {
            Approach::Tuned => Method::Pipe,
            Approach::Engine => Method::Paper,
            _ => Method::Sequential,
        };
        Runner::new(method).config(self.config())
    }
}

/// For a query that lists its answers.
fn one_more<E>(found: &mut dyn FnMut(u64)) -> std::result::Result<(), E> {
    found(1);
    Ok(())
}
