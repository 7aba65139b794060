//! Live figures for each pipe.

use std::time::Duration;

use dynpipe::{Metrics, Pipe, Pipeline, Progress, layers};

use crate::support::schedule;

#[test]
fn every_shape_counts_each_item_once_on_any_schedule() {
    let metrics = Metrics::new();
    for seed in 1..=20 {
        Pipeline::new(layers::par_map(|n: u64| n))
            .then(layers::partition(
                3,
                |n| *n,
                |_| layers::filter_map(|n: u64| n.is_multiple_of(2).then_some((n % 50, ()))),
            ))
            .then(layers::keyed(true, |_, is_new, ()| std::mem::take(is_new).then_some(())))
            .config(schedule(seed))
            .metrics(&metrics)
            .collect::<()>(0..1000)
            .unwrap();
        let counts =
            Vec::from_iter(metrics.read().iter().map(|it| [it.items_in, it.items_out, it.filters]));
        assert_eq!(
            counts,
            [[1000, 1000, 0], [1000, 500, 0], [500, 25, 0]].map(|it| it.map(|n| n * seed))
        );
    }
    assert!(metrics.read().iter().all(|pipe| pipe.busy > Duration::ZERO));
}

#[test]
fn the_gauges_follow_a_running_pipe() {
    let (metrics, keyed) = (Metrics::new(), layers::keyed([0u8; 100], |_: &u8, _, ()| None::<()>));
    let pipeline = Pipeline::new(Pipe::new(keyed).named("a \"b\"")).metrics(&metrics);
    let (mut sender, mut receiver, mut stepper) = pipeline.stepper().unwrap();
    (0..7).for_each(|key| sender.send((key % 5, ())).unwrap());
    assert_eq!((metrics.read()[0].queued, metrics.read()[0].filters), (7, 0));

    while stepper.step() == Progress::Worked {}
    // The bytes are summed only now and then.
    while metrics.read()[0].filter_bytes < 500 {
        sender.beacon().unwrap();
        while stepper.step() == Progress::Worked {}
        assert!(receiver.try_recv().unwrap().is_pending());
    }
    let pipe = &metrics.read()[0];
    assert_eq!(
        (pipe.queued, pipe.filters, pipe.filter_bytes),
        (0, 5, 5 * size_of::<layers::KeyState<u8, (), [u8; 100], ()>>() as u64)
    );
    let page = metrics.prometheus();
    assert!(
        page.contains(
            "# TYPE dynpipe_filters gauge\ndynpipe_filters{pipe=\"0\",name=\"a \\\"b\\\"\"} 5\n"
        ),
        "{page}"
    );
}
