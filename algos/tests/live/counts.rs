use std::num::NonZeroU64;
use std::sync::Arc;

use dynpipe::{Config, Migration};
use dynpipe_algos::live::{Report, Update, Watch};
use fastrand::Rng;

use crate::recount;

const NEVER: u64 = u64::MAX;

fn positive(number: u64) -> NonZeroU64 {
    NonZeroU64::new(number).unwrap()
}

/// Phases of growth, churn and decay over skewed names, which may drift so that ids are reused.
pub(crate) fn stream(rng: &mut Rng, len: usize, names: u32) -> Vec<Update<u32>> {
    let (drift, skew) = (rng.u32(0..3), rng.u32(1..4));
    let (mut stream, mut named, mut deletes) = (Vec::new(), Vec::new(), 0.0);
    for step in 0..len {
        if rng.usize(..len) < 4 {
            deletes = rng.choice([0.0, 0.1, 0.5, 0.97]).unwrap();
        }
        let mut name = || drift * step as u32 / 16 + (0..skew).fold(names, |n, _| rng.u32(..=n));
        let (a, b) = (name(), name());
        stream.push(if rng.usize(..len) < 12 {
            Update::Report
        } else if rng.f64() >= deletes {
            named.push((a, b));
            Update::Insert(a, b)
        } else if named.is_empty() || rng.u8(..8) == 0 {
            Update::Delete(a, b)
        } else {
            let (a, b) = named.swap_remove(rng.usize(..named.len()));
            Update::Delete(b, a)
        });
    }
    stream
}

pub(crate) fn schedule(rng: &mut Rng) -> Config {
    let migration = [Migration::Forced { seed: rng.u64(..) }, Migration::Balanced][rng.usize(..2)];
    Config::new()
        .workers(rng.choice([1, 2, 3, 8]).unwrap())
        .batch_items(rng.choice([1, 3, 1024]).unwrap())
        .ring_slots(rng.choice([1, 2, 16]).unwrap())
        .migration(migration)
}

fn check(seed: u64, len: usize, names: u32, every: u64) {
    let rng = &mut Rng::with_seed(seed);
    let stream = stream(rng, len, names);
    let window = [NEVER, rng.u64(1..len as u64), rng.u64(1..len as u64 / 8)][rng.usize(..3)];
    let truths = recount::reports(&stream, every, window);
    for (watch, is_triangles) in [(Watch::triangles(), true), (Watch::components(), false)] {
        let mut watch = watch.every(positive(every)).config(schedule(rng));
        if window != NEVER {
            watch = watch.window(positive(window));
        }
        let expected: Vec<_> = (truths.iter())
            .map(|truth| {
                let count = if is_triangles { truth.triangles } else { truth.components };
                [truth.updates, truth.vertices, count]
            })
            .collect();
        let figures = |report: Report| [report.updates, report.vertices, report.count];

        let piped: Vec<_> = (watch.clone().triangle_filters(rng.usize(1..6)))
            .run(stream.iter().copied(), |reports| reports.map(figures).collect())
            .unwrap();
        assert_eq!(piped, expected, "seed {seed}, {watch:?}");

        let mut graph = watch.sequential();
        let mut alone: Vec<_> =
            stream.iter().filter_map(|&update| graph.apply(update).unwrap()).map(figures).collect();
        alone.push(figures(graph.report()));
        assert_eq!(alone, expected, "seed {seed}, sequential, {watch:?}");
    }
}

#[test]
fn every_report_on_a_tiny_graph_matches_a_recount() {
    (0..60).for_each(|seed| check(seed, 150, 3 + seed as u32 % 12, 1 + seed % 3));
}

#[test]
fn every_report_on_a_graph_of_many_shares_matches_a_recount() {
    for seed in 0..30 {
        check(seed, 5000, [60, 400, 4000][seed as usize % 3], [NEVER, 333][seed as usize % 2]);
    }
}

#[test]
fn hubs_that_grow_and_shrink_keep_their_neighbours() {
    let spokes = || (2..6000).flat_map(|leaf| [(0, leaf), (1, leaf)]);
    let mut stream: Vec<_> = spokes().map(|(hub, leaf)| Update::Insert(hub, leaf)).collect();
    for (hub, leaf) in spokes() {
        stream.push(Update::Delete(hub, leaf));
        if hub == 1 && leaf % 50 == 49 {
            stream.extend([Update::Insert(0, 1), Update::Report, Update::Delete(0, 1)]);
        }
    }
    let counts: Vec<_> = Watch::triangles()
        .run(stream, |reports| reports.map(|report| report.count).collect())
        .unwrap();
    assert_eq!(counts, Vec::from_iter((0..120).rev().map(|left| 50 * left).chain([0])));
}

#[test]
fn the_pipe_grows_with_the_graph_and_shrinks_as_it_empties() {
    // One worker has counted the filters of one step before it takes the next.
    let watch = Watch::triangles().triangle_filters(4).config(Config::new().workers(1));
    let (mut sender, mut reports) = watch.start().unwrap();
    let mut filters_after = |update: fn(u32, u32) -> Update<u32>, edges: std::ops::Range<u32>| {
        sender.send(edges.map(|at| update(at, at + 1)).collect()).unwrap();
        for _ in 0..2 {
            sender.send(vec![Update::Report]).unwrap();
            reports.recv().unwrap().unwrap();
        }
        reports.control().stats().filters_alive
    };
    assert_eq!(filters_after(Update::Insert, 0..10), 1);
    assert_eq!(filters_after(Update::Insert, 10..3000), 4);
    assert_eq!(filters_after(Update::Delete, 10..3000), 1);
    assert_eq!(filters_after(Update::Delete, 0..10), 0);
}

#[test]
fn components_stay_right_as_reports_come_close_together_and_far_apart() {
    for seed in 0..6 {
        let rng = &mut Rng::with_seed(seed);
        let updates = stream(rng, 12_000, [300, 3000][seed as usize % 2]).into_iter().enumerate();
        let is_asked = |at: usize| at % 4000 > 3900;
        let stream: Vec<_> = updates
            .flat_map(|(at, it)| [Some(it), is_asked(at).then_some(Update::Report)])
            .flatten()
            .collect();
        let watch = Watch::components().window(positive(1200));
        let counts: Vec<_> =
            watch.run(stream.iter().copied(), |all| all.map(|it| it.count).collect()).unwrap();
        let truths = recount::reports(&stream, NEVER, 1200);
        assert_eq!(
            counts,
            Vec::from_iter(truths.iter().map(|truth| truth.components)),
            "seed {seed}"
        );
    }
}

#[test]
fn a_window_lets_go_of_old_names_and_reuses_their_ids() {
    for (watch, filters) in [(Watch::triangles().triangle_filters(4), 1), (Watch::components(), 0)]
    {
        let token = Arc::new(());
        let (mut sender, mut reports) = watch.window(positive(20)).start().unwrap();
        let name = |number: u32| (number, Arc::clone(&token));
        let inserts = (0..20_000).map(|at| Update::Insert(name(2 * at), name(2 * at + 1)));
        sender.send(inserts.chain([Update::Report]).collect()).unwrap();
        assert_eq!(reports.recv().unwrap().unwrap().vertices, 40);
        assert_eq!(Arc::strong_count(&token), 1 + 40);

        let control = reports.control();
        drop((sender, reports));
        // Ids that kept rising would have reached other shares.
        assert_eq!(control.stats().filters_spawned, filters);
    }
}
