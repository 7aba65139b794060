//! Live forests, in all three ways, against Prim's algorithm on the graph of each report.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use dynpipe_algos::live::WeightedUpdate::{self, Delete, Insert};
use dynpipe_algos::live::{Follower, Report, ReportSink, Update, UpdateReader, Watch};
use dynpipe_formats::{Column, Input, Options};
use fastrand::Rng;

use crate::counts::{schedule, stream};
use crate::times::nanos;

/// The vertices, the trees and the weight.
type Figures = (u64, u64, f64);

fn figures(report: Report) -> Figures {
    assert_eq!(report.forest_edges(), Some(report.vertices - report.count));
    (report.vertices, report.count, report.weight().unwrap())
}

fn by_prim(history: &[WeightedUpdate<u32>], window: usize, sign: f64) -> Figures {
    let inserts = (0..history.len()).rev().filter(|&at| matches!(history[at], Insert(..)));
    let mut graph = BTreeMap::<u32, BTreeMap<u32, i64>>::new();
    for &update in &history[inserts.take(window).last().unwrap_or(0)..] {
        let (Insert(a, b, _) | Delete(a, b)) = update else { continue };
        for (from, to) in [(a, b), (b, a)].into_iter().filter(|_| a != b) {
            let neighbours = graph.entry(from).or_default();
            match update {
                Insert(.., weight) => neighbours.insert(to, (4.0 * sign * weight) as i64),
                _ => neighbours.remove(&to),
            };
        }
    }
    graph.retain(|_, neighbours| !neighbours.is_empty());
    let (vertices, mut trees, mut quarters) = (graph.len() as u64, 0, 0);
    while let Some(&root) = graph.keys().next() {
        trees += 1;
        let mut frontier = BTreeSet::from([(0, root)]);
        while let Some((weight, vertex)) = frontier.pop_first() {
            let Some(neighbours) = graph.remove(&vertex) else { continue };
            quarters += weight;
            frontier.extend(neighbours.into_iter().map(|(next, weight)| (weight, next)));
        }
    }
    (vertices, trees, sign * quarters as f64 / 4.0)
}

/// Weights are quarters, which add up exactly, and often tie.
fn weighted(rng: &mut Rng, len: usize, names: u32) -> Vec<WeightedUpdate<u32>> {
    let (updates, spread) = (stream(rng, len, names), rng.choice([0, 2, 1000]).unwrap());
    let weigh = |update| match update {
        Update::Insert(a, b) => Insert(a, b, f64::from(rng.i32(-spread..=spread)) / 4.0),
        Update::Delete(a, b) => Delete(a, b),
        Update::Report => WeightedUpdate::Report,
    };
    updates.into_iter().map(weigh).collect()
}

fn either_forest(rng: &mut Rng) -> (Watch, f64) {
    if rng.bool() { (Watch::minimum_forest(), 1.0) } else { (Watch::maximum_forest(), -1.0) }
}

#[test]
fn every_report_of_a_forest_matches_prim() {
    for seed in 0..48 {
        let rng = &mut Rng::with_seed(seed);
        let (len, names) = if seed < 44 { (200, 3 + seed as u32) } else { (3000, 300) };
        // Runs of reports, with gaps between, make the sequential program change its method.
        let updates = weighted(rng, len, names).into_iter().enumerate();
        let asked = |at: usize| (at % 1000 < 100).then_some(WeightedUpdate::Report);
        let updates =
            Vec::from_iter(updates.flat_map(|(at, it)| [it].into_iter().chain(asked(at))));
        let window = if rng.bool() { len } else { rng.usize(1..len / 2) };
        let ends = (0..updates.len()).filter(|&at| updates[at] == WeightedUpdate::Report);
        let (watch, sign) = either_forest(rng);
        let expected = Vec::from_iter(
            ends.chain([updates.len()]).map(|end| by_prim(&updates[..end], window, sign)),
        );

        let watch = watch.window((window as u64).try_into().unwrap());
        for watch in [watch.clone(), watch.clone().paper()] {
            let found: Vec<_> = (watch.config(schedule(rng)))
                .run_weighted(updates.iter().copied(), |reports| reports.map(figures).collect())
                .unwrap();
            assert_eq!(found, expected, "seed {seed}");
        }
        let mut graph = watch.sequential();
        let mut alone =
            Vec::from_iter(updates.iter().filter_map(|&it| graph.apply_weighted(it).unwrap()));
        alone.push(graph.report());
        assert_eq!(Vec::from_iter(alone.into_iter().map(figures)), expected, "seed {seed}");
    }
}

#[test]
fn weights_stay_with_their_updates_when_those_are_put_in_order_of_time() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let updates = weighted(rng, 200, 12).into_iter().filter(|it| *it != WeightedUpdate::Report);
        let timed = Vec::from_iter((0..).zip(updates).map(|(at, it)| (at - rng.i64(0..9), it)));
        let mut sorted = timed.clone();
        sorted.sort_by_key(|(time, _)| *time);
        let (watch, sign) = either_forest(rng);
        let watch = watch.every_span(nanos(7)).window_span(nanos(40)).lateness(nanos(9));

        let (mut graph, mut reports) = (watch.sequential(), Vec::new());
        timed.iter().for_each(|&(time, it)| reports.extend(graph.apply_weighted_at(time, it)));
        let reports = Vec::from_iter(reports.into_iter().chain(graph.finish()).map(Result::unwrap));
        assert!(reports.len() > 20);
        for &report in &reports {
            let end = report.time.unwrap();
            let within = sorted.iter().filter(|(time, _)| (end - 40..end).contains(time));
            let within = Vec::from_iter(within.map(|(_, update)| *update));
            assert_eq!(figures(report), by_prim(&within, usize::MAX, sign), "seed {seed}");
        }
        for watch in [watch.clone(), watch.paper()] {
            let (mut sender, mut piped) =
                watch.config(schedule(rng)).start_weighted_timed().unwrap();
            sender.send(timed.clone()).unwrap();
            sender.finish();
            assert_eq!(Vec::from_iter(piped.iter().map(Result::unwrap)), reports, "seed {seed}");
        }
    }
}

#[test]
fn a_forest_refuses_an_insert_without_a_finite_weight() {
    let mut graph = Watch::minimum_forest().sequential();
    assert!(graph.apply(Update::Insert(1, 2)).is_err());
    assert!(graph.apply_weighted(Insert(1, 2, f64::NAN)).is_err());
    assert!(graph.apply_weighted(Insert(1, 2, f64::INFINITY)).is_err());
    assert_eq!(figures(graph.report()), (0, 0, 0.0));
}

fn reader(input: Input<'static>) -> UpdateReader<'static> {
    UpdateReader::new(input, &Options::default().weighted(true)).unwrap()
}

fn reporting_always() -> Watch {
    Watch::minimum_forest().every(1.try_into().unwrap())
}

#[test]
fn reports_that_wait_for_more_updates_still_come_before_an_error() {
    let watch = reporting_always();
    let weights = |reports: Vec<Report>| Vec::from_iter(reports.iter().filter_map(Report::weight));
    let (updates, mut reports) =
        ([Insert(1, 2, 5.0), Insert(2, 3, 1.0), Insert(3, 4, f64::NAN)], vec![]);
    assert!(watch.run_weighted(updates, |it| reports.extend(it)).is_err());
    assert_eq!(weights(reports), [5.0, 6.0]);

    let lines = || reader(Input::bytes("g", b"1 2 5\n2 3 1\n3 4 heavy\n"));
    let [mut read, mut followed, mut alone] = Default::default();
    assert!(watch.read(&mut lines(), |it| Vec::extend(&mut read, it)).is_err());
    assert!(Follower::new(&watch, lines()).run(&mut followed).is_err());
    assert!(Follower::new(&watch, lines()).run_sequential(&mut alone).is_err());
    assert_eq!([read, followed, alone].map(weights), [[5.0, 6.0]; 3]);
}

struct Forward(mpsc::Sender<Report>);

impl ReportSink for Forward {
    fn report(&mut self, report: Report) -> io::Result<()> {
        self.0.send(report).map_err(io::Error::other)
    }
}

/// Each update is sent only once the one before has been answered, so a report that waited would hang.
#[test]
fn no_report_waits_for_an_update_that_has_not_been_sent() {
    let (mut updates, mut reports) = reporting_always().start_weighted().unwrap();
    for at in 1..200 {
        updates.send(vec![Insert(at, at + 1, 2.0)]).unwrap();
        assert_eq!(reports.recv().unwrap().unwrap().whole_weight(), Some(2 * at));
    }
    for is_piped in [true, false] {
        let ((stream, mut lines), (sink, reports)) = (io::pipe().unwrap(), mpsc::channel());
        let follower = thread::spawn(move || {
            let follower = Follower::new(&reporting_always(), reader(Input::reader("g", stream)));
            match is_piped {
                true => follower.run(&mut Forward(sink)).map(drop),
                false => follower.run_sequential(&mut Forward(sink)),
            }
        });
        for at in 1..200 {
            lines.write_all(format!("{at} {} 2\n", at + 1).as_bytes()).unwrap();
            assert_eq!(reports.recv().unwrap().whole_weight(), Some(2 * at));
        }
        drop(lines);
        follower.join().unwrap().unwrap();
    }
}

#[test]
fn a_report_does_not_wait_for_ever_behind_updates_that_change_nothing() {
    let updates = [Insert(1, 2, 5.0), WeightedUpdate::Report].into_iter();
    let endless = updates.chain(std::iter::repeat(Insert(1, 2, 5.0)));
    let first = Watch::minimum_forest().run_weighted(endless, |reports| reports.next()).unwrap();
    assert_eq!(first.and_then(|report| report.weight()), Some(5.0));
}

/// The second row makes a report due for each second of thirty years.
#[test]
fn the_reports_that_one_row_makes_due_are_not_gathered_first() {
    let options =
        Options::default().weight_column(Column::Number(3)).time_column(Column::Number(4));
    let rows = || UpdateReader::new(Input::bytes("g", b"a b 1 0\nb c 2 999999999\n"), &options);
    let watch = Watch::minimum_forest().every_span(Duration::from_secs(1));
    let (sink, closed) = mpsc::channel();
    drop(closed);
    let follower = || Follower::new(&watch, rows().unwrap());
    assert!(follower().run_sequential(&mut Forward(sink.clone())).is_err());
    assert!(follower().run(&mut Forward(sink)).is_err());
}
