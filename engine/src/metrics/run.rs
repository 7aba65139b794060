//! The counters of one run. No decision depends on them, so every access is relaxed.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::PipeMetrics;
use crate::link::counts::LinkCounts;
use crate::link::signals::Signals;

pub(crate) struct RunMetrics {
    pub(crate) pipes: Vec<CachePadded<PipeCounters>>,
    pub(crate) signals: Arc<Signals>,
}

pub(crate) struct PipeCounters {
    name: Arc<str>,
    input: LinkCounts,
    output: LinkCounts,
    busy_nanos: AtomicU64,
    /// Signed, since one worker may count a death before another has counted the birth.
    filters: AtomicI64,
    filter_bytes: AtomicI64,
}

impl PipeCounters {
    pub(crate) fn new(name: Arc<str>, [input, output]: [LinkCounts; 2]) -> Self {
        Self {
            name,
            input,
            output,
            busy_nanos: 0.into(),
            filters: 0.into(),
            filter_bytes: 0.into(),
        }
    }

    /// Counts one turn, and by how many filters and bytes the pipe has grown.
    pub(crate) fn add_turn(&self, lasted: Duration, filters: i64, bytes: i64) {
        self.busy_nanos.fetch_add(lasted.as_nanos() as u64, Relaxed);
        for (gauge, growth) in [(&self.filters, filters), (&self.filter_bytes, bytes)] {
            if growth != 0 {
                gauge.fetch_add(growth, Relaxed);
            }
        }
    }
}

impl RunMetrics {
    pub(super) fn read(&self) -> impl Iterator<Item = PipeMetrics> {
        let is_over = self.signals.is_halted();
        let while_running = move |value: i64| if is_over { 0 } else { value.max(0) as u64 };
        self.pipes.iter().enumerate().map(move |(pipe, counters)| {
            let ([arrived, items_in], [items_out, _]) =
                (counters.input.read(), counters.output.read());
            PipeMetrics {
                pipe,
                name: Arc::clone(&counters.name),
                items_in,
                items_out,
                queued: while_running(arrived.wrapping_sub(items_in) as i64),
                busy: Duration::from_nanos(counters.busy_nanos.load(Relaxed)),
                filters: while_running(counters.filters.load(Relaxed)),
                filter_bytes: while_running(counters.filter_bytes.load(Relaxed)),
            }
        })
    }
}
