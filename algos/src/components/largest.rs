//! The edges of the largest component, picked out in a second pass over the input.

use std::io;
use std::sync::mpsc::{self, Receiver};

use dynpipe_formats::write::{Field, RowFormat, Table};

use super::{Components, find};
use crate::graph::EdgeSink;
use crate::job::Job;
use crate::{EdgeBlock, Error, Graph, Runner, VertexNames};

/// The reading pauses for the rows to be written after so many edges, which bounds their memory.
const PAUSE_EDGES: usize = 1 << 20;

/// Finds the components, and writes the edges of the largest as the columns `source` and `target`.
/// Among equals it takes the one with the least vertex.
///
/// Nothing keeps the edges, so `open` is called twice and must give the same graph. They are written
/// in the order and direction of the input, with its repeats and without its loops.
///
/// ```
/// use dynpipe_algos::{Runner, components};
/// use dynpipe_formats::write::{Table, TableFormat};
///
/// let (edges, mut text) = ([[1, 2], [7, 8], [9, 8]], Vec::new());
/// let mut table = Table::new(&mut text, TableFormat::default());
/// let found = components::write_largest(|| Ok((&edges).into()), &mut table, &mut Runner::default())?;
/// drop(table);
/// assert_eq!((found.count(), &text[..]), (2, &b"source\ttarget\n7\t8\n9\t8\n"[..]));
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`find`], a write that fails, or a second graph with other counts than the first.
pub fn write_largest<'a>(
    mut open: impl FnMut() -> Result<Graph<'a>, Error>,
    table: &mut Table<'_>,
    runner: &mut Runner,
) -> Result<Components, Error> {
    if !runner.hosts.is_alone() {
        return Err(Error::Query("the edges of the largest component need a single host".into()));
    }
    // Both passes then give each vertex the same id.
    let found = find(open()?.repeatable(), runner)?;
    let names = &found.vertices.naming;
    let format = table.begin(&[Field::Name("source"), Field::Name("target")], names.naming())?;
    let selector = EdgeSelector { found: &found, root: found.largest_root(), format: &format };
    let ((sender, rows), graph) = (mpsc::channel(), open()?.repeatable());
    let writer = Writer { selector, table, rows, unwritten_edges: 0 };
    runner.job(graph.bytes(), |job| {
        let (mut writer, second) = graph.stream(job, writer, move |text| _ = sender.send(text))?;
        let counts = |names: &VertexNames| (names.id_bound(), names.report().edges_read);
        if counts(&second) != counts(names) {
            return Err(changed().into());
        }
        writer.write(job)?;
        Ok(writer.table.end()?)
    })?;
    Ok(found)
}

fn changed() -> io::Error {
    io::Error::other("the input has changed since it was first read")
}

#[derive(Clone, Copy)]
struct EdgeSelector<'a> {
    found: &'a Components,
    root: Option<u32>,
    format: &'a RowFormat,
}

struct Writer<'a, 't> {
    selector: EdgeSelector<'a>,
    table: &'a mut Table<'t>,
    /// The rows of each block, in order.
    rows: Receiver<io::Result<Vec<u8>>>,
    unwritten_edges: usize,
}

impl Writer<'_, '_> {
    fn write(&mut self, job: &Job<'_, '_>) -> io::Result<()> {
        self.unwritten_edges = 0;
        let mut encoder = job.encoder();
        self.rows.try_iter().try_for_each(|text| encoder.write(self.table, &text?))?;
        encoder.flush(self.table)
    }
}

impl<'a> EdgeSink for Writer<'a, '_> {
    type Shared = EdgeSelector<'a>;
    type Output = io::Result<Vec<u8>>;

    const PAUSES_IN_MEMORY: bool = true;

    fn in_order(&mut self, edges: usize) -> EdgeSelector<'a> {
        self.unwritten_edges += edges;
        self.selector
    }

    fn in_parallel(
        EdgeSelector { found, root, format }: EdgeSelector<'a>,
        block: EdgeBlock<'_>,
    ) -> Self::Output {
        let (names, mut text) = (&found.vertices.naming, Vec::new());
        for &[a, b] in block.edges {
            if a.max(b) as usize >= names.id_bound() {
                return Err(changed());
            } else if a != b && Some(found.forest.parent(a)) == root {
                format.row(&mut text).name(names.name(a)).name(names.name(b)).end();
            }
        }
        Ok(text)
    }

    fn is_full(&self) -> bool {
        self.unwritten_edges >= PAUSE_EDGES
    }

    /// On the calling thread, since a write may block.
    fn make_room(
        &mut self,
        _: impl FnOnce() -> VertexNames,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        Ok(self.write(job)?)
    }
}
