//! Duplicate elimination: the first occurrence of each item, in input order.
//!
//! The tuned pipe is `Input → hashing → a partition → Output`. Each lane of the partition has the set
//! of the items of some hashes. Lines that exceed the memory, or lie on several hosts, go on in `divided`.

mod divided;
mod items;
mod lanes;
mod line_set;
mod lines;
pub mod paper;

use std::hash::Hash;
use std::io::Write;
use std::iter;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use dynpipe::{Pipe, Pipeline};

use self::items::SeenItems;
use self::lanes::Lanes;
use self::line_set::LineSet;
use self::paper::Distinct;
use crate::job::{LONG_STREAM_BYTES, bytes_for_workers, chunks};
use crate::lend::Lender;
use crate::lines::{LineInput, Piece, READ_BYTES, split};
use crate::{Error, Method, Phase, Runner};

/// Enough blocks under way to keep the hashing lanes and the shards busy.
const BLOCKS_PER_WORKER: usize = 5;
const BLOCK_ITEMS: usize = 1 << 12;
/// Looking an item up takes about as long as a graph job takes over this many bytes.
const BYTES_PER_ITEM: u64 = 32;
/// The same for a byte of a line.
const WORK_PER_LINE_BYTE: u64 = 4;
const MOST_WORK: u64 = bytes_for_workers(lanes::MOST_WORKERS);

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
    let items = items.into_iter();
    let bytes = items.size_hint().1.map(|most| BYTES_PER_ITEM.saturating_mul(most as u64));
    runner.job(Some(bytes.map_or(MOST_WORK, |bytes| bytes.min(MOST_WORK))), |job| {
        if job.method() == Method::Paper {
            let pipeline = Pipeline::new(Pipe::new(Distinct::new()).named("distinct"));
            return job.run_items(Phase::Reading, pipeline, items, |new| new.collect());
        }
        let blocks = chunks(items, BLOCK_ITEMS);
        if job.method() == Method::Sequential {
            let (mut seen, mut distinct) = (Lanes::<SeenItems<T>>::new(0), Vec::new());
            job.one_by_one(Phase::Reading, blocks, |block| {
                distinct.extend(seen.keep_new(block));
                Ok(())
            })?;
            return Ok(distinct);
        }
        let (pipeline, _) = Lanes::<SeenItems<T>>::new(job.workers).pipeline(Ok);
        let pipeline = job.of_items(pipeline.input_bytes(|block| size_of_val(&block[..])));
        job.run(Phase::Reading, pipeline, blocks, |new| new.flatten().collect())
    })
}

/// Writes the first occurrence of each line of the inputs, which are readers or [files](LineInput::path)
/// of any bytes.
///
/// A line is flushed as soon as it has arrived, and never by a worker, so an output that stalls holds
/// none up. Unless the workers were chosen, they start only once the input has proved to be large.
///
/// Once the distinct lines exceed the runner's [memory](Runner::memory), they go to disk. Answers then
/// come in bursts, and whenever the input pauses.
///
/// ```
/// use dynpipe_algos::{Runner, dedup};
///
/// let mut output = Vec::new();
/// dedup::lines(["b\na".as_bytes(), b"b\nc\n"], &mut output, &mut Runner::default())?;
/// assert_eq!(output, b"b\na\nc\n");
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
pub fn lines<'a>(
    inputs: impl IntoIterator<Item: Into<LineInput<'a>>, IntoIter: Send>,
    mut output: impl Write + Send,
    runner: &mut Runner,
) -> Result<(), Error> {
    let inputs = inputs.into_iter().map(Into::into);
    let mut write = move |text: Vec<u8>| output.write_all(&text).and_then(|()| output.flush());
    if !runner.hosts.is_alone() {
        let (budget, work) = runner.budget(None);
        return runner
            .job(work, |job| divided::on_hosts(inputs.collect(), &budget, &mut write, job));
    }
    let interrupts = divided::Interrupts::default();
    let mut pieces = inputs.flat_map(|input| interrupts.pieces(input)).peekable();
    if runner.method == Method::Paper {
        let lines = pieces.flat_map(|piece| match piece.and_then(Piece::load) {
            Ok(block) => split(&block).map(|line| Ok(line.to_vec())).collect(),
            Err(error) => vec![Err(error)],
        });
        let pipeline = Pipeline::new(Pipe::new(Distinct::new()).named("distinct"))
            .input_bytes(Vec::len)
            .output_bytes(Vec::len);
        return runner.job(None, |job| job.copy(job.of_items(pipeline), lines, None, write));
    }
    runner.control.begin(Phase::Reading, None);
    let known = pieces.peek().into_iter().flatten().map(Piece::input_bytes).sum::<u64>();
    let (budget, work) =
        runner.budget(Some((known * WORK_PER_LINE_BYTE).clamp(LONG_STREAM_BYTES, MOST_WORK)));
    let (mut seen, mut bytes) = (Lanes::<LineSet>::new(runner.workers_for(work).unwrap_or(0)), 0);
    let footprint = Arc::clone(&seen.footprint);
    let fits = |bytes: u64| footprint.load(Relaxed) <= budget.room(bytes.max(known));
    while runner.workers_for(Some((known + bytes) * WORK_PER_LINE_BYTE)).is_none() && fits(bytes) {
        runner.control.check()?;
        let Some(piece) = pieces.next() else { return Ok(()) };
        let block = piece?.load()?;
        runner.control.count_task();
        bytes += block.len() as u64;
        write(seen.keep_new(block))?;
    }
    runner.job(work, |job| {
        // The run owns the input, and hands it back only if it stops for lack of memory.
        let (mut pieces, mut rest) = (Some(pieces), None);
        let sets = if fits(bytes) {
            let (rest, bytes) = (&mut rest, &mut bytes);
            let while_they_fit = iter::from_fn(move || {
                *rest = pieces.take_if(|_| !fits(*bytes));
                let piece = pieces.as_mut()?.next()?;
                *bytes += piece.as_ref().map_or(0, Piece::len) as u64;
                Some(piece)
            });
            let (pipeline, sets) = seen.pipeline(Piece::load);
            // The blocks under way still go into the sets once those are full, and must not make them double.
            let affordable = budget.room(known) / (64 * READ_BYTES);
            let most_blocks = affordable.clamp(job.workers, BLOCKS_PER_WORKER * (job.workers + 2));
            job.copy(job.of_items(pipeline), while_they_fit, Some(most_blocks), &mut write)?;
            sets.into_iter().map(Lender::take_back).collect()
        } else {
            rest = pieces;
            seen.sets
        };
        let Some(rest) = rest else { return Ok(()) };
        divided::go_on(sets, (rest, &interrupts), (&budget, bytes.max(known)), &mut write, job)
    })
}
