//! What the methods of a pipeline promise besides their results.

use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use dynpipe::layers::{self, Windowed, Windows};
use dynpipe::methods::Call;
use dynpipe::{ErrorKind, Metrics, Pipe, Pipeline, Spawner, Stage, Step, input};

use crate::support::{boom, config, schedule};

fn sliding(length: u64, step: u64) -> Windows {
    Windows::sliding(NonZeroU64::new(length).unwrap(), NonZeroU64::new(step).unwrap())
}

fn add(sum: &mut u64, more: &u64) {
    *sum += more;
}

#[test]
fn named_stages_have_their_own_metrics_and_errors() {
    let metrics = Metrics::new();
    let pipeline = input::<u32>()
        .map(|n| n + 1)
        .filter(|n| n % 2 == 0)
        .named("even")
        .then(Pipe::new(layers::map(|n| n)).named("same"))
        .map(|n: u32| n)
        .key_by(|n| n % 3)
        .scan((), |_, (), n| if n == 100 { boom() } else { Some(n) })
        .metrics(&metrics);
    let error = pipeline.collect::<Vec<_>>(0..100).unwrap_err();
    assert_eq!(error.stage(), Some(Stage::Generator { pipe: 2 }));
    assert!(error.to_string().contains("(map.scan)"), "{error}");
    let pipes = metrics.read();
    let figures = Vec::from_iter(pipes.iter().map(|it| (&*it.name, it.items_in, it.items_out)));
    assert_eq!(figures, [("even", 100, 50), ("same", 50, 50), ("map.scan", 50, 49)]);
}

#[test]
fn a_panic_in_the_key_function_comes_after_the_results_before_it() {
    for seed in 0..8 {
        let keyed = input::<u32>().key_by(|n| if *n == 70 { boom() } else { n % 9 });
        let (pipeline, mut seen) = (keyed.scan((), |_, (), n| Some(n)), Vec::new());
        let error = pipeline.config(schedule(seed)).run(0..99, |all| seen.extend(all)).unwrap_err();
        assert_eq!((seen, error.stage()), ((0..70).collect(), Some(Stage::Keys { pipe: 0 })));
    }
}

#[test]
fn an_error_in_process_comes_after_all_that_its_call_has_emitted() {
    for seed in 0..8 {
        let pipeline = input::<u32>().key_by(|n| *n).process((), |_, (), call, cx| {
            let Call::Item(count) = call else { return Ok(()) };
            cx.emit_all(0..count);
            cx.emit(count);
            Err("enough".into())
        });
        let mut seen = Vec::new();
        pipeline.config(schedule(seed)).run([9000, 1], |all| seen.extend(all)).unwrap_err();
        assert!(seen.into_iter().eq(0..=9000));
    }
}

#[test]
fn endless_results_are_made_only_as_they_are_taken() {
    let stages: [fn() -> Pipeline<'static, u64, u64>; 4] = [
        || input().flat_map(|first: u64| first..).into(),
        || input().key_by(|_| ()).scan((), |(), (), first: u64| first..),
        || input().map(|n| ((), n)).then(layers::keyed((), |(), (), first: u64| first..)),
        || input().flat_map(|first: u64| first..).key_by(|n| n % 5).scan((), |_, (), n| Some(n)),
    ];
    for (seed, stage) in (0..4).flat_map(|seed| stages.map(|stage| (seed, stage))) {
        let first = stage().config(schedule(seed)).run([5, 0], |all| all.take(5000).eq(5..5005));
        assert!(first.unwrap());
    }
}

#[test]
fn a_lane_that_never_finishes_still_gives_its_results() {
    struct Search(bool);
    impl dynpipe::Generator for Search {
        type Filter = layers::NoFilter<u64, u64>;
        fn item(&mut self, _: u64, _: &mut Spawner<Self::Filter>) -> dynpipe::Outcome {
            Ok(Step::More)
        }
        fn resume(&mut self, cx: &mut Spawner<Self::Filter>) -> dynpipe::Outcome {
            if !std::mem::replace(&mut self.0, true) {
                cx.emit(7);
            }
            Ok(Step::More)
        }
    }
    let pipeline = Pipeline::new(layers::partition(2, |n: &u64| *n, |_| Search(false)));
    assert_eq!(pipeline.config(config().workers(2)).run([1], |all| all.next()).unwrap(), Some(7));
}

#[test]
fn a_chain_that_cannot_run_or_be_saved_does_not_start() {
    let session = Windows::session(NonZeroU64::MIN);
    let folded = input::<i64>().key_by(|_| ()).window(session, |time| *time).fold((), |(), _| {});
    let error = folded.start().unwrap_err();
    assert!(error.kind() == ErrorKind::Setup && error.to_string().contains("`aggregate`"));

    let volatile = input::<u8>().key_by(|n| *n).fold((), |(), _| {});
    let errors = [
        input::<u8>().persistent().then(layers::map(|n| n)).start().unwrap_err(),
        input::<u8>().persistent().then(volatile).start().unwrap_err(),
    ];
    for error in errors {
        assert!(error.kind() == ErrorKind::Checkpoint && error.to_string().contains("be saved"));
    }
}

#[test]
fn an_heir_finds_each_window_that_its_conversion_gives() {
    let layer = |step| layers::windows(sliding(60, step), |time| *time, 0, |count, _| *count += 1);
    let mut old = Pipe::new(layer(15));
    let cut = old.on_cut();
    let (mut sender, mut receiver) = Pipeline::new(old).start().unwrap();
    sender.send(((), 45)).unwrap();
    sender.cut();
    assert_eq!(receiver.recv().unwrap(), None);

    let heir = layer(15).inherit(cut.take().unwrap(), |_| [(0, 1), (20, 1), (40, 1)].into());
    let results: Vec<_> = Pipeline::new(heir).collect([((), 45)]).unwrap();
    let closed = |(start, value)| Windowed::Closed { key: (), time: start..start + 60, value };
    assert_eq!(results, [(0, 2), (15, 1), (20, 1), (30, 1), (40, 1), (45, 1)].map(closed));
}

#[test]
fn a_window_costs_a_few_merges_however_much_it_overlaps() {
    const OVERLAP: u64 = 20_000;
    let merges = AtomicU64::new(0);
    let windows = input::<i64>().watermarks(|time| *time, 0).key_by(|_| ());
    let counts = windows.window(sliding(OVERLAP, 1), |time| *time).aggregate(
        0,
        |count, _| *count += 1,
        |count, more| {
            merges.fetch_add(1, Relaxed);
            add(count, more);
        },
    );
    let value = |it| if let Windowed::Closed { value, .. } = it { value } else { 0 };
    let total = counts.run(0..2 * OVERLAP as i64, |all| all.map(value).sum::<u64>());
    assert_eq!(total.unwrap(), 2 * OVERLAP * OVERLAP);
    assert!(merges.into_inner() < 10 * OVERLAP);
}
