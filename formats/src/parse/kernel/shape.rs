//! The shape of a line: all of it that a grammar looks at, apart from the values of its two ends.

use std::ops::Range;

/// Bytes below this are marks: line ends, blanks, quotes, and the signs of comments and sections.
pub(super) const FIRST_ORDINARY: u8 = b'+';
pub(super) const MAX_DIGITS: usize = 8;
pub(super) const MAX_MARKS: usize = 16;

/// A line as a sequence of gaps, each ended by a mark, the last by LF. `e 12 7 0.5` has the marks
/// `e`, three spaces and LF, after two empty gaps, two ends and some text.
#[derive(Debug)]
pub(in crate::parse) struct Shape {
    steps: [Step; MAX_MARKS],
    len: usize,
    /// The steps that hold the source and the target.
    pub(super) ends: [usize; 2],
    /// The one mark that need not be below [`FIRST_ORDINARY`].
    pub(super) extra_mark: u8,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    pub gap: Gap,
    pub mark: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Gap {
    Empty,
    /// One or more bytes that are not marks.
    Text,
    /// A plain integer of up to [`MAX_DIGITS`] digits.
    End,
}

impl Gap {
    /// The least length, and how much longer the gap may be within a window.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn lengths(self) -> (u8, u8) {
        match self {
            Self::Empty => (0, 0),
            Self::Text => (1, 63),
            Self::End => (1, MAX_DIGITS as u8 - 1),
        }
    }
}

impl Shape {
    /// The shape of a line with its ending, if it has one that the kernels can follow.
    pub(in crate::parse) fn of(
        line: &[u8],
        ends: &[Range<usize>; 2],
        extra_mark: u8,
    ) -> Option<Self> {
        let steps = [Step { gap: Gap::Empty, mark: 0 }; MAX_MARKS];
        let mut shape = Self { steps, len: 0, ends: [MAX_MARKS; 2], extra_mark };
        let mut start = 0;
        for (at, &mark) in line.iter().enumerate() {
            if !shape.is_mark(mark) {
                continue;
            }
            let gap = match ends.iter().position(|end| *end == (start..at)) {
                Some(end)
                    if at - start <= MAX_DIGITS && crate::syntax::is_plain(&line[start..at]) =>
                {
                    shape.ends[end] = shape.len;
                    Gap::End
                }
                // Grammars trim form feeds, so a gap after one is not a field like any other.
                _ if mark == b'\x0c' => return None,
                _ if start == at => Gap::Empty,
                _ => Gap::Text,
            };
            *shape.steps.get_mut(shape.len)? = Step { gap, mark };
            (shape.len, start) = (shape.len + 1, at + 1);
        }
        let is_one_line = crate::syntax::line_at(line, 0).1 == line.len() && line.ends_with(b"\n");
        (is_one_line && !shape.ends.contains(&MAX_MARKS)).then_some(shape)
    }

    #[inline]
    pub(super) fn steps(&self) -> &[Step] {
        &self.steps[..self.len]
    }

    #[inline]
    pub(super) fn is_mark(&self, byte: u8) -> bool {
        byte < FIRST_ORDINARY || byte == self.extra_mark
    }
}
