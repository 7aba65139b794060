//! The triangles of a graph, however they were found.

use std::{fmt, io};

use dynpipe_formats::write::{Field, Table};
use dynpipe_formats::{Name, Report};
use serde::{Deserialize, Serialize};

use crate::graph::{Vertex, Vertices};
use crate::{Error, Runner};

/// The triangles that have been found: their number, and that of each id if it was asked for.
#[derive(Default)]
pub(super) struct TriangleCounts {
    pub(super) count: u64,
    pub(super) per_vertex: Option<Vec<u64>>,
}

impl TriangleCounts {
    pub(super) fn new(per_vertex: bool, id_bound: usize) -> Self {
        Self { count: 0, per_vertex: per_vertex.then(|| vec![0; id_bound]) }
    }

    #[inline]
    pub(super) fn add_triangle(&mut self, corners: [u32; 3]) {
        self.count += 1;
        if let Some(per_vertex) = &mut self.per_vertex {
            corners.iter().for_each(|&id| per_vertex[id as usize] += 1);
        }
    }
}

/// The sum of some degrees, and of their squares.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Sums {
    pub(super) degrees: u64,
    pub(super) squares: u128,
}

impl Sums {
    pub(super) fn of(degrees: impl Iterator<Item = u32>) -> Self {
        degrees.map(u64::from).fold(Self::default(), |mut sums, degree| {
            sums.add(Self { degrees: degree, squares: degree.pow(2).into() });
            sums
        })
    }

    pub(super) fn add(&mut self, other: Self) {
        self.degrees += other.degrees;
        self.squares += other.squares;
    }

    pub(super) fn edges(self) -> u64 {
        self.degrees / 2
    }

    pub(super) fn transitivity(self, triangles: u64) -> f64 {
        let wedges = (self.squares - u128::from(self.degrees)) / 2;
        3.0 * triangles as f64 / wedges.max(1) as f64
    }
}

/// What is known about the triangles of a graph.
pub struct Triangles {
    vertices: Vertices,
    count: u64,
    sums: Sums,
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
    /// The number of its neighbours.
    pub degree: u64,
}

impl Triangles {
    /// The `degrees` count distinct neighbours, by id.
    pub(super) fn new(
        vertices: Vertices,
        counts: TriangleCounts,
        sums: Sums,
        degrees: Vec<u32>,
    ) -> Self {
        let per_vertex = counts.per_vertex.map(|triangles| (triangles, degrees));
        Self { vertices, count: counts.count, sums, per_vertex }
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
        self.sums.edges()
    }

    /// The share of the paths of two edges that a third one closes, or 0 if there is no such path.
    pub fn transitivity(&self) -> f64 {
        self.sums.transitivity(self.count)
    }

    /// The mean of every vertex's [clustering](VertexTriangles::clustering), as NetworkX defines it,
    /// if the query [asked](super::Query::per_vertex) for those. It is 0 without vertices.
    pub fn average_clustering(&self) -> Option<f64> {
        // In fixed point, so that the sum does not depend on the order of the ids.
        const ONE: f64 = (1u128 << 90) as f64;
        let (triangles, degrees) = self.per_vertex.as_ref()?;
        let parts = triangles.iter().zip(degrees).filter(|(triangles, _)| **triangles > 0);
        let sum: u128 =
            parts.map(|(&triangles, &degree)| (clustering(triangles, degree) * ONE) as u128).sum();
        Some(sum as f64 / ONE / self.vertices().max(1) as f64)
    }

    /// Whether every vertex has a [side](Name::side).
    pub fn is_bipartite(&self) -> bool {
        self.vertices.is_bipartite()
    }

    /// How the input was read.
    pub fn report(&self) -> &Report {
        self.vertices.naming.report()
    }

    /// Every vertex in order, if the query [asked](super::Query::per_vertex) for them.
    pub fn per_vertex(&self) -> Option<impl Iterator<Item = VertexTriangles<'_>>> {
        self.per_vertex.as_ref()?;
        let vertices = self.vertices.merge_declared(self.vertices.sorted_ids());
        Some(vertices.map(|vertex| self.part_of(vertex)))
    }

    /// Writes [every vertex](Self::per_vertex) as the columns `vertex`, `triangles`, `clustering`,
    /// `side` if there are sides, and `degree`. The runner's workers sort and format the rows.
    ///
    /// # Errors
    ///
    /// If the query did not ask for them, a write fails, or the job is cancelled.
    pub fn write_per_vertex(
        &self,
        table: &mut Table<'_>,
        runner: &mut Runner,
    ) -> Result<(), Error> {
        use Field::{Count, Name, Number, Side};
        if self.per_vertex.is_none() {
            return Err(
                io::Error::other("the query did not ask for each vertex's triangles").into()
            );
        }
        let fields = [
            Name("vertex"),
            Count("triangles"),
            Number("clustering"),
            Side("side"),
            Count("degree"),
        ];
        let format = table.begin(&fields, self.vertices.naming.naming())?;
        let render = |vertex: Vertex<'_>, text: &mut Vec<u8>| {
            let VertexTriangles { name, triangles, clustering, degree } = self.part_of(vertex);
            format
                .row(text)
                .name(name)
                .count(triangles)
                .number(clustering)
                .side(name)
                .count(degree)
                .end();
        };
        runner.job(self.vertices.bytes(), |job| {
            let vertices = self.vertices.merge_declared(self.vertices.sort_ids(job)?);
            job.write_rows(vertices, &render, table)
        })
    }

    fn part_of<'a>(&'a self, vertex: Vertex<'a>) -> VertexTriangles<'a> {
        let known = self.per_vertex.as_ref().zip(vertex.id());
        let (triangles, degree) = known.map_or((0, 0), |((triangles, degrees), id)| {
            (triangles[id as usize], degrees[id as usize])
        });
        let clustering = clustering(triangles, degree);
        VertexTriangles {
            name: self.vertices.name(vertex),
            triangles,
            clustering,
            degree: degree.into(),
        }
    }
}

fn clustering(triangles: u64, degree: u32) -> f64 {
    let pairs = u64::from(degree) * u64::from(degree.wrapping_sub(1)) / 2;
    triangles as f64 / pairs.max(1) as f64
}

impl fmt::Debug for Triangles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Triangles")
            .field("count", &self.count)
            .field("vertices", &self.vertices())
            .field("edges", &self.sums.edges())
            .finish_non_exhaustive()
    }
}
