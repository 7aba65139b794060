//! The shape of a line: all of it that a grammar looks at, apart from the values of its two ends.

use std::ops::Range;

use crate::syntax::{is_plain, line_at};

/// Beside integers, bytes below this are marks: line ends, blanks, quotes, and the signs of comments and sections.
pub(super) const FIRST_ORDINARY: u8 = b'+';
/// Beside names, only the bytes below this are, and the quote.
pub(super) const FIRST_IN_NAMES: u8 = b' ';
pub(super) const MAX_DIGITS: usize = 8;
pub(super) const MAX_MARKS: usize = 16;

/// A line as a sequence of gaps, each ended by a mark, the last by LF. `e 12 7 0.5` has the marks
/// `e`, three spaces and LF, after two empty gaps, two ends and some text.
#[derive(Debug)]
pub(in crate::parse) struct Shape {
    steps: [ShapeStep; MAX_MARKS],
    len: usize,
    /// The steps that hold the source and the target.
    pub(super) ends: [usize; 2],
    /// The step that holds the weight, if that is read.
    pub(super) weight: Option<usize>,
    /// The one mark that the format chooses, such as its delimiter.
    pub(super) extra_mark: u8,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct ShapeStep {
    pub gap: Gap,
    pub mark: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Gap {
    Empty,
    /// One or more bytes that are not marks.
    Text,
    /// A plain integer of up to [`MAX_DIGITS`] digits, or in a shape of names any text.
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

/// A line with its ending, and what a grammar has found in it.
pub(in crate::parse) struct Line<'a> {
    pub text: &'a [u8],
    pub ends: [Range<usize>; 2],
    pub weight: Option<Range<usize>>,
    pub extra_mark: u8,
}

impl Shape {
    /// The shape of a line, if its ends are small integers.
    pub(in crate::parse) fn of_integers(line: &Line<'_>) -> Option<Self> {
        let fits = |gap: &[u8], is_end: bool| !is_end || (gap.len() <= MAX_DIGITS && is_plain(gap));
        Self::of(line, FIRST_ORDINARY, fits)
    }

    /// The shape of a line, if no field of it is padded.
    pub(in crate::parse) fn of_names(line: &Line<'_>) -> Option<Self> {
        Self::of(line, FIRST_IN_NAMES, |gap, _| starts_plainly(gap))
    }

    /// Every gap that is not empty must fit, as an end or as other text.
    fn of(line: &Line<'_>, first_ordinary: u8, fits: impl Fn(&[u8], bool) -> bool) -> Option<Self> {
        let Line { text: line, ref ends, ref weight, extra_mark } = *line;
        let steps = [ShapeStep { gap: Gap::Empty, mark: 0 }; MAX_MARKS];
        let mut shape = Self { steps, len: 0, ends: [MAX_MARKS; 2], weight: None, extra_mark };
        let mut start = 0;
        for (at, &mark) in line.iter().enumerate() {
            if mark >= first_ordinary && mark != extra_mark && mark != b'"' {
                continue;
            }
            let end = ends.iter().position(|end| *end == (start..at));
            let gap = match end {
                // Grammars trim form feeds, so a gap beside one is not a field like any other.
                _ if mark == b'\x0c' => return None,
                _ if start == at => Gap::Empty,
                _ if !fits(&line[start..at], end.is_some()) => return None,
                Some(end) => {
                    shape.ends[end] = shape.len;
                    Gap::End
                }
                _ => Gap::Text,
            };
            if gap == Gap::Text && *weight == Some(start..at) {
                shape.weight = Some(shape.len);
            }
            *shape.steps.get_mut(shape.len)? = ShapeStep { gap, mark };
            (shape.len, start) = (shape.len + 1, at + 1);
        }
        let is_one_line = line_at(line, 0).1 == line.len() && line.ends_with(b"\n");
        let is_complete =
            !shape.ends.contains(&MAX_MARKS) && shape.weight.is_some() == weight.is_some();
        (is_one_line && is_complete).then_some(shape)
    }

    pub(in crate::parse) fn has_weight(&self) -> bool {
        self.weight.is_some()
    }

    #[inline]
    pub(super) fn steps(&self) -> &[ShapeStep] {
        &self.steps[..self.len]
    }
}

/// A gap that starts with a blank may be padding, and one that starts with `#` or `%` a comment.
#[inline(always)]
pub(super) fn starts_plainly(gap: &[u8]) -> bool {
    gap.first().is_some_and(|&byte| byte > b'%')
}
