//! Windows and reports by time, against a recount, and runs that go on from a saved state.

use std::path::Path;
use std::time::Duration;

use dynpipe_algos::Error;
use dynpipe_algos::live::{Follower, Report, State, Update, UpdateReader, Watch};
use dynpipe_formats::{Input, Options};
use fastrand::Rng;

use crate::counts::{schedule, stream};
use crate::recount::recount;

pub(crate) fn nanos(count: i64) -> Duration {
    Duration::from_nanos(count as u64)
}

/// Inserts and deletes with ties, gaps and disorder of up to `lateness`.
fn timed(rng: &mut Rng, lateness: i64) -> Vec<(i64, Update<u32>)> {
    let (mut now, updates) =
        (-200, stream(rng, 300, 12).into_iter().filter(|it| *it != Update::Report));
    let stamp = |update| {
        now += if rng.u8(..60) == 0 { 90 } else { rng.i64(0..3) };
        (now - rng.i64(0..=lateness), update)
    };
    updates.map(stamp).collect()
}

#[test]
fn every_period_matches_a_recount_of_its_window() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let (period, window, lateness) =
            (rng.i64(1..50), rng.i64(1..150), rng.i64(0..3) * rng.i64(0..40));
        let updates = timed(rng, lateness);
        let mut sorted = updates.clone();
        sorted.sort_by_key(|(time, _)| *time);
        let ends =
            (sorted[0].0 + 1..=sorted.last().unwrap().0 + period).filter(|end| end % period == 0);
        let truths = ends.map(|end| {
            let before = &sorted[..sorted.partition_point(|(time, _)| *time < end)];
            let within = before.iter().filter(|(time, _)| *time >= end - window).map(|(_, it)| *it);
            (end, recount(&Vec::from_iter(within), before.len() as u64, u64::MAX))
        });
        let truths: Vec<_> = truths.collect();
        for (watch, is_triangles) in [(Watch::triangles(), true), (Watch::components(), false)] {
            let watch = watch
                .every_span(nanos(period))
                .window_span(nanos(window))
                .lateness(nanos(lateness));
            let expected = Vec::from_iter(truths.iter().map(|(end, it)| {
                (
                    Some(*end),
                    [
                        it.updates,
                        it.vertices,
                        if is_triangles { it.triangles } else { it.components },
                    ],
                )
            }));
            let figures = |it: Report| (it.time, [it.updates, it.vertices, it.count]);

            let (mut sender, mut reports) =
                watch.clone().config(schedule(rng)).start_timed().unwrap();
            sender.send(updates.clone()).unwrap();
            sender.finish();
            assert_eq!(
                Vec::from_iter(reports.iter().map(Result::unwrap).map(figures)),
                expected,
                "seed {seed}"
            );

            let (mut graph, mut alone) = (watch.sequential(), Vec::new());
            updates.iter().for_each(|&(time, update)| alone.extend(graph.apply_at(time, update)));
            alone.extend(graph.finish());
            assert_eq!(
                Vec::from_iter(alone.into_iter().map(Result::unwrap).map(figures)),
                expected,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn an_update_that_is_late_or_lacks_its_time_is_an_error() {
    let mut graph = Watch::components().window_span(nanos(5)).lateness(nanos(2)).sequential();
    assert!(graph.apply(Update::Insert(1, 2)).is_err());
    let errors =
        [9, 7, 6].map(|time| graph.apply_at(time, Update::Insert(1, 2)).any(|it| it.is_err()));
    assert_eq!(errors, [false, false, true]);
}

fn follow(
    watch: &Watch,
    lines: &[String],
    options: &Options,
    state: Option<&Path>,
) -> Result<Vec<Report>, Error> {
    let (file, mut reports) = (tempfile::NamedTempFile::new()?, Vec::new());
    std::fs::write(&file, lines.concat())?;
    let follower = Follower::new(watch, UpdateReader::new(Input::path(&file), options)?);
    state.map(State::new).into_iter().fold(follower, Follower::state).run(&mut reports)?;
    Ok(reports)
}

#[test]
fn a_file_that_has_grown_goes_on_from_its_state_on_any_workers() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let lines = Vec::from_iter(timed(rng, 9).into_iter().map(|(time, update)| match update {
            Update::Insert(a, b) => format!("+ {a} {b} {time}\n"),
            Update::Delete(a, b) => format!("- {a} {b} {time}\n"),
            Update::Report => unreachable!(),
        }));
        let options =
            Options::default().time_column("3".parse().unwrap()).time_format("ns".parse().unwrap());
        let options = options.lateness(nanos(9)).bipartite(seed % 5 == 0);
        let watch =
            if rng.bool() { Watch::triangles().triangle_filters(3) } else { Watch::components() };
        let watch = if rng.bool() {
            watch.every_span(nanos(7))
        } else {
            watch.every(3.try_into().unwrap())
        };
        let watch = [
            watch.clone().window_span(nanos(60)),
            watch.clone().window(40.try_into().unwrap()),
            watch,
        ][rng.usize(..3)]
        .clone();
        let unbroken = follow(&watch, &lines, &options, None).unwrap();

        let (state, cut) = (tempfile::tempdir().unwrap(), rng.usize(1..lines.len()));
        follow(&watch.clone().config(schedule(rng)), &lines[..cut], &options, Some(state.path()))
            .unwrap();
        let rest =
            follow(&watch.clone().config(schedule(rng)), &lines, &options, Some(state.path()))
                .unwrap();
        assert!(unbroken.ends_with(&rest) && !rest.is_empty(), "seed {seed}");
        assert!(
            unbroken[..unbroken.len() - rest.len()].iter().all(|it| it.updates <= cut as u64),
            "seed {seed}"
        );

        let error = follow(&watch, &lines[1..], &options, Some(state.path())).unwrap_err();
        assert!(error.to_string().contains("another file"), "{error}");
    }
}
