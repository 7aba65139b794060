//! Runs that are too long for memory.
//!
//! Such a run lies on disk in chunks, each of which is a small run itself. To merge them, a window of
//! chunks is loaded, and all that comes before any unloaded line is merged as in memory.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use super::Order;
use super::line::{Line, join};
use super::runs::{CACHED_SIZE, LINE_SIZE, LineAt, Run, SAMPLES_PER_RUN, merge};
use crate::Error;
use crate::job::Job;
use crate::spill::{Budget, Disk, Stored};

/// The most long runs that are merged at once.
const FAN_IN: usize = 64;
/// A window has so many chunks for each of those. Its merge may have to leave one of each.
const WINDOW_DEPTH: usize = 3;
const CHUNK_SIZES: [usize; 2] = [64, 512 << 10];

type LongRun = VecDeque<Run<Stored<u8>>>;

pub(super) struct DiskRuns {
    /// In the order of the input.
    runs: Vec<LongRun>,
    order: Order,
    disk: Arc<Disk>,
}

impl DiskRuns {
    pub(super) fn new(order: Order, budget: &Budget) -> Self {
        Self { runs: Vec::new(), order, disk: budget.disk() }
    }

    /// Merges some runs into one on disk.
    pub(super) fn add(
        &mut self,
        runs: Vec<Run>,
        room: usize,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        let (mut long, store) = (LongRun::new(), store(Arc::clone(&self.disk), room));
        merge(runs, None, self.order, job, store, |chunks| chunks.map(|it| long.extend(it)))?;
        self.runs.push(long);
        Ok(())
    }

    pub(super) fn write(
        self,
        (budget, room): (&Budget, usize),
        output: &mut dyn Write,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        let Self { mut runs, order, disk } = self;
        drop(disk);
        while fan_in(&runs, room) < runs.len() {
            let (disk, mut merged) = (budget.disk(), Vec::new());
            while !runs.is_empty() {
                let (group, mut long) =
                    (runs.drain(..fan_in(&runs, room)).collect(), LongRun::new());
                let take = |chunks: io::Result<_>| chunks.map(|it| long.extend(it));
                merge_long(group, order, room, job, store(Arc::clone(&disk), room), take)?;
                merged.push(long);
            }
            runs = merged;
        }
        merge_long(runs, order, room, job, join, |text| output.write_all(&text))
    }
}

fn chunk_size(room: usize) -> usize {
    (room / (WINDOW_DEPTH + 1) / FAN_IN).clamp(CHUNK_SIZES[0], CHUNK_SIZES[1])
}

/// How many of the first runs can be merged at once. Huge lines make that fewer.
fn fan_in(runs: &[LongRun], room: usize) -> usize {
    let mut bytes = 0;
    let fits = |run: &&LongRun| {
        bytes += run.iter().map(|chunk| chunk.text.len()).max().unwrap_or(0);
        bytes <= room / WINDOW_DEPTH
    };
    runs.iter().take(FAN_IN).take_while(fits).count().max(2).min(runs.len())
}

/// What writes sorted lines as chunks.
fn store(
    disk: Arc<Disk>,
    room: usize,
) -> impl Fn(&[Line<'_>]) -> io::Result<Vec<Run<Stored<u8>>>> + Clone + Send + Sync {
    move |mut lines| {
        let mut chunks = Vec::new();
        while !lines.is_empty() {
            let (mut count, mut size) = (0, 0);
            while count < lines.len() && size < chunk_size(room) {
                (count, size) = (count + 1, size + lines[count].text.len() + LINE_SIZE);
            }
            let step = size.min(CACHED_SIZE / SAMPLES_PER_RUN).max(size / SAMPLES_PER_RUN);
            let Run { text, samples, step } = Run::new(&lines[..count], step);
            chunks.push(Run { text: disk.write(&text)?, samples, step });
            lines = &lines[count..];
        }
        Ok(chunks)
    }
}

fn merge_long<'a, T: Send + 'a>(
    runs: Vec<LongRun>,
    order: Order,
    room: usize,
    job: &mut Job<'_, 'a>,
    finish: impl Fn(&[Line<'_>]) -> T + Clone + Send + Sync + 'a,
    mut take: impl FnMut(T) -> io::Result<()>,
) -> Result<(), Error> {
    let mut window = Loaded { loaded: runs.iter().map(|_| Vec::new()).collect(), runs, order };
    loop {
        let end = window.fill(WINDOW_DEPTH * FAN_IN * chunk_size(room))?;
        let counts = Vec::from_iter(window.loaded.iter().map(Vec::len));
        let chunks = window.loaded.iter_mut().flat_map(|it| it.drain(..)).collect();
        let mut rests = merge(chunks, end, order, job, finish.clone(), &mut take)?.into_iter();
        for (loaded, count) in window.loaded.iter_mut().zip(counts) {
            loaded.extend(rests.by_ref().take(count).filter(|rest| !rest.text.is_empty()));
        }
        if end.is_none() {
            return Ok(());
        }
    }
}

struct Loaded {
    /// What is still on disk.
    runs: Vec<LongRun>,
    loaded: Vec<Vec<Run>>,
    order: Order,
}

impl Loaded {
    /// Loads chunks until they have this size, and more if the merge could not move on otherwise. Gives
    /// the line before which all have been loaded, unless nothing is left on disk.
    fn fill(&mut self, size: usize) -> io::Result<Option<LineAt>> {
        let size_of = |chunk: &Run| chunk.text.len().max(chunk.step * chunk.samples.len());
        let (mut held, mut moves_on) =
            (self.loaded.iter().flatten().map(size_of).sum::<usize>(), false);
        while let Some(run) = self.furthest_behind() {
            if let Some(last) = self.loaded[run].last().filter(|_| held >= size && moves_on) {
                let chunks = self.loaded[..=run].iter().map(Vec::len).sum::<usize>();
                return Ok(Some((chunks - 1, last.last_start())));
            }
            // The last line of the run that was furthest behind can now be merged.
            moves_on |= !self.loaded[run].is_empty();
            if let Some(Run { text, samples, step }) = self.runs[run].pop_front() {
                let chunk = Run { text: text.into_vec()?, samples, step };
                held += size_of(&chunk);
                self.loaded[run].push(chunk);
            }
        }
        Ok(None)
    }

    /// Of the runs with more on disk, the first one whose loaded lines end earliest.
    fn furthest_behind(&self) -> Option<usize> {
        let open = (0..self.runs.len()).filter(|&run| !self.runs[run].is_empty());
        let ends =
            open.map(|run| (run, self.loaded[run].last().map(|it| it.last_line(self.order))));
        let earliest = ends.min_by(|(_, a), (_, b)| match (a, b) {
            (Some(a), Some(b)) => a.compare(b, self.order),
            _ => a.is_some().cmp(&b.is_some()),
        });
        earliest.map(|(run, _)| run)
    }
}
