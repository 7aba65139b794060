//! Where a job gets its edges, and what its vertices are called.

mod fold;
mod memory;
mod names;
mod order;
mod shares;
mod sink;
mod slabs;
mod text;
mod vertices;

use std::path::{Path, PathBuf};

use dynpipe_formats::{Edge, Input, Numbering, Options, Progress, Reader};
pub use names::VertexNames;
pub(crate) use shares::Share;
pub use sink::EdgeBlock;
pub(crate) use sink::EdgeSink;
pub(crate) use slabs::{SLAB_EDGES, Slabs, append};
pub(crate) use vertices::{Vertex, Vertices};

use self::text::Text;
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
    Text(Box<Text<'a>>),
    /// With a weight for each edge, or with none.
    Memory(&'a [Edge], &'a [f64]),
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
        let (reader, numbering) = (Reader::new(inputs, options)?, Numbering::new(options));
        Ok(Self(Source::Text(Box::new(Text { reader, numbering, is_repeatable: false }))))
    }

    /// Edges in memory, with a weight for each.
    ///
    /// # Errors
    ///
    /// If the lengths differ, or a weight is not finite.
    pub fn weighted(edges: &'a [Edge], weights: &'a [f64]) -> Result<Self, Error> {
        if edges.len() != weights.len() {
            return Err(Error::Query(format!(
                "{} edges have {} weights",
                edges.len(),
                weights.len()
            )));
        }
        match weights.iter().position(|weight| !weight.is_finite()) {
            Some(at) => Err(Error::Query(format!("the weight at index {at} is {}", weights[at]))),
            None => Ok(Self(Source::Memory(edges, weights))),
        }
    }

    /// Makes the ids, and the order of the edges, the same on any number of workers. Names are then
    /// looked up by one stage, and compressed files are read one after another.
    ///
    /// No answer of this crate depends on either, but a [fold](Self::fold) may.
    #[must_use]
    pub fn repeatable(mut self) -> Self {
        if let Source::Text(text) = &mut self.0 {
            text.is_repeatable = true;
        }
        self
    }

    /// The files that will be read.
    pub fn files(&self) -> &[PathBuf] {
        self.reader().map_or(&[], Reader::files)
    }

    /// A handle that follows the reading from any thread, unless the edges are in memory.
    pub fn progress(&self) -> Option<Progress> {
        self.reader().map(Reader::progress)
    }

    pub(crate) fn is_text(&self) -> bool {
        self.reader().is_some()
    }

    fn reader(&self) -> Option<&Reader<'a>> {
        match &self.0 {
            Source::Text(text) => Some(&text.reader),
            Source::Memory(..) => None,
        }
    }

    /// About how many bytes of text it is, unless it is a stream.
    pub(crate) fn bytes(&self) -> Option<u64> {
        match &self.0 {
            Source::Text(text) => text.reader.text_bytes_estimate(),
            Source::Memory(edges, weights) => {
                Some((size_of_val(*edges) + size_of_val(*weights)) as u64)
            }
        }
    }

    /// Hands `sink` the edges, block by block, and `take` what it makes of each, in order.
    pub(crate) fn stream<'j, S: EdgeSink + 'j>(
        self,
        job: &mut Job<'_, 'j>,
        sink: S,
        take: impl FnMut(S::Output) + Send + 'j,
    ) -> Result<(S, VertexNames), Error>
    where
        'a: 'j,
    {
        match self.0 {
            Source::Text(text) => {
                let (sink, numbering) = text.stream(job, sink, take)?;
                Ok((sink, VertexNames::of_text(numbering)?))
            }
            Source::Memory(edges, weights) => memory::stream(edges, weights, job, sink, take),
        }
    }

    /// All the edges, in the order of the input.
    pub(crate) fn load<'j>(self, job: &mut Job<'_, 'j>) -> Result<(Vec<Edge>, VertexNames), Error>
    where
        'a: 'j,
    {
        let (slabs, names) = self.stream(job, Slabs::default(), drop)?;
        Ok((slabs.finish().concat(), names))
    }
}

/// Each number is a vertex's name, and may be of any size.
impl<'a, E: AsRef<[Edge]> + ?Sized> From<&'a E> for Graph<'a> {
    fn from(edges: &'a E) -> Self {
        Self(Source::Memory(edges.as_ref(), &[]))
    }
}

/// An edge as one number, which is the same for both directions.
#[inline(always)]
pub(crate) fn key([a, b]: Edge) -> u64 {
    u64::from(a.max(b)) << 32 | u64::from(a.min(b))
}
