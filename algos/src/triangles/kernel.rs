//! The counting loop, compiled for each instruction set.

use bytemuck::cast;
use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::row::{BLOCK_WORDS, Block};
use super::walk::{Walker, Work};

#[derive(Clone, Copy)]
pub(super) struct Kernel {
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests say which kernels ran"))]
    pub(super) name: &'static str,
    /// Gives the number of triangles that a walk meets.
    pub(super) count: fn(&mut Walker, Work) -> u64,
}

const PORTABLE: Kernel = Kernel { name: "portable", count: portable };

/// Those whose instructions this CPU has, the best first.
pub(super) fn available() -> impl Iterator<Item = Kernel> {
    let kernels = [
        has_avx512().then_some(Kernel { name: "AVX-512", count: avx512 }),
        has_avx2().then_some(Kernel { name: "AVX2", count: avx2 }),
    ];
    kernels.into_iter().flatten().chain([PORTABLE])
}

pub(super) fn best() -> Kernel {
    available().next().unwrap_or(PORTABLE)
}

#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq+bmi1+bmi2"))]
fn has_avx512() -> bool {
    target_cfg_f!(target_feature = "avx512vpopcntdq")
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn has_avx2() -> bool {
    target_cfg_f!(target_feature = "avx2")
}

#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq+bmi1+bmi2"))]
fn avx512(walker: &mut Walker, work: Work) -> u64 {
    portable(walker, work)
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn avx2(walker: &mut Walker, work: Work) -> u64 {
    portable(walker, work)
}

/// One sum for each word of a block, so that the sums can stay in a vector.
#[inline(always)]
fn portable(walker: &mut Walker, work: Work) -> u64 {
    let (mut in_short, mut in_lists, mut in_bits) = (0, 0, [0; BLOCK_WORDS / 2]);
    let add = |count| {
        in_short += u64::from(count);
        true
    };
    walker.walk(work, add, |_, marks, row| {
        for (&a, &b) in marks.blocks().iter().zip(row.bits) {
            let [a, b] = [a, b].map(cast::<Block, [u64; BLOCK_WORDS / 2]>);
            for (sum, (a, b)) in in_bits.iter_mut().zip(a.into_iter().zip(b)) {
                *sum += u64::from((a & b).count_ones());
            }
        }
        in_lists += u64::from(marks.count(row.list));
    });
    in_short + in_lists + in_bits.iter().sum::<u64>()
}
