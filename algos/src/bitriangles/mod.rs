//! Bitriangles: the cycles of six edges in a bipartite graph, with or without chords.
//!
//! The source and the target of an edge are always of different sets, even if they have one name.
//! Vertices are ranked by degree, and a bitriangle belongs to its *top*, the vertex of highest rank.

mod count;
mod edge;
mod list;
mod middles;
mod paper;
mod ranked;
mod sides;

use std::{fmt, io};

use dynpipe_formats::write::{Field, Table};
use dynpipe_formats::{Name, Report, Side};

use self::ranked::Ranked;
use self::sides::Sides;
use crate::{Error, Graph, Method, Phase, Runner};

/// Writing a bitriangle takes about as long as reading this many bytes of edges.
const BYTES_PER_ROW: u64 = 128;

/// The ranks of a bitriangle's vertices, in their order round it.
type Cycle = [u32; 6];

/// Counts the bitriangles of a graph. [`Query`] asks for more.
///
/// ```
/// use dynpipe_algos::{Runner, bitriangles};
///
/// let ring = [[1, 1], [2, 1], [2, 2], [3, 2], [3, 3], [1, 3]];
/// let found = bitriangles::count(&ring, &mut Runner::default())?;
/// assert_eq!((found.count(), found.vertices()), (1, 6));
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
///
/// # Errors
///
/// As for [`Query::run`].
pub fn count<'a>(graph: impl Into<Graph<'a>>, runner: &mut Runner) -> Result<Bitriangles, Error> {
    Query::new().run(graph, runner)
}

/// Which bitriangles to find, and whether to list them.
///
/// ```
/// use dynpipe_algos::{Graph, Runner, bitriangles::Query};
/// use dynpipe_formats::{Input, Options};
///
/// let text = Input::bytes("likes.txt", b"ann tea\nbo tea\nbo jam\ncy jam\ncy pie\nann pie\n");
/// let graph = Graph::read([text], &Options::default().bipartite(true))?;
/// let mut listed = Vec::new();
/// let query = Query::new().through("jam", None).list(|cycle| {
///     listed.push(cycle.map(|vertex| vertex.to_string()));
///     Ok(())
/// });
/// query.run(graph, &mut Runner::default())?;
/// assert_eq!(listed, [["ann", "pie", "cy", "jam", "bo", "tea"]]);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Query<'q, 't> {
    through: Option<Through>,
    list: Option<Listing<'q, 't>>,
}

#[derive(Debug)]
enum Through {
    Vertex(String, Option<Side>),
    Edge(String, String),
}

type Take<'q> = Box<dyn FnMut([Name<'_>; 6]) -> io::Result<()> + 'q>;

enum Listing<'q, 't> {
    Each(Take<'q>),
    Table(&'q mut Table<'t>),
}

impl<'q, 't> Query<'q, 't> {
    /// A query for the number of all bitriangles.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps to the bitriangles through one vertex. The side is needed if both have that name.
    pub fn through(self, name: impl Into<String>, side: Option<Side>) -> Self {
        Self { through: Some(Through::Vertex(name.into(), side)), ..self }
    }

    /// Keeps to the bitriangles that have this edge as one of their six, and not as a chord. It takes
    /// the place of [`through`](Self::through).
    pub fn through_edge(self, left: impl Into<String>, right: impl Into<String>) -> Self {
        Self { through: Some(Through::Edge(left.into(), right.into())), ..self }
    }

    /// Has the calling thread hand each bitriangle to `take` as it is found. It starts at its least
    /// left vertex, and goes on to the lesser neighbour of that. An error from `take` ends the job.
    pub fn list(self, take: impl FnMut([Name<'_>; 6]) -> io::Result<()> + 'q) -> Self {
        Self { list: Some(Listing::Each(Box::new(take))), ..self }
    }

    /// Like [`list`](Self::list), and in place of it, but writes the columns `a` to `f`.
    pub fn write_list(self, table: &'q mut Table<'t>) -> Self {
        Self { list: Some(Listing::Table(table)), ..self }
    }

    /// Runs the query on a graph.
    ///
    /// # Errors
    ///
    /// Beside those of any job, [`Error::Query`] if text was not read as
    /// [bipartite](dynpipe_formats::Options::bipartite), or lacks the vertex or edge to go through.
    pub fn run<'a>(
        self,
        graph: impl Into<Graph<'a>>,
        runner: &mut Runner,
    ) -> Result<Bitriangles, Error> {
        // The order of a list follows the ids.
        let graph = if self.list.is_some() { graph.into().repeatable() } else { graph.into() };
        let (edges, sides) = Sides::load(graph, runner)?;
        let through = match self.through {
            None => None,
            Some(Through::Vertex(name, side)) => Some(Vec::from_iter(sides.find(&name, side)?)),
            Some(Through::Edge(left, right)) => {
                Some(sides.find_edge(&left, &right, &edges)?.into())
            }
        };
        runner.control.begin(Phase::Ranking, None);
        let graph = Ranked::new(edges, sides.bound(), through.as_deref());
        let count = match self.list {
            None if runner.method == Method::Paper => paper::run(&graph, None, runner)?,
            None => count::run(&graph, runner)?,
            Some(list) => list.fill(&graph, &sides, runner)?,
        };
        let (vertices, edges) = (sides.count(), graph.edge_count() as u64);
        Ok(Bitriangles { count, vertices, edges, report: sides.into_report() })
    }
}

impl Listing<'_, '_> {
    /// Lists the bitriangles, and gives their number.
    fn fill(self, graph: &Ranked, sides: &Sides, runner: &mut Runner) -> Result<u128, Error> {
        let names = |cycle| list::names(cycle, graph, sides);
        let table = match self {
            Self::Table(table) => table,
            Self::Each(mut take) => return for_each(graph, runner, |cycle| take(names(cycle))),
        };
        let format =
            table.begin(&["a", "b", "c", "d", "e", "f"].map(Field::Name), sides.naming())?;
        let render = |cycle, text: &mut Vec<u8>| {
            names(cycle).into_iter().fold(format.row(text), |row, name| row.name(name)).end();
        };
        if runner.method == Method::Paper {
            let mut text = Vec::new();
            let count = for_each(graph, runner, |cycle| {
                text.clear();
                render(cycle, &mut text);
                table.write(&text)
            })?;
            table.end()?;
            return Ok(count);
        }
        let count = count::run(graph, runner)?;
        let bytes = u64::try_from(count).ok().and_then(|count| count.checked_mul(BYTES_PER_ROW));
        runner.job(bytes, |job| job.write_rows(list::cycles(graph), &render, table))?;
        Ok(count)
    }
}

/// Hands `take` each bitriangle on this thread, and gives their number.
fn for_each(
    graph: &Ranked,
    runner: &mut Runner,
    mut take: impl FnMut(Cycle) -> io::Result<()>,
) -> Result<u128, Error> {
    if runner.method == Method::Paper {
        return paper::run(graph, Some(&mut take), runner);
    }
    runner.control.begin(Phase::Counting, None);
    list::cycles(graph).try_fold(0, |count, cycle| {
        take(cycle)?;
        runner.control.check().map(|()| count + 1)
    })
}

/// What is known about the bitriangles of a graph.
#[derive(Debug)]
pub struct Bitriangles {
    count: u128,
    vertices: u64,
    edges: u64,
    report: Report,
}

impl Bitriangles {
    /// The number of those that the query asked for.
    pub fn count(&self) -> u128 {
        self.count
    }

    /// The number of vertices, on both sides.
    pub fn vertices(&self) -> u64 {
        self.vertices
    }

    /// The number of distinct edges.
    pub fn edges(&self) -> u64 {
        self.edges
    }

    /// How the input was read.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl fmt::Debug for Query<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query")
            .field("through", &self.through)
            .field("list", &self.list.is_some())
            .finish()
    }
}
