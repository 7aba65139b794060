//! Where a job gets its edges, and what its vertices are called.

mod memory;
mod sink;
mod slabs;
mod text;
mod vertices;

use std::path::{Path, PathBuf};

use dynpipe_formats::{Edge, Input, Numbering, Options, Progress, Reader};
pub(crate) use sink::EdgeSink;
pub(crate) use slabs::Slabs;
pub(crate) use vertices::{Naming, Vertices};

use crate::Error;
use crate::job::Job;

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

    /// About how many bytes of text it is, unless it is a stream.
    pub(crate) fn bytes(&self) -> Option<u64> {
        match &self.0 {
            Source::Text(text) => text.0.text_bytes_estimate(),
            Source::Memory(edges) => Some(size_of_val(*edges) as u64),
        }
    }

    /// Hands `sink` the edges, block by block.
    pub(crate) fn stream<'j, S: EdgeSink + 'j>(
        self,
        job: &mut Job<'_, 'j>,
        sink: S,
    ) -> Result<(S, Naming), Error>
    where
        'a: 'j,
    {
        match self.0 {
            Source::Text(text) => text::stream(text.0, text.1, job, sink),
            Source::Memory(edges) => memory::stream(edges, job, sink),
        }
    }

    /// All the edges, for the paper's programs, and the bound on their ids.
    pub(crate) fn load<'j>(self, job: &mut Job<'_, 'j>) -> Result<(Vec<Edge>, usize, Naming), Error>
    where
        'a: 'j,
    {
        let (slabs, naming) = self.stream(job, Slabs::default())?;
        let (slabs, id_bound) = slabs.finish();
        Ok((slabs.into_iter().flatten().collect(), id_bound, naming))
    }
}

/// Each number is a vertex's name, and may be of any size.
impl<'a, E: AsRef<[Edge]> + ?Sized> From<&'a E> for Graph<'a> {
    fn from(edges: &'a E) -> Self {
        Self(Source::Memory(edges.as_ref()))
    }
}
