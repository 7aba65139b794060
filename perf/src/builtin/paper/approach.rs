//! The problems, the approaches to each, and the settings of one run.

use dynpipe::Config;
use dynpipe_algos::{Method, Runner};
use serde::{Deserialize, Serialize};

use super::kruskal::Solver;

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

/// How many roots a filter of DP_Kruskal may own, in a graph of n vertices.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Capacity {
    Ten,
    Log,
    Root,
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
pub(super) struct PaperRun {
    pub(super) problem: Problem,
    pub(super) approach: Approach,
    pub(super) workers: usize,
    pub(super) most_threads: usize,
    /// Whether every answer is given on its own, to be timed.
    pub(super) is_traced: bool,
}

impl PaperRun {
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
