//! Tracing a failure back to the item of the input that met it.
//!
//! Items carry no position, which would cost each of them a store in every stage. Each stage instead
//! keeps a log of which of its inputs caused each result, for as long as those results are on their way.
//! A stage that fails knows the index of its own input, and follows the logs back from there.
//!
//! Only its own stage locks a log, until there is a failure.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, Weak};

use crate::error::{Error, InputItem};
use crate::preallocation::{Room, touched};
use crate::sync::lock;

/// The cause of a result that a mark has caused.
pub(crate) const NO_ITEM: u32 = u32::MAX;
/// A log is pruned once it has this many entries. That reads another core's cache.
const ENTRIES_TO_PRUNE: usize = 8;
/// One result that waits behind a filter would otherwise keep the log of all the items that were dropped since.
const MOST_BYTES: usize = 30 << 20;

/// What a log's values say. Inputs and results count from the first of their entry.
#[derive(Clone, Copy)]
pub(crate) enum LogKind {
    /// For each input, its first result. That is cheapest where an input has many.
    FirstResults,
    /// For each result, its input.
    Causes,
    /// For each result of a merge, its producer.
    Producers,
}

/// Where a stage's inputs come from.
#[derive(Clone, Default)]
pub(crate) enum Trail {
    /// They are the run's input.
    #[default]
    Input,
    After(Arc<TrailStage>),
}

pub(crate) struct TrailStage {
    before: Trail,
    values: LogKind,
    log: Mutex<Log>,
    has_next: AtomicBool,
    /// The inputs whose results are all in the log, the results so far, and the log's first input.
    done: AtomicU64,
    results: AtomicU64,
    oldest: AtomicU64,
    /// Only a merge has several, since it feeds each version of a flow.
    next: Mutex<Vec<Weak<TrailStage>>>,
}

#[derive(Default)]
struct Log {
    entries: VecDeque<LogEntry>,
    values: VecDeque<u32>,
    /// In a merge, how many items each producer has sent.
    sent: Vec<u64>,
}

impl Log {
    fn bytes(&self) -> usize {
        self.entries.len() * size_of::<LogEntry>() + self.values.len() * size_of::<u32>()
    }
}

struct LogEntry {
    first_input: u64,
    results: std::ops::Range<u64>,
    values: usize,
}

impl Trail {
    /// Adds a stage whose first input has this index.
    pub(crate) fn extend(&mut self, values: LogKind, first_input: u64) -> Tracer {
        let first_result = if let LogKind::Producers = values { first_input } else { 0 };
        let stage = Arc::new(TrailStage {
            before: self.clone(),
            values,
            log: Mutex::default(),
            has_next: false.into(),
            done: first_input.into(),
            results: first_result.into(),
            oldest: first_input.into(),
            next: Mutex::default(),
        });
        *self = Self::After(Arc::clone(&stage));
        Tracer(Some(stage))
    }

    /// Once the run is sure to start: has each stage keep what the next one may ask for.
    pub(crate) fn link(&self) {
        let mut trail = self;
        while let Self::After(stage) = trail {
            if let Self::After(before) = &stage.before {
                let mut next = lock(&before.next);
                next.retain(|it| it.strong_count() > 0);
                next.push(Arc::downgrade(stage));
                before.has_next.store(true, Relaxed);
            }
            trail = &stage.before;
        }
    }

    fn find(&self, result: u64) -> Option<InputItem> {
        match self {
            Self::Input => Some(InputItem { producer: 0, index: result }),
            Self::After(stage) => stage.find(result),
        }
    }
}

impl TrailStage {
    fn find(&self, result: u64) -> Option<InputItem> {
        let log = lock(&self.log);
        let index = log.entries.iter().position(|entry| entry.results.contains(&result))?;
        let LogEntry { first_input, ref results, values } = log.entries[index];
        let start: usize = log.entries.range(..index).map(|entry| entry.values).sum();
        let nth = (result - results.start) as usize;
        let input = match self.values {
            LogKind::FirstResults => {
                let firsts = log.values.range(start..start + values);
                firsts.filter(|&&first| first as usize <= nth).count().checked_sub(1)?
            }
            LogKind::Causes => Some(log.values[start + nth]).filter(|&it| it != NO_ITEM)? as usize,
            LogKind::Producers => {
                let producer = log.values[start + nth];
                let since = log.values.range(start + nth..).filter(|&&it| it == producer).count();
                let producer = producer as usize;
                return Some(InputItem { producer, index: log.sent[producer] - since as u64 });
            }
        };
        drop(log);
        self.before.find(first_input + input as u64)
    }

    /// The first of its results that a failure may still be traced to.
    fn first_needed_result(&self) -> u64 {
        // Whoever holds the lock only reads, so pruning can wait for another time.
        let Ok(next) = self.next.try_lock() else { return 0 };
        let needs = next.iter().filter_map(Weak::upgrade).map(|next| {
            // Read first: the results of these inputs are then sure to be counted.
            let done = next.done.load(Acquire);
            let is_idle = next.results.load(Acquire) <= next.first_needed_result();
            if is_idle { done } else { done.min(next.oldest.load(Acquire)) }
        });
        needs.min().unwrap_or(u64::MAX)
    }
}

/// A stage's hold on its log, unless an earlier stage has lost track of the items.
pub(crate) struct Tracer(Option<Arc<TrailStage>>);

impl Tracer {
    pub(crate) const OFF: Self = Self(None);

    pub(crate) fn preallocate(&self, room: Room) {
        // Its results are under way in its own hub and in the next.
        let values = (2 * room.blocks + ENTRIES_TO_PRUNE) * room.items;
        self.0.iter().for_each(|stage| lock(&stage.log).values = touched(values));
    }

    /// Whether a later stage may ask what has caused a result.
    #[inline]
    pub(crate) fn needs_causes(&self) -> bool {
        self.0.as_ref().is_some_and(|stage| stage.has_next.load(Relaxed))
    }

    /// Adds results before they are sent on. Their inputs count from the first that is not done.
    #[inline]
    pub(crate) fn log(&mut self, results: usize, values: &[u32]) {
        if results > 0 && self.needs_causes() {
            self.log_with(results, values, |_| {});
        }
    }

    /// The same for a merge, given how many items each producer has now sent.
    pub(crate) fn log_merged(&mut self, producers: &[u32], sent: impl Iterator<Item = u64>) {
        if !producers.is_empty() {
            self.log_with(producers.len(), producers, |log| _ = log.sent.splice(.., sent));
        }
    }

    fn log_with(&self, results: usize, values: &[u32], also: impl FnOnce(&mut Log)) {
        let Some(stage) = &self.0 else { return };
        let (log, first) = (&mut *lock(&stage.log), stage.results.load(Relaxed));
        if log.entries.len() >= ENTRIES_TO_PRUNE {
            let needed = stage.first_needed_result();
            while let Some(old) = log.entries.front()
                && (old.results.end <= needed || log.bytes() > MOST_BYTES)
            {
                log.values.drain(..old.values);
                log.entries.pop_front();
            }
        }
        let (first_input, end) = (stage.done.load(Relaxed), first + results as u64);
        log.entries.push_back(LogEntry { first_input, results: first..end, values: values.len() });
        log.values.extend(values);
        also(log);
        stage.oldest.store(log.entries[0].first_input, Release);
        stage.results.store(end, Release);
    }

    /// So many more inputs have given all their results.
    #[inline]
    pub(crate) fn advance(&mut self, inputs: usize) {
        if let Some(stage) = &self.0 {
            stage.done.store(stage.done.load(Relaxed) + inputs as u64, Release);
        }
    }

    /// Names the item behind an input, which counts from the first that is not done. An error from an earlier
    /// stage stays as it is.
    #[cold]
    pub(crate) fn blame(&self, error: &Error, input: Option<usize>) {
        let find = |(stage, nth): (&Arc<TrailStage>, usize)| {
            stage.before.find(stage.done.load(Relaxed) + nth as u64)
        };
        error.clone().met_by(self.0.as_ref().zip(input).and_then(find));
    }
}
