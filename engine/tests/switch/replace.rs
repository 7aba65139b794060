//! Versions that overlap in one process.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::task::Poll;
use std::thread;
use std::time::Duration;

use dynpipe::layers::{self, NoFilter};
use dynpipe::switch::{Error, Event, Flow, Switch, Version};
use dynpipe::{Config, ErrorKind, Generator, Mark, Outcome, Pipeline, Spawner, Step};
use fastrand::Rng;

use crate::{by_version, events, tight};

fn identity(version: Version, config: Config) -> Flow<u32, u32> {
    Flow::new(version, Pipeline::new(layers::map(|n: u32| n)).config(config))
}

#[test]
fn each_item_goes_to_the_version_that_was_current() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (mut switch, outputs) = Switch::start(identity(0, tight(&mut rng))).unwrap();
        let reader = thread::spawn(|| events(outputs));
        let mut expected = BTreeMap::from([(0, Vec::new())]);
        for item in 0..300 {
            while rng.u8(..30) == 0 {
                switch
                    .replace(identity(switch.version() + rng.u32(1..4), tight(&mut rng)))
                    .unwrap();
                expected.insert(switch.version(), Vec::new());
            }
            switch.input().send(item).unwrap();
            expected.get_mut(&switch.version()).unwrap().push(item);
        }
        switch.finish();
        assert_eq!(by_version(reader.join().unwrap()), expected, "seed {seed}");
    }
}

#[test]
fn the_new_version_runs_while_the_old_one_is_stuck() {
    let (release, gate) = mpsc::channel();
    let stuck = layers::try_map(move |n: u32| gate.recv().map(|()| n));
    let (mut switch, mut outputs) = Switch::start(Flow::new(1, stuck)).unwrap();
    switch.input().send(7).unwrap();
    switch.replace(identity(2, Config::new().batch_items(1).ring_slots(1))).unwrap();
    assert_eq!(outputs.recv().unwrap(), Some(Event::Start(1)));
    assert_eq!(outputs.recv().unwrap(), Some(Event::Start(2)));
    for item in 0..100 {
        switch.input().send(item).unwrap();
        assert_eq!(outputs.recv().unwrap(), Some(Event::Record(2, item)));
    }
    assert_eq!(outputs.recv_timeout(Duration::from_millis(1)).unwrap(), Poll::Pending);
    release.send(()).unwrap();
    assert_eq!(outputs.recv().unwrap(), Some(Event::Record(1, 7)));
    assert_eq!(outputs.recv().unwrap(), Some(Event::End(1)));
}

#[test]
fn a_replaced_version_delivers_what_it_held_for_the_end() {
    struct Sum(u32);
    impl Generator for Sum {
        type Filter = NoFilter<u32, u32>;
        fn item(&mut self, n: u32, _: &mut Spawner<Self::Filter>) -> Outcome {
            self.0 += n;
            Ok(Step::Next)
        }
        fn mark(&mut self, _: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
            cx.emit(self.0);
            Ok(Step::Next)
        }
    }
    let (mut switch, outputs) = Switch::start(Flow::inheritable(1, Sum(0), Pipeline::new)).unwrap();
    switch.input().send_batch(&mut vec![1, 2, 3]).unwrap();
    switch.replace(Flow::inheritable(2, Sum(0), Pipeline::new)).unwrap();
    switch.input().send(40).unwrap();
    switch.finish();
    assert_eq!(by_version(events(outputs)), [(1, vec![6]), (2, vec![40])].into());
}

#[test]
fn a_version_that_does_not_start_leaves_the_old_one_running() {
    let (mut switch, outputs) = Switch::start(identity(5, Config::new())).unwrap();
    switch.input().send(1).unwrap();
    for config in [Config::new().workers(0), Config::new().on_worker_start(|_| panic!("no GPU"))] {
        assert!(matches!(switch.replace(identity(6, config)), Err(Error::Start(6, _))));
    }
    assert!(matches!(switch.replace(identity(5, Config::new())), Err(Error::NotNewer(5))));
    switch.input().send(2).unwrap();
    switch.finish();
    assert_eq!(by_version(events(outputs)), [(5, vec![1, 2])].into());
}

#[test]
fn a_version_that_has_failed_can_be_replaced() {
    let narrow = layers::try_map(|n: u32| u8::try_from(n).map(u32::from));
    let (mut switch, mut outputs) = Switch::start(Flow::new(1, narrow)).unwrap();
    switch.input().send_batch(&mut vec![1, 1000]).unwrap();
    assert_eq!(outputs.recv().unwrap(), Some(Event::Start(1)));
    assert_eq!(outputs.recv().unwrap(), Some(Event::Record(1, 1)));
    assert!(matches!(outputs.recv(), Err(Error::Failed(1, _))));
    switch.replace(identity(2, Config::new())).unwrap();
    switch.input().send(1000).unwrap();
    switch.finish();
    assert_eq!(events(outputs), [Event::Start(2), Event::Record(2, 1000), Event::End(2)]);
}

#[test]
fn a_dropped_switch_never_looks_finished() {
    let (switch, mut outputs) = Switch::start(identity(1, Config::new())).unwrap();
    drop(switch);
    assert_eq!(outputs.recv().unwrap(), Some(Event::Start(1)));
    assert!(matches!(outputs.recv(), Err(Error::Failed(1, e)) if e.kind() == ErrorKind::Cancelled));
    for _ in 0..2 {
        assert!(matches!(outputs.recv(), Err(Error::Abandoned)));
    }
}

#[test]
fn dropping_the_outputs_stops_every_version() {
    let (mut switch, outputs) = Switch::start(identity(1, Config::new())).unwrap();
    switch.replace(identity(2, Config::new())).unwrap();
    drop(outputs);
    assert!(switch.input().is_closed());
    switch.replace(identity(3, Config::new())).unwrap();
    assert!(switch.input().is_closed());
}
