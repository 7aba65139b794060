//! The counting loop, compiled for each instruction set. They differ in how they count bits.

#![allow(unsafe_code)]

use super::row::{Block, wide_words};
use super::walk::{Task, Walker};

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel(InstructionSet);

#[derive(Clone, Copy, Debug)]
enum InstructionSet {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Kernel {
    /// From the slowest to the fastest.
    pub(super) fn supported() -> impl Iterator<Item = Self> {
        let all = [
            Some(InstructionSet::Portable),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx2().then_some(InstructionSet::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx512().then_some(InstructionSet::Avx512),
        ];
        all.into_iter().flatten().map(Self)
    }

    pub(super) fn best() -> Self {
        Self::supported().last().unwrap_or(Self(InstructionSet::Portable))
    }

    /// The number of triangles in a task.
    pub(super) fn count(self, walker: &mut Walker<'_>, task: Task) -> u64 {
        match self.0 {
            InstructionSet::Portable => count_portable(walker, task),
            // SAFETY: only `supported` makes this kernel, once it has detected the features.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => unsafe { x86::count_avx2(walker, task) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => unsafe { x86::count_avx512(walker, task) },
        }
    }
}

/// Gives the matches in the rows' lists, and leaves each pair of blocks to `count_bits`.
#[inline(always)]
fn count_with(
    walker: &mut Walker<'_>,
    task: Task,
    mut count_bits: impl FnMut(&Block, &Block),
) -> u64 {
    let mut in_lists = 0;
    walker.walk(task, |_, marks, row| {
        marks.blocks().iter().zip(row.bits).for_each(|(marks, bits)| count_bits(marks, bits));
        in_lists += u64::from(marks.count(row.list));
    });
    in_lists
}

fn count_portable(walker: &mut Walker<'_>, task: Task) -> u64 {
    let mut in_bits = 0;
    let in_lists = count_with(walker, task, |a, b| {
        let [a, b] = [a, b].map(|block| wide_words(std::slice::from_ref(block)));
        in_bits += a.zip(b).map(|(a, b)| u64::from((a & b).count_ones())).sum::<u64>();
    });
    in_lists + in_bits
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Block, Task, Walker, count_with};

    pub(super) fn has_avx2() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
    }

    pub(super) fn has_avx512() -> bool {
        has_avx2()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512vpopcntdq")
    }

    /// Looks up the count of each nibble in a register.
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub(super) fn count_avx2(walker: &mut Walker<'_>, task: Task) -> u64 {
        let counts: __m256i =
            cast(std::array::from_fn::<u8, 32, _>(|n| (n % 16).count_ones() as u8));
        let (nibble, zero) = (_mm256_set1_epi8(0xf), _mm256_setzero_si256());
        let mut sums = zero;
        let in_lists = count_with(walker, task, |a, b| {
            let (a, b) = (cast::<Block, [__m256i; 2]>(*a), cast::<Block, [__m256i; 2]>(*b));
            let mut by_byte = zero;
            for half in 0..2 {
                let both = _mm256_and_si256(a[half], b[half]);
                for shifted in [both, _mm256_srli_epi16::<4>(both)] {
                    let count = _mm256_shuffle_epi8(counts, _mm256_and_si256(shifted, nibble));
                    by_byte = _mm256_add_epi8(by_byte, count);
                }
            }
            sums = _mm256_add_epi64(sums, _mm256_sad_epu8(by_byte, zero));
        });
        in_lists + cast::<__m256i, [u64; 4]>(sums).iter().sum::<u64>()
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,avx512f,avx512vpopcntdq")]
    pub(super) fn count_avx512(walker: &mut Walker<'_>, task: Task) -> u64 {
        let mut sums = _mm512_setzero_si512();
        let in_lists = count_with(walker, task, |a, b| {
            let both = _mm512_and_si512(cast(*a), cast(*b));
            sums = _mm512_add_epi64(sums, _mm512_popcnt_epi64(both));
        });
        in_lists + _mm512_reduce_add_epi64(sums) as u64
    }
}
