//! The whole balancer, with items that flow through links of limited capacity.
//!
//! Time passes in ticks. In each, a worker serves its segments from the last to the first, as far as
//! they have input and the next link has room. Every item passes every filter, as a prime does in
//! the sieve. Moves are free, and reports are off by up to a fifth.

use std::time::Duration;

use super::HOSTS;
use crate::balance::balancer::{Balancer, REPORT_EVERY, WorkerReport, report_ring};
use crate::balance::growth::Growth;
use crate::balance::place::Place;
use crate::balance::plan::Plan;
use crate::balance::profile::Sample;
use crate::balance::sizing::{Sizer, Work};

const TICK: Duration = Duration::from_micros(100);
const BATCH_ITEMS: usize = 1024;
const RING_SLOTS: usize = 16;
const SAMPLES_PER_REPORT: u64 = 8;

#[derive(Clone, Copy)]
struct Load {
    items: f64,
    given_filters: u64,
    /// Each item that reaches the generator spawns a filter.
    grows: bool,
    visit_nanos: f64,
    /// Otherwise every link has its full size, whatever the items cost.
    sizes_links: bool,
    /// Otherwise the balancer is not told of births, and so deals no stripes.
    reports_growth: bool,
}

#[derive(Clone, Copy)]
struct Segment {
    start: u64,
    worker: usize,
    /// The items in its input link.
    waiting: f64,
    sizer: Sizer,
    /// The items and the time of the batch that is under way.
    batch: (f64, f64),
    /// The time and the batches since its last report.
    unreported: (f64, u64),
}

struct Host {
    load: Load,
    segments: Vec<Segment>,
    unsent: f64,
    done: f64,
}

impl Host {
    fn filters(&self) -> u64 {
        self.load.given_filters + if self.load.grows { self.done as u64 } else { 0 }
    }

    fn end_of(&self, segment: usize) -> u64 {
        self.segments.get(segment + 1).map_or(self.filters(), |next| next.start)
    }

    fn room_before(&self, segment: usize) -> f64 {
        let Some(Segment { sizer, waiting, .. }) = self.segments.get(segment) else {
            return f64::MAX;
        };
        let capacity = match sizer.link_size() {
            size if self.load.sizes_links => sizer.batch() * size.slots.min(RING_SLOTS),
            _ => BATCH_ITEMS * RING_SLOTS,
        };
        (capacity as f64 - waiting).max(0.0)
    }

    fn tick(&mut self, cores: usize) {
        let mut time_left = vec![TICK.as_nanos() as f64; cores];
        for at in (0..self.segments.len()).rev() {
            let (filters, room) =
                (self.end_of(at) - self.segments[at].start, self.room_before(at + 1));
            let item_nanos = (filters + 1) as f64 * self.load.visit_nanos;
            let segment = &mut self.segments[at];
            let items = segment.waiting.min(room).min(time_left[segment.worker] / item_nanos);
            time_left[segment.worker] -= items * item_nanos;
            segment.waiting -= items;
            segment.unreported.0 += items * item_nanos;
            segment.batch = (segment.batch.0 + items, segment.batch.1 + items * item_nanos);
            if segment.batch.0 >= segment.sizer.batch() as f64 {
                let (taken, nanos) = std::mem::take(&mut segment.batch);
                let work = Work { taken: taken as usize, calls: filters as usize };
                segment.sizer.add(work, Duration::from_nanos(nanos as u64), true);
                segment.unreported.1 += 1;
            }
            *self.segments.get_mut(at + 1).map_or(&mut self.done, |next| &mut next.waiting) +=
                items;
        }
        let sent = self.unsent.min(self.room_before(0));
        (self.unsent, self.segments[0].waiting) =
            (self.unsent - sent, self.segments[0].waiting + sent);
    }

    /// Redraws the segments. Waiting items stay before the filter that they had reached, so a
    /// segment whose link is not empty yet joins the one before it only later.
    fn follow(&mut self, plan: &Plan) {
        let (born, old) = (self.filters(), std::mem::take(&mut self.segments));
        let planned = plan.pieces.iter().map(|(start, _)| *start);
        let planned = planned.filter(|start| *start < Place::new(0, born)).map(Place::number);
        let occupied = old.iter().filter(|segment| segment.waiting > 0.0).map(|it| it.start);
        let mut starts: Vec<_> = planned.chain(occupied).collect();
        starts.sort_unstable();
        starts.dedup();
        for start in starts {
            let mut segment = old[old.partition_point(|it| it.start <= start) - 1];
            if segment.start != start {
                segment = Segment { start, waiting: 0.0, unreported: (0.0, 0), ..segment };
            }
            segment.worker = plan.worker_at(Place::new(0, start));
            self.segments.push(segment);
        }
    }

    fn report(
        &mut self,
        at: usize,
        random: &mut fastrand::Rng,
        mut send: impl FnMut(WorkerReport),
    ) {
        let (start, end) = (self.segments[at].start, self.end_of(at));
        let (nanos, batches) = std::mem::take(&mut self.segments[at].unreported);
        let time = Duration::from_nanos(nanos as u64);
        send(WorkerReport::Busy { time, batches, calls: batches * (end - start) });
        for part in (0..SAMPLES_PER_REPORT).filter(|_| nanos > 0.0) {
            let place = Place::new(0, start + (end - start) * part / SAMPLES_PER_REPORT);
            let nanos = nanos / SAMPLES_PER_REPORT as f64 * (0.8 + 0.4 * random.f64());
            send(WorkerReport::Cost(Sample { place, nanos }));
        }
    }
}

/// Runs a load from a start on one worker. Gives the share of the host that it used.
fn run(load: Load, cores: usize) -> f64 {
    let (sizer, batch, unreported) = (Sizer::new(BATCH_ITEMS), (0.0, 0.0), (0.0, 0));
    let first = Segment { start: 0, worker: 0, waiting: 0.0, sizer, batch, unreported };
    let mut host = Host { load, segments: vec![first], unsent: load.items, done: 0.0 };
    let mut plan = Plan::contiguous([], 0..1);
    let mut balancer = Balancer::new(&plan, (0..cores).collect(), cores, 0);
    let mut rings = Vec::new();
    for _ in 0..cores {
        let (producer, consumer) = report_ring();
        rings.push(producer);
        balancer.reports.push(consumer);
    }
    let mut random = fastrand::Rng::with_seed(cores as u64);
    let (mut now, mut reported_filters) = (Duration::ZERO, host.filters());
    while host.done < load.items - 0.5 {
        for _ in 0..REPORT_EVERY.as_micros() / TICK.as_micros() {
            host.tick(cores);
            host.follow(&plan);
        }
        now += REPORT_EVERY;
        for at in 0..host.segments.len() {
            let ring = &mut rings[host.segments[at].worker];
            host.report(at, &mut random, |report| _ = ring.push(report));
        }
        let born =
            (host.filters() - std::mem::replace(&mut reported_filters, host.filters())) as f64;
        if load.reports_growth && born > 0.0 {
            _ = rings[0].push(WorkerReport::Growth(Growth {
                end: Place::new(0, host.filters()),
                born,
                has_keys: false,
            }));
        }
        if let Some(newer) = balancer.balance(now, std::iter::empty()) {
            plan.clone_from(&newer);
        }
    }
    let mean_filters = (load.given_filters + host.filters()) as f64 / 2.0;
    let work = load.items * mean_filters * load.visit_nanos;
    work / (cores as f64 * now.as_nanos() as f64)
}

/// About 150 ms of work for each core.
fn sieve(cores: usize) -> Load {
    let items = 8000.0 * (cores as f64).sqrt();
    let (sizes_links, reports_growth) = (true, true);
    Load { items, given_filters: 0, grows: true, visit_nanos: 5.0, sizes_links, reports_growth }
}

#[test]
fn a_pipe_that_grows_fast_keeps_the_host_busy() {
    for (cores, least) in HOSTS.into_iter().zip([0.85, 0.8, 0.7, 0.5]) {
        let used = run(sieve(cores), cores);
        assert!(used > least, "{used:.2} of {cores} cores");
    }
}

#[test]
fn that_takes_both_stripes_and_links_sized_by_cost() {
    let used = run(sieve(16), 16);
    let without_stripes = run(Load { reports_growth: false, ..sieve(16) }, 16);
    let with_full_links = run(Load { sizes_links: false, ..sieve(16) }, 16);
    let other = without_stripes.max(with_full_links);
    assert!(used > 1.2 * other, "{used:.2}, {without_stripes:.2} and {with_full_links:.2}");
}

/// The run has about 250 ms of work for each core.
#[test]
fn a_steady_pipe_settles_early_in_a_short_run() {
    for cores in HOSTS {
        let steady = Load { given_filters: 64 * cores as u64, grows: false, ..sieve(cores) };
        let used = run(Load { items: 800_000.0, ..steady }, cores);
        assert!(used > 0.8, "{used:.2} of {cores} cores");
    }
}
