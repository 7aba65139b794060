//! From parsed edges to updates that own their names.

use std::iter;

use super::Label;
use crate::Side;
use crate::key::Stored;
use crate::parse::{PENDING, Parsed, RowMark};
use crate::syntax::composed;

/// One step in the life of a graph whose vertices are named by `V`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Update<V> {
    /// Adds an edge: `a b` or `+ a b`.
    Insert(V, V),
    /// Removes an edge: `- a b`.
    Delete(V, V),
    /// Asks for a report: `?`.
    Report,
}

impl<V> Update<V> {
    pub(super) fn new(is_insert: bool, source: V, target: V) -> Self {
        if is_insert { Self::Insert(source, target) } else { Self::Delete(source, target) }
    }

    /// Whether it is an insert, and its ends.
    pub(super) fn edge(&self) -> Option<(bool, [&V; 2])> {
        let (Self::Insert(a, b) | Self::Delete(a, b)) = self else { return None };
        Some((matches!(self, Self::Insert(..)), [a, b]))
    }
}

#[derive(Default)]
pub(super) struct UpdateBatch {
    pub updates: Vec<Update<Label>>,
    /// If times are read: that of each update but the reports, and its line.
    pub times: Vec<i64>,
    pub lines: Vec<u64>,
    /// Likewise, if weights are read.
    pub weights: Vec<f64>,
}

impl UpdateBatch {
    /// Adds the updates of a block that has so many lines above it.
    pub(super) fn add(&mut self, parsed: &Parsed, lines_above: u64) {
        let (mut marks, mut labels) = (parsed.marks.iter().peekable(), labels(parsed).into_iter());
        let target_side = Side::from_bit(parsed.bipartite.into());
        self.updates.reserve(parsed.edges().len() + parsed.marks.len());
        for index in 0..=parsed.edges().len() {
            let mut own = None;
            while let Some(&(_, mark)) = marks.next_if(|(edge, _)| *edge == index) {
                self.add_reports(usize::from(mark == RowMark::Report));
                own = Some(mark);
            }
            let (Some(a), Some(b)) = (labels.next(), labels.next()) else { break };
            if own != Some(RowMark::LoneVertex) {
                self.updates.push(Update::new(
                    own != Some(RowMark::Removal),
                    a,
                    b.on_side(target_side),
                ));
                self.times.extend(parsed.times.get(index));
                self.lines.extend(parsed.lines.get(index).map(|line| lines_above + line));
                self.weights.extend(parsed.weights.get(index));
            }
        }
    }

    pub(super) fn add_reports(&mut self, count: usize) {
        self.updates.extend(iter::repeat_n(Update::Report, count));
    }

    /// Drops the first updates, up to so many, and gives how many that were and their checksum.
    pub(super) fn skip(&mut self, count: usize) -> (usize, u32) {
        let count = count.min(self.updates.len());
        let checksum = self.checksum(count);
        let edges = self.updates.drain(..count).filter(|it| *it != Update::Report).count();
        self.times.drain(..edges.min(self.times.len()));
        self.lines.drain(..edges.min(self.lines.len()));
        self.weights.drain(..edges.min(self.weights.len()));
        (count, checksum)
    }

    /// That of the first updates. It is part of a stored format.
    pub(super) fn checksum(&self, count: usize) -> u32 {
        let mut sum = crc32fast::Hasher::new();
        let edges = self.updates[..count].iter().filter_map(Update::edge);
        for (at, (is_insert, [a, b])) in edges.enumerate() {
            let time = self.times.get(at).map(|time| time.to_le_bytes());
            let weight = self.weights.get(at).map(|weight| weight.to_le_bytes());
            let names = [if is_insert { b"+" } else { b"-" }, a.as_bytes(), b"\n", b.as_bytes()];
            names.into_iter().for_each(|bytes| sum.update(bytes));
            time.iter().chain(&weight).for_each(|bytes| sum.update(bytes));
        }
        sum.finalize()
    }
}

/// The name of each end of each edge. Those from one entry of a dictionary share their text.
pub(super) fn labels(parsed: &Parsed) -> Vec<Label> {
    let of_name = |name: Stored<'_>, _| match name {
        Stored::Integer(number) => itoa::Buffer::new().format(number).into(),
        Stored::Text(text)
            if !parsed.has_exact_names
                && let Some(text) = composed(text) =>
        {
            text[..].into()
        }
        Stored::Text(text) => Label::from(text),
    };
    let of_id = |&id: &u32| match id {
        PENDING => Label::from(""),
        _ => Label::of_small(id >> u32::from(parsed.bipartite)),
    };
    let mut labels = Vec::from_iter(parsed.edges().as_flattened().iter().map(of_id));
    for key in &parsed.keys {
        labels[key.end as usize] = key.with_name(&parsed.long_texts, of_name);
    }
    for [first, copy] in parsed.entries.iter().flat_map(|entries| entries.copies()) {
        labels[copy as usize] = labels[first as usize].clone();
    }
    labels
}
