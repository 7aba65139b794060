//! The sender as a `Sink` and the receiver as a `Stream`.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};

use dynpipe::{ErrorKind, Mark, SendError, Token};
use futures_util::{Sink, SinkExt, Stream, StreamExt, future, stream};

use crate::support::{boom, config, eventually, schedule, stage};

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn one_task_feeds_and_drains_under_backpressure() {
    for seed in 0..16 {
        let pipeline = stage(|n| n + 1).then(stage(|n| n * 2)).config(schedule(seed));
        let (sender, receiver) = pipeline.start().unwrap();
        let feeding = stream::iter(0..300).map(Ok).forward(sender);
        let (fed, results) =
            block_on(future::join(feeding, receiver.map(Result::unwrap).collect::<Vec<_>>()));
        assert_eq!((fed, results), (Ok(()), (1..=300).map(|n| n * 2).collect()));
    }
}

#[test]
fn an_error_ends_the_stream_and_closes_the_sink() {
    let (mut sender, mut receiver) = stage(|n| if n == 2 { boom() } else { n }).start().unwrap();
    block_on(async {
        sender.feed(1).await.unwrap();
        sender.feed(2).await.unwrap();
        assert_eq!(receiver.next().await.unwrap().unwrap(), 1);
        assert_eq!(receiver.next().await.unwrap().unwrap_err().kind(), ErrorKind::Panicked);
        assert!(receiver.next().await.is_none());
        let endless = sender.send_all(&mut stream::repeat(Ok(3))).await;
        assert_eq!(endless, Err(SendError::Closed(())));
    });
}

#[test]
fn the_latest_waker_of_the_stream_is_woken() {
    let (mut sender, mut receiver) = stage(|n| n).start().unwrap();
    let flag = Arc::new(Flag::default());
    let mut poll = |waker| Pin::new(&mut receiver).poll_next(&mut Context::from_waker(waker));
    let latest = Waker::from(Arc::clone(&flag));
    assert!(poll(Waker::noop()).is_pending() && poll(&latest).is_pending());
    sender.try_send(7).unwrap();
    eventually("the task is woken", || flag.0.load(SeqCst));
    eventually("the result is there", || matches!(poll(&latest), Poll::Ready(Some(Ok(7)))));
}

#[test]
fn a_full_sink_is_woken_when_the_receiver_goes() {
    let narrow = stage(|n| n).config(config().batch_items(1).ring_slots(1));
    let (mut sender, receiver) = narrow.start().unwrap();
    let flag = Arc::new(Flag::default());
    let waker = Waker::from(Arc::clone(&flag));
    let cx = &mut Context::from_waker(&waker);
    while Pin::new(&mut sender).poll_ready(cx).is_ready() {
        Pin::new(&mut sender).start_send(0).unwrap();
        flag.0.store(false, SeqCst);
    }
    drop(receiver);
    assert!(flag.0.load(SeqCst));
    assert_eq!(Pin::new(&mut sender).poll_ready(cx), Poll::Ready(Err(SendError::Closed(()))));
}

#[test]
fn one_task_sends_marks_and_receives_them_on_every_output() {
    for seed in 0..16 {
        let (pipeline, mut copies) = dynpipe::input::<i64>().tee();
        let (mut sender, mut receiver) = pipeline.config(schedule(seed)).start().unwrap();
        let feeding = async move {
            for time in 0..200 {
                sender.feed(time).await.unwrap();
                sender.mark_room().await.send_watermark(time).unwrap();
                sender.mark_room().await.checkpoint([]).unwrap();
            }
            sender.finish();
        };
        let (mut results, mut copied) = (Vec::new(), Vec::new());
        let receiving = async {
            while let Some(token) = receiver.next_token().await.unwrap() {
                results.push(token);
            }
        };
        let copying = async {
            while let Some(token) = copies.next_token().await.unwrap() {
                copied.push(token);
            }
        };
        block_on(future::join3(feeding, receiving, copying));
        let tokens = |time| {
            [Token::Item(time), Token::Mark(Mark::Watermark(time)), Token::Mark(Mark::Checkpoint)]
        };
        assert!(
            results == copied && results.into_iter().eq((0..200).flat_map(tokens)),
            "seed {seed}"
        );
    }
}
