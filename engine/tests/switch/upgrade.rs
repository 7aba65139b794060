//! An upgrade takes the state of the whole chain, and one that fails changes nothing.

use std::sync::mpsc;
use std::time::Duration;
use std::{iter, thread};

use dynpipe::checkpoint::{Checkpoint, Program, Store};
use dynpipe::layers::{self, Windowed, Windows};
use dynpipe::switch::{Error, Event, Flow, Outputs, Switch};
use dynpipe::{Branch, Config, Mark, Pipeline, Producers, Token};
use fastrand::Rng;

use crate::{events, tight};

fn records<T>(events: Vec<Event<T>>) -> Vec<T> {
    events
        .into_iter()
        .filter_map(|it| if let Event::Record(_, it) = it { Some(it) } else { None })
        .collect()
}

fn sums(name: &str) -> Pipeline<'static, u32, u32> {
    let by_nothing = dynpipe::input::<u32>().persistent().key_by(|_| ());
    let sums = by_nothing.scan(0, |_, sum, n| {
        *sum += n;
        Some(*sum)
    });
    sums.named(name).into()
}

/// Keys, windows and a partition, each with state.
fn chain(span: u64, config: Config) -> Pipeline<'static, u32, u32> {
    let windows = Windows::tumbling(span.try_into().unwrap());
    let lane = |_| {
        let sums =
            layers::keyed(0, |_: &u32, sum: &mut u32, n: u32| Some(n + std::mem::replace(sum, n)));
        dynpipe::Pipe::new(sums).persistent()
    };
    let timed = dynpipe::input::<u32>().persistent().watermarks(|&n| n.into(), 0);
    let counts = timed.key_by(|n| n % 7).window(windows, |&n| n.into()).fold(0, |sum, n| *sum += n);
    let pairs = counts.map(|closed| match closed {
        Windowed::Closed { key, value, .. } => (key, value),
        Windowed::Late(..) => panic!("an item was late"),
    });
    pairs
        .then(layers::partition(3, |(key, _): &(u32, u32)| (*key).into(), lane))
        .config(config)
        .into()
}

#[test]
fn upgrades_that_succeed_or_fail_leave_the_results_of_one_run() {
    let expected: Vec<_> = chain(50, Config::new()).collect(0..1000).unwrap();
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (mut switch, outputs) =
            Switch::start(Flow::new(0, chain(50, tight(&mut rng)))).unwrap();
        let reader = thread::spawn(|| records(events(outputs)));
        for n in 0..1000 {
            if rng.u8(..100) == 0 {
                let (span, before) = (if rng.bool() { 50 } else { 60 }, switch.version());
                let outcome = switch.upgrade(Flow::new(n + 1, chain(span, tight(&mut rng))));
                assert_eq!(outcome.is_ok(), span == 50, "seed {seed}: {outcome:?}");
                assert_eq!(switch.version(), if span == 50 { n + 1 } else { before });
            }
            switch.input().send(n).unwrap();
        }
        switch.finish();
        assert_eq!(reader.join().unwrap(), expected, "seed {seed}");
    }
}

#[test]
fn state_that_would_be_lost_is_named_and_the_old_version_runs_on() {
    let (mut switch, outputs) = Switch::start(Flow::new(1, sums("old"))).unwrap();
    switch.input().send_batch(&mut vec![5, 5]).unwrap();
    let error = switch.upgrade(Flow::new(2, sums("new"))).unwrap_err();
    assert!(matches!(error, Error::Start(2, _)) && error.to_string().contains("old"), "{error}");
    assert!(matches!(switch.upgrade(Flow::new(1, sums("old"))), Err(Error::NotNewer(1))));
    switch.input().send(5).unwrap();
    switch.finish();
    assert_eq!(records(events(outputs)), [5, 10, 15]);

    let unsaved = dynpipe::input::<u32>().key_by(|_| ()).fold(0, |sum, n| *sum += n).map(|it| it.1);
    let (mut switch, outputs) = Switch::start(Flow::new(1, unsaved)).unwrap();
    switch.input().send(5).unwrap();
    assert!(matches!(switch.upgrade(Flow::new(2, sums("new"))), Err(Error::NoHeir(1, _))));
    switch.finish();
    assert_eq!(records(events(outputs)), [5]);
}

#[test]
fn while_results_go_unread_it_times_out_and_changes_nothing() {
    let narrow = || sums("sums").config(Config::new().workers(1).batch_items(1).ring_slots(1));
    let (mut switch, outputs) = Switch::start(Flow::new(1, narrow())).unwrap();
    let mut sent = 0;
    while switch.input().send_timeout(1, Duration::from_millis(50)).is_ok() {
        sent += 1;
    }
    switch.set_timeout(Duration::from_millis(20));
    assert!(matches!(switch.upgrade(Flow::new(2, narrow())), Err(Error::TimedOut(1))));

    let reader = thread::spawn(|| records(events(outputs)));
    switch.set_timeout(Duration::MAX);
    switch.input().send(1).unwrap();
    switch.upgrade(Flow::new(2, narrow())).unwrap();
    switch.input().send(1).unwrap();
    switch.finish();
    assert_eq!(reader.join().unwrap(), Vec::from_iter(1..=sent + 2));
}

#[test]
fn marks_and_checkpoints_come_out_and_count_on_through_an_upgrade() {
    let (mut switch, mut outputs) = Switch::start(Flow::new(1, sums("sums"))).unwrap();
    switch.input().send(5).unwrap();
    switch.input().send_watermark(9).unwrap();
    switch.input().checkpoint("first").unwrap();
    switch.input().send(5).unwrap();
    switch.upgrade(Flow::new(2, sums("sums")).note("heir")).unwrap();
    switch.finish();
    let (mut seen, mut saved) = (Vec::new(), Vec::new());
    while let Some(event) = outputs.recv().unwrap() {
        seen.push(event);
        saved.extend(outputs.take_checkpoint());
    }
    let expected = [
        Event::Start(1),
        Event::Record(1, 5),
        Event::Mark(1, Mark::Watermark(9)),
        Event::Mark(1, Mark::Checkpoint),
        Event::Record(1, 10),
        Event::Upgrade(1, 2),
        Event::Mark(2, Mark::Checkpoint),
        Event::End(2),
    ];
    assert_eq!(seen, expected);
    let facts =
        saved.iter().map(|it| (it.version(), it.inputs()[0].items, it.results(), it.note()));
    assert_eq!(Vec::from_iter(facts), [(Some(1), 1, 1, &b"first"[..]), (Some(2), 2, 2, b"heir")]);

    // Neither an older store nor an older flow takes what the heir has saved.
    let (folder, last) = (tempfile::tempdir().unwrap(), saved.pop().unwrap());
    assert!(Store::open(folder.path(), Program::new("sums", 1)).unwrap().0.save(&last).is_err());
    assert!(Switch::start(Flow::new(1, sums("sums").resume(last.clone(), 2))).is_err());
    assert_eq!(sums("sums").resume(last, 2).collect::<Vec<_>>([5]).unwrap(), [15]);
}

#[test]
fn no_upgrade_begins_among_results_that_were_delivered_before() {
    let (mut switch, outputs) = Switch::start(Flow::new(1, sums("sums").resume(None, 2))).unwrap();
    for is_allowed in [false, true] {
        switch.input().send(5).unwrap();
        assert_eq!(switch.upgrade(Flow::new(2, sums("sums"))).is_ok(), is_allowed);
    }
    switch.input().send(5).unwrap();
    switch.finish();
    assert_eq!(records(events(outputs)), [15]);
}

#[test]
fn several_producers_may_upgrade_at_once_and_a_side_output_sees_no_break() {
    for seed in 0..20 {
        let (branch, mut copies) = Branch::new("copies");
        let flow = move |version| {
            let config = tight(&mut Rng::with_seed(seed + u64::from(version)));
            Flow::new(version, sums("sums").tee_to(branch.clone()).config(config))
        };
        let (switches, outputs) = Switch::start_many(flow(0), Producers::new(3)).unwrap();
        thread::scope(|scope| {
            for (mut switch, index) in switches.into_iter().zip(1..) {
                let flow = &flow;
                scope.spawn(move || {
                    for n in 1..=200 {
                        switch.input().send(1).unwrap();
                        if n % 50 == 0 {
                            let outcome = switch.upgrade(flow(n + index));
                            assert!(
                                matches!(outcome, Ok(()) | Err(Error::NotNewer(_))),
                                "{outcome:?}"
                            );
                        }
                    }
                    switch.finish();
                });
            }
            let copies = scope.spawn(|| Vec::from_iter(copies.iter().map(Result::unwrap)));
            let events = events(outputs);
            assert_eq!(events.last(), Some(&Event::End(203)));
            assert_eq!(records(events), Vec::from_iter(1..=600), "seed {seed}");
            assert_eq!(copies.join().unwrap(), Vec::from_iter(1..=600), "seed {seed}");
        });
    }
}

fn next_checkpoint(outputs: &mut Outputs<u32>) -> Checkpoint {
    iter::repeat_with(|| outputs.recv().unwrap().map(|_| outputs.take_checkpoint()).unwrap())
        .find_map(|it| it)
        .unwrap()
}

#[test]
fn a_side_output_counts_on_through_a_replace_and_the_flow_stays_saved() {
    let (branch, mut copies) = Branch::new("copies");
    let flow = |version| Flow::new(version, sums("sums").tee_to(branch.clone()));
    let (mut switch, mut outputs) = Switch::start(flow(1)).unwrap();
    let reader = thread::spawn(move || copies.iter().count());
    switch.input().checkpoint([]).unwrap();
    switch.input().send_batch(&mut vec![1; 3]).unwrap();
    switch.replace(flow(2)).unwrap();
    switch.input().send(1).unwrap();
    switch.upgrade(flow(3)).unwrap();
    switch.finish();
    let [_, saved] = [(); 2].map(|()| next_checkpoint(&mut outputs));
    assert_eq!(records(events(outputs)), []);
    let program = Program::new("sums", 3);
    let stored = Checkpoint::from_bytes(&saved.to_bytes(&program), &program).unwrap();
    assert_eq!((stored.version(), stored.side_results("copies")), (Some(3), Some(4)));
    assert_eq!(reader.join().unwrap(), 4);
}

#[test]
fn an_heir_is_not_saved_until_a_side_output_that_it_lacks_has_been_flushed() {
    for is_flushed in [false, true] {
        let (first, copies) = sums("sums").tee();
        let mut copies = copies.resume(0);
        let (mut switch, mut outputs) = Switch::start(Flow::new(1, first.resume(None, 0))).unwrap();
        switch.input().send(1).unwrap();
        switch.upgrade(Flow::new(2, sums("sums"))).unwrap();
        let tokens = [(); 2].map(|()| copies.recv_token().unwrap().unwrap());
        assert_eq!(tokens, [Token::Item(1), Token::Mark(Mark::Checkpoint)]);
        assert!(!is_flushed || copies.recv().unwrap().is_none());
        drop(copies);
        assert_eq!(next_checkpoint(&mut outputs).wait().is_ok(), is_flushed);
    }
}

#[test]
fn a_version_that_drains_behind_a_merge_still_names_its_item() {
    let (release, is_released) = mpsc::channel::<()>();
    let slow =
        layers::try_map(
            move |n: u32| if is_released.recv().is_err() && n == 5 { Err("five") } else { Ok(n) },
        );
    let (mut switches, mut outputs) =
        Switch::start_many(Flow::new(1, slow), Producers::new(1)).unwrap();
    switches[0].input().send_batch(&mut (0..10).collect()).unwrap();
    switches[0].replace(Flow::new(2, dynpipe::input().map(|n| n))).unwrap();
    for n in 10..60 {
        switches[0].input().send(n).unwrap();
        while outputs.recv().unwrap() != Some(Event::Record(2, n)) {}
    }
    drop(release);
    let Error::Failed(1, error) =
        iter::repeat_with(|| outputs.recv()).find_map(Result::err).unwrap()
    else {
        panic!("another error")
    };
    assert_eq!(error.item().map(|item| item.index), Some(5));
}
