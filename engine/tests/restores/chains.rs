//! Chains whose stages have changed, and the counts that a replay goes by.

use std::time::Duration;

use dynpipe::checkpoint::Checkpoint;
use dynpipe::layers::{self, Windowed, Windows};
use dynpipe::{ErrorKind, Mark, Pipe, Pipeline, Producers, SendError, Token, Warning, input};

use crate::{Chain, assert_refused, restored, saved, saved_for, schedule};

/// Adds its running sum, times `weight`, to each item.
fn sums(weight: i64) -> Chain<i64, i64> {
    let by_key = input::<i64>().persistent().key_by(|_| ());
    let step = move |_: &(), sum: &mut i64, n| {
        *sum += n % 10;
        Some(n + weight * *sum)
    };
    by_key.scan(0, step).into()
}

/// Gives what it was told to keep, by an item that is not zero, in the digit of its `weight`.
fn keeper(weight: i64) -> Chain<i64, i64> {
    let step = move |_: &(), kept: &mut i64, n: i64| {
        *kept = if n % 10 == 0 { *kept } else { weight.ilog10().into() };
        Some(n + weight * *kept)
    };
    input::<i64>().persistent().key_by(|_| ()).scan(0, step).into()
}

#[test]
fn named_stages_keep_their_state_wherever_they_stand() {
    let (a, b) = (|| keeper(10).named("a"), || keeper(100).named("b"));
    let old = saved(a().then(b()), [1]);
    assert_eq!(restored(b().then(a()), &old, [0]).unwrap(), [210]);
    assert_eq!(restored(keeper(1000).named("new").then(b()).then(a()), &old, [0]).unwrap(), [210]);
    assert_refused(restored(a(), &old, [0]), &["pipe 1 (b)", "no stage takes"]);
    assert_refused(restored(a().then(keeper(100).named("c")), &old, [0]), &["pipe 1 (b)"]);
    assert_refused(restored(a().then(b()).then(keeper(1000)), &old, [0]), &["pipe 2", "new name"]);

    let (mut renamed, mut fewer) = (old.clone(), old);
    renamed.rename("b", "c");
    assert_eq!(restored(a().then(keeper(100).named("c")), &renamed, [0]).unwrap(), [210]);
    fewer.discard("b");
    assert_eq!(a().resume(fewer.clone(), 1).collect::<Vec<_>>([0]).unwrap(), [10]);
    assert_eq!(restored(a().then(b()), &fewer, [0]).unwrap(), [10]);
}

#[test]
fn other_stages_match_in_order_and_may_gain_names() {
    let old = saved(keeper(10).then(keeper(100)), [1]);
    assert_eq!(restored(keeper(10).named("a").then(keeper(100)), &old, [0]).unwrap(), [210]);
    assert_refused(restored(keeper(10), &old, [0]), &["pipe 1", "no stage takes"]);
    let fold = input::<i64>().persistent().key_by(|_| ()).fold(0i64, |_, _| ());
    assert_refused(restored(keeper(10).then(fold), &old, [0]), &["pipe 1", "`scan`", "`fold`"]);
}

#[test]
fn stateless_stages_may_come_and_go_and_watermarks_stay() {
    let timed = || input::<i64>().watermarks(|time| *time, 0);
    let old = saved(timed().then(layers::par_map(|n| n)).then(sums(100)), [7]);
    let chains: [Chain<_, _>; 2] = [
        timed().then(sums(100)),
        input::<i64>()
            .filter(|n| *n > 0)
            .named("front")
            .then(timed())
            .named("timed")
            .then(sums(100)),
    ];
    for chain in chains {
        let tokens = chain
            .restore(old.clone())
            .run([2, 8], |it| Vec::from_iter(std::iter::from_fn(|| it.next_token())));
        assert_eq!(
            tokens.unwrap(),
            [Token::Item(902), Token::Mark(Mark::Watermark(8)), Token::Item(1708)]
        );
    }
}

fn windows(length: u64, step: u64) -> Windows {
    Windows::sliding(length.try_into().unwrap(), step.try_into().unwrap())
}

#[test]
fn other_windows_are_neither_restored_nor_inherited() {
    let layer =
        |windows| layers::windows(windows, |time: &i64| *time, 0u64, |count, _| *count += 1);
    let pipe = |windows| Pipe::new(layer(windows)).named("counts").persistent();
    let method = |windows| {
        let by_window = input::<((), i64)>().persistent().key_by(|_| ()).window(windows, |it| it.1);
        by_window.fold(0u64, |count, _| *count += 1).named("counts")
    };
    let old = saved(pipe(windows(60, 60)), [((), 5)]);
    let same = restored(method(windows(60, 60)), &old, [((), 6)]).unwrap();
    assert_eq!(same, [Windowed::Closed { key: (), time: 0..60, value: 2 }]);
    for other in [windows(300, 300), windows(60, 20), windows(60, 60).offset(1)] {
        assert_refused(restored(pipe(other), &old, []), &["(counts)", "60 every 60 from 0"]);
        assert_refused(restored(method(other), &old, []), &["(counts)", "60 every 60 from 0"]);
        let heir = layer(other).inherit(pipe(windows(60, 60)), |open| open);
        let error = Pipeline::new(heir).start().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Setup && error.to_string().contains("(counts)"),
            "{error}"
        );
    }
}

#[test]
fn results_are_skipped_only_if_they_come_as_before() {
    let (old, odd) = (saved(sums(0), 1..=3), || sums(0).filter(|n| n % 2 == 1));
    let resumed = |chain: Chain<_, _>, old: &Checkpoint, delivered| {
        chain.resume(old.clone(), delivered).run(4..=7, |results| {
            (Vec::from_iter(&mut *results), results.control().stats().warnings)
        })
    };
    assert_eq!(resumed(sums(0), &old, 5).unwrap(), (vec![6, 7], vec![]));
    assert_eq!(resumed(sums(0).named("sums"), &old, 9).unwrap(), (vec![], vec![]));
    assert_eq!(resumed(odd().into(), &old, 3).unwrap(), (vec![5, 7], vec![Warning::ChainChanged]));
    assert_refused(resumed(odd().into(), &old, 5), &["has changed", "`Checkpoint::results`"]);
    assert_refused(resumed(odd().then(layers::par_map(|n| n)), &old, 5), &["has changed"]);
    assert_refused(resumed(sums(0), &saved_for(2, sums(0), 1..=3), 5), &["has changed"]);
    assert_refused(resumed(sums(0), &old, 2), &["only 2 were delivered"]);

    // `restore` cannot know whether its caller will skip.
    assert_refused(restored(odd(), &old, 4..=7), &["pipe 1 (filter)", "`resume`"]);
    let layer = Pipe::new(layers::filter_map(Some)).stateless();
    assert_refused(restored(sums(0).then(layer), &old, 4..=7), &["pipe 1", "`resume`"]);
    assert_refused(restored(sums(0).then(sums(0).named("new")), &old, []), &["(new)", "`resume`"]);
    assert_eq!(restored(sums(0).map(|n| -n), &old, [4]).unwrap(), [-4]);
}

#[test]
fn a_checkpoint_among_skipped_results_counts_them() {
    for seed in 0..16 {
        let resumed = sums(0).config(schedule(seed)).resume(saved(sums(0), 0..10), 500);
        let (mut sender, mut receiver) = resumed.start().unwrap();
        std::thread::spawn(move || {
            for n in 10..502 {
                sender.send(n).unwrap();
                (n == 99).then(|| sender.checkpoint([]).unwrap());
            }
            sender.finish();
        });
        assert_eq!(receiver.recv_token().unwrap(), Some(Token::Mark(Mark::Checkpoint)));
        assert_eq!(receiver.take_checkpoint().unwrap().results(), 100);
        assert_eq!(receiver.iter().collect::<Result<Vec<_>, _>>().unwrap(), [500, 501]);
    }
}

#[test]
fn counts_go_on_after_a_cut() {
    let layer = || layers::keyed(0u64, |_: &u8, _, n: u64| [n; 2]);
    for (seed, producers) in (0..12).zip([1, 3].into_iter().cycle()) {
        let mut pipe = Pipe::new(layer());
        for run in 1..=3 {
            let cut = pipe.on_cut();
            let chain = Pipeline::new(pipe.persistent()).filter(|n| *n > 0).config(schedule(seed));
            let (mut senders, mut receiver) = match producers {
                1 => chain.start().map(|(sender, receiver)| (vec![sender], receiver)).unwrap(),
                _ => chain.start_many(Producers::new(producers)).unwrap(),
            };
            let mut last = senders.pop().unwrap();
            senders.into_iter().for_each(|idle| idle.cut());
            std::thread::spawn(move || {
                [0, 1, 2].into_iter().for_each(|n| last.send((0, n)).unwrap());
                last.end_round().and_then(|()| last.checkpoint([])).unwrap();
                last.cut();
            });
            assert_eq!(receiver.iter().count(), 4);
            let checkpoint = receiver.take_checkpoint().unwrap();
            let position = checkpoint.inputs()[producers - 1];
            assert_eq!(
                (position.items, position.marks, checkpoint.results()),
                (3 * run, run, 4 * run)
            );
            pipe = layer().inherit(cut.take().unwrap(), |same| same);
        }
    }
}

#[test]
fn results_that_a_cut_run_had_yet_to_skip_are_skipped_by_the_next() {
    let sums = || layers::keyed(0u64, |_: &u8, sum, n: u64| Some(std::mem::replace(sum, *sum + n)));
    let old = saved(Pipe::new(sums()).persistent(), [(0, 1)]);
    let mut pipe = Pipe::new(sums()).persistent();
    let cut = pipe.on_cut();
    saved(Pipeline::new(pipe).resume(old, 4), [(0, 1)]);
    let rest = Pipeline::new(cut.take().unwrap()).collect::<Vec<_>>([(0, 1); 3]);
    assert_eq!(rest.unwrap(), [4]);
}

#[test]
fn a_third_checkpoint_waits_for_the_receiver() {
    let (mut sender, mut receiver) = sums(0).config(schedule(0)).start().unwrap();
    (0..2).for_each(|_| sender.checkpoint([]).unwrap());
    assert!(!sender.wait_for_mark_room(Duration::from_millis(50)));
    let sending = std::thread::spawn(move || {
        (0..20).for_each(|_| sender.checkpoint([]).unwrap());
        sender.finish();
    });
    assert_eq!(std::iter::from_fn(|| receiver.recv_token().unwrap()).count(), 22);
    sending.join().unwrap();

    let (mut sender, _receiver, _stepper) = sums(0).stepper().unwrap();
    assert_eq!([(); 3].map(|()| sender.checkpoint([])), [Ok(()), Ok(()), Err(SendError::Full(()))]);
}
