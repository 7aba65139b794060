//! Pictures of a trace. Each draws time in columns, so its size does not grow with the trace.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;

use super::trace::LifeEvent;
use crate::measure::report::{Axis, MARKS, Plot, Style};
use crate::measure::runs::Spread;

const FINE_COLUMNS: f64 = 700.0;
/// A bar must be wide enough for its height to be read.
const BAR_COLUMNS: f64 = 120.0;

fn end(events: &[LifeEvent]) -> f64 {
    events.iter().map(|event| event.time_s).fold(1e-6, f64::max)
}

/// Each period in which a segment ran, in seconds.
fn periods(events: &[LifeEvent]) -> impl Iterator<Item = (Range<f64>, &LifeEvent)> + Clone {
    events.iter().filter_map(|event| Some((event.since_s?..event.time_s, event)))
}

pub(super) fn length(title: &str, events: &[LifeEvent]) -> Plot {
    let (x, y) = (Axis::linear("seconds"), Axis::linear("filters"));
    let mut plot = Plot::new("The length of the pipe", x, y, Style::Steps).caption(title);
    let step = end(events) / FINE_COLUMNS;
    let column = |event: &LifeEvent| (event.time_s / step) as u64;
    for events in events.chunk_by(|a, b| column(a) == column(b)) {
        let peak = events.iter().max_by_key(|event| event.filters_alive);
        for event in peak.into_iter().chain(events.last()) {
            plot.add("filters alive", event.time_s, event.filters_alive as f64);
        }
    }
    mark(&mut plot, events, 0.0);
    plot
}

/// Marks the migrations and the checkpoints, on a plot that begins so many seconds into the trace.
pub(crate) fn mark(plot: &mut Plot, events: &[LifeEvent], from: f64) {
    for event in events.iter().filter(|it| it.moved_to.is_some() || it.checkpoint) {
        plot.mark(MARKS[usize::from(event.checkpoint)], event.time_s - from);
    }
}

/// A row for each shard of each keyed stage, or lane of a partition, in the colour of the worker that last ran it.
pub(super) fn shards(title: &str, events: &[LifeEvent], workers: &[String]) -> Plot {
    let placed = events.iter().filter_map(|event| Some(((&event.pipe, event.shard?), event)));
    let rows = BTreeMap::from_iter(placed.into_group_map());
    // Default names differ most at their ends.
    let names = rows.keys().map(|(pipe, shard)| match pipe.char_indices().nth_back(24) {
        Some((cut @ 1.., _)) => format!("…{} {shard}", &pipe[cut..]),
        _ => format!("{pipe} {shard}"),
    });
    let (x, y) = (Axis::linear("seconds"), Axis::names("", names));
    let mut plot = Plot::new("Which worker ran which shards", x, y, Style::Boxes)
        .caption(title)
        .with_series(workers);
    let step = end(events) / FINE_COLUMNS;
    let place = |it: &&LifeEvent| ((it.time_s / step).floor(), it.moved_to.unwrap_or(it.worker));
    for (events, y) in rows.values().zip(0..) {
        let columns = events.iter().map(place).dedup_by(|a, b| a.0 == b.0);
        let columns = Vec::from_iter(columns.dedup_by(|a, b| a.1 == b.1));
        let ends = columns.iter().skip(1).map(|it| it.0).chain([FINE_COLUMNS]);
        for (&(start, worker), end) in columns.iter().zip(ends) {
            let heights = [-0.4, 0.4].map(|it| f64::from(y) + it);
            plot.add(&workers[worker], Spread::of([start * step, end * step]), Spread::of(heights));
        }
    }
    plot
}

/// Of a chain of pipes, this shows the one that ran longest among those that have filters.
pub(super) fn filters(title: &str, events: &[LifeEvent], workers: &[String]) -> Plot {
    let alive =
        |event: &LifeEvent| event.first_alive.unwrap_or(event.first_filter)..event.end_filter;
    let held = periods(events).filter(|(_, event)| !alive(event).is_empty());
    let mut seconds = BTreeMap::<&str, f64>::new();
    for (time, event) in held.clone() {
        *seconds.entry(&event.pipe).or_default() += time.end - time.start;
    }
    let pipe = seconds.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or("", |(name, _)| name);

    // The periods of one segment that begin in one column become one box.
    let (step, mut boxes) = (end(events) / FINE_COLUMNS, BTreeMap::<_, (Spread, Spread)>::new());
    for (time, event) in held.filter(|(_, event)| event.pipe == pipe) {
        let (first, end) = (alive(event).start as f64, event.end_filter as f64);
        let key = ((time.start / step) as u64, event.worker, event.first_filter);
        let (x, y) = boxes.entry(key).or_insert((time.start.into(), first.into()));
        *x = Spread::of([time.start, time.end, x.min, x.max, x.min + step]);
        *y = Spread::of([first, end, y.min, y.max]);
    }
    let (x, y) = (Axis::linear("seconds"), Axis::linear("filters, in order of birth"));
    let mut plot = Plot::new("Which worker ran which filters", x, y, Style::Boxes)
        .caption(&format!("{title}; the stage \"{pipe}\""))
        .with_series(workers);
    boxes.into_iter().for_each(|((_, worker, _), (x, y))| plot.add(&workers[worker], x, y));
    plot
}

/// A row for each worker, in which a bar's height is the share of the time that it worked.
pub(super) fn workers(title: &str, events: &[LifeEvent], workers: &[String]) -> Plot {
    let step = end(events) / BAR_COLUMNS;
    let pipes = Vec::from_iter(periods(events).map(|(_, event)| &event.pipe).unique());
    let (x, y) = (Axis::linear("seconds"), Axis::names("", workers));
    let mut plot = Plot::new("How busy each worker was, and in which stage", x, y, Style::Boxes)
        .caption(&format!("{title}; a bar as high as its row is a worker that never waits"))
        .with_series(&pipes);
    let mut filled = BTreeMap::<_, f64>::new();
    for pipe in pipes {
        for (place @ (worker, column), share) in busy_shares(events, pipe, step) {
            let below = filled.entry(place).or_default();
            let heights =
                [*below, *below + share].map(|it| worker as f64 - 0.48 + 0.96 * it.min(1.0));
            let times = [column, column + 1].map(|column| column as f64 * step);
            plot.add(pipe, Spread::of(times), Spread::of(heights));
            *below += share;
        }
    }
    mark(&mut plot, events, 0.0);
    plot
}

/// By worker and column, the share of the time spent in this pipe.
fn busy_shares(events: &[LifeEvent], pipe: &str, step: f64) -> BTreeMap<(usize, u64), f64> {
    let mut shares = BTreeMap::new();
    for (time, event) in periods(events).filter(|(time, it)| it.pipe == pipe && !time.is_empty()) {
        let share = event.busy_s.unwrap_or(0.0) / (time.end - time.start);
        let (from, to) = (time.start / step, time.end / step);
        for column in from as u64..to.ceil() as u64 {
            let overlap = to.min(column as f64 + 1.0) - from.max(column as f64);
            *shares.entry((event.worker, column)).or_default() += share * overlap;
        }
    }
    shares
}

#[test]
fn a_long_period_with_little_work_is_a_low_bar() {
    let mut event = LifeEvent::default();
    (event.since_s, event.time_s, event.busy_s) = (Some(0.5), 2.5, Some(0.5));
    let shares = Vec::from_iter(busy_shares(&[event], "", 1.0).into_values());
    assert_eq!(shares, [0.125, 0.25, 0.125]);
}
