//! The unit of work that travels through the three steps.

use std::fmt;
use std::sync::Arc;

use crate::Edge;
use crate::layout::Layout;
use crate::parse::{self, Kernel, Parsed, Position};
use crate::stream::Text;

/// A run of whole records from one file, and then their edges.
///
/// Hand a spent block back to [`Reader::read`](crate::Reader::read): its buffers are reused.
#[derive(Default)]
pub struct Block(pub(crate) Box<Contents>);

#[derive(Default)]
pub(crate) struct Contents {
    pub text: Text,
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
        let Contents { text, origin, parsed, step } = &mut *self.0;
        if let (Step::Read, Some((layout, position))) = (*step, origin) {
            parse::parse(text, layout, *position, kernel, parsed);
            *step = Step::Parsed;
        }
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

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Block")
            .field("step", &self.0.step)
            .field("text_bytes", &self.0.text.len)
            .field("edges", &self.edges().len())
            .finish()
    }
}
