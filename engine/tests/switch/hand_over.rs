//! A hand-over loses nothing: not the other pipes' state, not the timers, and not after a timeout.

use std::time::Duration;
use std::{panic, thread};

use dynpipe::layers::{self, Keyed, NoFilter};
use dynpipe::switch::{Error, Event, Flow, Switch};
use dynpipe::{Config, Generator, Mark, Metrics, Outcome, Pipe, Pipeline, Spawner, Step};
use fastrand::Rng;

use crate::{by_version, events, tight};

const FOREVER: Duration = Duration::from_secs(120);

/// Emits the sum of its items after every so many, and at the end.
struct Sums {
    sum: u32,
    every: u32,
}

impl Generator for Sums {
    type Filter = NoFilter<u32, u32>;

    fn item(&mut self, number: u32, cx: &mut Spawner<Self::Filter>) -> Outcome {
        self.sum += number;
        if self.sum >= self.every {
            cx.emit(std::mem::take(&mut self.sum));
        }
        Ok(Step::Next)
    }

    fn mark(&mut self, _: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
        cx.emit(std::mem::take(&mut self.sum));
        Ok(Step::Next)
    }
}

fn sums(every: u32) -> Sums {
    Sums { sum: 0, every }
}

#[test]
fn it_is_refused_where_another_pipe_would_lose_its_state() {
    for seed in 0..20 {
        let flow = Flow::inheritable(1, sums(30), move |pipe| {
            let lanes = layers::partition(3, |n: &u32| (*n).into(), |_| sums(u32::MAX));
            let chain = Pipeline::new(pipe).then(layers::par_map(|n| n));
            let chain = if seed % 2 == 0 { chain.then(lanes) } else { chain };
            chain.then(sums(u32::MAX)).config(tight(&mut Rng::with_seed(seed)))
        });
        let (mut switch, outputs) = Switch::start(flow).unwrap();
        let reader = thread::spawn(|| by_version(events(outputs)));
        switch.input().send_batch(&mut vec![1; 700]).unwrap();
        let error = switch.inherit(|_: &Pipe<Sums>| Ok(Flow::new(2, sums(30)))).unwrap_err();
        assert!(matches!(error, Error::NoHeir(1, _)) && error.to_string().contains("pipe 2"));
        switch.input().send_batch(&mut vec![1; 300]).unwrap();
        switch.finish();
        assert_eq!(reader.join().unwrap(), [(1, vec![1000])].into(), "seed {seed}");
    }
}

#[test]
fn a_stateless_stage_is_not_ended() {
    let first = Flow::inheritable(1, sums(u32::MAX), |pipe| {
        Pipeline::new(layers::end_channels(1)).then(pipe)
    });
    let (mut switch, outputs) = Switch::start(first).unwrap();
    switch.input().send(5).unwrap();
    switch.inherit_owned(FOREVER, |old: Pipe<Sums>| Flow::new(2, old)).unwrap();
    switch.finish();
    assert_eq!(by_version(events(outputs)), [(1, vec![]), (2, vec![5])].into());
}

#[test]
fn an_heir_takes_the_filters_with_their_keys_and_timers_and_the_metrics_go_on() {
    type Latest = Keyed<'static, char, i64, i64, (char, i64)>;
    let latest = || -> Latest {
        let step = |_: &char, latest: &mut i64, time: i64| {
            *latest = time.max(*latest);
            None
        };
        layers::keyed_expiring(0, step, |latest| latest + 10, |key, latest| Some((*key, *latest)))
    };
    for keeps_rules in [false, true] {
        let metrics = Metrics::new();
        let given = metrics.clone();
        let first = Flow::inheritable(1, latest(), move |pipe| Pipeline::new(pipe).metrics(&given));
        let (mut switch, outputs) = Switch::start(first).unwrap();
        switch.input().send_batch(&mut vec![('a', 50), ('b', 2)]).unwrap();
        let heir = |old: Pipe<Latest>| match keeps_rules {
            true => Flow::new(2, old.map_filters(latest(), |filter| filter)),
            false => Flow::new(2, latest().inherit(old, |state| state)),
        };
        switch.inherit_owned(FOREVER, heir).unwrap();
        switch.input().send(('a', 40)).unwrap();
        switch.input().send_watermark(12).unwrap();
        switch.finish();
        assert_eq!(by_version(events(outputs))[&2], [('b', 2), ('a', 50)]);
        assert_eq!(Vec::from_iter(metrics.read().iter().map(|pipe| pipe.items_in)), [3]);
    }
}

#[test]
fn an_owning_heir_that_panics_fails_the_old_version() {
    let (mut switch, mut outputs) =
        Switch::start(Flow::inheritable(1, sums(1), Pipeline::new)).unwrap();
    let outcome =
        switch.inherit_owned(FOREVER, |_: Pipe<Sums>| panic::resume_unwind(Box::new("crashed")));
    assert!(matches!(outcome, Err(Error::Start(..))));
    assert_eq!(outputs.recv().unwrap(), Some(Event::Start(1)));
    assert!(matches!(outputs.recv(), Err(Error::Failed(1, _))));
    switch.replace(Flow::new(2, sums(1))).unwrap();
}

#[test]
fn after_a_timeout_every_way_on_loses_nothing() {
    for way in ["inherit", "resume", "replace", "finish"] {
        let config = Config::new().workers(1).batch_items(4).ring_slots(2);
        let first = Flow::inheritable(1, sums(10), move |pipe| {
            let unread = layers::generator(|n: u32, cx: &mut Spawner<NoFilter<u32, u32>>| {
                (0..n).for_each(|_| cx.emit(1));
                Ok(Step::Next)
            });
            Pipeline::new(pipe).then(unread).config(config.clone())
        });
        let (mut switch, outputs) = Switch::start(first).unwrap();
        switch.input().send_batch(&mut vec![10, 10, 10, 10, 10, 7]).unwrap();
        let heir = |old: &Pipe<Sums>| {
            Ok(Flow::new(2, Sums { sum: old.generator().unwrap().sum, every: 10 }))
        };
        assert!(matches!(
            switch.inherit_timeout(Duration::from_millis(20), heir),
            Err(Error::TimedOut(1))
        ));

        let reader = thread::spawn(|| by_version(events(outputs)));
        match way {
            "inherit" => switch.inherit(heir).unwrap(),
            "resume" => switch.resume(FOREVER).unwrap(),
            "replace" => switch.replace(Flow::new(2, sums(10))).unwrap(),
            _ => {}
        }
        switch.finish();
        assert_eq!(reader.join().unwrap().values().flatten().sum::<u32>(), 57, "{way}");
    }
}
