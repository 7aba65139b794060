//! A spanning forest, however it was found.

use std::fmt;
use std::sync::Arc;

use dynpipe_formats::write::{Field, Table};
use dynpipe_formats::{Name, Report};

use super::edge::Weighted;
use super::sum::{Sum, Total};
use crate::bits::Bits;
use crate::graph::{VertexNames, Vertices};
use crate::job::Job;
use crate::{Error, Phase, Runner};

/// The forest is summed in this many parts, each of which takes a bit for every id.
const MOST_SHARES: usize = 16;

/// A spanning tree for each component of a graph.
pub struct Forest {
    vertices: Vertices,
    /// In pieces and in order, with each weight multiplied by `sign`.
    edges: Arc<Vec<Vec<Weighted>>>,
    sign: f64,
    total: Total,
    report: Report,
}

/// An edge of a [`Forest`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ForestEdge<'a> {
    /// The end with the lesser name, or the left one in a bipartite graph.
    pub a: Name<'a>,
    /// The other end.
    pub b: Name<'a>,
    /// The best weight that the input gave it.
    pub weight: f64,
}

impl Forest {
    pub(super) fn new(
        edges: Vec<Vec<Weighted>>,
        mut in_edges: Bits,
        names: VertexNames,
        sign: f64,
        job: &mut Job<'_, '_>,
    ) -> Result<Self, Error> {
        let (edges, shares) = (Arc::new(edges), job.workers.min(MOST_SHARES));
        let pieces = Arc::clone(&edges);
        let survey = move |share| {
            let (mut ends, mut sum) = (Bits::default(), Sum::default());
            for piece in pieces.iter().skip(share).step_by(shares) {
                for edge in piece {
                    edge.ends().into_iter().for_each(|id| ends.insert(id));
                    sum.add(edge.weight());
                }
            }
            (ends, sum)
        };
        let mut sum = Sum::default();
        job.for_each(
            Phase::Spanning,
            0..shares,
            move || survey.clone(),
            |(ends, part)| {
                in_edges.insert_all(&ends);
                sum.merge(&part);
                Ok(())
            },
        )?;
        let total = sum.total().times_sign(sign);
        if !total.value().is_finite() {
            return Err(Error::Query("the sum of the forest's weights is too large".into()));
        }
        let report = names.report().clone();
        Ok(Self { vertices: Vertices::new(names, in_edges), edges, sign, total, report })
    }

    /// The sum of the weights, rounded only once.
    pub fn weight(&self) -> f64 {
        self.total.value()
    }

    /// That sum exactly, if every weight in it is a whole number between −2⁵³ and 2⁵³.
    pub fn whole_weight(&self) -> Option<i128> {
        self.total.whole()
    }

    /// The number of vertices.
    pub fn vertices(&self) -> u64 {
        self.vertices.count
    }

    /// The number of edges in the forest.
    pub fn edge_count(&self) -> u64 {
        self.edges.iter().map(|piece| piece.len() as u64).sum()
    }

    /// The number of trees. An isolated vertex is one.
    pub fn components(&self) -> u64 {
        self.vertices() - self.edge_count()
    }

    /// How the input was read.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The edges from the best weight on, and among equals by the lesser name and then the greater.
    /// That is the order in which single-linkage clustering merges.
    pub fn edges(&self) -> impl Iterator<Item = ForestEdge<'_>> {
        self.edges.iter().flatten().map(|edge| self.named(edge))
    }

    /// Writes [the edges](Self::edges) as the columns `a`, `b` and `weight`. The runner's workers
    /// format the rows.
    ///
    /// # Errors
    ///
    /// If a write fails, or the job is cancelled.
    pub fn write_edges(&self, table: &mut Table<'_>, runner: &mut Runner) -> Result<(), Error> {
        let fields = [Field::Name("a"), Field::Name("b"), Field::Number("weight")];
        let format = table.begin(&fields, self.vertices.naming.naming())?;
        let render = |edge: &Weighted, text: &mut Vec<u8>| {
            let ForestEdge { a, b, weight } = self.named(edge);
            format.row(text).name(a).name(b).number(weight).end();
        };
        let edges = self.edges.iter().flatten();
        runner.job(self.vertices.bytes(), |job| job.write_rows(edges, &render, table))
    }

    fn named(&self, edge: &Weighted) -> ForestEdge<'_> {
        let [a, b] = edge.ends().map(|id| self.vertices.naming.name(id));
        let [a, b] = if (a.side(), a) < (b.side(), b) { [a, b] } else { [b, a] };
        // Adding zero turns −0 into 0.
        ForestEdge { a, b, weight: self.sign * edge.weight() + 0.0 }
    }
}

impl fmt::Debug for Forest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forest")
            .field("weight", &self.weight())
            .field("vertices", &self.vertices())
            .field("edge_count", &self.edge_count())
            .finish_non_exhaustive()
    }
}
