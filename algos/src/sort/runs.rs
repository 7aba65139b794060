//! Sorted runs of lines, and merging them by ranges. A run is kept as its text alone, so memory follows
//! the bytes and not the number of lines, and the merge reads each run from front to back.

use std::cmp::Ordering;
use std::io;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};

use super::Order;
use super::line::{Line, join, shared_start};
use crate::job::Job;
use crate::lines::split;
use crate::{Error, Phase};

/// The *size* of some lines is what sorting them takes: their bytes, and this many for each.
pub(super) const LINE_SIZE: usize = size_of::<Line<'_>>();
/// A run or a range of this size is sorted within the cache.
pub(super) const CACHED_SIZE: usize = if cfg!(test) { 1 << 9 } else { 1 << 20 };
pub(super) const SAMPLES_PER_RUN: usize = 32;

pub(super) struct Run<T = Vec<u8>> {
    pub(super) text: T,
    /// Where some lines start, evenly spread over the size.
    pub(super) samples: Vec<usize>,
    /// The size from one sample to the next.
    pub(super) step: usize,
}

/// A line, by its run and its start there. Equal lines are in that order, which keeps the sort
/// stable, and lets a range end between them.
pub(super) type LineAt = (usize, usize);

impl Run {
    pub(super) fn new(lines: &[Line<'_>], step: usize) -> Self {
        let (text, mut start, mut samples) = (join(lines), 0, Vec::new());
        // Each run starts at another offset, or the samples of like runs would bunch.
        let mut next = text.len().wrapping_mul(0x9e37_79b9) % step;
        for (index, line) in lines.iter().enumerate() {
            let end = start + line.text.len() + 1;
            while next < end + (index + 1) * LINE_SIZE {
                samples.push(start);
                next += step;
            }
            start = end;
        }
        Self { text, samples, step }
    }

    pub(super) fn last_line(&self, order: Order) -> Line<'_> {
        Line::new(&self.text[self.last_start()..], order, 0)
    }

    pub(super) fn last_start(&self) -> usize {
        memrchr(b'\n', &self.text[..self.text.len() - 1]).map_or(0, |end| end + 1)
    }
}

/// Merges the lines before `end`, or all, and gives what is left of each run. Lanes `finish` the
/// ranges, and this thread gets them in order.
pub(super) fn merge<'a, T: Send + 'a>(
    runs: Vec<Run>,
    end: Option<LineAt>,
    order: Order,
    job: &mut Job<'_, 'a>,
    finish: impl Fn(&[Line<'_>]) -> T + Clone + Send + Sync + 'a,
    take: impl FnMut(T) -> io::Result<()>,
) -> Result<Vec<Run>, Error> {
    let rest_of =
        |run: usize| end.map_or(runs[run].text.len(), |end| cut(&runs, run, 0, end, order));
    let rests = Vec::from_iter((0..runs.len()).map(rest_of));
    let (ranges, runs) = (ranges(&runs, &rests, end, order), Arc::new(runs));
    let shared = Arc::clone(&runs);
    let new_worker = move || {
        let (runs, finish) = (Arc::clone(&shared), finish.clone());
        move |range| finish(&merge_range(&runs, range, order))
    };
    job.for_each(Phase::Merging, ranges.into_iter(), new_worker, take)?;
    let mut runs = Arc::into_inner(runs).expect("the lanes have been dropped");
    for (run, rest) in runs.iter_mut().zip(rests) {
        run.text.drain(..rest);
        run.samples = run.samples.iter().filter_map(|start| start.checked_sub(rest)).collect();
    }
    Ok(runs)
}

/// The line that starts at `start`, with its line feed.
fn line_at(text: &[u8], start: usize) -> &[u8] {
    memchr(b'\n', &text[start..]).map_or(&text[start..], |last| &text[start..=start + last])
}

/// Ranges of about one size, each from its first line to the next one's. In each run, the last ends
/// where its rest begins.
fn ranges(
    runs: &[Run],
    rests: &[usize],
    end: Option<LineAt>,
    order: Order,
) -> Vec<[Option<LineAt>; 2]> {
    let positions = runs.iter().zip(rests).enumerate().flat_map(|(index, (run, rest))| {
        run.samples.iter().filter(move |&start| start < rest).map(move |&start| (index, start))
    });
    let sample =
        |(run, start): LineAt| (Line::new(line_at(&runs[run].text, start), order, 0), (run, start));
    let mut samples: Vec<_> = positions.map(sample).collect();
    samples.sort_by(|a, b| a.0.compare(&b.0, order));
    let total = runs.iter().map(|run| run.step * run.samples.len()).sum::<usize>();
    let range_size = CACHED_SIZE.max(total / runs.len().max(1));
    let (mut bounds, mut size) = (vec![None], 0);
    for (_, position) in samples {
        if size >= range_size {
            bounds.push(Some(position));
            size = 0;
        }
        size += runs[position.0].step;
    }
    bounds.push(end);
    bounds.array_windows().copied().collect()
}

fn merge_range(runs: &[Run], [first, end]: [Option<LineAt>; 2], order: Order) -> Vec<Line<'_>> {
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
    lines
}

/// Where in run `index` the lines from `bound` on begin. That is not before `low`.
fn cut(runs: &[Run], index: usize, mut low: usize, (run, start): LineAt, order: Order) -> usize {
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
