//! What step 2 leaves for step 3.

use std::ops::Range;

use crate::key::Key;
use crate::syntax::plain_integer;
use crate::{Edge, Error, Side};

/// Integers below this are written straight into an edge; doubled for a side, they still fit.
const SMALL: u64 = 1 << 30;

/// Stands in an edge until step 3 has looked its name up.
pub(crate) const PENDING: u32 = u32::MAX;

/// Lines count from the start of the block.
#[derive(Default)]
pub(crate) struct Parsed {
    /// Initialised throughout, so that a kernel can write past `len`.
    edges: Vec<Edge>,
    len: usize,
    bipartite: bool,
    /// Every end that is not pending is below this.
    pub bound: u32,
    /// The names of the pending ends.
    pub keys: Vec<Key>,
    /// The bytes of long names and of labels.
    pub names: Vec<u8>,
    pub labels: Vec<Label>,
    pub tally: Tally,
    /// It ended the parse, so all else comes from the lines above it.
    pub fault: Option<Error>,
    /// The first of each kind.
    pub remarks: [Option<Remark>; 3],
}

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Tally {
    pub lines: u64,
    /// The loops that stand for a vertex without an edge.
    pub lone_vertices: u64,
    pub skipped_lines: u64,
}

/// The name that a Pajek file gives to a vertex number.
pub(crate) struct Label {
    pub number: u32,
    pub text: Range<usize>,
    pub line: u64,
}

pub(crate) struct Remark {
    pub line: u64,
    pub text: String,
}

#[derive(Clone, Copy)]
pub(super) enum RemarkKind {
    SkippedLine,
    RepeatedHeader,
    CommentLikeRow,
}

impl Parsed {
    pub(super) fn reset(&mut self, bipartite: bool) {
        (self.len, self.bound, self.bipartite) = (0, 0, bipartite);
        self.keys.clear();
        self.names.clear();
        self.labels.clear();
        (self.tally, self.fault, self.remarks) = Default::default();
    }

    pub(crate) fn edges(&self) -> &[Edge] {
        &self.edges[..self.len]
    }

    /// The ends of all edges, the keys of those that are pending, and the bytes of the keys.
    pub(crate) fn ends_and_keys(&mut self) -> (&mut [u32], &mut Vec<Key>, &[u8]) {
        (self.edges[..self.len].as_flattened_mut(), &mut self.keys, &self.names)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.edges.capacity() * size_of::<Edge>()
            + self.keys.capacity() * size_of::<Key>()
            + self.labels.capacity() * size_of::<Label>()
            + self.names.capacity()
    }

    /// Notes something about the current line, unless the block has such a remark already.
    pub(super) fn remark(&mut self, kind: RemarkKind, text: impl FnOnce() -> String) {
        let line = self.tally.lines + 1;
        self.remarks[kind as usize].get_or_insert_with(|| Remark { line, text: text() });
    }

    #[inline]
    pub(super) fn push_numbers(&mut self, [source, target]: [u64; 2]) {
        let edge = [self.number(source, 0, Side::Left), self.number(target, 1, Side::Right)];
        self.push(edge);
    }

    #[inline(always)]
    pub(super) fn push_names(&mut self, [source, target]: [&[u8]; 2]) {
        let edge = [self.name(source, 0, Side::Left), self.name(target, 1, Side::Right)];
        self.push(edge);
    }

    pub(super) fn push_vertex(&mut self, name: &[u8], side: Side) {
        let edge = [self.name(name, 0, side), self.name(name, 1, side)];
        self.push(edge);
        self.tally.lone_vertices += 1;
    }

    pub(super) fn push_label(&mut self, number: u64, label: &[u8]) {
        let text = self.names.len()..self.names.len() + label.len();
        self.names.extend_from_slice(label);
        self.labels.push(Label { number: number as u32, text, line: self.tally.lines + 1 });
        self.push_numbers([number; 2]);
        self.tally.lone_vertices += 1;
    }

    /// Takes back the edges of a row that turns out to be flawed.
    pub(super) fn all_or_nothing<E>(
        &mut self,
        row: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let (len, keys, bound) = (self.len, self.keys.len(), self.bound);
        row(self).inspect_err(|_| {
            (self.len, self.bound) = (len, bound);
            self.keys.truncate(keys);
        })
    }

    /// Room for at least `edges` more, which [`commit`](Self::commit) can then claim.
    #[inline]
    pub(super) fn room(&mut self, edges: usize) -> &mut [Edge] {
        if self.edges.len() < self.len + edges {
            self.edges.resize(self.len + edges.max(1024), [0; 2]);
        }
        &mut self.edges[self.len..]
    }

    /// Claims the edges that a kernel wrote, one a line, with no number above `max`.
    pub(super) fn commit(&mut self, edges: usize, mut max: u32) {
        if self.bipartite {
            max = 0;
            for edge in &mut self.edges[self.len..][..edges] {
                *edge = [2 * edge[0], 2 * edge[1] + 1];
                max = max.max(edge[0]).max(edge[1]);
            }
        }
        self.bound = self.bound.max(max + 1);
        self.len += edges;
        self.tally.lines += edges as u64;
    }

    #[inline(always)]
    fn push(&mut self, edge: Edge) {
        self.room(1)[0] = edge;
        self.len += 1;
    }

    #[inline(always)]
    fn number(&mut self, number: u64, end: usize, side: Side) -> u32 {
        let side = if self.bipartite { side } else { Side::Left };
        if number >= SMALL {
            self.keys.push(Key::integer(2 * self.len + end, side, number));
            return PENDING;
        }
        let id = (number as u32) << u32::from(self.bipartite) | side as u32;
        self.bound = self.bound.max(id + 1);
        id
    }

    #[inline(always)]
    fn name(&mut self, name: &[u8], end: usize, side: Side) -> u32 {
        if let Some(number) = plain_integer(name) {
            return self.number(number, end, side);
        }
        let side = if self.bipartite { side } else { Side::Left };
        self.keys.push(Key::text(2 * self.len + end, side, name, &mut self.names));
        PENDING
    }
}
