//! Where each stage's time goes. A sleep lasts at least its time, so only lower bounds are asserted.

use std::thread;
use std::time::Duration;

use dynpipe::{Config, Migration, Pipe, Pipeline, Stats, layers};

const NAP: Duration = Duration::from_millis(2);
const ITEMS: u32 = 80;

fn nap(number: u32) -> u32 {
    thread::sleep(NAP);
    number
}

/// Links are so short that a stage can be only a few items ahead of the next.
fn stats_of(pipeline: Pipeline<'_, u32, u32>, take: fn(u32) -> u32) -> Stats {
    let config = Config::new().workers(2).batch_items(1).ring_slots(4).migration(Migration::Off);
    let control = pipeline.config(config).run(0..ITEMS, |results| {
        assert!(results.map(take).eq(0..ITEMS));
        results.control()
    });
    control.unwrap().stats()
}

#[test]
fn a_slow_stage_blocks_those_before_it_and_starves_those_after() {
    let stage = |name, work: fn(u32) -> u32| Pipe::new(layers::map(work)).named(name);
    let chain = Pipeline::new(stage("slow", nap)).then(stage("quick", |number| number));
    let stats = stats_of(chain, |number| number);
    let [input, slow, quick] = &stats.stages[..] else { panic!("{stats:?}") };
    assert_eq!([&*input.name, &*slow.name, &*quick.name], ["input", "slow", "quick"]);
    assert!(slow.busy >= NAP * ITEMS && slow.serial == slow.busy);
    assert!(input.blocked >= NAP * ITEMS / 2 && input.starved.is_zero());
    assert!(quick.starved >= NAP * ITEMS / 2);
    assert!(stats.elapsed >= stats.serial && stats.serial >= slow.serial);
}

#[test]
fn the_lanes_of_a_map_are_not_serial() {
    let stats = stats_of(Pipeline::new(layers::par_map(nap)), |number| number);
    assert!(stats.stages[1].busy >= stats.stages[1].serial + NAP * ITEMS);
}

#[test]
fn a_slow_consumer_is_the_callers_time() {
    let stats = stats_of(Pipeline::new(layers::map(|number| number)), nap);
    assert!(stats.waiting_for_caller >= NAP * ITEMS / 2);
}
