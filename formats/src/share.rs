//! Which reader has which file, when several hosts read the same inputs.
//!
//! Each opens every file, so all detect the same layouts.

use crate::Format;
use crate::block::{BlockStep, Contents, RecordReader};
use crate::layout::Layout;

#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Share {
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    /// For a file that cannot be divided. Pajek's labels stay with the first share, which merges the others.
    pub(crate) fn has_file(self, number: usize, layout: &Layout) -> bool {
        self.index == if layout.report.format == Format::Pajek { 0 } else { number % self.count }
    }
}

/// Ends a file, whose rest belongs to other shares.
pub(crate) struct Elsewhere;

impl RecordReader for Elsewhere {
    fn read(&mut self, layout: &Layout, block: &mut Contents, _: usize) {
        block.parsed.reset(layout, b"");
        block.parsed.finish(layout, Ok(()));
        (block.text.ends_file, block.step) = (true, BlockStep::Parsed);
    }
}
