//! The counters of one run. No decision depends on them, so every access is relaxed.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::{LastCheckpoint, PipeMetrics};
use crate::link::counts::LinkCounts;
use crate::link::signals::Signals;
use crate::model::step::NO_WATERMARK;
use crate::stats::FilterCounts;
use crate::sync::Instant;

/// A turn is one word, so that it is read whole: its start in microseconds, and in these bits its pipe plus one.
const PIPE_BITS: u32 = 14;

pub(crate) struct RunMetrics {
    pub(crate) pipes: Vec<CachePadded<PipeCounters>>,
    /// For each worker, the turn that it is in. So a stage that is stuck reads as busy.
    turns: Box<[CachePadded<AtomicU64>]>,
    began: Instant,
    signals: Arc<Signals>,
    last_checkpoint: Arc<LastCheckpoint>,
}

#[derive(Default)]
pub(crate) struct PipeCounters {
    name: Arc<str>,
    input: LinkCounts,
    output: LinkCounts,
    busy_nanos: AtomicU64,
    blocked_nanos: AtomicU64,
    /// Counted from the start of the run. It is zero while the output has room.
    blocked_since: AtomicU64,
    late: AtomicU64,
    migrations: AtomicU64,
    /// Signed, since one worker may count a death before another has counted the birth.
    filters: AtomicI64,
    filter_bytes: AtomicI64,
}

/// Most turns change few counts, and a write would take the cache line from other workers.
fn add(count: &AtomicU64, more: u64) {
    if more > 0 {
        count.fetch_add(more, Relaxed);
    }
}

impl PipeCounters {
    pub(crate) fn new(name: Arc<str>, [input, output]: [LinkCounts; 2]) -> Self {
        Self { name, input, output, ..Self::default() }
    }

    pub(crate) fn grow(&self, filters: i64, bytes: i64) {
        for (gauge, growth) in [(&self.filters, filters), (&self.filter_bytes, bytes)] {
            if growth != 0 {
                gauge.fetch_add(growth, Relaxed);
            }
        }
    }

    pub(crate) fn add_counts(&self, counts: FilterCounts, bytes: i64) {
        self.grow(counts.born as i64 - counts.died as i64, bytes);
        add(&self.late, counts.late);
    }

    pub(crate) fn add_migrations(&self, count: u64) {
        add(&self.migrations, count);
    }
}

impl RunMetrics {
    pub(super) fn new(
        pipes: Vec<CachePadded<PipeCounters>>,
        workers: usize,
        signals: Arc<Signals>,
        last_checkpoint: Arc<LastCheckpoint>,
    ) -> Self {
        let turns = (0..workers).map(|_| CachePadded::default()).collect();
        Self { pipes, turns, began: Instant::now(), signals, last_checkpoint }
    }

    fn nanos(&self, time: Instant) -> u64 {
        time.saturating_duration_since(self.began).as_nanos() as u64
    }

    pub(crate) fn begin_turn(&self, worker: usize, pipe: usize, now: Instant) {
        let pipe = Some(pipe as u64 + 1).filter(|pipe| pipe >> PIPE_BITS == 0).unwrap_or(0);
        self.turns[worker].store(self.nanos(now).div_ceil(1000) << PIPE_BITS | pipe, Relaxed);
    }

    pub(crate) fn end_turn(&self, worker: usize, pipe: usize, lasted: Duration) {
        self.turns[worker].store(0, Relaxed);
        add(&self.pipes[pipe].busy_nanos, lasted.as_nanos() as u64);
    }

    /// Only the segment that ends a pipe calls this, after each of its turns.
    pub(crate) fn set_blocked(&self, pipe: usize, is_blocked: bool, now: Instant) {
        let PipeCounters { blocked_since, blocked_nanos, .. } = &*self.pipes[pipe];
        match (blocked_since.load(Relaxed), is_blocked) {
            (0, true) => blocked_since.store(self.nanos(now).max(1), Relaxed),
            (since @ 1.., false) => {
                blocked_since.store(0, Relaxed);
                add(blocked_nanos, self.nanos(now).saturating_sub(since));
            }
            _ => {}
        }
    }

    /// For a checkpoint that is asked for now: what takes its size, once it has been saved.
    pub(crate) fn checkpoint_timer(&self) -> Arc<dyn Fn(usize) + Send + Sync + RefUnwindSafe> {
        let (last, asked) = (Arc::clone(&self.last_checkpoint), Instant::now());
        Arc::new(move |bytes| last.set(asked, bytes))
    }

    pub(super) fn read(&self) -> impl Iterator<Item = PipeMetrics> {
        let is_over = self.signals.is_halted();
        let while_running = move |value: i64| if is_over { 0 } else { value.max(0) as u64 };
        self.pipes.iter().enumerate().map(move |(pipe, counters)| {
            let ([arrived, items_in], [items_out, _]) =
                (counters.input.read(), counters.output.read());
            let [busy, blocked] =
                [&counters.busy_nanos, &counters.blocked_nanos].map(|it| it.load(Relaxed));
            let now = self.nanos(Instant::now());
            let turns = self.turns.iter().map(|turn| turn.load(Relaxed));
            let turns = turns.filter(|turn| turn % (1 << PIPE_BITS) == pipe as u64 + 1);
            let in_turns: u64 = turns.map(|it| now.saturating_sub(1000 * (it >> PIPE_BITS))).sum();
            let since = Some(counters.blocked_since.load(Relaxed)).filter(|&it| it > 0 && !is_over);
            PipeMetrics {
                pipe,
                name: Arc::clone(&counters.name),
                items_in,
                items_out,
                queued: while_running(arrived.wrapping_sub(items_in) as i64),
                busy: Duration::from_nanos(busy + in_turns),
                blocked: Duration::from_nanos(blocked + now.saturating_sub(since.unwrap_or(now))),
                watermark: Some(counters.output.watermark()).filter(|&it| it > NO_WATERMARK),
                late: counters.late.load(Relaxed),
                migrations: counters.migrations.load(Relaxed),
                filters: while_running(counters.filters.load(Relaxed)),
                filter_bytes: while_running(counters.filter_bytes.load(Relaxed)),
            }
        })
    }
}
