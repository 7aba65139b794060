//! The balancer on the real engine. Its policy is tested on simulated hosts, beside its code.

use std::hint::black_box;
use std::time::Duration;

use dynpipe::Place;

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
