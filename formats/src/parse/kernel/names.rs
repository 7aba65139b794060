//! The kernel for lines whose ends are any names: text, or integers of any size.

use super::shape::{Gap, ShapeStep, starts_plainly};
use super::{Shape, Take};

/// Hands `take` the two names and the weight of each line of the shape until it refuses some, and gives
/// the bytes of the lines that it took. `classify` gives a bit for each mark in a window.
#[inline(always)]
pub(super) fn parse<'a>(
    shape: &Shape,
    text: &'a [u8],
    classify: impl Fn(&[u8; 64]) -> u64,
    take: impl Take<'a>,
) -> usize {
    match (shape.steps(), shape.ends) {
        // The most common shape gets a loop of its own, in which the steps are constants.
        (&[ShapeStep { mark, .. }, _], [0, 1]) => {
            let steps = [mark, b'\n'].map(|mark| ShapeStep { gap: Gap::End, mark });
            each_line(&steps, 1, None, text, classify, take)
        }
        (steps, [_, target]) => each_line(steps, target, shape.weight, text, classify, take),
    }
}

/// `target` and `weight` are the steps that hold those.
#[inline(always)]
fn each_line<'a>(
    steps: &[ShapeStep],
    target: usize,
    weight: Option<usize>,
    text: &'a [u8],
    classify: impl Fn(&[u8; 64]) -> u64,
    mut take: impl Take<'a>,
) -> usize {
    let mut windows = text.as_chunks().0.iter().enumerate();
    let (mut window_start, mut marks, mut taken) = (0, 0u64, 0);
    loop {
        let (mut start, mut names, mut weight_text) = (taken, [&text[..0]; 2], &text[..0]);
        for (index, step) in steps.iter().enumerate() {
            while marks == 0 {
                let Some((index, window)) = windows.next() else { return taken };
                (window_start, marks) = (64 * index, classify(window));
            }
            let stop = window_start + marks.trailing_zeros() as usize;
            marks &= marks - 1;
            let gap = &text[start..stop];
            let fits = match step.gap {
                Gap::Empty => gap.is_empty(),
                _ => starts_plainly(gap),
            };
            if !fits || text[stop] != step.mark {
                return taken;
            }
            if step.gap == Gap::End {
                names[usize::from(index == target)] = gap;
            } else if weight == Some(index) {
                weight_text = gap;
            }
            start = stop + 1;
        }
        if !take(names, weight_text) {
            return taken;
        }
        taken = start;
    }
}
