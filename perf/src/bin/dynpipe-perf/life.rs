//! The life of a pipe, from the engine's trace.

use std::collections::BTreeMap;
use std::ops::Range;

use dynpipe::{Config, Stats, TraceEvent, TraceKind};

use crate::Result;
use crate::options::Common;
use crate::report::{Axis, Plot, Section, Style, Table, row};
use crate::runs::Spread;
use crate::workload::{Choice, Measured};

/// Time is drawn in this many steps, however long the trace is.
const COLUMNS: f64 = 700.0;

pub(crate) fn measure(choice: &Choice, common: &Common) -> Result<Section> {
    let mut section = Section::new("life");
    let (workload, method) = choice.prepare(common)?;
    let config = Config::new().workers(common.workers()).pin(true).trace(true);
    let Measured { stats, trace, .. } = workload.run_to_end(method, config)?;
    let end = trace.iter().map(|event| event.time).max();
    let step = end.ok_or("a sequential program has no pipe to trace")?.as_secs_f64() / COLUMNS;
    section.note(format!(
        "One traced run of {}, on pinned workers: {} filters spawned, at most {} alive, and {} \
         migrations.",
        workload.title, stats.filters_spawned, stats.filters_peak, stats.migrations
    ));
    let workers: Vec<_> = (0..stats.workers.len()).map(|worker| label(&stats, worker)).collect();
    section.plot("length", &length(&workload.title, &trace, step))?;
    section.plot("filters", &holders(&trace, &workers, step))?;
    section.plot("workers", &lanes(&trace, &workers, step))?;
    section.file("trace.csv", events(&trace).to_csv());
    let mut table = Table::new("workers", "Time spent running segments", "worker,core,busy_s");
    for (index, worker) in stats.workers.iter().enumerate() {
        row!(table, index, worker.core, worker.busy.as_secs_f64());
    }
    section.table(table);
    Ok(section)
}

fn label(stats: &Stats, worker: usize) -> String {
    stats.workers[worker].core.map_or(format!("worker {worker}"), |core| format!("core {core}"))
}

/// Each stretch in which a segment ran, in seconds.
fn shifts(trace: &[TraceEvent]) -> impl Iterator<Item = (Range<f64>, &TraceEvent)> {
    trace.iter().filter_map(|event| match event.kind {
        TraceKind::Ran { since, .. } => {
            Some((since.as_secs_f64()..event.time.as_secs_f64(), event))
        }
        _ => None,
    })
}

/// Joins the boxes that have the same key and begin in the same column.
fn coarsen<Key: Ord>(
    boxes: impl Iterator<Item = (Key, Range<f64>, Range<f64>)>,
    step: f64,
) -> impl Iterator<Item = (Key, Spread, Spread)> {
    let mut columns = BTreeMap::<_, (Spread, Spread)>::new();
    for (key, x, y) in boxes {
        let join =
            |range: Range<f64>, old: Spread| Spread::of([range.start, range.end, old.min, old.max]);
        let column = columns.entry(((x.start / step) as u64, key));
        let area = column.or_insert((x.start.into(), y.start.into()));
        *area = (join(x, area.0), join(y, area.1));
    }
    columns.into_iter().map(|((_, key), (x, y))| (key, x, y))
}

fn length(title: &str, trace: &[TraceEvent], step: f64) -> Plot {
    let title = format!("The length of the pipe: {title}");
    let mut plot =
        Plot::new(&title, Axis::linear("seconds"), Axis::linear("filters"), Style::Curve);
    let column = |event: &TraceEvent| (event.time.as_secs_f64() / step) as u64;
    for events in trace.chunk_by(|a, b| column(a) == column(b)) {
        let peak = events.iter().max_by_key(|event| event.filters_alive);
        for event in peak.into_iter().chain(events.last()) {
            plot.add("alive", event.time.as_secs_f64(), event.filters_alive as f64);
        }
    }
    plot
}

/// Of a chain of pipes, this shows the one that ran longest among those that have filters.
fn holders(trace: &[TraceEvent], workers: &[String], step: f64) -> Plot {
    let held = || shifts(trace).filter(|(_, event)| !event.filters.is_empty());
    let mut seconds = BTreeMap::<&str, f64>::new();
    held().for_each(|(time, event)| {
        *seconds.entry(&event.name).or_default() += time.end - time.start
    });
    let name = seconds.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or("", |(name, _)| name);
    let (x, y) = (Axis::linear("seconds"), Axis::linear("filters, in order of birth"));
    let title = format!("Who ran which filters of the pipe {name}");
    let mut plot = Plot::new(&title, x, y, Style::Boxes).with_series(workers);
    let boxes = held().filter(|(_, event)| *event.name == *name).map(|(time, event)| {
        let Range { start, end } = event.filters;
        ((event.worker, start), time, start as f64..end as f64)
    });
    coarsen(boxes, step).for_each(|((worker, _), x, y)| plot.add(&workers[worker], x, y));
    plot
}

/// Each pipe has a strip of its own in a worker's lane, since their shifts overlap.
fn lanes(trace: &[TraceEvent], workers: &[String], step: f64) -> Plot {
    let mut pipes: Vec<_> = trace.iter().map(|event| &*event.name).collect();
    pipes.sort_unstable();
    pipes.dedup();
    let (x, y) = (Axis::linear("seconds"), Axis::names("", workers));
    let mut plot =
        Plot::new("When each core ran each pipe", x, y, Style::Boxes).with_series(&pipes);
    let height = 0.8 / pipes.len() as f64;
    let boxes = shifts(trace).map(|(time, event)| {
        let pipe = pipes.partition_point(|&name| name < &*event.name);
        let top = event.worker as f64 + 0.4 - pipe as f64 * height;
        ((event.worker, pipe), time, top - height..top)
    });
    coarsen(boxes, step).for_each(|((_, pipe), x, y)| plot.add(pipes[pipe], x, y));
    plot
}

fn events(trace: &[TraceEvent]) -> Table {
    let columns =
        "time_s,worker,pipe,first_filter,end_filter,filters_alive,since_s,busy_s,moved_to";
    let mut table = Table::new("trace", "", columns);
    for event in trace {
        let (since, busy, to) = match event.kind {
            TraceKind::Ran { since, busy, .. } => {
                (Some(since.as_secs_f64()), Some(busy.as_secs_f64()), None)
            }
            TraceKind::Moved { to, .. } => (None, None, Some(to)),
            _ => continue,
        };
        let TraceEvent { time, worker, name, filters, filters_alive, .. } = event;
        let time = time.as_secs_f64();
        row!(
            table,
            time,
            worker,
            **name,
            filters.start,
            filters.end,
            filters_alive,
            since,
            busy,
            to
        );
    }
    table
}
