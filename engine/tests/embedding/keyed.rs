//! Timers, and the layers for keyed state and windows.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use dynpipe::layers::{self, Windowed, Windows};
use dynpipe::{Context, Filter, Mark, Outcome, Pipe, Pipeline, Step, Token, reference};
use fastrand::Rng;

use crate::support::{config, schedule};

#[test]
fn a_watermark_visits_only_the_filters_that_are_due_in_pipe_order() {
    static VISITS: AtomicUsize = AtomicUsize::new(0);
    struct Alarm(i64);
    impl Filter for Alarm {
        type Item = ();
        type Out = i64;
        fn item(&mut self, (): (), _: &mut Context<Self>) -> Outcome {
            Ok(Step::Next)
        }
        fn mark(&mut self, _: Mark, cx: &mut Context<Self>) -> Outcome {
            VISITS.fetch_add(1, Relaxed);
            cx.emit(self.0);
            Ok(Step::Next)
        }
    }
    let mut pipe =
        Pipe::new(layers::generator(|(), _: &mut dynpipe::Spawner<Alarm>| Ok(Step::Next)));
    (1..=50_000).rev().for_each(|time| pipe.push_with_timer(Alarm(time), [], time));
    let (mut sender, mut receiver) =
        Pipeline::new(pipe).config(config().workers(3)).start().unwrap();
    [0, 2, 2, 4].into_iter().for_each(|time| sender.send_watermark(time).unwrap());
    sender.cut();
    assert_eq!(receiver.iter().collect::<Result<Vec<_>, _>>().unwrap(), [2, 1, 4, 3]);
    assert_eq!(VISITS.load(Relaxed), 4);
}

#[test]
fn windows_match_the_reference_and_a_recount() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let (length, step, lateness) = (random.i64(1..40), random.i64(1..30), random.u64(..20));
        let items: Vec<_> =
            (-100..200).map(|now| (random.u8(..6), now - random.i64(0..25))).collect();
        let [length_of, step_of] = [length, step].map(|it| (it as u64).try_into().unwrap());
        let marks = || layers::watermarks(|(_, time): &(u8, i64)| *time, lateness);
        let sums = || {
            layers::windows(
                Windows::sliding(length_of, step_of),
                |time| *time,
                0,
                |sum, time| *sum += time,
            )
        };

        let chain = Pipeline::new(marks()).then(sums()).config(schedule(seed));
        let output: Vec<_> = chain.collect(items.clone()).unwrap();
        let input = items.iter().copied().map(Token::Item).chain([Token::Mark(Mark::End)]);
        let (mut expected, _) =
            reference::run_tokens(sums(), reference::run_tokens(marks(), input).0);
        expected.retain(|token| matches!(token, Token::Item(_)));
        assert_eq!(
            Vec::from_iter(output.iter().cloned().map(Token::Item)),
            expected,
            "seed {seed}"
        );

        let (mut windows, mut late, mut latest) = (BTreeMap::new(), Vec::new(), i64::MIN);
        for &(key, time) in &items {
            latest = latest.max(time);
            if time < latest - lateness as i64 {
                late.push((key, time));
                continue;
            }
            for start in (time - length + 1..=time).filter(|start| start % step == 0) {
                *windows.entry((key, start, start + length)).or_insert(0) += time;
            }
        }
        let mut late = late.into_iter();
        for result in output {
            match result {
                Windowed::Closed { key, time, value } => {
                    assert_eq!(windows.remove(&(key, time.start, time.end)), Some(value))
                }
                Windowed::Late(key, time) => assert_eq!(late.next(), Some((key, time))),
            }
        }
        assert!(windows.is_empty() && late.next().is_none(), "seed {seed}");
    }
}

#[test]
fn a_window_closes_at_its_watermark_and_frees_its_key() {
    let counts =
        layers::windows(Windows::tumbling(10.try_into().unwrap()), |time| *time, 0, |n, _| *n += 1);
    let (mut sender, mut receiver) =
        Pipeline::new(counts).config(config().workers(1)).start().unwrap();
    sender.send(('a', 3)).unwrap();
    [9, 10].into_iter().for_each(|time| sender.send_watermark(time).unwrap());
    assert_eq!(receiver.recv_token().unwrap(), Some(Token::Mark(Mark::Watermark(9))));
    assert_eq!(
        receiver.recv().unwrap(),
        Some(Windowed::Closed { key: 'a', time: 0..10, value: 1 })
    );
    sender.drain();
    let control = receiver.control();
    drop(receiver);
    assert_eq!(control.stats().filters_alive, 0);
}

#[test]
fn the_ends_of_time_are_in_windows_too() {
    let counts =
        layers::windows(Windows::tumbling(8.try_into().unwrap()), |time| *time, 0, |n, _| *n += 1);
    let output: Vec<_> = Pipeline::new(counts).collect([((), i64::MIN), ((), i64::MAX)]).unwrap();
    let closed = |time| Windowed::Closed { key: (), time, value: 1 };
    assert_eq!(output, [closed(i64::MIN..i64::MIN + 8), closed(i64::MAX - 7..i64::MAX)]);
}

#[test]
fn keys_that_share_a_hash_keep_their_own_states() {
    #[derive(PartialEq, Eq)]
    struct Clashing(u8);
    impl std::hash::Hash for Clashing {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }
    let counts = layers::keyed(0, |_, count, _: u8| {
        *count += 1;
        Some(*count)
    });
    let chain = Pipeline::new(layers::key_by(|n: &u8| Clashing(*n))).then(counts);
    assert_eq!(chain.collect::<Vec<_>>([1, 2, 1, 3, 2, 1]).unwrap(), [1, 1, 2, 1, 2, 3]);
}
