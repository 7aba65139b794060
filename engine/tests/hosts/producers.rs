//! Several senders whose items interleave as they arrive.

use std::thread;

use dynpipe::{ErrorKind, Mark, Pipeline, Producers, Receiver, Sender, Token, layers};

use crate::support::{config, schedule};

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
