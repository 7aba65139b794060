//! The programs that are compared, each from edges in memory to its answers.

use std::iter;

use dynpipe::{Config, Mark, Pipeline, Token, layers};
use dynpipe_algos::components::paper::{Message, Seeds};
use dynpipe_algos::components::{self};
use dynpipe_algos::triangles::paper::{Appointer, Found};
use dynpipe_algos::triangles::{self, Query};
use dynpipe_algos::{Method, Runner};
use dynpipe_formats::Edge;
use dynpipe_perf::ThreadPerFilter;
use serde::{Deserialize, Serialize};

use super::mapreduce;
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Problem {
    Triangles,
    Components,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Approach {
    Threads,
    Engine,
    Tuned,
    Sequential,
    MapReduce,
}

impl Problem {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Triangles => "triangles",
            Self::Components => "components",
        }
    }

    pub(super) fn approaches(self) -> &'static [Approach] {
        use Approach::{Engine, MapReduce, Sequential, Threads, Tuned};
        match self {
            Self::Triangles => &[Threads, Engine, Tuned, Sequential, MapReduce],
            Self::Components => &[Threads, Engine, Tuned, Sequential],
        }
    }
}

impl Approach {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Threads => "paper on threads",
            Self::Engine => "paper on the engine",
            Self::Tuned => "tuned pipe",
            Self::Sequential => "sequential",
            Self::MapReduce => "MapReduce",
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
    /// Tells `found` how many answers have just become known.
    pub(super) fn run(self, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<()> {
        match self.problem {
            Problem::Components => self.components(edges, found),
            Problem::Triangles => self.triangles(edges, found),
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
                let query = Query::new().list(|_| {
                    found(1);
                    Ok(())
                });
                query.run(edges, &mut self.runner())?;
            }
            _ => found(triangles::count(edges, &mut self.runner())?.count()),
        }
        Ok(())
    }

    fn threads(self) -> ThreadPerFilter {
        ThreadPerFilter::new().most_filters(self.most_threads)
    }

    fn config(self) -> Config {
        Config::new().workers(self.workers)
    }

    fn runner(self) -> Runner {
        let method =
            if self.approach == Approach::Tuned { Method::Pipe } else { Method::Sequential };
        Runner::new(method).config(self.config())
    }
}
