//! Stable sorting, in memory.
//!
//! The tuned pipe is a sample sort: lanes sort runs of the input, samples cut the runs into
//! ranges of keys, and lanes merge each range.

mod line;
mod number;
pub mod paper;
mod ranges;

use std::cmp::Ordering;
use std::io::{self, Read, Write};

use self::line::Line;
use crate::lines::{Blocks, split};
use crate::{Error, Method, Phase, Runner};

/// A run of this many items, or of lines with this many bytes, is sorted within the cache.
const RUN_ITEMS: usize = 1 << 15;
const RUN_BYTES: usize = 1 << 19;
/// Sorting an item takes about as long as a graph job takes over this many bytes.
const BYTES_PER_ITEM: u64 = 64;
const TYPICAL_LINE_BYTES: u64 = 16;

/// How [`lines`] are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// By their bytes.
    #[default]
    Bytes,
    /// By the number at the start, at any precision: blanks, a minus sign, digits and a fraction,
    /// each optional. A line with no number counts as zero.
    Numeric,
}

/// The items in order. Equal ones keep their order.
///
/// ```
/// use dynpipe_algos::{Runner, sort};
///
/// let sorted = sort::by(vec!["ccc", "b", "a"], |a, b| a.len().cmp(&b.len()), &mut Runner::default())?;
/// assert_eq!(sorted, ["b", "a", "ccc"]);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub fn by<T: Send>(
    items: Vec<T>,
    compare: impl Fn(&T, &T) -> Ordering + Sync,
    runner: &mut Runner,
) -> Result<Vec<T>, Error> {
    let (count, mut items, compare) = (items.len(), items.into_iter(), &compare);
    runner.job(Some(count as u64 * BYTES_PER_ITEM), |job| {
        if job.method() == Method::Paper {
            return job
                .run_items(Phase::Sorting, paper::pipeline(compare), items, |all| all.collect());
        }
        let length = count.div_ceil(ranges::MOST_RUNS).max(RUN_ITEMS);
        let groups =
            (0..count.div_ceil(length)).map(move |_| items.by_ref().take(length).collect());
        let runs = ranges::sort_runs(groups, |run| run, compare, job)?;
        let mut sorted = Vec::with_capacity(count);
        let append = |range| {
            sorted.extend(range);
            Ok(())
        };
        ranges::merge(runs, compare, |range| range, job, append)?;
        Ok(sorted)
    })
}

/// Writes the lines of the inputs in order. They may hold any bytes.
///
/// ```
/// use dynpipe_algos::{Runner, sort};
///
/// let mut output = Vec::new();
/// sort::lines(["10\n9\n".as_bytes()], sort::Order::Numeric, &mut output, &mut Runner::default())?;
/// assert_eq!(output, b"9\n10\n");
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub fn lines(
    inputs: impl IntoIterator<Item: Read>,
    order: Order,
    mut output: impl Write,
    runner: &mut Runner,
) -> Result<(), Error> {
    let blocks = Blocks::new(inputs.into_iter()).collect::<io::Result<Vec<_>>>()?;
    let shared = match order {
        Order::Bytes => line::shared_start(blocks.iter().flat_map(|block| split(block))),
        Order::Numeric => 0,
    };
    let compare = |a: &Line<'_>, b: &Line<'_>| a.compare(b, order);
    let load = move |blocks| {
        let lines = <[Vec<u8>]>::iter(blocks).flat_map(|block| split(block));
        lines.map(|line| Line::new(line, order, shared)).collect()
    };
    if runner.method == Method::Paper {
        output.write_all(&line::join(by(load(&blocks), compare, runner)?))?;
    } else {
        let bytes: usize = blocks.iter().map(Vec::len).sum();
        let runs = bytes.div_ceil(RUN_BYTES).clamp(1, ranges::MOST_RUNS);
        let groups = blocks.chunks(blocks.len().div_ceil(runs).max(1));
        runner.job(Some(bytes as u64 * BYTES_PER_ITEM / TYPICAL_LINE_BYTES), |job| {
            let runs = ranges::sort_runs(groups, load, &compare, job)?;
            ranges::merge(runs, &compare, line::join, job, |text| output.write_all(&text))
        })?;
    }
    Ok(output.flush()?)
}
