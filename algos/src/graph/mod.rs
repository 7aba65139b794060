//! Where a job gets its edges, and what its vertices are called.

mod memory;
mod text;
mod vertices;

use std::path::{Path, PathBuf};

use dynpipe_formats::{Edge, Input, Numbering, Options, Progress, Reader};
pub(crate) use memory::AtHand;
pub(crate) use vertices::{Naming, Vertices};

use crate::{Error, Method, Runner};

/// The input of a graph job: files or readers, or edges in memory, which convert into it.
///
/// The graph is simple and undirected: direction, repeats and loops add no edges.
///
/// ```
/// use dynpipe_algos::{Graph, Runner, components};
/// use dynpipe_formats::{Input, Options};
///
/// let csv = Input::reader("trips.csv", "from,to\nOslo,Bergen\n".as_bytes());
/// let graph = Graph::read([csv], &Options::default())?;
/// assert_eq!(components::find(graph, &mut Runner::default())?.vertices(), 2);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
#[derive(Debug)]
pub struct Graph<'a>(Source<'a>);

#[derive(Debug)]
enum Source<'a> {
    Text(Box<(Reader<'a>, Numbering)>),
    Memory(&'a [Edge]),
}

impl<'a> Graph<'a> {
    /// The graph in a file or a folder of files, whatever their format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read([Input::path(path)], &Options::default())
    }

    /// The one graph that several inputs make. Nothing is read until a job takes it.
    pub fn read(
        inputs: impl IntoIterator<Item = Input<'a>>,
        options: &Options,
    ) -> Result<Self, Error> {
        Ok(Self(Source::Text(Box::new((Reader::new(inputs, options)?, Numbering::new(options))))))
    }

    /// The files that will be read.
    pub fn files(&self) -> &[PathBuf] {
        self.reader().map_or(&[], Reader::files)
    }

    /// A handle that follows the reading from any thread, unless the edges are in memory.
    pub fn progress(&self) -> Option<Progress> {
        self.reader().map(Reader::progress)
    }

    fn reader(&self) -> Option<&Reader<'a>> {
        match &self.0 {
            Source::Text(text) => Some(&text.0),
            Source::Memory(_) => None,
        }
    }

    /// Hands `take` the edges block by block, with a bound on all ids so far.
    pub(crate) fn stream(
        self,
        runner: &mut Runner,
        take: impl FnMut(&[Edge], usize) + Send,
    ) -> Result<Naming, Error> {
        match self.0 {
            Source::Text(text) => text::stream(text.0, text.1, runner, take),
            Source::Memory(edges) => memory::stream(edges, runner, take),
        }
    }

    /// The edges, if they are at hand as ids and the runner has workers to share them.
    pub(crate) fn for_sharing(&self, runner: &mut Runner) -> Result<Option<AtHand<'a>>, Error> {
        match self.0 {
            Source::Memory(edges) if runner.method == Method::Pipe && runner.parallelism() > 1 => {
                memory::as_ids(edges, runner)
            }
            _ => Ok(None),
        }
    }

    /// All the edges, for the paper's programs, and the bound on their ids.
    pub(crate) fn load(self, runner: &mut Runner) -> Result<(Vec<Edge>, usize, Naming), Error> {
        let (mut all, mut id_bound) = (Vec::new(), 0);
        let naming = self.stream(runner, |edges, bound| {
            all.extend_from_slice(edges);
            id_bound = bound;
        })?;
        Ok((all, id_bound, naming))
    }
}

/// Each number is a vertex's name, and may be of any size.
impl<'a, E: AsRef<[Edge]> + ?Sized> From<&'a E> for Graph<'a> {
    fn from(edges: &'a E) -> Self {
        Self(Source::Memory(edges.as_ref()))
    }
}
