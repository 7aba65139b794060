//! Several senders whose items interleave as they arrive.

use std::thread;
use std::time::Duration;

use dynpipe::methods::Lateness;
use dynpipe::{ErrorKind, Mark, Pipeline, Producers, Receiver, Sender, Token, layers};

use crate::support::{boom, config, schedule};

fn start(count: usize) -> (Vec<Sender<u8>>, Receiver<u8>) {
    Pipeline::new(layers::par_map(|n| n))
        .config(config())
        .start_many(Producers::new(count))
        .unwrap()
}

#[test]
fn each_keeps_its_order_and_no_item_comes_behind_the_watermark() {
    for seed in 0..40 {
        let pipeline = Pipeline::new(layers::map(|item: (usize, i64)| item)).config(schedule(seed));
        let (senders, mut receiver) = pipeline.start_many(Producers::new(3)).unwrap();
        for (index, mut sender) in senders.into_iter().enumerate() {
            thread::spawn(move || {
                for time in 0..100 * (index as i64 + 1) {
                    sender.send_watermark(time).unwrap();
                    sender.send((index, time)).unwrap();
                }
                sender.finish();
            });
        }
        let (mut next, mut watermark) = ([0; 3], -1);
        while let Some(token) = receiver.recv_token().unwrap() {
            match token {
                Token::Item((index, time)) => {
                    assert!(time == next[index] && time >= watermark, "seed {seed}");
                    next[index] += 1;
                }
                Token::Mark(Mark::Watermark(time)) if time > watermark => watermark = time,
                other => panic!("{other:?}"),
            }
        }
        assert!(next == [100, 200, 300] && watermark >= 99, "seed {seed}");
    }
}

#[test]
fn the_watermark_is_the_least_of_the_unfinished() {
    let (mut senders, mut receiver) = start(2);
    senders[0].send_watermark(9).unwrap();
    senders[1].send_watermark(4).unwrap();
    assert_eq!(receiver.recv_token().unwrap(), Some(Token::Mark(Mark::Watermark(4))));
    senders.pop().unwrap().finish();
    assert_eq!(receiver.recv_token().unwrap(), Some(Token::Mark(Mark::Watermark(9))));
    senders.pop().unwrap().finish();
    assert_eq!(receiver.recv_token().unwrap(), None);
}

#[test]
fn one_that_is_dropped_or_fails_ends_the_run_and_wakes_the_others() {
    for kind in [ErrorKind::Cancelled, ErrorKind::Failed] {
        let (mut senders, mut receiver) = start(2);
        let mut flooding = senders.pop().unwrap();
        let flood = thread::spawn(move || while flooding.send(0).is_ok() {});
        let last = senders.pop().unwrap();
        if kind == ErrorKind::Failed {
            last.fail("lost")
        } else {
            drop(last)
        }
        assert_eq!(receiver.iter().last().unwrap().unwrap_err().kind(), kind);
        flood.join().unwrap();
    }
}

#[test]
fn one_thread_can_drain_them_all() {
    let (mut senders, mut receiver) = start(2);
    senders[1].send(7).unwrap();
    senders.iter_mut().for_each(Sender::drain);
    assert_eq!(receiver.iter().collect::<Result<Vec<_>, _>>().unwrap(), [7]);
}

#[test]
fn none_is_too_few() {
    let none = Pipeline::new(layers::map(|n: u8| n)).start_many(Producers::new(0));
    assert_eq!(none.unwrap_err().kind(), ErrorKind::Setup);
}

fn watermarks_until(receiver: &mut Receiver<i64>, last: i64) -> Vec<i64> {
    let mut seen = Vec::new();
    while seen.last() != Some(&last) {
        if let Token::Mark(Mark::Watermark(time)) = receiver.recv_token().unwrap().unwrap() {
            seen.push(time);
        }
    }
    seen
}

fn start_times(producers: Producers<'static, i64>) -> (Vec<Sender<i64>>, Receiver<i64>) {
    dynpipe::input().map(|time| time).config(config()).start_many(producers).unwrap()
}

#[test]
fn a_fast_one_makes_no_item_of_a_slow_one_late() {
    let (mut senders, mut receiver) = start_times(Producers::new(2).watermarks(|time| *time, 0));
    senders[0].send(900).unwrap();
    assert_eq!(receiver.recv_token().unwrap(), Some(Token::Item(900)));
    senders[1].send_batch(&mut vec![1, 2, 1000]).unwrap();
    assert_eq!(watermarks_until(&mut receiver, 900), [1, 2, 900]);
}

#[test]
fn one_that_is_idle_or_silent_holds_up_nothing_and_counts_again_once_it_sends() {
    for (is_by_time, says_so) in [(false, false), (false, true), (true, false), (true, true)] {
        let producers =
            if is_by_time { Producers::by_time(2, |time| *time) } else { Producers::new(2) };
        let timeout = if says_so { Duration::MAX } else { Duration::from_millis(20) };
        let (mut senders, mut receiver) =
            start_times(producers.watermarks(|time| *time, 0).idle_after(timeout));
        says_so.then(|| senders[1].idle());
        senders[0].send_batch(&mut vec![5, 9]).unwrap();
        watermarks_until(&mut receiver, 9);
        if says_so {
            senders[1].send_watermark(12).unwrap();
            senders[1].checkpoint([]).unwrap();
            senders[0].send_watermark(10).unwrap();
            senders[0].send_watermark(20).unwrap();
            is_by_time.then(|| senders[1].send_watermark(30));
            assert!(watermarks_until(&mut receiver, 10).iter().all(|&time| time <= 10));
        }
    }
}

#[test]
fn an_item_from_the_far_future_moves_no_watermark_and_holds_up_no_merge() {
    let lateness = Lateness::new(0).max_jump(100);
    let producers = Producers::by_time(2, |time| *time).watermarks(|time| *time, lateness);
    let (mut senders, mut receiver) = start_times(producers);
    senders[0].send_batch(&mut vec![1, 2, 1 << 50, 4, 6]).unwrap();
    senders[1].send_batch(&mut vec![1, 3, 5, 7]).unwrap();
    senders.into_iter().for_each(Sender::finish);
    let mut watermark = i64::MIN;
    while let Some(token) = receiver.recv_token().unwrap() {
        match token {
            Token::Item(time) => assert!(time >= watermark, "{time} is late"),
            Token::Mark(mark) => {
                watermark = if let Mark::Watermark(it) = mark { it } else { watermark }
            }
        }
    }
    assert!((5..=7).contains(&watermark));
}

#[test]
fn an_error_names_the_producer_and_its_item() {
    for seed in 0..20 {
        let copies =
            dynpipe::input().flat_map(|n: u32| [n; 2]).filter(|n| n % 3 > 0).key_by(|n| n % 5);
        let failing = copies.scan((), |_, (), n| if n == 1777 { boom() } else { Some(n) });
        let (senders, mut receiver) =
            failing.config(schedule(seed)).start_many(Producers::new(3)).unwrap();
        for (mut sender, first) in senders.into_iter().zip([0, 1000, 2000]) {
            thread::spawn(move || {
                sender.send_batch(&mut (first..first + 1000).collect()).map(|()| sender.finish())
            });
        }
        let item = receiver.iter().last().unwrap().unwrap_err().item().unwrap();
        assert_eq!((item.producer, item.index), (1, 777), "seed {seed}");
    }
}

#[test]
fn a_time_out_whose_watermark_fills_the_batch_still_frees_the_merge() {
    let producers = Producers::by_time(2, |time: &i64| *time).idle_after(Duration::from_millis(50));
    let pipeline = dynpipe::input().map(|time| time).config(config().batch_items(1));
    let (mut senders, mut receiver) = pipeline.start_many(producers).unwrap();
    senders[0].send_watermark(100).unwrap();
    senders[0].send(200).unwrap();
    assert_eq!(receiver.recv().unwrap(), Some(200));
}
