//! Runs that are cancelled, abandoned or out of time.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use dynpipe::{Config, ErrorKind, Pipeline, Receiver, SendError, Sender};
use fastrand::Rng;

use crate::probe::{Parcel, Probe, Trap};
use crate::support::{Ledger, config, eventually, schedule, stage};

fn probes<'a>(config: Config, ledger: &Ledger) -> Pipeline<'a, Parcel, Parcel> {
    let probe = || Probe::new(Trap::NONE, ledger);
    Pipeline::new(probe()).then(probe()).config(ledger.watch(config))
}

/// Sends up to `count` items, and tells whether the pipeline took them all.
fn send(sender: &mut Sender<Parcel>, count: u64, ledger: &Ledger) -> bool {
    (0..count).all(|value| match sender.send(Parcel::new(value, Trap::NONE, ledger)) {
        Err(SendError::Full(_)) => panic!("`send` waits for room"),
        sent => sent.is_ok(),
    })
}

/// Checks that the results from `next` on come without a gap, and gives the error after them.
fn read_to_error(mut receiver: Receiver<Parcel>, next: u64) -> dynpipe::Error {
    for expected in next.. {
        match receiver.recv() {
            Ok(parcel) => assert_eq!(parcel.map(Parcel::open), Some(expected)),
            Err(error) => return error,
        }
    }
    unreachable!()
}

#[test]
fn cancelling_at_a_random_point() {
    for seed in 0..60 {
        let (ledger, point) = (Ledger::default(), Rng::with_seed(seed).u64(..200));
        let (mut sender, mut receiver) = probes(schedule(seed), &ledger).start().unwrap();
        thread::scope(|scope| {
            let sending = scope.spawn(|| send(&mut sender, u64::MAX, &ledger));
            assert_eq!(receiver.iter().take(point as usize).flatten().count() as u64, point);
            receiver.control().cancel();
            assert_eq!(read_to_error(receiver, point).kind(), ErrorKind::Cancelled);
            assert!(!sending.join().unwrap());
        });
        drop(sender);
        ledger.assert_clear(seed);
    }
}

#[test]
fn dropping_the_sender_is_never_success() {
    for seed in 100..140 {
        let ledger = Ledger::default();
        let (mut sender, receiver) = probes(schedule(seed), &ledger).start().unwrap();
        thread::scope(|scope| {
            let reading = scope.spawn(|| read_to_error(receiver, 0));
            assert!(send(&mut sender, Rng::with_seed(seed).u64(..200), &ledger));
            drop(sender);
            let error = reading.join().unwrap();
            assert_eq!(error.kind(), ErrorKind::Cancelled);
            assert_eq!(error.to_string(), "the sender was dropped before it finished");
        });
        ledger.assert_clear(seed);
    }
}

#[test]
fn dropping_the_receiver_frees_a_blocked_sender() {
    for seed in 200..240 {
        let ledger = Ledger::default();
        let (mut sender, mut receiver) = probes(schedule(seed), &ledger).start().unwrap();
        thread::scope(|scope| {
            let sending = scope.spawn(|| send(&mut sender, u64::MAX, &ledger));
            receiver.iter().take(Rng::with_seed(seed).usize(..200)).for_each(drop);
            drop(receiver);
            assert!(!sending.join().unwrap());
        });
        assert_eq!(sender.end_round(), Err(SendError::Closed(())));
        drop(sender);
        ledger.assert_clear(seed);
    }
}

#[test]
fn a_consumer_may_stop_early() {
    for seed in 300..330 {
        let (ledger, point) = (Ledger::default(), Rng::with_seed(seed).usize(..200));
        let source = (0..).map(|value| Parcel::new(value, Trap::NONE, &ledger));
        let found = probes(schedule(seed), &ledger).run(source, |results| results.nth(point));
        assert_eq!(found.unwrap().map(Parcel::open), Some(point as u64));
        ledger.assert_clear(seed);
    }
}

#[test]
fn a_run_times_out_whether_idle_busy_or_stalled() {
    for seed in 400..406 {
        let ledger = Ledger::default();
        let start = || probes(schedule(seed).timeout(Duration::from_millis(10)), &ledger).start();

        let (idle, receiver) = start().unwrap();
        assert_eq!(read_to_error(receiver, 0).kind(), ErrorKind::TimedOut);

        let (mut stalled, receiver) = start().unwrap();
        assert!(!send(&mut stalled, u64::MAX, &ledger));
        assert_eq!(read_to_error(receiver, 0).kind(), ErrorKind::TimedOut);

        let (unattended, receiver) = start().unwrap();
        eventually("the workers time out", || unattended.is_closed());
        assert_eq!(read_to_error(receiver, 0).kind(), ErrorKind::TimedOut);

        let busy = stage(|n| n).config(schedule(seed).timeout(Duration::from_millis(10)));
        assert_eq!(
            busy.run(0.., |results| results.count()).unwrap_err().kind(),
            ErrorKind::TimedOut
        );

        drop((idle, stalled, unattended));
        ledger.assert_clear(seed);
    }
}

#[test]
fn a_timeout_does_not_wait_for_the_only_worker() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let stuck = stage(move |n| released.recv_timeout(crate::support::FOREVER).map_or(n, |()| n));
    let config = config().workers(1).timeout(Duration::from_millis(50));
    let (mut sender, mut receiver) = stuck.config(config).start().unwrap();
    let _ = sender.send(1);
    assert_eq!(receiver.recv().unwrap_err().kind(), ErrorKind::TimedOut);
    drop(release);
}

#[test]
fn a_cancel_is_seen_in_the_middle_of_a_batch() {
    let (control, calls) = (std::sync::OnceLock::<dynpipe::Control>::new(), AtomicU64::new(0));
    let cancels = stage(|n| {
        if calls.fetch_add(1, Relaxed) == 10_100 {
            control.wait().cancel();
        }
        n
    });
    let ending = cancels.run(0.., |results| {
        control.set(results.control()).unwrap();
        results.count()
    });
    assert_eq!((ending.unwrap_err().kind(), calls.into_inner()), (ErrorKind::Cancelled, 10_101));
}
