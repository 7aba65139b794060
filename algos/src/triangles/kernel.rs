//! The counting loop, compiled for each instruction set.

use bytemuck::cast;
use multiversion::multiversion;

use super::row::{BLOCK_WORDS, Block};
use super::walk::{Task, Walker};

/// Gives the number of triangles in a task.
pub(super) type Kernel = fn(&mut Walker, Task) -> u64;

/// The best first. Each falls back on the next where the CPU lacks its instructions.
pub(super) const KERNELS: [Kernel; 3] = [avx512, avx2, portable];

#[multiversion(targets(
    "x86_64+avx512f+avx512vpopcntdq+bmi1+bmi2",
    "x86_64+avx2+bmi1+bmi2+popcnt"
))]
fn avx512(walker: &mut Walker, task: Task) -> u64 {
    portable(walker, task)
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn avx2(walker: &mut Walker, task: Task) -> u64 {
    portable(walker, task)
}

/// One sum for each word of a block, so that the sums can stay in a vector.
#[inline(always)]
fn portable(walker: &mut Walker, task: Task) -> u64 {
    let (mut in_lists, mut in_bits) = (0, [0; BLOCK_WORDS / 2]);
    walker.walk(task, |_, marks, row| {
        for (&a, &b) in marks.blocks().iter().zip(row.bits) {
            let [a, b] = [a, b].map(cast::<Block, [u64; BLOCK_WORDS / 2]>);
            for (sum, (a, b)) in in_bits.iter_mut().zip(a.into_iter().zip(b)) {
                *sum += u64::from((a & b).count_ones());
            }
        }
        in_lists += u64::from(marks.count(row.list));
    });
    in_lists + in_bits.iter().sum::<u64>()
}
