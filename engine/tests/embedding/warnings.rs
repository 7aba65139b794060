//! Settings and programs that would otherwise go wrong in silence.

use dynpipe::{
    Config, Context, Filter, Outcome, Pipe, Pipeline, Spawner, Stats, Step, Waiting, Warning,
    layers,
};

use crate::support::config;

fn bare() -> Pipeline<'static, u64, u64> {
    Pipeline::new(layers::map(|n: u64| n))
}

fn with_workers(workers: usize) -> Pipeline<'static, u64, u64> {
    bare().config(config().workers(workers))
}

fn stats_of(pipeline: Pipeline<'_, u64, u64>) -> Stats {
    pipeline.run([1, 2, 1, 2, 1], |all| (all.control(), all.count())).unwrap().0.stats()
}

#[test]
fn a_chain_takes_the_only_configuration() {
    let chains = [
        bare().then(with_workers(5)),
        with_workers(5).then(bare()),
        bare().then(bare().then(with_workers(5))),
        with_workers(5).then(with_workers(5)),
    ];
    for stats in chains.map(stats_of) {
        assert_eq!((stats.workers.len(), stats.warnings), (5, vec![]));
    }
}

#[test]
fn a_configuration_that_loses_is_named() {
    let chains = [
        with_workers(3).then(bare()).then(with_workers(5)),
        bare().then(with_workers(3).then(with_workers(5))),
        bare().then(bare()).then(with_workers(5)).config(config().workers(3)),
    ];
    for stats in chains.map(stats_of) {
        assert_eq!(stats.workers.len(), 3);
        assert!(
            matches!(stats.warnings[..], [Warning::ConfigNotUsed { pipe: 2, .. }]),
            "{stats:?}"
        );
    }
}

#[test]
fn workers_on_the_calling_thread_are_not_used() {
    let warnings = stats_of(with_workers(3).on_calling_thread()).warnings;
    assert_eq!(warnings, [Warning::ThreadSettingsNotUsed]);
    assert_eq!(stats_of(bare().config(config()).on_calling_thread()).warnings, []);
}

#[test]
fn filters_that_watch_nothing_are_counted() {
    struct Seen;
    impl Filter for Seen {
        type Item = u64;
        type Out = u64;
        fn item(&mut self, _: u64, _: &mut Context<Self>) -> Outcome {
            Ok(Step::Next)
        }
        fn keys(n: &u64) -> impl IntoIterator<Item = u64> {
            [*n]
        }
    }
    let warnings = |watches: bool| {
        let distinct = layers::generator(move |n, cx: &mut Spawner<Seen>| {
            if watches {
                cx.spawn_watching(Seen, [n])
            } else {
                cx.spawn(Seen)
            }
            Ok(Step::Next)
        });
        stats_of(with_workers(2).then(Pipe::new(distinct).named("distinct"))).warnings
    };
    assert_eq!(warnings(true), []);
    match &warnings(false)[..] {
        [Warning::FiltersWatchNothing { pipe: 1, name, filters: 5, .. }] => {
            assert_eq!(&**name, "distinct");
        }
        others => panic!("{others:?}"),
    }
}

#[test]
fn spinning_leaves_a_core_unless_the_workers_are_chosen() {
    let (cores, spinning) = (Config::new().parallelism(), Config::new().waiting(Waiting::Spin));
    assert_eq!(spinning.parallelism(), (cores - 1).max(1));
    assert_eq!(spinning.workers(cores).parallelism(), cores);
}
