//! Vectors find the marks of a 64-byte window and convert the digits; the lines between are walked
//! by their bits, so that no line waits for the one before it to be loaded.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::shape::{FIRST_IN_NAMES, FIRST_ORDINARY, ShapeStep};
use super::{SLACK, Shape, Take, TakenLines, names};
use crate::Edge;
use crate::syntax::{swar, weight_in};

/// Proof that the CPU has what the kernel needs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt");
        present.then_some(Self(()))
    }

    pub(super) fn parse(
        self,
        shape: &Shape,
        text: &[u8],
        room: &mut [Edge],
        weights: &mut [f64],
    ) -> TakenLines {
        let parse = match (shape.steps().len(), shape.ends, shape.weight) {
            (2, [0, 1], None) => parse::<2, 0, false>,
            (3, [0, 1], None) => parse::<3, 0, false>,
            (4, [0, 1], None) => parse::<4, 0, false>,
            (4, [2, 3], None) => parse::<4, 2, false>,
            (5, [2, 3], None) => parse::<5, 2, false>,
            (3, [0, 1], Some(2)) => parse::<3, 0, true>,
            (4, [0, 1], Some(2)) => parse::<4, 0, true>,
            (5, [2, 3], Some(4)) => parse::<5, 2, true>,
            _ => super::portable::parse,
        };
        // SAFETY: only `detect` makes a `Self`, having found every feature that `parse` enables.
        unsafe { parse(shape, text, room, weights) }
    }

    pub(super) fn parse_names<'a>(
        self,
        shape: &Shape,
        text: &'a [u8],
        take: impl Take<'a>,
    ) -> usize {
        // SAFETY: as above.
        unsafe { parse_names(shape, text, take) }
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
fn parse_names<'a>(shape: &Shape, text: &'a [u8], take: impl Take<'a>) -> usize {
    let classify = |window: &[u8; 64]| {
        let (marks, quotes) = classify(window, FIRST_IN_NAMES, shape.extra_mark, b'"');
        marks | quotes
    };
    names::parse(shape, text, classify, take)
}

/// For shapes of `STEPS` steps whose ends are the steps `SOURCE` and `SOURCE + 1`. Any weight is the
/// step after those.
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
fn parse<const STEPS: usize, const SOURCE: usize, const WEIGHTED: bool>(
    shape: &Shape,
    text: &[u8],
    room: &mut [Edge],
    weights: &mut [f64],
) -> TakenLines {
    let steps: [_; STEPS] = std::array::from_fn(|index| {
        let ShapeStep { gap, mark } = shape.steps()[index];
        (mark, usize::from(gap.lengths().0), usize::from(gap.lengths().1))
    });
    let mut run = TakenLines::default();
    let mut max = _mm_setzero_si128();
    // Beyond the window, there are bytes for a load that starts at its very end.
    'windows: while let (Some(window), Some(slots)) =
        (text[run.bytes..].first_chunk::<80>(), room[run.edges..].first_chunk_mut::<SLACK>())
    {
        let (mut marks, line_ends) = classify(window, FIRST_ORDINARY, shape.extra_mark, b'\n');
        if line_ends == 0 {
            break;
        }
        let bytes = 64 - line_ends.leading_zeros() as usize;
        let (mut start, mut lines, mut greatest_digit) = (0, 0, _mm_setzero_si128());
        let mut window_max = max;
        while start < bytes {
            let mut digits = [0; 2];
            for (index, &(mark, least, leeway)) in steps.iter().enumerate() {
                let stop = marks.trailing_zeros() as usize;
                marks &= marks.wrapping_sub(1);
                let len = stop.wrapping_sub(start);
                if window[stop] != mark || len.wrapping_sub(least) > leeway {
                    break 'windows;
                }
                if index == SOURCE || index == SOURCE + 1 {
                    let word = swar::load(window, start).unwrap_or(0) ^ swar::ZEROS;
                    if word as u8 == 0 && len > 1 {
                        break 'windows;
                    }
                    digits[index - SOURCE] = (word << (64 - 8 * len)) as i64;
                } else if WEIGHTED && index == SOURCE + 2 {
                    let Some(weight) = weight_in(window, start..stop) else { break 'windows };
                    weights[run.edges + lines] = weight;
                }
                start = stop + 1;
            }
            let digits = _mm_set_epi64x(digits[1], digits[0]);
            greatest_digit = _mm_max_epu8(greatest_digit, digits);
            let pairs = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
            let fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
            let numbers =
                _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10_000));
            window_max = _mm_max_epu32(window_max, numbers);
            let both = _mm_cvtsi128_si64(numbers);
            // A line has at least four bytes, so a window has at most `SLACK`.
            slots[lines % SLACK] = [both as u32, (both >> 32) as u32];
            lines += 1;
        }
        if _mm_movemask_epi8(_mm_adds_epu8(greatest_digit, _mm_set1_epi8(i8::MAX - 9))) != 0 {
            break;
        }
        max = window_max;
        run.bytes += bytes;
        run.edges += lines;
    }
    TakenLines { max: _mm_cvtsi128_si32(max).max(_mm_extract_epi32::<1>(max)) as u32, ..run }
}

/// A bit for each mark among the first 64 bytes, and one for each byte that is `sought`.
#[inline]
#[target_feature(enable = "avx2")]
fn classify<const N: usize>(
    window: &[u8; N],
    first_ordinary: u8,
    extra_mark: u8,
    sought: u8,
) -> (u64, u64) {
    let splat = |byte: u8| _mm256_set1_epi8(byte as i8);
    let (mut marks, mut found) = (0, 0);
    for (index, half) in window.as_chunks::<32>().0.iter().enumerate() {
        // SAFETY: `half` is the 32 bytes that are loaded, and the load needs no alignment.
        let bytes = unsafe { _mm256_loadu_si256(half.as_ptr().cast()) };
        let bits = |lanes| u64::from(_mm256_movemask_epi8(lanes) as u32) << (32 * index);
        let low = _mm256_cmpeq_epi8(_mm256_min_epu8(bytes, splat(first_ordinary - 1)), bytes);
        marks |= bits(_mm256_or_si256(low, _mm256_cmpeq_epi8(bytes, splat(extra_mark))));
        found |= bits(_mm256_cmpeq_epi8(bytes, splat(sought)));
    }
    (marks, found)
}
