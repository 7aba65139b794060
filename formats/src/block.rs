//! The unit of work that travels through the three steps.

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crate::layout::{Layout, Records};
use crate::name_table::Unresolved;
use crate::parse::{self, Kernel, LineContext, Parsed};
use crate::stream::{MAX_LINE_BYTES, Seekable, Span, UnpackPermit, WholeRecords, too_long};
use crate::{Edge, Error, FileReport};

/// A run of whole records from one file, and then their edges.
///
/// Hand a spent block back to [`Reader::read`](crate::Reader::read): the room for its edges is reused.
#[derive(Default, derive_more::Debug)]
#[debug("Block({:?}, {} edges)", _0.step, self.edge_count())]
pub struct Block(pub(crate) Box<Contents>);

#[derive(Default)]
pub(crate) struct Contents {
    pub text: WholeRecords,
    /// Where the text is, if the parser is to read it.
    pub span: Option<Span>,
    pub permit: Option<UnpackPermit>,
    /// In place of text: what decodes the rows of a Parquet file.
    pub task: Option<Task>,
    /// After the records of a span: the start of one that goes on in the next span.
    unfinished: Vec<u8>,
    /// The layout of the file, and where in it the text starts.
    pub origin: Option<(Arc<Layout>, LineContext)>,
    pub parsed: Parsed,
    /// What a numbered block needs, while its names have yet to be looked up.
    pub unresolved: Option<Unresolved>,
    pub id_bound: usize,
    pub step: BlockStep,
}

pub(crate) type Decode = dyn FnOnce(&Records, &mut Parsed) -> Result<(), Error> + Send + Sync;
pub(crate) type Task = AssertUnwindSafe<Box<Decode>>;

/// A file whose format has no lines, so that it has a reader of its own.
pub(crate) trait RecordReader: Send {
    /// Gives the block a task, or else parses it at once. Sets whether it ends the file.
    fn read(&mut self, layout: &Layout, block: &mut Contents, block_bytes: usize);
}

/// The last step that a block has been through.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BlockStep {
    #[default]
    None,
    Read,
    Parsed,
    Numbered,
}

impl Contents {
    /// Makes it the next block of a file, with nothing in it yet.
    pub(crate) fn begin(&mut self, layout: &Arc<Layout>, position: LineContext) {
        (self.text, self.span, self.permit, self.task, self.unresolved) = Default::default();
        (self.origin, self.step) = (Some((Arc::clone(layout), position)), BlockStep::Read);
    }
}

impl Block {
    /// Step 2: parses the records. Blocks may be parsed on any thread and in any order; a fault
    /// stays in the block until [`Numbering::number`](crate::Numbering::number) reports it.
    pub fn parse(&mut self) {
        self.parse_with(Some(Kernel::best()), &[]);
    }

    /// Which of the lanes of [`Reader::unpack_in_parallel`](crate::Reader::unpack_in_parallel) must
    /// unpack the block. It is 0 if there is nothing to unpack.
    pub fn lane(&self) -> usize {
        self.0.permit.as_ref().map_or(0, |permit| permit.lane)
    }

    /// Decompresses the block's text, if the reader has left that to it. The blocks of one
    /// [lane](Self::lane) must be unpacked in the order in which they were read.
    pub fn unpack(&mut self) {
        let Contents { text, permit, origin, step, .. } = &mut *self.0;
        if let (Some(permit), Some((layout, _))) = (permit.take(), origin)
            && !permit.fill(text, |bytes| layout.last_record_end(bytes))
        {
            *step = BlockStep::None;
        }
    }

    pub(crate) fn parse_with(&mut self, kernel: Option<Kernel>, lent: &[&[u8]]) {
        self.unpack();
        let Contents { text, span, task, unfinished, origin, parsed, step, .. } = &mut *self.0;
        let (BlockStep::Read, Some((layout, position))) = (*step, origin) else { return };
        *step = BlockStep::Parsed;
        if let Some(AssertUnwindSafe(decode)) = task.take() {
            parsed.reset(layout, b"");
            let result = decode(layout.records(), parsed);
            return parsed.finish(layout, result);
        } else if let Some(span) = span {
            span.load(text, lent);
            let rest = set_aside_unfinished(text, layout);
            *unfinished = text.buffer[rest].into();
        }
        parse::parse(text, layout, *position, kernel, parsed);
        // Only a file can be read again, should the block turn out to begin within a record.
        let is_file = |span: &Span| matches!(span.file, Seekable::File(_));
        if span.as_ref().is_some_and(|span| is_file(span) || !layout.has_multiline_records()) {
            // The next block on this thread gets the same memory, while it is in the cache.
            (text.buffer, text.records) = (Vec::new(), 0..0);
        }
    }

    /// Checks the guess that a parsed span began with a record.
    ///
    /// A span begins after a line end, which may be inside a quoted field. The block before it then
    /// ended with an unfinished record, which is in `carried`. This one is parsed again behind that.
    pub(crate) fn follow(&mut self, carried: &mut Vec<u8>) {
        let Contents { text, span, unfinished, origin, parsed, .. } = &mut *self.0;
        let (Some(span), Some((layout, position))) = (span.take(), origin) else { return };
        if carried.is_empty() {
            return carried.append(unfinished);
        }
        match span.file {
            Seekable::File(_) => span.load(text, &[]),
            Seekable::Bytes(_) => text.records.end += unfinished.len(),
        }
        let before = carried.len();
        carried.extend_from_slice(text.records());
        // A field that goes on for many blocks is scanned again only each time it has doubled.
        let is_early = before > text.records.len() && before.ilog2() == carried.len().ilog2();
        if is_early && !text.ends_file && text.failure.is_none() {
            text.records = 0..0;
            return parse::parse(text, layout, *position, None, parsed);
        }
        (text.records, text.buffer) = (0..carried.len(), std::mem::take(carried));
        let rest = set_aside_unfinished(text, layout);
        *carried = text.buffer.split_off(rest.start);
        if carried.len() >= MAX_LINE_BYTES {
            text.failure = Some(too_long());
        }
        parse::parse(text, layout, *position, Some(Kernel::best()), parsed);
    }

    /// The edges, in the order of the file. There are none until the block has been numbered.
    pub fn edges(&self) -> &[Edge] {
        if self.is_complete() { self.0.parsed.edges() } else { &[] }
    }

    /// How its file is read.
    pub fn file(&self) -> Option<&FileReport> {
        self.0.origin.as_ref().map(|(layout, _)| &layout.report)
    }

    /// Every id in the [edges](Self::edges) is below this.
    pub fn id_bound(&self) -> usize {
        self.0.id_bound
    }

    /// How many edges the block has, or will have once it is [resolved](crate::Resolver).
    pub fn edge_count(&self) -> usize {
        if self.0.step == BlockStep::Numbered { self.0.parsed.complete_len() } else { 0 }
    }

    /// The weight of each edge, or none unless the options [ask](crate::Options::weighted) for them.
    /// The loop that stands for a lone vertex has the weight 0.
    pub fn weights(&self) -> &[f64] {
        if self.is_complete() { &self.0.parsed.weights } else { &[] }
    }

    /// The time of each edge in nanoseconds since 1970, or none unless the options
    /// [ask](crate::Options::time_column) for them. The loop that stands for a lone vertex has the
    /// time 0.
    pub fn times(&self) -> &[i64] {
        if self.is_complete() { &self.0.parsed.times } else { &[] }
    }

    fn is_complete(&self) -> bool {
        self.0.step == BlockStep::Numbered && self.0.unresolved.is_none()
    }

    /// The heap memory that the block holds.
    pub fn bytes(&self) -> usize {
        size_of::<Contents>() + self.0.text.buffer.capacity() + self.0.parsed.bytes()
    }
}

/// Parses the blocks of a [`Reader`](crate::Reader) that has [lent](crate::Reader::loader) it the inputs in memory.
#[derive(Clone, derive_more::Debug)]
#[debug("Loader")]
pub struct Loader<'a>(pub(crate) Arc<[&'a [u8]]>);

impl Loader<'_> {
    /// In place of [`Block::parse`].
    pub fn parse(&self, block: &mut Block) {
        block.parse_with(Some(Kernel::best()), &self.0);
    }
}

/// Cuts whole lines down to whole records, and gives where the rest is.
fn set_aside_unfinished(text: &mut WholeRecords, layout: &Layout) -> Range<usize> {
    let Range { start, end } = text.records;
    if layout.has_multiline_records() && (!text.ends_file || text.failure.is_some()) {
        text.records.end = start + layout.last_record_end(text.records()).unwrap_or(0);
    }
    text.records.end..end
}
