//! Parallel maps, partitions and sinks.

use std::ops::Range;
use std::thread;
use std::time::Duration;

use dynpipe::switch::{Event, Flow, Switch};
use dynpipe::{ErrorKind, Pipe, Pipeline, Pool, SendError, Stage, layers};

use crate::support::{
    Counter, Entry, Ledger, boom, config, eventually, keyed_stage, par_stage, schedule, stage,
};

const SEEDS: Range<u64> = 0..12;
const LANES: usize = 16;

type Numbers<'a> = Pipeline<'a, u64, u64>;

fn upto(end: u64) -> Vec<u64> {
    (0..end).collect()
}

/// No call returns until all sixteen have begun.
fn check_overlap(make: for<'a> fn(&'a (dyn Fn(u64) -> u64 + Sync)) -> Numbers<'a>) {
    for (is_sent, is_pooled) in [(false, false), (true, false), (false, true), (true, true)] {
        let begun = Counter::default();
        let meet = |n| {
            begun.add();
            eventually("all the lanes at once", || begun.get() == LANES);
            n
        };
        let (pipeline, wide) = (make(&meet), config().workers(LANES));
        let run = |pipeline: Numbers<'_>| {
            if !is_sent {
                return pipeline.collect::<Vec<_>>(0..LANES as u64);
            }
            pipeline.scope(|mut sender, mut receiver| {
                sender.send_batch(&mut upto(LANES as u64)).unwrap();
                sender.finish();
                receiver.iter().collect()
            })?
        };
        let results = if is_pooled {
            Pool::scope(wide, |pool| run(pipeline.on(pool))).unwrap()
        } else {
            run(pipeline.config(wide))
        };
        assert_eq!(results.unwrap(), upto(LANES as u64), "sent {is_sent}, pooled {is_pooled}");
    }
}

#[test]
fn sixteen_lanes_of_a_map_overlap() {
    check_overlap(|meet| par_stage(meet));
}

#[test]
fn sixteen_lanes_of_a_partition_overlap() {
    check_overlap(|meet| keyed_stage(LANES, meet));
}

#[test]
fn uneven_work_keeps_its_order() {
    let uneven = |n| {
        if n % 37 == 0 {
            thread::sleep(Duration::from_millis(1));
        }
        n
    };
    for seed in SEEDS {
        for pipeline in [par_stage(uneven), keyed_stage(5, uneven)] {
            let results: Vec<_> = pipeline.config(schedule(seed)).collect(0..400).unwrap();
            assert_eq!(results, upto(400), "seed {seed}");
        }
    }
}

#[test]
fn the_earliest_failure_wins_though_it_happens_last() {
    for (seed, panics) in SEEDS.flat_map(|seed| [(seed, false), (seed, true)]) {
        let map = layers::try_par_map(|n: u64| {
            if n == 40 {
                thread::sleep(Duration::from_millis(5));
            }
            match n {
                ..40 => Ok(n),
                // The later items fail in the other way.
                _ if (n == 40) == panics => boom(),
                _ => Err("boom"),
            }
        });
        let (pipeline, mut values) = (Pipeline::new(Pipe::new(map).named("wide")), Vec::new());
        let error = pipeline.config(schedule(seed)).run(0.., |all| values.extend(all)).unwrap_err();
        let verb = if panics { "panicked" } else { "failed" };
        assert_eq!(
            error.to_string(),
            format!("the generator of pipe 0 (wide) {verb} at input item 40: boom")
        );
        assert_eq!((values, error.lane()), (upto(40), None), "seed {seed}");
    }
}

#[test]
fn a_lane_makes_its_state_for_its_first_item() {
    for (items, most_states) in [(0, 0), (1, 1), (2000, 4)] {
        let (ledger, made, used) = (Ledger::default(), Counter::default(), Counter::default());
        let new_state = || {
            made.add();
            (ledger.entry(), true)
        };
        let map = layers::par_map_with(new_state, |(_, is_new): &mut (Entry, bool), n: u64| {
            if std::mem::take(is_new) {
                used.add();
            }
            n
        });
        let results = Pipeline::new(map).config(config().workers(4)).collect::<Vec<_>>(0..items);
        assert_eq!((results.unwrap(), made.get()), (upto(items), used.get()));
        assert!(made.get() <= most_states, "{} states for {items} items", made.get());
        ledger.assert_clear(items);
    }
}

#[test]
fn a_cancel_or_a_failure_leaves_nothing_behind() {
    for (seed, fails) in SEEDS.flat_map(|seed| [(seed, false), (seed, true)]) {
        let ledger = Ledger::default();
        let pass = move |_: &mut Entry, item: (u64, Entry)| {
            if fails && item.0 == 90 { boom() } else { item }
        };
        let lane = |_| {
            let mut state = ledger.entry();
            layers::map(move |item| pass(&mut state, item))
        };
        let map = Pipeline::new(layers::par_map_with(|| ledger.entry(), pass));
        let partition = Pipeline::new(layers::partition(5, |item: &(u64, Entry)| item.0, lane));
        let chain = if seed % 2 == 0 { map.then(partition) } else { partition.then(map) };
        let source = (0..).map(|n| (n, ledger.entry()));
        let ending = chain.config(ledger.watch(schedule(seed))).run(source, |all| {
            all.nth(100);
            all.control().cancel();
            all.count()
        });
        let kind = if fails { ErrorKind::Panicked } else { ErrorKind::Cancelled };
        assert_eq!(ending.unwrap_err().kind(), kind);
        ledger.assert_clear((seed, fails));
    }
}

#[test]
fn a_stalled_receiver_stops_the_sender() {
    for pipeline in [par_stage(|n| n), keyed_stage(5, |n| n)] {
        let tight = config().workers(3).batch_items(8).ring_slots(2);
        let (mut sender, mut receiver) = pipeline.config(tight).start().unwrap();
        let refusal =
            (0..20_000).find_map(|n| sender.send_timeout(n, Duration::from_millis(100)).err());
        let Some(SendError::Full(sent)) = refusal else { panic!("not stopped: {refusal:?}") };
        sender.finish();
        assert!(receiver.iter().map(Result::unwrap).eq(0..sent));
    }
}

#[test]
fn they_can_be_versions_of_a_flow() {
    let (mut switch, mut outputs) = Switch::start(Flow::new(1, par_stage(|n| n + 10))).unwrap();
    switch.input().send(1).unwrap();
    switch.replace(Flow::new(2, keyed_stage(3, |n| n + 20))).unwrap();
    switch.input().send(2).unwrap();
    switch.replace(Flow::new(3, layers::par_map(|n: u64| n + 30))).unwrap();
    switch.input().send(3).unwrap();
    switch.finish();
    let mut records = Vec::new();
    while let Some(event) = outputs.recv().unwrap() {
        if let Event::Record(version, record) = event {
            records.push((version, record));
        }
    }
    records.sort_unstable();
    assert_eq!(records, [(1, 11), (2, 22), (3, 33)]);
}

#[test]
fn a_partition_needs_a_lane() {
    let chain = || stage(|n| n).then(keyed_stage(0, |n| n));
    assert_eq!(chain().collect::<Vec<_>>(0..3).unwrap_err().kind(), ErrorKind::Setup);
    assert_eq!(chain().start().unwrap_err().kind(), ErrorKind::Setup);
    assert_eq!(chain().stepper().unwrap_err().kind(), ErrorKind::Setup);
}

#[test]
fn a_panic_in_the_key_comes_after_all_earlier_results() {
    for seed in SEEDS {
        let key = |&n: &u64| if n == 70 { boom() } else { n };
        let chain = stage(|n| n).then(layers::partition(4, key, |_| layers::map(|n: u64| n)));
        let mut values = Vec::new();
        let error = chain.config(schedule(seed)).run(0.., |all| values.extend(all)).unwrap_err();
        let found = (error.kind(), error.stage(), error.lane());
        assert_eq!(found, (ErrorKind::Panicked, Some(Stage::Keys { pipe: 1 }), None));
        assert_eq!(values, upto(70), "seed {seed}");
    }
}

#[test]
fn a_sink_takes_every_result_in_order() {
    for seed in SEEDS {
        let mut taken = Vec::new();
        let chain = par_stage(|n| n).then(layers::sink(|n| taken.push(n)));
        assert_eq!(chain.config(schedule(seed)).run(0..300, |all| all.count()).unwrap(), 0);
        assert_eq!(taken, upto(300), "seed {seed}");
    }
}

#[test]
fn a_sink_that_fails_takes_no_more() {
    for seed in SEEDS {
        let mut taken = Vec::new();
        let chain = par_stage(|n| n).then(layers::try_sink(|n| {
            taken.push(n);
            if n == 70 { Err("full") } else { Ok(()) }
        }));
        let error = chain.config(schedule(seed)).collect::<()>(0..).unwrap_err();
        let found = (error.kind(), error.stage());
        assert_eq!(found, (ErrorKind::Failed, Some(Stage::Generator { pipe: 1 })));
        assert_eq!(taken, upto(71), "seed {seed}");
    }
}
