//! The balancer on the real engine. Its policy is tested on simulated hosts, beside its code.

use std::hint::black_box;
use std::time::Duration;

use dynpipe::{Context, Filter, Migration, Outcome, Pipeline, Place, Spawner, Step, layers};

use crate::support::{config, stage};

#[test]
fn a_second_worker_relieves_the_first() {
    let config = config().workers(2);
    let can_share = config.parallelism() == 2;
    let toil = || stage(|n| (0..500).fold(n, |n, _| black_box(n)));
    let all_on_the_first: [Place; 0] = [];
    let pipeline = toil().then(toil()).config(config).layout(all_on_the_first);
    let stats = pipeline.run(0.., |results| {
        let control = results.control();
        for (expected, found) in (0..).zip(results) {
            assert_eq!(found, expected);
            let has_helped = || control.stats().workers[1].busy > Duration::from_millis(5);
            if expected % 1024 == 1023 && (!can_share || has_helped()) {
                break;
            }
        }
        control.stats()
    });
    assert_eq!(stats.unwrap().migrations > 0, can_share);
}

struct Costly;

impl Filter for Costly {
    type Item = u64;
    type Out = u64;

    fn item(&mut self, n: u64, cx: &mut Context<Self>) -> Outcome {
        cx.pass((0..100).fold(n, |n, _| black_box(n)));
        Ok(Step::Next)
    }
}

/// Every filter is born on the first worker, so only the balancer can give the second any work.
#[test]
fn a_growing_pipe_spreads_over_the_workers() {
    let second_worker_helps = |migration, most_items| {
        let grow = layers::generator(|n: u64, cx: &mut Spawner<Costly>| {
            if n.is_multiple_of(64) && n < 4096 {
                cx.spawn(Costly);
            }
            cx.emit(n);
            Ok(Step::Next)
        });
        let config = config().workers(2).migration(migration);
        let pipeline = Pipeline::new(grow).config(config).layout([] as [Place; 0]);
        let ran = pipeline.run(0..most_items, |results| {
            let control = results.control();
            results
                .step_by(256)
                .any(|_| control.stats().workers[1].busy > Duration::from_millis(20))
        });
        ran.unwrap()
    };
    assert!(!second_worker_helps(Migration::Off, 5000));
    if config().parallelism() >= 2 {
        assert!(second_worker_helps(Migration::Balanced, 1_000_000));
    }
}
