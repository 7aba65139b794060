//! Up to eight lines at a time, with no branch on their contents.
//!
//! A 64-byte window starts at a line. Compressing it by its marks gives one lane for each gap, with
//! its mark and its position, which are compared with the shape repeated. Two permutations then
//! right-align the digits of each end in eight bytes, and three multiplications add them up.

#![allow(unsafe_code)]

use std::{arch::x86_64::*, array};

use super::{
    Run, SLACK, Shape,
    shape::{FIRST_ORDINARY, Gap},
};
use crate::Edge;

const MAX_LINES: u32 = 8;

/// Proof that the CPU has what the kernel needs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }

    pub(super) fn parse(self, shape: &Shape, text: &[u8], room: &mut [Edge]) -> Run {
        // SAFETY: only `detect` makes a `Self`, having found every feature that `parse` enables.
        unsafe { parse(shape, text, room) }
    }
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi2,lzcnt,popcnt")]
fn parse(shape: &Shape, text: &[u8], room: &mut [Edge]) -> Run {
    let steps = shape.steps();
    let mut cycle = steps.iter().cycle();
    let repeated: [_; 64] = array::from_fn(|_| cycle.next().unwrap_or(&steps[0]));
    let expected_marks = vector(|gap| repeated[gap].mark);
    let least = vector(|gap| repeated[gap].gap.lengths().0);
    let leeway = vector(|gap| repeated[gap].gap.lengths().1);
    let is_end = vector(|gap| u8::from(repeated[gap].gap == Gap::End));
    let is_end = _mm512_test_epi8_mask(is_end, is_end);
    // Packing interleaves two vectors by 16 bytes, so one takes the even lines and one the odd.
    // Where a line could not fit the window, lane 63 is past the last mark.
    let gaps_of_lines = |parity: usize| {
        vector(|byte| {
            ((byte / 16 * 2 + parity) * steps.len() + shape.ends[byte / 8 % 2]).min(63) as u8
        })
    };
    let (even_lines, odd_lines) = (gaps_of_lines(0), gaps_of_lines(1));
    let offsets = vector(|byte| byte as u8);
    let previous = vector(|byte| byte.saturating_sub(1) as u8);
    let from_stop = vector(|byte| (byte as u8 % 8).wrapping_sub(8));
    let splat = |byte: u8| _mm512_set1_epi8(byte as i8);

    let mut run = Run::default();
    let mut max = _mm512_setzero_si512();
    while let (Some(window), Some(slots)) =
        (text[run.bytes..].first_chunk(), room[run.edges..].first_chunk_mut::<SLACK>())
    {
        let window = load(window);
        let mut line_ends = _mm512_cmpeq_epi8_mask(window, splat(b'\n'));
        if line_ends.count_ones() > MAX_LINES {
            std::hint::cold_path();
            line_ends = _pdep_u64((1 << MAX_LINES) - 1, line_ends);
        }
        if line_ends == 0 {
            break;
        }
        let bytes = 64 - line_ends.leading_zeros();
        let marks = _mm512_cmplt_epu8_mask(window, splat(FIRST_ORDINARY))
            | _mm512_cmpeq_epi8_mask(window, splat(shape.extra_mark));
        let gaps = _bzhi_u64(!0, _bzhi_u64(marks, bytes).count_ones());

        // The zeroing form of this instruction waits for its output register on AMD's cores.
        let compress = |bytes| _mm512_mask_compress_epi8(bytes, marks, bytes);
        let stops = compress(offsets);
        let starts = _mm512_maskz_add_epi8(!1, _mm512_permutexvar_epi8(previous, stops), splat(1));
        let lengths = _mm512_sub_epi8(stops, starts);
        let zero_first = _mm512_mask_cmpeq_epi8_mask(
            is_end,
            _mm512_permutexvar_epi8(starts, window),
            splat(b'0'),
        );
        let misshapen = _mm512_cmpneq_epi8_mask(compress(window), expected_marks)
            | _mm512_cmpgt_epu8_mask(_mm512_sub_epi8(lengths, least), leeway)
            | _mm512_mask_cmpgt_epu8_mask(zero_first, lengths, splat(1));

        // Gaps past the last whole line start beyond the window, so they get no digits.
        let starts = _mm512_mask_mov_epi8(splat(64), gaps, starts);
        let values = _mm512_sub_epi8(window, splat(b'0'));
        let digits_of = |lines| {
            let places = _mm512_add_epi8(_mm512_permutexvar_epi8(lines, stops), from_stop);
            let inside = _mm512_cmpge_epi8_mask(places, _mm512_permutexvar_epi8(lines, starts));
            _mm512_maskz_permutexvar_epi8(inside, places, values)
        };
        let (even, odd) = (digits_of(even_lines), digits_of(odd_lines));
        if misshapen & gaps | _mm512_cmpgt_epu8_mask(_mm512_max_epu8(even, odd), splat(9)) != 0 {
            break;
        }

        let fours = |digits| {
            let pairs = _mm512_maddubs_epi16(digits, _mm512_set1_epi16(1 << 8 | 10));
            _mm512_madd_epi16(pairs, _mm512_set1_epi32(1 << 16 | 100))
        };
        let packed = _mm512_packus_epi32(fours(even), fours(odd));
        let numbers = _mm512_madd_epi16(packed, _mm512_set1_epi32(1 << 16 | 10_000));
        max = _mm512_max_epu32(max, numbers);
        // SAFETY: `slots` is `SLACK` edges, which is more than the 64 bytes stored.
        unsafe { _mm512_storeu_si512(slots.as_mut_ptr().cast(), numbers) };
        run.bytes += bytes as usize;
        run.edges += line_ends.count_ones() as usize;
    }
    Run { max: _mm512_reduce_max_epu32(max), ..run }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load(bytes: &[u8; 64]) -> __m512i {
    // SAFETY: the array is the 64 bytes that are loaded, and the load needs no alignment.
    unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn vector(byte: impl FnMut(usize) -> u8) -> __m512i {
    load(&array::from_fn(byte))
}
