//! Stable sorting, in memory.
//!
//! The tuned pipe is a sample sort: lanes sort runs of the input, samples cut the runs into
//! ranges of keys, and lanes merge each range.

mod line;
mod number;
pub mod paper;
mod ranges;
mod text;

use std::cmp::Ordering;
use std::io::{self, Read, Write};

use self::line::Line;
use crate::job::Job;
use crate::lines::{Blocks, split};
use crate::{Error, Method, Phase, Runner};

/// A run of this many items is sorted within the cache.
const RUN_ITEMS: usize = 1 << 15;
/// Sorting an item takes about as long as a graph job takes over this many bytes.
const BYTES_PER_ITEM: u64 = 64;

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
    let compare = &compare;
    runner.job(Some(items.len() as u64 * BYTES_PER_ITEM), |job| match job.method() {
        Method::Paper => {
            let (pipeline, items) = (paper::pipeline(compare), items.into_iter());
            job.run_items(Phase::Sorting, pipeline, items, |all| all.collect())
        }
        _ => self::items(items, |run| run, compare, |range| range, job),
    })
}

/// Sorts items in the form that `load` gives them, which `unload` takes back.
pub(crate) fn items<'a, I: Send + 'a, T: Send + 'a>(
    items: Vec<I>,
    load: impl Fn(Vec<I>) -> Vec<T> + Copy + Send + Sync + 'a,
    compare: &'a (impl Fn(&T, &T) -> Ordering + Sync),
    unload: fn(Vec<T>) -> Vec<I>,
    job: &mut Job<'_, 'a>,
) -> Result<Vec<I>, Error> {
    let (count, mut items) = (items.len(), items.into_iter());
    let length = count.div_ceil(ranges::MOST_RUNS).max(RUN_ITEMS);
    let groups = (0..count.div_ceil(length)).map(move |_| items.by_ref().take(length).collect());
    let runs = ranges::sort_runs(groups, load, compare, job)?;
    let mut sorted = Vec::with_capacity(count);
    ranges::merge(runs, compare, unload, job, |range| {
        sorted.extend(range);
        Ok(())
    })?;
    Ok(sorted)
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
    let blocks = Blocks::new(inputs.into_iter());
    if runner.method == Method::Paper {
        let blocks = blocks.collect::<io::Result<Vec<_>>>()?;
        let lines =
            blocks.iter().flat_map(|block| split(block)).map(|line| Line::new(line, order, 0));
        output.write_all(&line::join(&by(lines.collect(), |a, b| a.compare(b, order), runner)?))?;
    } else {
        text::sort(blocks, order, &mut output, runner)?;
    }
    Ok(output.flush()?)
}
