//! Stable sorting.
//!
//! The tuned pipe is a sample sort: lanes sort runs of the input, samples cut the runs into
//! ranges of keys, and lanes merge each range.

mod line;
mod number;
pub mod paper;
mod ranges;
mod runs;
mod spilled;
mod text;

use std::cmp::Ordering;
use std::io::{self, Read, Write};

use self::line::Line;
use crate::lines::{Blocks, split};
use crate::{Error, Method, Phase, Runner};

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
        _ => ranges::sort(items, compare, job),
    })
}

/// Writes the lines of the inputs in order. They may hold any bytes, and what exceeds the runner's
/// [memory](Runner::memory) goes to disk.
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
