//! The triangles of a graph, however they were found.

use std::{fmt, io};

use dynpipe_formats::{Name, Report};

use super::{Listener, Query};
use crate::graph::{Naming, Vertices};

/// Takes in what is found, by id, and does with it what the query asks.
pub(super) struct Tally<'a> {
    pub(super) count: u64,
    pub(super) per_vertex: Option<Vec<u64>>,
    list: Option<Listener<'a>>,
    naming: &'a Naming,
}

/// The count, and that of each id if it was asked for.
pub(super) type Counts = (u64, Option<Vec<u64>>);

impl<'a> Tally<'a> {
    pub(super) fn new(query: Query<'a>, naming: &'a Naming, id_bound: usize) -> Self {
        let per_vertex = query.per_vertex.then(|| vec![0; id_bound]);
        Self { count: 0, per_vertex, list: query.list, naming }
    }

    pub(super) fn lists(&self) -> bool {
        self.list.is_some()
    }

    #[inline]
    pub(super) fn add_triangle(&mut self, corners: [u32; 3]) -> io::Result<()> {
        self.count += 1;
        if let Some(per_vertex) = &mut self.per_vertex {
            corners.iter().for_each(|&id| per_vertex[id as usize] += 1);
        }
        let Some(take) = &mut self.list else { return Ok(()) };
        let mut names = corners.map(|id| self.naming.name(id));
        names.sort_unstable();
        take(names)
    }

    pub(super) fn finish(self) -> Counts {
        (self.count, self.per_vertex)
    }
}

/// What is known about the triangles of a graph.
pub struct Triangles {
    vertices: Vertices,
    count: u64,
    edges: u64,
    wedges: u128,
    /// The triangles and the degree of each id.
    per_vertex: Option<(Vec<u64>, Vec<u32>)>,
}

/// One vertex's part in the triangles.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct VertexTriangles<'a> {
    /// The vertex.
    pub name: Name<'a>,
    /// The triangles that it is a corner of.
    pub triangles: u64,
    /// The share of the pairs of its neighbours that are joined, or 0 if there is no pair.
    pub clustering: f64,
}

impl Triangles {
    /// The `degrees` count distinct neighbours, by id.
    pub(super) fn new(vertices: Vertices, (count, per_vertex): Counts, degrees: Vec<u32>) -> Self {
        let (ends, wedges) = degrees.iter().fold((0, 0), |(ends, wedges), &degree| {
            (ends + u64::from(degree), wedges + u128::from(pairs(degree)))
        });
        let per_vertex = per_vertex.map(|triangles| (triangles, degrees));
        Self { vertices, count, edges: ends / 2, wedges, per_vertex }
    }

    /// The number of triangles.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The number of vertices.
    pub fn vertices(&self) -> u64 {
        self.vertices.count
    }

    /// The number of distinct edges, loops aside.
    pub fn edges(&self) -> u64 {
        self.edges
    }

    /// The share of the paths of two edges that a third one closes, or 0 if there is no such path.
    pub fn transitivity(&self) -> f64 {
        3.0 * self.count as f64 / self.wedges.max(1) as f64
    }

    /// Whether every vertex has a [side](Name::side).
    pub fn is_bipartite(&self) -> bool {
        self.vertices.is_bipartite()
    }

    /// How the input was read.
    pub fn report(&self) -> &Report {
        &self.vertices.naming.report
    }

    /// Every vertex in order, if the query [asked](Query::per_vertex) for them.
    pub fn per_vertex(&self) -> Option<impl Iterator<Item = VertexTriangles<'_>>> {
        let (triangles, degrees) = self.per_vertex.as_ref()?;
        Some(self.vertices.merge_declared(self.vertices.sorted_ids()).map(|(name, id)| {
            let (triangles, degree) =
                id.map_or((0, 0), |id| (triangles[id as usize], degrees[id as usize]));
            let clustering = triangles as f64 / pairs(degree).max(1) as f64;
            VertexTriangles { name, triangles, clustering }
        }))
    }
}

fn pairs(degree: u32) -> u64 {
    u64::from(degree) * u64::from(degree.wrapping_sub(1)) / 2
}

impl fmt::Debug for Triangles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Triangles")
            .field("count", &self.count)
            .field("vertices", &self.vertices())
            .field("edges", &self.edges)
            .finish_non_exhaustive()
    }
}
