//! Versions that start from their predecessor's filters.

use std::collections::HashSet;
use std::{panic, thread};

use dynpipe::switch::{Error, Event, Flow, Switch, Version};
use dynpipe::{Config, Context, Filter, Generator, Outcome, Pipe, Pipeline, Spawner, Step, layers};
use fastrand::Rng;

use crate::{by_version, events, tight};

const POISON: u32 = u32::MAX;

struct Seen(u32);

impl Filter for Seen {
    type Item = u32;
    type Out = u32;

    fn item(&mut self, _: u32, _: &mut Context<Self>) -> Outcome {
        Ok(Step::Next)
    }

    fn keys(value: &u32) -> impl IntoIterator<Item = u64> {
        [u64::from(*value)]
    }
}

struct Distinct;

impl Generator for Distinct {
    type Filter = Seen;

    fn item(&mut self, value: u32, cx: &mut Spawner<Seen>) -> Outcome {
        cx.spawn_watching(Seen(value), [u64::from(value)]);
        cx.emit(value);
        Ok(Step::Next)
    }
}

/// Duplicate elimination, and then a pipe that fails on [`POISON`].
fn distinct(version: Version, seen: &[Seen], config: Config) -> Flow<u32, u32> {
    let mut pipe = Pipe::new(Distinct);
    seen.iter().for_each(|seen| pipe.push(Seen(seen.0), [u64::from(seen.0)]));
    Flow::inheritable(version, pipe, move |pipe| {
        let guard = layers::try_map(|n: u32| if n == POISON { Err("poison") } else { Ok(n) });
        Pipeline::new(pipe).then(guard).config(config.clone())
    })
}

#[test]
fn heirs_and_failed_heirs_give_the_output_of_one_long_run() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (mut switch, outputs) = Switch::start(distinct(0, &[], tight(&mut rng))).unwrap();
        let reader = thread::spawn(|| events(outputs));
        let (mut seen, mut expected) = (HashSet::new(), Vec::new());
        for _ in 0..400 {
            while rng.u8(..25) == 0 {
                let (old, fate, config) = (switch.version(), rng.u8(..8), tight(&mut rng));
                let outcome = switch.inherit(|pipe: &Pipe<Distinct>| match fate {
                    0 => Err("refused".into()),
                    1 => panic::resume_unwind(Box::new("crashed")),
                    2 => Ok(distinct(old + 1, pipe.filters(), config.workers(0))),
                    3 => Ok(distinct(old, pipe.filters(), config)),
                    _ => Ok(distinct(old + 1, pipe.filters(), config)),
                });
                match (fate, outcome) {
                    (0 | 1, Err(Error::NoHeir(..))) | (2, Err(Error::Start(..))) => {}
                    (3, Err(Error::NotNewer(_))) | (4.., Ok(())) => {}
                    other => panic!("{other:?}"),
                }
                assert_eq!(switch.version(), old + u32::from(fate >= 4));
            }
            let value = rng.u32(..250);
            switch.input().send(value).unwrap();
            expected.extend(seen.insert(value).then_some(Event::Record(switch.version(), value)));
        }
        let versions = switch.version() as usize + 1;
        switch.finish();
        let mut events = reader.join().unwrap();
        assert_eq!(by_version(events.clone()).len(), versions);
        events.retain(|event| matches!(event, Event::Record(..)));
        assert_eq!(events, expected, "seed {seed}");
    }
}

#[test]
fn asking_for_the_wrong_pipe_disturbs_nothing() {
    struct Other;
    impl Generator for Other {
        type Filter = Seen;
        fn item(&mut self, _: u32, _: &mut Spawner<Seen>) -> Outcome {
            Ok(Step::Next)
        }
    }
    for first in [Flow::new(1, Distinct), distinct(1, &[], Config::new())] {
        let (mut switch, outputs) = Switch::start(first).unwrap();
        switch.input().send(4).unwrap();
        let outcome = switch.inherit(|_: &Pipe<Other>| unreachable!());
        assert!(matches!(outcome, Err(Error::NotInheritable(1))));
        switch.input().send_batch(&mut vec![4, 5]).unwrap();
        switch.finish();
        assert_eq!(by_version(events(outputs)), [(1, vec![4, 5])].into());
    }
}

#[test]
fn a_version_that_fails_as_it_drains_stays_failed() {
    let (mut switch, mut outputs) = Switch::start(distinct(1, &[], Config::new())).unwrap();
    switch.input().send(POISON).unwrap();
    // The cut may or may not have passed the first pipe when the second one fails.
    let outcome = switch.inherit(|_: &Pipe<Distinct>| Err("refused".into()));
    assert!(matches!(outcome, Err(Error::Stopped(1) | Error::NoHeir(1, _))));
    let _ = switch.input().send(1);
    switch.finish();
    assert_eq!(outputs.recv().unwrap(), Some(Event::Start(1)));
    assert!(matches!(outputs.recv(), Err(Error::Failed(1, _))));
    assert_eq!(outputs.recv().unwrap(), None);
}

#[test]
fn a_version_that_cannot_run_on_is_reported_at_both_ends() {
    let mut workers = [1, 0].into_iter();
    let once = Flow::inheritable(1, Distinct, move |pipe| {
        Pipeline::new(pipe).config(Config::new().workers(workers.next().unwrap()))
    });
    let (mut switch, mut outputs) = Switch::start(once).unwrap();
    let outcome = switch.inherit(|_: &Pipe<Distinct>| Err("refused".into()));
    assert!(matches!(outcome, Err(Error::Stopped(1))));
    assert!(switch.input().is_closed());
    assert_eq!(outputs.recv().unwrap(), Some(Event::Start(1)));
    assert!(matches!(outputs.recv(), Err(Error::Failed(1, _))));
}
