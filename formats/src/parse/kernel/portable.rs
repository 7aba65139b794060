//! The kernel for any CPU, and the safe twin of the vector one: a line at a time, eight bytes at a time.

use super::shape::{FIRST_IN_NAMES, FIRST_ORDINARY, Gap};
use super::{Shape, Take, TakenLines, names};
use crate::Edge;
use crate::syntax::{swar, weight_in};

pub(super) fn parse(
    shape: &Shape,
    text: &[u8],
    room: &mut [Edge],
    weights: &mut [f64],
) -> TakenLines {
    match (shape.steps(), shape.ends) {
        ([first, _], [0, 1]) => each_line(room, |at, _| {
            let (source, at) = end(text, at)?;
            let (target, at) = end(text, mark(text, at, first.mark)?)?;
            Some(([source, target], mark(text, at, b'\n')?))
        }),
        _ => each_line(room, |at, index| line(shape, text, at, weights.get_mut(index))),
    }
}

pub(super) fn parse_names<'a>(shape: &Shape, text: &'a [u8], take: impl Take<'a>) -> usize {
    let is_mark = |byte| (byte < FIRST_IN_NAMES) | (byte == b'"') | (byte == shape.extra_mark);
    let classify = |window: &[u8; 64]| {
        let flags = window.map(|byte| u8::from(is_mark(byte)));
        let words = flags.as_chunks().0.iter().rev();
        words.fold(0, |marks, &word| marks << 8 | swar::low_bits(u64::from_le_bytes(word)))
    };
    names::parse(shape, text, classify, take)
}

/// `line` takes the offset of a line and its index.
#[inline(always)]
fn each_line(
    room: &mut [Edge],
    mut line: impl FnMut(usize, usize) -> Option<(Edge, usize)>,
) -> TakenLines {
    let mut run = TakenLines::default();
    for slot in room {
        let Some((edge, next)) = line(run.bytes, run.edges) else { break };
        *slot = edge;
        run = TakenLines {
            bytes: next,
            edges: run.edges + 1,
            max: run.max.max(edge[0]).max(edge[1]),
        };
    }
    run
}

#[inline(always)]
fn line(
    shape: &Shape,
    text: &[u8],
    mut at: usize,
    mut weight: Option<&mut f64>,
) -> Option<(Edge, usize)> {
    let mut edge = [0; 2];
    for (index, step) in shape.steps().iter().enumerate() {
        match step.gap {
            Gap::Empty => {}
            Gap::End => (edge[usize::from(index == shape.ends[1])], at) = end(text, at)?,
            Gap::Text => {
                let end = past_text(text, at, shape.extra_mark)?;
                if shape.weight == Some(index) {
                    *weight.take()? = weight_in(text, at..end)?;
                }
                at = end;
            }
        }
        at = mark(text, at, step.mark)?;
    }
    Some((edge, at))
}

#[inline(always)]
fn end(text: &[u8], at: usize) -> Option<(u32, usize)> {
    let word = swar::load(text, at)?;
    let len = swar::count_digits(word);
    let is_plain = len > 0 && (word as u8 != b'0' || len == 1);
    is_plain.then(|| (swar::value(word, len), at + len))
}

#[inline(always)]
fn past_text(text: &[u8], start: usize, extra_mark: u8) -> Option<usize> {
    let mut at = start;
    loop {
        let len = swar::find(swar::load(text, at)?, FIRST_ORDINARY, extra_mark);
        if len < 8 {
            return Some(at + len).filter(|&end| end > start);
        }
        at += 8;
    }
}

#[inline(always)]
fn mark(text: &[u8], at: usize, mark: u8) -> Option<usize> {
    (*text.get(at)? == mark).then_some(at + 1)
}
