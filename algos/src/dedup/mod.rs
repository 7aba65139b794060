//! Duplicate elimination: the first occurrence of each item, in input order.
//!
//! The tuned pipe is `Input → hashing, in lanes → shards → Output`. Each shard is a filter that owns
//! a range of hashes, and marks the items of a block that it has not seen.

mod items;
mod lines;
pub mod paper;
mod shards;

use std::hash::Hash;
use std::io::{Read, Write};
use std::iter;

use dynpipe::Pipeline;

use self::items::SeenItems;
use self::lines::SeenLines;
use self::paper::Distinct;
use self::shards::Shards;
use crate::lines::{Blocks, split};
use crate::{Error, Method, Phase, Runner};

/// Enough blocks under way to keep the hashing lanes and the shards busy.
const BLOCKS_PER_WORKER: usize = 3;
const BLOCK_ITEMS: usize = 1 << 12;
/// Looking an item up takes about as long as a graph job takes over this many bytes.
const BYTES_PER_ITEM: u64 = 32;
/// The same for a byte of a line.
const WORK_PER_LINE_BYTE: u64 = 4;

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
    let bytes = items.size_hint().1.map(|most| BYTES_PER_ITEM.saturating_mul(most as u64));
    runner.job(bytes, |job| {
        if job.method() == Method::Paper {
            let pipeline = Pipeline::new(Distinct::new());
            return job.run_items(Phase::Reading, pipeline, items, |new| new.collect());
        }
        let blocks = iter::from_fn(move || {
            let block: Vec<_> = items.by_ref().take(BLOCK_ITEMS).collect();
            (!block.is_empty()).then_some(block)
        });
        if job.method() == Method::Sequential {
            let (mut shards, mut distinct) = (Shards::<SeenItems<T>>::new(0), Vec::new());
            job.one_by_one(Phase::Reading, blocks, |block| {
                distinct.extend(shards.keep_new(block));
                Ok(())
            })?;
            return Ok(distinct);
        }
        let pipeline = job.of_blocks(Shards::<SeenItems<T>>::new(job.workers).pipeline());
        job.run(Phase::Reading, pipeline, blocks, |new| new.flatten().collect())
    })
}

/// Writes the first occurrence of each line of the inputs, which may hold any bytes.
///
/// A line is flushed as soon as it has arrived, and never by a worker, so an output that stalls holds
/// none up. Unless the workers were chosen, they start only once the input has proved to be large.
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
    let mut blocks = Blocks::new(inputs.into_iter());
    let mut write = move |text: Vec<u8>| output.write_all(&text).and_then(|()| output.flush());
    if runner.method == Method::Paper {
        let lines = blocks.flat_map(|block| match block {
            Ok(block) => split(&block).map(|line| Ok(line.to_vec())).collect(),
            Err(error) => vec![Err(error)],
        });
        let pipeline = Pipeline::new(Distinct::new()).input_bytes(Vec::len).output_bytes(Vec::len);
        return runner.job(None, |job| job.copy(job.of_items(pipeline), lines, None, write));
    }
    let (mut shards, mut bytes) = (Shards::<SeenLines>::new(runner.workers_for(None)), 0);
    runner.control.begin(Phase::Reading, None);
    while runner.runs_on_calling_thread(Some(bytes * WORK_PER_LINE_BYTE)) {
        runner.control.check()?;
        let Some(block) = blocks.next().transpose()? else { return Ok(()) };
        runner.control.count_task();
        bytes += block.len() as u64;
        write(shards.keep_new(block))?;
    }
    runner.job(None, |job| {
        let most_blocks = BLOCKS_PER_WORKER * (job.workers + 2);
        job.copy(job.of_blocks(shards.pipeline()), blocks, Some(most_blocks), write)
    })
}
