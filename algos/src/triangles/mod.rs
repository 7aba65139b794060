//! Triangles: their count, the count at each vertex, and the list.
//!
//! Vertices are ranked by falling degree, and the *row* of `a` holds its neighbours of better rank.
//! A triangle `c < b < a` is then found exactly once: `b` is in the row of `a`, and `c` in both
//! rows. The ranking keeps every row short, a hub's most of all.
//!
//! | step | module | in lanes |
//! | --- | --- | --- |
//! | keep the edges, and drop repeats if there are many | `edges`, `sketch` | a share of the edges |
//! | count degrees | `degrees`, `window` | a share of the edges |
//! | rank the vertices | `rank` | a share of the vertices |
//! | point each edge at its better end, and group by the other | `buckets` | a share of the edges |
//! | drop repeats, and pack the rows | `rows` | a share of the buckets |
//! | intersect rows | `walk`, `short`, `kernel`, `credit` | a share of the rows |
//!
//! A graph that exceeds the runner's [memory](Runner::memory), or lies on several hosts, takes the
//! last three steps for one range of ranks at a time (`divided`).

mod answer;
mod buckets;
mod columns;
mod counter;
mod credit;
mod degrees;
mod divided;
mod edges;
mod given;
mod kernel;
mod list;
mod marks;
pub mod paper;
mod place;
mod rank;
mod row;
mod rows;
mod short;
mod sketch;
mod tuned;
mod walk;
mod window;

use std::{fmt, io};

pub use answer::{Triangles, VertexTriangles};
use dynpipe::Pipe;
use dynpipe_formats::Name;
use dynpipe_formats::write::Table;

use self::answer::{Sums, TriangleCounts};
use self::list::{Each, List, render};
use crate::bits::Bits;
use crate::graph::Vertices;
use crate::job::Job;
use crate::lend::lend;
use crate::{Error, Graph, Method, Phase, Runner};

/// A byte of input takes at least this many times as long as in a job that only reads it.
const WORK_PER_BYTE: u64 = 3;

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
    list: Option<Box<dyn List + 'q>>,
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
    /// of their names. An error from `take` ends the job. The triangles come in another order if the graph
    /// exceeds the runner's [memory](Runner::memory).
    pub fn list(self, take: impl FnMut([Name<'_>; 3]) -> io::Result<()> + 'q) -> Self {
        Self { list: Some(Box::new(Each(take))), ..self }
    }

    /// Like [`list`](Self::list), and in place of it, but writes the columns `a`, `b` and `c`. The
    /// workers format the rows.
    pub fn write_list(self, table: &'q mut Table<'_>) -> Self {
        Self { list: Some(Box::new(table)), ..self }
    }

    /// Runs the query on a graph.
    pub fn run<'a>(
        self,
        graph: impl Into<Graph<'a>>,
        runner: &mut Runner,
    ) -> Result<Triangles, Error> {
        // The order of a list follows the ids.
        let graph = if self.list.is_some() { graph.into().repeatable() } else { graph.into() };
        let work = graph.bytes().map(|bytes| bytes.saturating_mul(WORK_PER_BYTE));
        if self.list.is_some() && !runner.hosts.is_alone() {
            return Err(Error::Query("only a single host lists triangles".into()));
        }
        let (budget, most_work) = runner.budget(work);
        runner.job(if runner.method == Method::Paper { work } else { most_work }, |job| {
            match job.method() {
                Method::Paper => self.by_paper(graph, job),
                Method::Pipe | Method::Sequential => {
                    tuned::run(self, graph, kernel::best(), &budget, job)
                }
            }
        })
    }

    fn by_paper<'j, 'a: 'j>(
        self,
        graph: Graph<'a>,
        job: &mut Job<'_, 'j>,
    ) -> Result<Triangles, Error> {
        let (edges, naming) = graph.load(job)?;
        let (id_bound, mut in_edges) = (naming.id_bound(), Bits::default());
        edges.as_flattened().iter().for_each(|&id| in_edges.insert(id));
        let (mut degrees, degrees_lender) = lend(vec![0; id_bound]);
        let count_degrees = dynpipe::layers::map(move |edge: [u32; 2]| {
            edge.iter().for_each(|&id| degrees[id as usize] += 1);
            edge
        });
        let lists = self.per_vertex || self.list.is_some();
        let pipeline = paper::simple_edges()
            .then(Pipe::new(count_degrees).named("degrees"))
            .then(paper::two_rounds(lists));
        let (mut counts, mut list) = (TriangleCounts::new(self.per_vertex, id_bound), self.list);
        let format = list.as_mut().map_or(Ok(None), |list| list.begin(naming.naming()))?;
        let mut encoder = job.encoder();
        job.run_items(Phase::Counting, pipeline, edges.into_iter(), |results| {
            results.try_for_each(|found| match found {
                paper::Found::Triangle(corners) => {
                    counts.add_triangle(corners);
                    let text = render(format.as_ref(), &[corners], &naming);
                    list.as_mut()
                        .map_or(Ok(()), |list| list.take(&[corners], &text, &naming, &mut encoder))
                }
                paper::Found::Count(count) => {
                    counts.count += count;
                    Ok(())
                }
            })
        })??;
        list.map_or(Ok(()), |mut list| list.end(&mut encoder))?;
        let degrees = degrees_lender.take_back();
        let sums = Sums::of(degrees.iter().copied());
        Ok(Triangles::new(Vertices::new(naming, in_edges), counts, sums, degrees))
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
