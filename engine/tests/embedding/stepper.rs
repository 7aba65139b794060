//! Runs without threads: on the calling thread, and under a stepper.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::thread;

use dynpipe::{ErrorKind, Pipeline, Progress, SendError, Stepper};

use crate::support::{Counter, Ledger, config, keyed_stage, par_stage, stage};

/// Adds three, in stages of every kind, which panic on any thread but this one.
fn homebound() -> Pipeline<'static, u64, u64> {
    let home = thread::current().id();
    let add = move |n| {
        assert_eq!(thread::current().id(), home);
        n + 1
    };
    stage(add).then(par_stage(add)).then(keyed_stage(4, add))
}

fn settle(stepper: &mut Stepper<'_>) -> Progress {
    let mut steps = std::iter::repeat_with(|| stepper.step());
    steps.find(|&progress| progress != Progress::Worked).expect("the steps are endless")
}

#[test]
fn the_calling_thread_does_all_the_work() {
    let tight = || homebound().config(config().workers(4).batch_items(4).ring_slots(1));
    assert!(tight().on_calling_thread().run(0..2000, |all| all.eq(3..2003)).unwrap());
    assert!(tight().on_calling_thread().drive(0..2000, |all| all.eq(3..2003)).unwrap());
    assert_eq!(tight().on_calling_thread().drive(0.., |all| all.nth(9)).unwrap(), Some(12));
}

#[test]
fn the_calling_thread_cannot_serve_a_sender_and_a_receiver() {
    assert_eq!(homebound().on_calling_thread().start().unwrap_err().kind(), ErrorKind::Setup);
    let ending = homebound().on_calling_thread().scope(|_, _| ());
    assert_eq!(ending.unwrap_err().kind(), ErrorKind::Setup);
}

#[test]
fn a_run_moves_only_when_it_is_stepped() {
    let (mut sender, mut receiver, mut stepper) = homebound().stepper().unwrap();
    for n in 0..20 {
        sender.try_send(n).unwrap();
        assert_eq!(receiver.try_recv().unwrap(), Poll::Pending);
        assert_eq!(settle(&mut stepper), Progress::Idle);
        assert_eq!(receiver.try_recv().unwrap(), Poll::Ready(Some(n + 3)));
    }
    sender.finish();
    assert_eq!(settle(&mut stepper), Progress::Done);
    assert_eq!(receiver.recv().unwrap(), None);
}

#[test]
fn a_blocking_recv_on_the_stepping_thread_is_an_error() {
    let (_sender, mut receiver, _stepper) = homebound().stepper().unwrap();
    assert_eq!(receiver.recv().unwrap_err().kind(), ErrorKind::Setup);
}

#[test]
fn a_send_on_the_stepping_thread_gives_full_and_the_run_goes_on() {
    let (mut sender, mut receiver, mut stepper) = homebound().stepper().unwrap();
    let refusal = (0..1_000_000).find_map(|n| sender.send(n).err());
    assert!(matches!(refusal, Some(SendError::Full(_))), "{refusal:?}");
    assert_eq!(sender.send_batch(&mut vec![0]), Err(SendError::Full(())));
    settle(&mut stepper);
    assert_eq!(receiver.try_recv().unwrap(), Poll::Ready(Some(3)));
}

#[test]
fn a_send_from_another_thread_wakes_the_task() {
    let (mut sender, mut receiver, mut stepper) = homebound().stepper().unwrap();
    let wakes = Arc::new(Counter::default());
    let waker = Waker::from(Arc::clone(&wakes));
    for n in 0..5 {
        while stepper.poll_step(&mut Context::from_waker(&waker)) == Progress::Worked {}
        let before = wakes.get();
        thread::scope(|scope| scope.spawn(|| sender.send(n)).join()).unwrap().unwrap();
        assert!(wakes.get() > before, "item {n} woke nobody");
        settle(&mut stepper);
        assert_eq!(receiver.try_recv().unwrap(), Poll::Ready(Some(n + 3)));
    }
}

#[test]
fn dropping_the_stepper_cancels_the_run() {
    for is_stepped in [false, true] {
        let ledger = Ledger::default();
        let entry = ledger.entry();
        let holder = stage(move |n| {
            let _held = &entry;
            n
        });
        let (sender, mut receiver, mut stepper) = holder.then(homebound()).stepper().unwrap();
        if is_stepped {
            settle(&mut stepper);
        }
        drop(stepper);
        ledger.assert_clear(is_stepped);
        assert!(sender.is_closed());
        assert_eq!(receiver.recv().unwrap_err().kind(), ErrorKind::Cancelled);
    }
}
