//! Triangles: their count, the count at each vertex, and the list.
//!
//! Vertices are ranked by falling degree, and the *row* of `a` holds its neighbours of better rank.
//! A triangle `c < b < a` is then found exactly once: `b` is in the row of `a`, and `c` in both
//! rows. The ranking keeps every row short, a hub's most of all.
//!
//! | step | module | in lanes |
//! | --- | --- | --- |
//! | count degrees | `degrees` | a share of the edges |
//! | rank the vertices | `rank` | |
//! | point each edge at its better end, and group by the other | `buckets` | a share of the edges |
//! | drop repeats, and pack the rows | `rows` | a share of the buckets |
//! | intersect rows | `walk`, `kernel`, `credit` | a share of the rows |

mod answer;
mod buckets;
mod credit;
mod degrees;
mod kernel;
mod marks;
pub mod paper;
mod rank;
mod row;
mod rows;
mod tuned;
mod walk;

use std::{fmt, io};

pub use answer::{Triangles, VertexTriangles};
use dynpipe_formats::Name;

use self::answer::Tally;
use self::kernel::KERNELS;
use crate::bits::Bits;
use crate::graph::Vertices;
use crate::job::Job;
use crate::lend::lend;
use crate::{Error, Graph, Method, Phase, Runner};

/// Counts the triangles of a graph. [`Query`] asks for more.
///
/// ```
/// use dynpipe_algos::{Runner, triangles};
///
/// let found = triangles::count(&[[1, 2], [2, 3], [3, 1], [3, 4]], &mut Runner::default())?;
/// assert_eq!((found.count(), found.transitivity()), (1, 0.6));
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub fn count<'a>(graph: impl Into<Graph<'a>>, runner: &mut Runner) -> Result<Triangles, Error> {
    Query::new().run(graph, runner)
}

type Listener<'q> = Box<dyn FnMut([Name<'_>; 3]) -> io::Result<()> + 'q>;

/// What to find out about the triangles, beside their number.
///
/// ```
/// use dynpipe_algos::{Runner, triangles::Query};
///
/// let mut listed = Vec::new();
/// let query = Query::new().per_vertex(true).list(|corners| {
///     listed.push(corners.map(|corner| corner.to_string()));
///     Ok(())
/// });
/// let found = query.run(&[[3, 2], [2, 1], [1, 3], [3, 4]], &mut Runner::default())?;
///
/// assert_eq!(listed, [["1", "2", "3"]]);
/// let counts: Vec<_> = found.per_vertex().unwrap().map(|vertex| vertex.triangles).collect();
/// assert_eq!(counts, [1, 1, 1, 0]);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Query<'q> {
    per_vertex: bool,
    list: Option<Listener<'q>>,
}

impl<'q> Query<'q> {
    /// A query for the count alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for [`Triangles::per_vertex`].
    pub fn per_vertex(self, per_vertex: bool) -> Self {
        Self { per_vertex, ..self }
    }

    /// Has the calling thread hand each triangle to `take` as it is found, its corners in the order
    /// of their names. An error from `take` ends the job.
    pub fn list(self, take: impl FnMut([Name<'_>; 3]) -> io::Result<()> + 'q) -> Self {
        Self { list: Some(Box::new(take)), ..self }
    }

    /// Runs the query on a graph.
    pub fn run<'a>(
        self,
        graph: impl Into<Graph<'a>>,
        runner: &mut Runner,
    ) -> Result<Triangles, Error> {
        let graph = graph.into();
        runner.job(graph.bytes(), |job| match job.method() {
            Method::Paper => self.by_paper(graph, job),
            Method::Pipe | Method::Sequential => tuned::run(self, graph, KERNELS[0], job),
        })
    }

    fn by_paper<'j, 'a: 'j>(
        self,
        graph: Graph<'a>,
        job: &mut Job<'_, 'j>,
    ) -> Result<Triangles, Error> {
        let (edges, id_bound, naming) = graph.load(job)?;
        let mut in_edges = Bits::default();
        edges.as_flattened().iter().for_each(|&id| in_edges.insert(id));
        let (mut degrees, degrees_lender) = lend(vec![0; id_bound]);
        let count_degrees = dynpipe::layers::map(move |edge: [u32; 2]| {
            edge.iter().for_each(|&id| degrees[id as usize] += 1);
            edge
        });
        let lists = self.per_vertex || self.list.is_some();
        let pipeline = paper::simple_edges().then(count_degrees).then(paper::two_rounds(lists));
        let mut tally = Tally::new(self, &naming, id_bound);
        job.run_items(Phase::Counting, pipeline, edges.into_iter(), |results| {
            results.try_for_each(|found| match found {
                paper::Found::Triangle(corners) => tally.add_triangle(corners),
                paper::Found::Count(count) => {
                    tally.count += count;
                    Ok(())
                }
            })
        })??;
        let counts = tally.finish();
        Ok(Triangles::new(Vertices::new(naming, in_edges), counts, degrees_lender.take_back()))
    }
}

impl fmt::Debug for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query")
            .field("per_vertex", &self.per_vertex)
            .field("list", &self.list.is_some())
            .finish()
    }
}
