//! Checks all the gaps of a 64-byte window at once, and converts sixteen numbers at a time.
//!
//! Windows follow one another whatever their lines, so that none waits for the one before. A number
//! belongs to the window that it ends in. Positions count from the start of the previous window.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::array;

use bytemuck::cast;

use super::avx2::Avx2;
use super::shape::{FIRST_ORDINARY, MAX_MARKS};
use super::{SLACK, Shape, TakenLines};
use crate::Edge;

/// So many windows are scanned, and then converted. In one loop, the two steps would be too long a
/// chain for the processor to overlap many windows.
const BATCH: usize = 16;

/// Proof that the CPU has what the kernel needs. Names and weights are left to the narrower one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx512(pub(super) Avx2);

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("popcnt");
        Avx2::detect().filter(|_| present).map(Self)
    }

    pub(super) fn parse(self, shape: &Shape, text: &[u8], room: &mut [Edge]) -> TakenLines {
        // SAFETY: only `detect` makes a `Self`, having found every feature that `parse` enables.
        unsafe { parse(shape, text, room) }
    }
}

/// The steps of a shape over and over, so that a window's can be loaded whichever is its first.
struct Pattern {
    mark: [u8; 64 + MAX_MARKS],
    least: [u8; 64 + MAX_MARKS],
    leeway: [u8; 64 + MAX_MARKS],
    /// For each first step, a bit for each gap that is an end.
    ends: [u64; MAX_MARKS],
    extra_mark: u8,
}

/// A window whose gaps have been compared with the shape.
#[derive(Clone, Copy)]
struct Scanned {
    /// Where its numbers start, and where they stop.
    spans: [__m512i; 2],
    /// A bit for each gap that differs.
    wrong: u64,
    /// How many numbers and lines end in it or before, and where the last line does.
    numbers: usize,
    edges: usize,
    bytes: usize,
    /// The step after its last mark, and the position of that mark in the next window's terms.
    next_step: usize,
    last_mark: u8,
}

#[target_feature(enable = "avx512vbmi,avx512vbmi2,bmi1,bmi2,lzcnt,popcnt")]
fn parse(shape: &Shape, text: &[u8], room: &mut [Edge]) -> TakenLines {
    let (pattern, slots, zero) =
        (Pattern::new(shape), room.as_flattened_mut(), _mm512_setzero_si512());
    let (whole, rest) = text.as_chunks::<64>();
    let mut padded = [b'0'; 64];
    padded[..rest.len()].copy_from_slice(rest);

    let mut done = Scanned {
        spans: [zero; 2],
        wrong: 0,
        numbers: 0,
        edges: 0,
        bytes: 0,
        next_step: 0,
        last_mark: 63,
    };
    let (mut scanned, mut previous, mut offset) = ([done; BATCH], zero, 0);
    'text: for windows in whole.chunks(BATCH).chain([&[padded][..]]) {
        let (mut last, mut before, mut good) = (done, previous, 0);
        for (window, next) in windows.iter().zip(&mut scanned) {
            let has_room = last.numbers + 2 * SLACK <= slots.len();
            let Some(own) =
                pattern.scan([before, cast(*window)], offset, &last).filter(|_| has_room)
            else {
                break;
            };
            (*next, last, before, offset, good) = (own, own, cast(*window), offset + 64, good + 1);
        }
        for (window, own) in windows.iter().zip(&scanned[..good]) {
            let (text, slots) =
                ([previous, cast(*window)], &mut slots[done.numbers..][..2 * SLACK]);
            let mut wrong = own.wrong | convert(text, own.spans, 0, &mut slots[..16]);
            if own.numbers > done.numbers + 16 {
                wrong |= convert(text, own.spans, 16, &mut slots[16..]);
            }
            if wrong != 0 {
                break 'text;
            }
            (done, previous) = (*own, text[1]);
        }
        if good < windows.len() {
            break;
        }
    }
    let edges = &mut room[..done.edges];
    if shape.ends[0] > shape.ends[1] {
        edges.iter_mut().for_each(|edge| edge.reverse());
    }
    let max = edges.as_flattened().iter().fold(0, |max, &end| max.max(end));
    TakenLines { bytes: done.bytes, edges: done.edges, max }
}

impl Pattern {
    fn new(shape: &Shape) -> Self {
        let ([mut mark, mut least, mut leeway], mut ends) = ([[0; _]; 3], 0u128);
        let steps = shape.steps();
        for (index, step) in steps.iter().enumerate() {
            for at in (index..mark.len()).step_by(steps.len()) {
                (mark[at], (least[at], leeway[at])) = (step.mark, step.gap.lengths());
            }
        }
        for _ in (0..mark.len()).step_by(steps.len()) {
            ends = ends << steps.len() | 1 << shape.ends[0] | 1 << shape.ends[1];
        }
        let ends = array::from_fn(|first| (ends >> first) as u64);
        Self { mark, least, leeway, ends, extra_mark: shape.extra_mark }
    }

    /// Checks all of a window but its digits. It starts at `offset`, after the one that gave `last`.
    #[inline]
    #[target_feature(enable = "avx512vbmi,avx512vbmi2,bmi1,bmi2,lzcnt,popcnt")]
    fn scan(
        &self,
        [previous, window]: [__m512i; 2],
        offset: usize,
        last: &Scanned,
    ) -> Option<Scanned> {
        let (splat, step) = (|byte: u8| _mm512_set1_epi8(byte as i8), last.next_step % MAX_MARKS);
        let line_ends = _mm512_cmpeq_epi8_mask(window, splat(b'\n'));
        let marks = _mm512_cmplt_epu8_mask(window, splat(FIRST_ORDINARY))
            | _mm512_cmpeq_epi8_mask(window, splat(self.extra_mark));

        // From here on, a lane stands for a gap.
        let gaps = _pext_u64(marks, marks);
        let (ends, expected) =
            (self.ends[step] & gaps, |steps: &[u8]| lanes(|lane| steps[step + usize::from(lane)]));
        let stops = _mm512_maskz_compress_epi8(marks, lanes(|lane| 64 + lane));
        let before =
            _mm512_permutex2var_epi8(splat(last.last_mark), lanes(|lane| 63 + lane), stops);
        let starts = _mm512_add_epi8(before, splat(1));
        let lengths = _mm512_sub_epi8(stops, starts);
        let excess = _mm512_sub_epi8(lengths, expected(&self.least));
        let firsts = _mm512_permutex2var_epi8(previous, starts, window);
        let wrong = _mm512_cmpneq_epi8_mask(
            _mm512_maskz_compress_epi8(marks, window),
            expected(&self.mark),
        ) | _mm512_cmpgt_epu8_mask(excess, expected(&self.leeway));
        let are_padded =
            _mm512_cmpeq_epi8_mask(firsts, splat(b'0')) & _mm512_cmpgt_epu8_mask(lengths, splat(1));

        let after = line_ends.leading_zeros();
        (after < 64).then(|| Scanned {
            wrong: (wrong & gaps) | (are_padded & ends),
            spans: [
                _mm512_maskz_compress_epi8(ends, starts),
                _mm512_maskz_compress_epi8(ends, stops),
            ],
            numbers: last.numbers + ends.count_ones() as usize,
            edges: last.edges + line_ends.count_ones() as usize,
            bytes: offset + 64 - after as usize,
            next_step: (marks >> (63 - after)).count_ones() as usize - 1,
            last_mark: 63 - marks.leading_zeros() as u8,
        })
    }
}

/// Fills sixteen slots with the numbers from `first` on. Gives a bit for any byte that is no digit.
#[inline]
#[target_feature(enable = "avx512vbmi")]
fn convert(
    [previous, window]: [__m512i; 2],
    [starts, stops]: [__m512i; 2],
    first: u8,
    slots: &mut [u32],
) -> u64 {
    let mut wrong = 0;
    let mut fours = |half: u8| {
        // Each number gets eight lanes, in the order that the packing below undoes.
        let number = lanes(|lane| first + lane / 16 * 4 + 2 * half + lane / 8 % 2);
        let at =
            _mm512_sub_epi8(_mm512_permutexvar_epi8(number, stops), lanes(|lane| 8 - lane % 8));
        let inside = _mm512_cmpge_epi8_mask(at, _mm512_permutexvar_epi8(number, starts));
        let bytes = _mm512_permutex2var_epi8(previous, at, window);
        let digits = _mm512_maskz_sub_epi8(inside, bytes, _mm512_set1_epi8(b'0' as i8));
        wrong |= _mm512_cmpgt_epu8_mask(digits, _mm512_set1_epi8(9));
        let pairs = _mm512_maddubs_epi16(digits, _mm512_set1_epi16(1 << 8 | 10));
        _mm512_madd_epi16(pairs, _mm512_set1_epi32(1 << 16 | 100))
    };
    let packed = _mm512_packus_epi32(fours(0), fours(1));
    let numbers = _mm512_madd_epi16(packed, _mm512_set1_epi32(1 << 16 | 10_000));
    slots.copy_from_slice(&cast::<_, [u32; 16]>(numbers));
    wrong
}

#[inline(always)]
fn lanes(byte: impl Fn(u8) -> u8) -> __m512i {
    cast(array::from_fn::<_, 64, _>(|lane| byte(lane as u8)))
}
