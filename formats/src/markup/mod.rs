//! GraphML and GML: lists of nodes and edges with attributes, which one thread reads in order.

mod gml;
#[cfg(feature = "graphml")]
mod graphml;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::block::{BlockStep, Contents, RecordReader};
use crate::layout::{Layout, Records};
use crate::parse::Parsed;
use crate::select::Cell;
use crate::stream::Source;
use crate::syntax::excerpt;
use crate::{Error, Format, Side};

/// A block has about as many elements as it would have lines of an edge list.
const BYTES_PER_ELEMENT: usize = 16;

const SECOND_GRAPH: &str = "a second graph starts here; give it a file of its own";

/// A node or an edge.
struct Element {
    is_edge: bool,
    /// A node's id and label. For an edge, the ids of its ends and then the attributes that are read. What it
    /// lacks is empty.
    cells: Vec<Vec<u8>>,
    line: u64,
}

trait Parser: Send {
    /// The next element, or nothing at the end of a whole file.
    fn next(&mut self) -> Result<Option<Element>, Error>;

    /// Whether nodes may be named by labels, so that an edge must wait for its nodes.
    fn has_labels(&self) -> bool;

    /// Whether the file declares the attribute of this cell.
    fn declares(&self, _cell: usize) -> bool {
        false
    }
}

pub(crate) fn open<'a>(
    source: Source<'a>,
    layout: &Layout,
) -> Result<impl RecordReader + use<'a>, Error> {
    let names = layout.records().names.clone();
    let (line, is_seen) = (layout.lines_above + 1, vec![false; names.len()]);
    let parser: Box<dyn Parser> = match layout.report.format {
        Format::Gml => Box::new(gml::Parser::new(source, names)),
        #[cfg(feature = "graphml")]
        _ => Box::new(graphml::Parser::new(source, names)),
        #[cfg(not(feature = "graphml"))]
        format => return Err(Error::not_built(format)),
    };
    Ok(Markup { parser, labels: Labels::default(), waiting: Vec::new(), line, is_seen })
}

struct Markup<'a> {
    parser: Box<dyn Parser + 'a>,
    labels: Labels,
    /// The edges that came before one of their nodes.
    waiting: Vec<Vec<Vec<u8>>>,
    /// The line of the last element.
    line: u64,
    /// For each attribute, whether some edge has had it.
    is_seen: Vec<bool>,
}

impl RecordReader for Markup<'_> {
    fn read(&mut self, layout: &Layout, block: &mut Contents, block_bytes: usize) {
        let (out, lines_above) = (&mut block.parsed, self.line - 1);
        out.reset(layout, b"");
        let mut outcome = Ok(true);
        for _ in 0..block_bytes.div_ceil(BYTES_PER_ELEMENT) {
            outcome = match self.parser.next() {
                Ok(Some(element)) => {
                    self.line = self.line.max(element.line);
                    out.counts.lines = self.line - 1 - lines_above;
                    self.take(element, layout, out).map(|()| true)
                }
                Ok(None) => self.end(layout, out).map(|()| false),
                Err(error) => Err(error.before_lines(lines_above)),
            };
            if outcome != Ok(true) {
                break;
            }
        }
        (block.text.ends_file, block.step) = (outcome != Ok(true), BlockStep::Parsed);
        out.finish(layout, outcome.map(drop));
    }
}

impl Markup<'_> {
    fn take(&mut self, element: Element, layout: &Layout, out: &mut Parsed) -> Result<(), Error> {
        match &element.cells[..] {
            [id, label] if !element.is_edge => self.node(id, label, out)?,
            cells if self.unknown_end(cells).is_some() => self.waiting.push(element.cells),
            cells => self.edge(cells, layout, out)?,
        }
        Ok(())
    }

    fn node(&mut self, id: &[u8], label: &[u8], out: &mut Parsed) -> Result<(), Error> {
        let wanted = if label.is_empty() { id } else { label };
        let named = if self.parser.has_labels() { self.labels.add(id, wanted) } else { Some(id) };
        let Some(name) = named else {
            let cause = format!("a second node has the id `{}`", excerpt(id));
            return Err(Error::malformed(cause).at_line(out.counts.lines + 1));
        };
        if name != wanted {
            let name = || format!("`{}`", excerpt(name));
            out.remark("two nodes have one label, so this one is called ", name);
        }
        out.push_vertex(name, Side::Left);
        Ok(())
    }

    fn unknown_end<'c>(&self, cells: &'c [Vec<u8>]) -> Option<&'c Vec<u8>> {
        cells[..2].iter().find(|id| self.parser.has_labels() && self.labels.get(id).is_none())
    }

    fn edge(&mut self, cells: &[Vec<u8>], layout: &Layout, out: &mut Parsed) -> Result<(), Error> {
        let Records { names, selection } = layout.records();
        self.is_seen.iter_mut().zip(cells).for_each(|(is_seen, cell)| *is_seen |= !cell.is_empty());
        let cell = |column: usize| {
            // Unless an attribute has its name, `source` is that end.
            let end = ["source", "target"].iter().position(|end| end.as_bytes() == names[column]);
            let column = end.filter(|_| !self.parser.declares(column)).unwrap_or(column);
            let label = self.labels.get(&cells[column]).filter(|_| column < 2);
            Cell::Text(label.unwrap_or(&cells[column]))
        };
        let mut scratch = Default::default();
        let outcome = selection.read(false, cell, &mut scratch).and_then(|row| out.push_row(&row));
        outcome.or_else(|line_error| out.skip(line_error, &cells.join(&b' '), 1))
    }

    fn end(&mut self, layout: &Layout, out: &mut Parsed) -> Result<(), Error> {
        for cells in std::mem::take(&mut self.waiting) {
            if let Some(id) = self.unknown_end(&cells).map(|id| excerpt(id)) {
                let cause = format!("an edge names the node `{id}`, but there is none");
                return Err(Error::mismatch(cause));
            }
            self.edge(&cells, layout, out)?;
        }
        // A misspelt name would otherwise fail or pass every edge.
        for (name, is_seen) in layout.records().names.iter().zip(&self.is_seen) {
            if self.is_seen[0] && !is_seen && !matches!(&name[..], b"source" | b"target") {
                let cause = format!("no edge has the attribute `{}`", excerpt(name));
                return Err(Error::mismatch(cause));
            }
        }
        Ok(())
    }
}

/// The cell for an attribute of edges, if it is read.
fn column_of(names: &[Vec<u8>], attribute: &[u8]) -> Option<usize> {
    (2..names.len()).find(|&at| names[at].eq_ignore_ascii_case(attribute))
}

/// The names of nodes that have a label beside their id.
#[derive(Default)]
struct Labels {
    by_id: HashMap<Box<[u8]>, Arc<[u8]>>,
    taken: HashSet<Arc<[u8]>>,
}

impl Labels {
    /// Names a node, unless its id is not new. Different nodes must stay apart, so a name that is taken gets
    /// the id after it.
    fn add(&mut self, id: &[u8], wanted: &[u8]) -> Option<&[u8]> {
        if self.by_id.contains_key(id) {
            return None;
        }
        let mut name = Arc::<[u8]>::from(wanted);
        while !self.taken.insert(Arc::clone(&name)) {
            name = [&name, &b" ("[..], id, b")"].concat().into();
        }
        Some(self.by_id.entry(id.into()).or_insert(name))
    }

    fn get(&self, id: &[u8]) -> Option<&[u8]> {
        self.by_id.get(id).map(|name| &name[..])
    }
}
