//! Live figures for each pipe.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use dynpipe::checkpoint::Program;
use dynpipe::{Metrics, Migration, Pipe, Pipeline, Progress, layers};

use crate::support::{config, eventually, schedule, stage};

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

#[test]
fn a_window_stage_shows_its_watermark_its_late_items_and_its_migrations() {
    let (metrics, windows) = (Metrics::new(), layers::Windows::tumbling(10.try_into().unwrap()));
    let by_key = dynpipe::input::<i64>().watermarks(|time| *time, 2).key_by(|time| time % 7);
    let counts = by_key.window(windows, |time| *time).fold(0, |count, _| *count += 1);
    let forced = config().workers(3).batch_items(4).migration(Migration::Forced { seed: 1 });
    counts.config(forced).metrics(&metrics).collect::<Vec<_>>((0..1000).chain([5, 6, 7])).unwrap();
    let stage = metrics.read().pop().unwrap();
    assert_eq!((stage.watermark, stage.late), (Some(997), 3));
    assert!(stage.migrations > 0);
}

#[test]
fn a_stuck_stage_is_busy_and_unread_results_block_every_stage() {
    let (metrics, (release, is_released)) = (Metrics::new(), mpsc::channel::<()>());
    let stuck = stage(move |n| is_released.recv().map_or(n, |()| n));
    let narrow = config().workers(2).batch_items(1).ring_slots(1);
    let pipeline = stage(|n| n).then(stuck).config(narrow).metrics(&metrics);
    let (mut sender, mut receiver) = pipeline.start().unwrap();
    let feeding =
        thread::spawn(move || (0..100).try_for_each(|n| sender.send(n)).map(|()| sender.finish()));
    let long = Duration::from_millis(50);
    eventually("it is busy", || metrics.read()[1].busy > long);
    drop(release);
    eventually("both are blocked", || metrics.read().iter().all(|pipe| pipe.blocked > long));
    assert_eq!(receiver.iter().count(), 100);
    feeding.join().unwrap().unwrap();
    let blocked = || Vec::from_iter(metrics.read().iter().map(|pipe| pipe.blocked));
    drop(receiver);
    assert_eq!(blocked(), blocked());
}

#[test]
fn a_checkpoint_counts_once_it_is_saved() {
    let metrics = Metrics::new();
    let pipeline = dynpipe::input::<u8>().map(|n| n).metrics(&metrics);
    let (mut sender, mut receiver) = pipeline.start().unwrap();
    sender.checkpoint([]).unwrap();
    receiver.recv_token().unwrap();
    assert_eq!(metrics.checkpoint(), None);
    let bytes = receiver.take_checkpoint().unwrap().to_bytes(&Program::new("bytes", 1)).len();
    let saved = metrics.checkpoint().unwrap();
    assert!(saved.bytes == bytes as u64 && saved.age >= saved.duration);
    assert!(metrics.prometheus().contains(&format!("dynpipe_checkpoint_bytes {bytes}\n")));
}
