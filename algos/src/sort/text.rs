//! The sample sort for lines. A run is kept as its sorted text alone, so memory follows the bytes
//! and not the number of lines, and the merge reads each run from front to back.

use std::cmp::Ordering;
use std::io::{self, Write};
use std::iter;
use std::sync::Arc;

use dynpipe::{Pipe, Pipeline, layers};
use memchr::{memchr, memchr_iter, memrchr};

use super::Order;
use super::line::{Line, join, shared_start};
use crate::job::{LONG_STREAM_BYTES, SMALL_BYTES};
use crate::lines::split;
use crate::{Error, Phase, Runner};

/// The *size* of some lines is what sorting them takes: their bytes, and this many for each.
const LINE_SIZE: usize = size_of::<Line<'_>>();
/// A run or a range of this size is sorted within the cache.
const LEAST_RUN_SIZE: usize = if cfg!(test) { 1 << 9 } else { 1 << 20 };
/// Every run is cut for every range, so runs grow with the input, to a part of all before them.
const RUNS_PER_STEP: usize = 256;
const SAMPLES_PER_RUN: usize = 32;

/// Blocks of whole lines, and the size of the runs that they are to make.
type Group = (Vec<Vec<u8>>, usize);

struct Run {
    text: Vec<u8>,
    size: usize,
    /// Where some lines start, evenly spread over the size.
    samples: Vec<usize>,
}

/// A line, by its run and its start there. Equal lines are in that order, which keeps the sort
/// stable, and lets a range end between them.
type Position = (usize, usize);

pub(super) fn sort(
    blocks: impl Iterator<Item = io::Result<Vec<u8>>>,
    order: Order,
    output: &mut dyn Write,
    runner: &mut Runner,
) -> Result<(), Error> {
    let mut groups = groups(blocks).fuse();
    // Enough is read to tell a short input from a long one.
    let enough = 2 * SMALL_BYTES as usize;
    let (mut first, mut size) = (Vec::new(), 0);
    while size < enough
        && let Some((group, more)) = groups.next().transpose()?
    {
        first.push(Ok(group));
        size += more;
    }
    let groups = first.into_iter().chain(groups.map(|group| group.map(|(group, _)| group)));
    runner.job(Some(if size < enough { size as u64 } else { LONG_STREAM_BYTES }), |job| {
        let mut runs = Vec::new();
        if !job.has_threads() {
            job.one_by_one(Phase::Sorting, groups, |group| {
                runs.extend(sort_group(group?, order));
                Ok(())
            })?;
        } else {
            let sort = Pipe::new(layers::par_map(move |group| sort_group(group, order)));
            let pipeline = job.of_blocks(Pipeline::new(sort.named("sorting")));
            job.copy(pipeline, groups, Some(2 * job.workers + 2), |sorted| {
                runs.extend(sorted);
                Ok(())
            })?;
        }
        let (ranges, runs) = (ranges(&runs, order), Arc::new(runs));
        let new_worker = move || {
            let runs = Arc::clone(&runs);
            move |range| merge(&runs, range, order)
        };
        job.for_each(Phase::Merging, ranges.into_iter(), new_worker, |text| output.write_all(&text))
    })
}

/// Gathers blocks into groups, each with its size.
fn groups(
    mut blocks: impl Iterator<Item = io::Result<Vec<u8>>>,
) -> impl Iterator<Item = io::Result<(Group, usize)>> {
    let mut total = 0;
    iter::from_fn(move || {
        let (run_size, mut group, mut size) =
            (LEAST_RUN_SIZE.max(total / RUNS_PER_STEP), Vec::new(), 0);
        while size < run_size {
            match blocks.next() {
                Some(Ok(block)) => {
                    size += block.len() + LINE_SIZE * memchr_iter(b'\n', &block).count();
                    group.push(block);
                }
                Some(Err(error)) => return Some(Err(error)),
                None => break,
            }
        }
        total += size;
        // The last block overshoots, and that should make no second run unless its lines are tiny.
        (size > 0).then_some(Ok(((group, 2 * run_size), size)))
    })
}

fn sort_group((blocks, run_size): Group, order: Order) -> Vec<Run> {
    let mut lines = blocks.iter().flat_map(|block| split(block));
    let shared = if order == Order::Bytes {
        shared_start(blocks.iter().flat_map(|it| split(it)))
    } else {
        0
    };
    let (mut runs, mut sorted) = (Vec::new(), Vec::with_capacity(run_size / LINE_SIZE + 1));
    loop {
        let mut size = 0;
        while size < run_size
            && let Some(line) = lines.next()
        {
            size += line.len() + LINE_SIZE;
            sorted.push(Line::new(line, order, shared));
        }
        if size == 0 {
            return runs;
        }
        sorted.sort_by(|a, b| a.compare(b, order));
        runs.push(Run { text: join(&sorted), size, samples: samples(&sorted, size) });
        sorted.clear();
    }
}

fn samples(lines: &[Line<'_>], size: usize) -> Vec<usize> {
    let step = size.div_ceil(SAMPLES_PER_RUN);
    // Each run starts at another offset, or the samples of like runs would bunch.
    let (mut next, mut start, mut samples) = (size.wrapping_mul(0x9e37_79b9) % step, 0, Vec::new());
    for (index, line) in lines.iter().enumerate() {
        let end = start + line.text.len() + 1;
        while next < end + (index + 1) * LINE_SIZE {
            samples.push(start);
            next += step;
        }
        start = end;
    }
    samples
}

/// The line that starts at `start`, with its line feed.
fn line_at(text: &[u8], start: usize) -> &[u8] {
    memchr(b'\n', &text[start..]).map_or(&text[start..], |last| &text[start..=start + last])
}

/// Ranges of about one size, each from its first line to the next one's.
fn ranges(runs: &[Run], order: Order) -> Vec<[Option<Position>; 2]> {
    let positions = runs
        .iter()
        .enumerate()
        .flat_map(|(index, run)| run.samples.iter().map(move |&start| (index, start)));
    let sample = |(run, start): Position| {
        (Line::new(line_at(&runs[run].text, start), order, 0), (run, start))
    };
    let mut samples: Vec<_> = positions.map(sample).collect();
    samples.sort_by(|a, b| a.0.compare(&b.0, order));
    let range_size = runs.iter().map(|run| run.size).sum::<usize>() / runs.len().max(1);
    let (mut bounds, mut size) = (vec![None], 0);
    for (_, position) in samples {
        if size >= range_size {
            bounds.push(Some(position));
            size = 0;
        }
        size += runs[position.0].size.div_ceil(SAMPLES_PER_RUN);
    }
    bounds.push(None);
    bounds.array_windows().copied().collect()
}

/// The sorted text of a range.
fn merge(runs: &[Run], [first, end]: [Option<Position>; 2], order: Order) -> Vec<u8> {
    let pieces = runs.iter().enumerate().map(|(index, run)| {
        let start = first.map_or(0, |first| cut(runs, index, 0, first, order));
        &run.text[start..end.map_or(run.text.len(), |end| cut(runs, index, start, end, order))]
    });
    let pieces: Vec<_> = pieces.collect();
    // The lines between two share whatever start those two share.
    let shared = first.zip(end).filter(|_| order == Order::Bytes).map_or(0, |bounds| {
        shared_start(
            <[_; 2]>::from(bounds).into_iter().map(|(run, start)| line_at(&runs[run].text, start)),
        )
    });
    let mut lines =
        Vec::with_capacity(pieces.iter().map(|it| memchr_iter(b'\n', it).count()).sum());
    lines.extend(pieces.into_iter().flat_map(split).map(|line| Line::new(line, order, shared)));
    lines.sort_by(|a, b| a.compare(b, order));
    join(&lines)
}

/// Where in run `index` the lines from `bound` on begin. That is not before `low`.
fn cut(runs: &[Run], index: usize, mut low: usize, (run, start): Position, order: Order) -> usize {
    if index == run {
        return start;
    }
    let (text, bound) = (&runs[index].text, Line::new(line_at(&runs[run].text, start), order, 0));
    let mut high = text.len();
    while low < high {
        let start =
            memrchr(b'\n', &text[low..low.midpoint(high)]).map_or(low, |last| low + last + 1);
        let line = line_at(text, start);
        match Line::new(line, order, 0).compare(&bound, order).then(index.cmp(&run)) {
            Ordering::Less => low = start + line.len(),
            _ => high = start,
        }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs are tiny here, so that ranges end among equal lines, and long lines are sampled often.
    #[test]
    fn many_runs_merge_in_a_stable_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for keys in [1, 3, 50, 10_000] {
            let line = |arrival| match random.u8(..100) {
                0..20 => "\n".into(),
                20 => format!("{} {}\n", random.u32(..keys), "long".repeat(300)),
                _ => format!("{} {}\n", random.u32(..keys), arrival * 7919 % 101),
            };
            let lines: Vec<String> = (0..5000).map(line).collect();
            for order in [Order::Bytes, Order::Numeric] {
                let blocks = lines.chunks(40).map(|block| Ok(block.concat().into_bytes()));
                let (mut output, mut expected) = (Vec::new(), lines.clone());
                sort(blocks, order, &mut output, &mut Runner::default()).unwrap();
                match order {
                    Order::Bytes => expected.sort(),
                    Order::Numeric => expected
                        .sort_by_key(|line| line.split(' ').next().unwrap().parse().unwrap_or(0)),
                }
                assert!(output == expected.concat().as_bytes(), "{order:?}, {keys} keys");
            }
        }
    }
}
