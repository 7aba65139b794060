//! The unit of work that travels through the three steps.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::Edge;
use crate::layout::Layout;
use crate::parse::{self, Kernel, Parsed, Position};
use crate::stream::{MAX_LINE_BYTES, Span, Text, too_long};

/// A run of whole records from one file, and then their edges.
///
/// Hand a spent block back to [`Reader::read`](crate::Reader::read): its buffers are reused.
#[derive(Default)]
pub struct Block(pub(crate) Box<Contents>);

#[derive(Default)]
pub(crate) struct Contents {
    pub text: Text,
    /// Where the text is, while it has yet to be read.
    pub span: Option<Span>,
    /// After the records of a span: the start of one that goes on in the next span.
    unfinished: Range<usize>,
    /// The layout of the file, and where in it the text starts.
    pub origin: Option<(Arc<Layout>, Position)>,
    pub parsed: Parsed,
    pub step: Step,
}

/// The last step that a block has been through.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    #[default]
    None,
    Read,
    Parsed,
    Numbered,
}

impl Block {
    /// Step 2: parses the records. Blocks may be parsed on any thread and in any order; a fault
    /// stays in the block until [`Numbering::number`](crate::Numbering::number) reports it.
    pub fn parse(&mut self) {
        self.parse_with(Some(Kernel::best()));
    }

    pub(crate) fn parse_with(&mut self, kernel: Option<Kernel>) {
        let Contents { text, span, unfinished, origin, parsed, step } = &mut *self.0;
        if let (Step::Read, Some((layout, position))) = (*step, origin) {
            *unfinished = 0..0;
            if let Some(span) = span.take() {
                span.load(text);
                *unfinished = set_aside_unfinished(text, layout);
            }
            parse::parse(text, layout, *position, kernel, parsed);
            *step = Step::Parsed;
        }
    }

    /// Checks the guess that a parsed span began with a record.
    ///
    /// A span begins after a line end, which may be inside a quoted field. The block before it then
    /// ended with an unfinished record, which is in `carried`. This one is parsed again behind that.
    pub(crate) fn follow(&mut self, carried: &mut Vec<u8>) {
        let Contents { text, unfinished, origin, parsed, step, .. } = &mut *self.0;
        let (Step::Parsed, Some((layout, position))) = (*step, origin) else { return };
        if carried.is_empty() {
            return carried.extend_from_slice(&text.buffer[unfinished.clone()]);
        }
        carried.extend_from_slice(text.records());
        carried.extend_from_slice(&text.buffer[unfinished.clone()]);
        text.records = 0..carried.len();
        std::mem::swap(&mut text.buffer, carried);
        let rest = set_aside_unfinished(text, layout);
        carried.clear();
        if text.records.is_empty() {
            std::mem::swap(&mut text.buffer, carried);
        } else {
            carried.extend_from_slice(&text.buffer[rest]);
        }
        if carried.len() >= MAX_LINE_BYTES {
            text.failure = Some(too_long());
        }
        parse::parse(text, layout, *position, Some(Kernel::best()), parsed);
    }

    /// The edges, in the order of the file. There are none until the block has been numbered.
    pub fn edges(&self) -> &[Edge] {
        if self.0.step == Step::Numbered { self.0.parsed.edges() } else { &[] }
    }

    /// The heap memory that the block holds.
    pub fn bytes(&self) -> usize {
        size_of::<Contents>() + self.0.text.buffer.capacity() + self.0.parsed.bytes()
    }
}

/// Cuts whole lines down to whole records, and gives where the rest is.
fn set_aside_unfinished(text: &mut Text, layout: &Layout) -> Range<usize> {
    let Range { start, end } = text.records;
    if layout.has_multiline_records() && (!text.ends_file || text.failure.is_some()) {
        text.records.end = start + layout.last_record_end(text.records()).unwrap_or(0);
    }
    text.records.end..end
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Block")
            .field("step", &self.0.step)
            .field("text_bytes", &self.0.text.records.len())
            .field("edges", &self.edges().len())
            .finish()
    }
}
