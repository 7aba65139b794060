//! What step 2 leaves for step 3.

use std::borrow::Cow;
use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use super::PENDING;
use super::dictionary::EntryEnds;
use crate::key::{Key, LongTexts, Stored, VERBATIM};
use crate::layout::Layout;
use crate::select::{End, LineError, SelectedRow};
use crate::syntax::composed;
use crate::{Edge, Error, ErrorKind, Options, Side};

/// Integers below this are written straight into an edge; doubled for a side, they still fit.
const SMALL: u64 = 1 << 30;

/// The most room that a kernel is given at a time.
pub(super) const KERNEL_EDGES: usize = 2048;

const SAMPLE_BYTES: usize = 4 << 10;

/// Lines count from the start of the block.
#[derive(Default)]
pub(crate) struct Parsed {
    /// Initialised throughout, so that a kernel can write past `len`.
    edges: Vec<Edge>,
    len: usize,
    /// Room is made for so many at once.
    pub expected_edges: usize,
    pub bipartite: bool,
    /// Either is empty, or has an entry for each edge once the block is parsed.
    pub weights: Vec<f64>,
    pub times: Vec<i64>,
    /// Every end that is not pending is below this.
    pub bound: u32,
    /// The names of the pending ends.
    pub keys: Vec<Key>,
    pub long_texts: LongTexts,
    /// By end, those that name an entry of a dictionary.
    pub entries: [EntryEnds; 2],
    pub is_live: bool,
    /// Otherwise the keys stand for their [composed] names.
    pub has_exact_names: bool,
    skips_bad_lines: bool,
    /// For updates with times: the line of each edge.
    pub lines: Vec<u64>,
    /// The least of a sample of the ends.
    pub least: u32,
    /// For updates: the edges that are no inserts, by their index.
    pub marks: Vec<(usize, RowMark)>,
    /// The names that a Pajek file gives to vertex numbers, with their lines.
    pub labels: Vec<(u32, Box<[u8]>, u64)>,
    /// How many edges are loops that stand for a vertex.
    lone_vertices: usize,
    /// The edges from rows that have failed a condition. Each becomes two such loops once its ends have their ids, so
    /// that they are looked up only once.
    failed: Vec<u32>,
    /// Whether rows may be kept so. Weights, times and marks would have to move with their edges.
    pub may_defer_failed: bool,
    pub counts: LineCounts,
    /// It ended the parse, so all else comes from the lines above it.
    pub fault: Option<Error>,
    /// The first of each kind.
    pub remarks: Vec<Remark>,
}

#[derive(Debug, Default, Clone, Copy, derive_more::AddAssign, Serialize, Deserialize)]
pub(crate) struct LineCounts {
    pub lines: u64,
    /// Without the loops that stand for a vertex.
    pub edges: u64,
    /// The lines that were skipped or failed a condition, and those loops.
    pub other_rows: u64,
    pub skipped_lines: u64,
    pub missing_ends: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RowMark {
    LoneVertex,
    Removal,
    /// It comes before the edge.
    Report,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Remark {
    /// The words with which each of its kind opens.
    pub kind: Cow<'static, str>,
    pub line: u64,
    pub text: String,
}

impl Parsed {
    /// Gets ready for a text.
    pub(crate) fn reset(&mut self, layout: &Layout, text: &[u8]) {
        // Lines tend to be alike, so the first few tell how much room all of them need.
        let start = &text[..text.len().min(SAMPLE_BYTES)];
        let lines = memchr::memchr_iter(b'\n', start).count() * text.len() / start.len().max(1);
        let Self { edges, mut keys, .. } = std::mem::take(self);
        keys.clear();
        (self.edges, self.keys, self.expected_edges) = (edges, keys, lines + lines / 16);
        (self.bipartite, self.is_live) = (layout.report.bipartite, layout.options.is_live);
        (self.skips_bad_lines, self.has_exact_names) =
            (layout.options.skip_bad_lines, layout.has_exact_names);
        let Options { is_live, weighted, time_column, .. } = &layout.options;
        self.may_defer_failed = !(*is_live || *weighted || time_column.is_some());
    }

    /// Ends the parse of a block, which `result` may have cut short.
    pub(crate) fn finish(&mut self, layout: &Layout, result: Result<(), Error>) {
        let edges = self.len - self.lone_vertices - self.failed.len();
        (self.fault, self.counts.edges) = (result.err(), edges as u64);
        // A format with exact names may share the table with one that composes them.
        if self.has_exact_names && !layout.options.exact_names {
            let is_apart =
                |name: Stored<'_>, _| matches!(name, Stored::Text(it) if composed(it).is_some());
            let apart =
                self.keys.iter_mut().filter(|key| key.with_name(&self.long_texts, is_apart));
            apart.for_each(|key| key.head |= VERBATIM);
        }
        self.least = self.edges().iter().step_by(16).flatten().copied().min().unwrap_or(PENDING);
        self.weights.resize(if layout.options.weighted { self.len } else { 0 }, 0.0);
        self.times.resize(if layout.options.time_column.is_some() { self.len } else { 0 }, 0);
    }

    /// Whether some end is not its own id.
    pub(crate) fn has_names(&self) -> bool {
        !self.keys.is_empty() || self.entries.iter().any(EntryEnds::has_copies)
    }

    /// Completes the edges, once the ends that are looked up have their ids.
    pub(crate) fn complete(&mut self) {
        let ends = self.edges[..self.len].as_flattened_mut();
        self.entries.iter().for_each(|entries| entries.complete(ends));
        if self.failed.is_empty() {
            return;
        }
        let mut has_failed = vec![false; self.len];
        let mut split = vec![[0; 2]; self.complete_len() + 1];
        self.failed.drain(..).for_each(|edge| has_failed[edge as usize] = true);
        // Which rows fail cannot be predicted, so the second loop is always written, and mostly overwritten.
        let mut len = 0;
        for (&[source, target], has_failed) in self.edges.iter().zip(has_failed) {
            split[len] = [source, select_unpredictable(has_failed, source, target)];
            split[len + 1] = [target; 2];
            len += 1 + usize::from(has_failed);
        }
        (self.edges, self.len) = (split, len);
    }

    /// How many edges there are once they are [complete](Self::complete).
    pub(crate) fn complete_len(&self) -> usize {
        self.len + self.failed.len()
    }

    /// Takes the last edges to be from rows that have failed a condition, except where they pass.
    #[inline]
    pub(super) fn fail_unless(&mut self, passes: impl ExactSizeIterator<Item = bool>) {
        let (before, mut len) = (self.failed.len(), self.failed.len());
        self.failed.resize(before + passes.len(), 0);
        for (edge, passes) in ((self.len - passes.len()) as u32..).zip(passes) {
            (self.failed[len], len) = (edge, len + usize::from(!passes));
        }
        self.failed.truncate(len);
        self.counts.other_rows += 2 * (len - before) as u64;
    }

    pub(crate) fn edges(&self) -> &[Edge] {
        &self.edges[..self.len]
    }

    /// The ends of all edges, the keys of those that are pending, and the long keys' texts.
    pub(crate) fn ends_and_keys(&mut self) -> (&mut [u32], &mut Vec<Key>, &LongTexts) {
        (self.edges[..self.len].as_flattened_mut(), &mut self.keys, &self.long_texts)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.edges.capacity() * size_of::<Edge>()
            + self.failed.capacity() * size_of::<u32>()
            + self.keys.capacity() * size_of::<Key>()
            + 8 * (self.weights.capacity() + self.times.capacity() + self.long_texts.0.capacity())
            + self.entries.iter().map(EntryEnds::bytes).sum::<usize>()
            + self.labels.iter().map(|label| size_of_val(label) + label.1.len()).sum::<usize>()
    }

    /// Notes something about the current line, unless the block has such a remark already.
    pub(crate) fn remark(&mut self, kind: &'static str, text: impl FnOnce() -> String) {
        if self.remarks.iter().all(|remark| remark.kind != kind) {
            self.remarks.push(Remark {
                kind: kind.into(),
                line: self.counts.lines + 1,
                text: text(),
            });
        }
    }

    /// Counts a bad record of so many lines, if those may be skipped, and otherwise gives its error.
    #[cold]
    pub(crate) fn skip(&mut self, fault: LineError, line: &[u8], lines: u64) -> Result<(), Error> {
        if !(self.skips_bad_lines && fault.can_be_skipped()) {
            return Err(fault.into_error(line).at_line(self.counts.lines + 1));
        }
        self.remark("first skipped line: ", || fault.describe(line));
        self.counts.skipped_lines += lines;
        self.counts.other_rows += lines;
        Ok(())
    }

    /// Adds an edge for each row of two columns if all their numbers are small, and says whether they are.
    pub(super) fn push_small_integers(&mut self, sources: &[u64], targets: &[u64]) -> bool {
        // No early exit, so that the loop is vectorised.
        let (mut bits, mut max, ends) = (0, 0, sources.iter().zip(targets));
        for (edge, (&source, &target)) in self.room(sources.len()).iter_mut().zip(ends) {
            *edge = [source as u32, target as u32];
            bits |= source | target;
            max = max.max(edge[0] as i32).max(edge[1] as i32);
        }
        // This tests each number, since the limit is a power of two.
        (bits < SMALL).then(|| self.commit(sources.len(), max as u32)).is_some()
    }

    #[inline(always)]
    pub(crate) fn push_row(&mut self, row: &SelectedRow<'_>) -> Result<(), LineError> {
        let is_edge = row.is_edge && (self.is_live || !row.is_absent);
        let ([Some(source), Some(target)], true) = (row.ends, is_edge || self.may_defer_failed)
        else {
            self.counts.missing_ends += u64::from(row.has_missing_end);
            for (end, side) in row.ends.into_iter().zip([Side::Left, Side::Right]) {
                end.into_iter().for_each(|end| self.push_lone(end, side));
            }
            return Ok(());
        };
        if row.is_removal && is_edge && !self.is_live {
            let cause = "deletes an edge, so this network is dynamic; `dynpipe watch` applies such rows and ends on \
                         the last state, and --where on their column chooses rows instead";
            return Err(LineError::Fatal(ErrorKind::Unsupported, cause));
        } else if self.is_live && (row.is_removal || row.is_absent) {
            self.mark(RowMark::Removal);
        }
        self.push_ends([source, target]);
        if !is_edge {
            self.failed.push(self.len as u32 - 1);
            self.counts.other_rows += 2;
        }
        self.set_weights(row.weight.as_slice());
        if let Some(time) = row.time {
            self.times.resize(self.len - 1, 0);
            self.times.push(time);
            self.lines.resize(if self.is_live { self.len } else { 0 }, self.counts.lines + 1);
        }
        Ok(())
    }

    /// Marks the edge that comes next.
    pub(super) fn mark(&mut self, mark: RowMark) {
        self.marks.push((self.len, mark));
    }

    #[inline(always)]
    pub(crate) fn push_ends(&mut self, [source, target]: [End<'_>; 2]) {
        self.try_push_ends(source, || Some(target));
    }

    /// Adds nothing unless there is a target. The source is done before that is asked for, which frees registers.
    #[inline(always)]
    pub(super) fn try_push_ends<'t>(
        &mut self,
        source: End<'_>,
        target: impl FnOnce() -> Option<End<'t>>,
    ) -> Option<()> {
        let (bound, source) = (self.bound, self.end(source, 0, Side::Left));
        let Some(target) = target() else {
            self.keys.pop_if(|_| source == PENDING);
            self.bound = bound;
            return None;
        };
        self.room(1)[0] = [source, self.end(target, 1, Side::Right)];
        self.len += 1;
        Some(())
    }

    /// Gives the last edges their weights. Lone vertices before them get zero.
    #[inline(always)]
    pub(super) fn set_weights(&mut self, weights: &[f64]) {
        if !weights.is_empty() {
            self.weights.resize(self.len - weights.len(), 0.0);
            self.weights.reserve(self.expected_edges.saturating_sub(self.weights.len()));
            self.weights.extend_from_slice(weights);
        }
    }

    pub(crate) fn push_vertex(&mut self, name: &[u8], side: Side) {
        self.push_lone(End::of(name), side);
    }

    #[inline]
    fn push_lone(&mut self, vertex: End<'_>, side: Side) {
        let edge = [self.end(vertex, 0, side), self.end(vertex, 1, side)];
        self.lone_vertices += 1;
        self.counts.other_rows += 1;
        if self.is_live {
            self.mark(RowMark::LoneVertex);
        }
        self.room(1)[0] = edge;
        self.len += 1;
    }

    pub(super) fn push_label(&mut self, number: u64, side: Side, label: &[u8]) {
        self.labels.push((number as u32, label.into(), self.counts.lines + 1));
        self.push_lone(End::Integer(number), side);
    }

    /// Takes back the edges of a row that turns out to be flawed.
    pub(super) fn all_or_nothing<E>(
        &mut self,
        row: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let (len, keys, bound, counts) = (self.len, self.keys.len(), self.bound, self.counts);
        let lone_vertices = self.lone_vertices;
        row(self).inspect_err(|_| {
            (self.len, self.bound, self.counts, self.lone_vertices) =
                (len, bound, counts, lone_vertices);
            self.marks.retain(|&(edge, _)| edge < len);
            self.entries.iter_mut().for_each(|entries| entries.truncate(2 * len));
            self.keys.truncate(keys);
            self.weights.truncate(len);
        })
    }

    /// Makes room for a key for each end that is expected.
    pub(crate) fn expect_names(&mut self) {
        self.keys.reserve_exact((2 * self.expected_edges).saturating_sub(self.keys.len()));
    }

    /// Room for at least `edges` more, which [`commit`](Self::commit) can then claim.
    #[inline]
    pub(super) fn room(&mut self, edges: usize) -> &mut [Edge] {
        if self.edges.len() < self.len + edges {
            self.edges.resize(self.len.max(self.expected_edges) + edges.max(KERNEL_EDGES), [0; 2]);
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
        self.claim(edges);
    }

    /// Takes in the edges, one a line, that have been written to the room.
    pub(super) fn claim(&mut self, edges: usize) {
        self.len += edges;
        self.counts.lines += edges as u64;
    }

    /// Sets an end that is counted from the start of the room, which must be filled with [`PENDING`].
    #[inline(always)]
    pub(super) fn set_coming_end(&mut self, end: usize, vertex: End<'_>, side: Side) {
        let id = self.end(vertex, end, side);
        if id != PENDING {
            self.edges.as_flattened_mut()[2 * self.len + end] = id;
        }
    }

    /// The id of an end that is counted from the start of the room, or else it gets a key.
    #[inline(always)]
    fn end(&mut self, vertex: End<'_>, end: usize, column: Side) -> u32 {
        let (end, side) = (2 * self.len + end, if self.bipartite { column } else { Side::Left });
        match vertex {
            End::Integer(number @ ..SMALL) => {
                let id = (number as u32) << u32::from(self.bipartite) | side as u32;
                self.bound = self.bound.max(id + 1);
                return id;
            }
            End::Integer(number) => self.keys.push(Key::integer(end, side, number)),
            End::Entry(_, entry) if !self.entries[column as usize].add(end, entry) => {}
            End::Text(name) | End::Entry(name, _) => {
                self.keys.push(Key::text(end, side, name, &mut self.long_texts));
            }
        }
        PENDING
    }
}
