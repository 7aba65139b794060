//! An error and a panic in each kind of stage.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use dynpipe::layers::NoFilter;
use dynpipe::{
    Context, Error, ErrorKind, Filter, Generator, Outcome, Pipe, Pipeline, Results, Spawner, Stage,
    Step,
};

use crate::probe::{BAD, CULPRIT, END, FILTERS, Parcel, Probe, Site, Trap};
use crate::support::{Ledger, boom, config, schedule, stage};

const ITEMS: u64 = 150;
const SEEDS: Range<u64> = 0..12;
const FILTER: Stage = Stage::Filter { pipe: 0, number: CULPRIT };
const GENERATOR: Stage = Stage::Generator { pipe: 0 };

type Source<'a> = Box<dyn Iterator<Item = Result<Parcel, &'static str>> + Send + 'a>;

/// Runs a probe with a stage behind it, and checks that the run fails and leaves nothing behind.
fn fail(trap: Trap, seed: u64, source: impl FnOnce(Source<'_>) -> Source<'_>) -> (Vec<u64>, Error) {
    let (ledger, mut values) = (Ledger::default(), Vec::new());
    let pipeline = Pipeline::new(Probe::new(trap, &ledger))
        .then(dynpipe::layers::map(Parcel::open as fn(_) -> _))
        .config(ledger.watch(schedule(seed)));
    let source = source(Box::new((0..ITEMS).map(|value| Ok(Parcel::new(value, trap, &ledger)))));
    let consume = |results: &mut Results<'_, u64>| values.extend(results);
    // An item that is refused on the calling thread is the caller's to drop.
    let ending = if seed.is_multiple_of(2) || trap.is_brittle {
        pipeline.try_run(source, consume)
    } else {
        pipeline.try_drive(source, consume)
    };
    ledger.assert_clear((trap, seed));
    (values, ending.expect_err("the run must fail"))
}

#[track_caller]
fn check(trap: Trap, stage: Stage, before: impl Iterator<Item = u64> + Clone) {
    for seed in SEEDS {
        let (values, error) = fail(trap, seed, |source| source);
        let kind = if trap.panics { ErrorKind::Panicked } else { ErrorKind::Failed };
        let found = (error.kind(), error.stage(), error.fault().to_string());
        assert_eq!(found, (kind, Some(stage), "boom".into()), "{trap:?}, seed {seed}");
        assert_eq!(values, before.clone().collect::<Vec<_>>(), "{trap:?}, seed {seed}");
    }
}

fn trap(site: Site, panics: bool) -> Trap {
    Trap { site, panics, is_brittle: false }
}

fn all_items_and(filters: u64) -> impl Iterator<Item = u64> + Clone {
    (0..ITEMS).chain(END..END + filters)
}

#[test]
fn in_a_filter() {
    for panics in [false, true] {
        check(trap(Site::Item, panics), FILTER, 0..BAD);
        check(trap(Site::Resume, panics), FILTER, 0..BAD);
        check(trap(Site::Mark, panics), FILTER, all_items_and(CULPRIT));
    }
    check(trap(Site::Batch, true), FILTER, 0..BAD);
    check(trap(Site::Drop, true), FILTER, all_items_and(CULPRIT + 1));
}

#[test]
fn in_a_generator() {
    for panics in [false, true] {
        check(trap(Site::GeneratorItem, panics), GENERATOR, 0..BAD);
        check(trap(Site::GeneratorResume, panics), GENERATOR, 0..BAD);
        check(trap(Site::Forward, panics), GENERATOR, 0..BAD);
        check(trap(Site::GeneratorMark, panics), GENERATOR, all_items_and(FILTERS));
    }
    check(trap(Site::GeneratorDrop, true), GENERATOR, all_items_and(FILTERS));
}

#[test]
fn in_the_input() {
    for (seed, panics) in SEEDS.flat_map(|seed| [(seed, false), (seed, true)]) {
        let (values, error) = fail(Trap::NONE, seed, |source| {
            let bad = std::iter::once_with(move || if panics { boom() } else { Err("boom") });
            Box::new(source.take(BAD as usize).chain(bad))
        });
        let verb = if panics { "panicked" } else { "failed" };
        assert_eq!(error.to_string(), format!("the input {verb}: boom"));
        assert_eq!((values, error.stage()), ((0..BAD).collect(), Some(Stage::Input)));
    }
}

#[test]
fn in_the_destructor_of_the_input() {
    for seed in SEEDS.step_by(2) {
        let (values, error) = fail(Trap::NONE, seed, |source| {
            let brittle = Trap { is_brittle: true, ..Trap::NONE };
            let mine = Parcel::new(0, brittle, &Ledger::default());
            Box::new(source.inspect(move |_| _ = &mine))
        });
        assert_eq!(error.to_string(), "the input panicked: boom");
        assert_eq!(values, (0..ITEMS).collect::<Vec<_>>());
    }
}

#[test]
fn in_the_keys_of_an_item() {
    check(trap(Site::Keys, true), Stage::Keys { pipe: 0 }, 0..BAD);
}

#[test]
fn in_the_keys_of_items_that_have_some() {
    struct Watcher;
    impl Filter for Watcher {
        type Item = u64;
        type Out = u64;
        fn item(&mut self, n: u64, cx: &mut Context<Self>) -> Outcome {
            cx.pass(n);
            Ok(Step::Next)
        }
        fn keys(n: &u64) -> impl IntoIterator<Item = u64> {
            // The panic comes after the item's first key.
            [n % 7, *n].into_iter().map(|key| if key == BAD { boom() } else { key })
        }
    }
    for seed in SEEDS {
        let watchers = dynpipe::layers::generator(|n, cx: &mut Spawner<Watcher>| {
            cx.spawn_watching(Watcher, [n % 7]);
            cx.emit(n);
            Ok(Step::Next)
        });
        let (pipeline, mut values) = (stage(|n| n).then(watchers), Vec::new());
        let error = pipeline.config(schedule(seed)).run(0.., |all| values.extend(all)).unwrap_err();
        let found = (error.kind(), error.stage());
        assert_eq!(found, (ErrorKind::Panicked, Some(Stage::Keys { pipe: 1 })), "seed {seed}");
        assert_eq!(values, (0..BAD).collect::<Vec<_>>(), "seed {seed}");
    }
}

/// It is called ahead of the stream and on no one filter, so only a prefix is promised.
#[test]
fn in_the_weight_of_an_item() {
    for seed in SEEDS {
        let (values, error) = fail(trap(Site::Weight, true), seed, |source| source);
        assert_eq!(error.kind(), ErrorKind::Panicked);
        assert!(values.len() as u64 <= BAD && values.iter().copied().eq(0..values.len() as u64));
    }
}

#[test]
fn destructors_that_all_panic_do_not_hide_the_first_failure() {
    let brittle = |site| Trap { site, panics: false, is_brittle: true };
    check(brittle(Site::Item), FILTER, 0..BAD);
    check(brittle(Site::GeneratorItem), GENERATOR, 0..BAD);
}

#[test]
fn in_the_consumer() {
    for seed in SEEDS {
        let ledger = Ledger::default();
        let pipeline = Pipeline::new(Probe::new(Trap::NONE, &ledger));
        let source = (0..).map(|value| Parcel::new(value, Trap::NONE, &ledger));
        let unwound = panic::catch_unwind(AssertUnwindSafe(|| {
            let pipeline = pipeline.config(ledger.watch(schedule(seed)));
            pipeline.run(source, |results| results.nth(BAD as usize).map(|_| boom()))
        }));
        assert_eq!(
            unwound.err().and_then(|payload| payload.downcast().ok()),
            Some(Box::new("boom"))
        );
        ledger.assert_clear(seed);
    }
}

#[test]
fn in_a_start_hook() {
    let ledger = Ledger::default();
    let config = config().workers(3).on_worker_start(|worker| {
        if worker == 1 {
            boom()
        }
    });
    let started = Pipeline::new(Probe::new(Trap::NONE, &ledger)).config(config).start();
    assert_eq!(started.unwrap_err().to_string(), "a worker panicked: boom");
    ledger.assert_clear("hook");
}

#[test]
fn the_earliest_in_the_stream_wins() {
    let fails_at = |bad| stage(move |n| if n == bad { boom() } else { n });
    for seed in SEEDS {
        let mut values = Vec::new();
        let pipeline = fails_at(50).then(fails_at(40)).then(fails_at(45)).config(schedule(seed));
        let error = pipeline.run(0.., |results| values.extend(results)).unwrap_err();
        assert_eq!(
            (values, error.stage()),
            ((0..40).collect(), Some(Stage::Generator { pipe: 1 }))
        );
    }
}

#[test]
fn a_sender_can_fail_its_stream() {
    let (mut sender, mut receiver) = stage(|n| n).start().unwrap();
    sender.send(1).unwrap();
    sender.fail(std::io::Error::other("unplugged"));
    assert_eq!(receiver.recv().unwrap(), Some(1));
    for _ in 0..2 {
        let error = receiver.recv().unwrap_err();
        assert!(error.stage() == Some(Stage::Input) && error.fault().is::<std::io::Error>());
    }
}

#[test]
fn a_missing_resume_or_forward_is_named() {
    struct Answers(Step);
    impl Generator for Answers {
        type Filter = NoFilter<u64, u64>;
        fn item(&mut self, _: u64, _: &mut Spawner<Self::Filter>) -> Outcome {
            Ok(self.0)
        }
    }
    for (step, missing) in [(Step::More, "`resume`"), (Step::Die, "`forward`")] {
        let pipe = Pipe::new(Answers(step)).named("terse");
        let message = Pipeline::new(pipe).collect::<Vec<_>>(0..).unwrap_err().to_string();
        assert!(
            message.starts_with("the generator of pipe 0 (terse) failed at input item "),
            "{message}"
        );
        assert!(message.ends_with(missing), "{message}");
    }
}
