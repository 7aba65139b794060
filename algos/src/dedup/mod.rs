//! Duplicate elimination: the first occurrence of each item, in input order.
//!
//! The tuned pipe is `Input → hashing filters → shards → Output`. Each shard is a filter that owns
//! a range of hashes, and marks the items of a block that it has not seen.

mod items;
mod lines;
pub mod paper;
mod shards;

use std::convert::Infallible;
use std::hash::Hash;
use std::io::{self, Read, Write};
use std::iter;

use dynpipe::{Pipeline, layers};

use self::items::SeenItems;
use self::lines::SeenLines;
use self::paper::Distinct;
use crate::lines::{Blocks, split};
use crate::{Error, Method, Runner};

const BLOCK_ITEMS: usize = 1 << 12;

/// The distinct items, in the order of their first occurrences.
///
/// ```
/// use dynpipe_algos::{Runner, dedup};
///
/// assert_eq!(dedup::distinct(["b", "a", "b"], &mut Runner::default())?, ["b", "a"]);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub fn distinct<T: Clone + Eq + Hash + Send>(
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    runner: &mut Runner,
) -> Result<Vec<T>, Error> {
    let mut items = items.into_iter().fuse();
    if runner.method == Method::Paper {
        return runner.run_items(Pipeline::new(Distinct::new()), items, |new| new.collect());
    }
    let blocks = iter::from_fn(|| {
        let block: Vec<_> = items.by_ref().take(BLOCK_ITEMS).collect();
        (!block.is_empty()).then_some(Ok(block))
    });
    let mut distinct = Vec::new();
    shards::run::<SeenItems<T>>(blocks, false, runner, |new| {
        distinct.extend(new);
        Ok(())
    })?;
    Ok(distinct)
}

/// Writes the first occurrence of each line of the inputs, which may hold any bytes.
///
/// The calling thread reads and a worker writes, so a line is flushed as soon as it has arrived.
///
/// ```
/// use dynpipe_algos::{Runner, dedup};
///
/// let mut output = Vec::new();
/// dedup::lines(["b\na".as_bytes(), b"b\nc\n"], &mut output, &mut Runner::default())?;
/// assert_eq!(output, b"b\na\nc\n");
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub fn lines(
    inputs: impl IntoIterator<Item: Read + Send, IntoIter: Send>,
    mut output: impl Write + Send,
    runner: &mut Runner,
) -> Result<(), Error> {
    let blocks = Blocks::new(inputs.into_iter());
    let mut write = move |text: Vec<u8>| output.write_all(&text).and_then(|()| output.flush());
    if runner.method != Method::Paper {
        return shards::run::<SeenLines>(blocks, true, runner, write);
    }
    let lines = blocks.flat_map(|block| match block {
        Ok(block) => split(&block).map(|line| Ok(line.to_vec())).collect(),
        Err(error) => vec![Err(error)],
    });
    let pipeline = Pipeline::new(Distinct::new())
        .then(layers::try_map(|line| -> io::Result<()> { write(line) }))
        .then(layers::filter_map(|()| None::<Infallible>))
        .input_bytes(Vec::len)
        .config(runner.for_items());
    runner.run(pipeline, lines, true, |end| end.for_each(drop))
}
