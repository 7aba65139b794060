//! The sender and the receiver.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::task::Poll;
use std::time::Duration;

use dynpipe::{Pipeline, SendError, layers};

use crate::support::{FOREVER, config, schedule, stage};

#[test]
fn a_lone_item_comes_through() {
    for seed in 0..12 {
        let pipeline = stage(|n| n + 1).then(stage(|n| n * 2)).config(schedule(seed));
        let (mut sender, mut receiver) = pipeline.start().unwrap();
        for n in 0..20 {
            assert_eq!(receiver.try_recv().unwrap(), Poll::Pending);
            sender.send(n).unwrap();
            assert_eq!(receiver.recv_timeout(FOREVER).unwrap(), Poll::Ready(Some(2 * n + 2)));
        }
    }
}

#[test]
fn waits_can_be_bounded_and_lose_nothing() {
    let moment = Duration::from_millis(5);
    let pipeline = stage(|n| n).config(config().batch_items(2).ring_slots(1));
    let (mut sender, mut receiver) = pipeline.start().unwrap();
    assert_eq!(receiver.recv_timeout(moment).unwrap(), Poll::Pending);
    let refused = (0..100).find_map(|n| sender.send_timeout(n, moment).err());
    let Some(SendError::Full(sent)) = refused else { panic!("the links must fill") };
    sender.finish();
    let mut results = Vec::new();
    while receiver.recv_batch(&mut results).unwrap() > 0 {}
    assert_eq!(results, (0..sent).collect::<Vec<_>>());
    assert_eq!(receiver.recv().unwrap(), None);
}

#[test]
fn a_closed_pipeline_gives_the_items_back() {
    let (mut sender, receiver) = stage(|n| n).start().unwrap();
    drop(receiver);
    let mut items = vec![1, 2, 3];
    assert_eq!(sender.send_batch(&mut items), Err(SendError::Closed(())));
    assert_eq!((items, sender.try_send(4)), (vec![1, 2, 3], Err(SendError::Closed(4))));
}

#[test]
fn one_thread_drives_both_ends_of_the_narrowest_links() {
    let pipeline = stage(|n| n + 1).config(config().batch_items(1).ring_slots(1));
    assert_eq!(pipeline.drive(0..500, |results| results.sum::<u64>()).unwrap(), 125_250);
}

#[test]
fn an_item_that_gains_weight_on_the_way_takes_no_room_from_others() {
    let ((entered, has_entered), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let stuck = layers::map(move |_: Box<AtomicUsize>| {
        let _ = (entered.send(()), released.recv());
    });
    let pipeline = Pipeline::new(stuck).input_bytes(|weight| weight.fetch_add(100, Relaxed));
    let (mut sender, _receiver) = pipeline.config(config()).start().unwrap();
    sender.send(Box::default()).unwrap();
    has_entered.recv().unwrap();
    let taken = (0..10).filter(|_| sender.try_send(Box::default()).is_ok()).count();
    drop(release);
    assert_eq!(taken, 10);
}
