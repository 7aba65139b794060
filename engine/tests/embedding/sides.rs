//! Side outputs: their order, their limits, and their part in checkpoints.

use std::thread;
use std::time::Duration;

use dynpipe::checkpoint::{Checkpoint, Program};
use dynpipe::{Branch, ErrorKind, Mark, Pipeline, Progress, SideOutput, Token};

use crate::support::{boom, config, schedule};

fn evens() -> (Pipeline<'static, u32, u32>, SideOutput<u32>) {
    let (even, odd) = dynpipe::input::<u32>().divert(|n| if n % 2 == 0 { Ok(n) } else { Err(n) });
    (even.config(config()).into(), odd.named("odd"))
}

fn all<T>(output: &mut SideOutput<T>) -> Vec<T> {
    output.iter().map(Result::unwrap).collect()
}

#[test]
fn a_slow_one_holds_up_the_input_within_its_capacity() {
    let (pipeline, odd) = evens();
    let mut odd = odd.capacity(10);
    let narrow = pipeline.config(config().batch_items(4).ring_slots(2));
    let (mut sender, mut receiver, mut stepper) = narrow.stepper().unwrap();
    let mut sent = 0;
    while sender.try_send(1).is_ok() {
        sent += 1;
        while stepper.step() == Progress::Worked {}
        assert!(sent < 200, "nothing holds it up");
    }
    assert!(sent >= 10);
    sender.finish();
    for _ in 0..sent {
        while odd.recv_timeout(Duration::ZERO).unwrap().is_pending() {
            stepper.step();
        }
    }
    while stepper.step() == Progress::Worked {}
    assert_eq!((odd.recv().unwrap(), receiver.recv().unwrap()), (None, None));
}

#[test]
fn under_collect_it_can_be_read_afterwards_whatever_its_capacity() {
    let (pipeline, odd) = evens();
    let mut odd = odd.capacity(1);
    assert_eq!(pipeline.collect::<Vec<_>>(0..100_000).unwrap().len(), 50_000);
    assert_eq!(all(&mut odd), Vec::from_iter((1..100_000).step_by(2)));
}

#[test]
fn one_that_is_dropped_lets_the_run_go_on_and_spoils_checkpoints_only_if_it_was_read() {
    for (seed, is_read) in (0..20).zip([false, true].into_iter().cycle()) {
        let (pipeline, odd) = evens();
        let mut odd = odd.capacity(1);
        let (mut sender, mut receiver) = pipeline.config(schedule(seed)).start().unwrap();
        let feeding = thread::spawn(move || {
            sender.send_batch(&mut (1..5000).collect()).unwrap();
            sender.checkpoint([]).unwrap();
            sender.finish();
        });
        is_read.then(|| odd.recv());
        drop(odd);
        assert_eq!(receiver.iter().map(Result::unwrap).count(), 2499);
        feeding.join().unwrap();
        let waited = receiver.take_checkpoint().unwrap().wait();
        assert_eq!(waited.is_err_and(|error| error.to_string().contains("`odd`")), is_read);
    }
}

#[test]
fn it_gets_what_came_before_a_failure_and_then_the_error() {
    for seed in 0..20 {
        let (pipeline, mut copies) =
            dynpipe::input().map(|n| if n == 700 { boom() } else { n }).tee();
        assert!(pipeline.config(schedule(seed)).collect::<Vec<_>>(0..1000).is_err());
        let mut received = Vec::from_iter(copies.iter());
        assert_eq!(received.pop().unwrap().unwrap_err().kind(), ErrorKind::Panicked);
        assert!(received.into_iter().flatten().eq(0..700), "seed {seed}");
    }
}

#[test]
fn nobody_waits_for_one_whose_run_is_cancelled_or_never_starts() {
    let (pipeline, mut odd) = evens();
    let reader = thread::spawn(move || odd.recv());
    drop(pipeline);
    assert_eq!(reader.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);

    let (pipeline, mut odd) = evens();
    let (sender, _receiver) = pipeline.start().unwrap();
    let reader = thread::spawn(move || odd.recv());
    drop(sender);
    assert_eq!(reader.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
}

fn saved_after_five() -> Checkpoint {
    let (pipeline, mut odd) = evens();
    let (mut sender, mut receiver) = pipeline.start().unwrap();
    sender.send_batch(&mut (1..=5).collect()).unwrap();
    sender.checkpoint([]).unwrap();
    sender.finish();
    let tokens = Vec::from_iter(std::iter::from_fn(|| odd.recv_token().unwrap()));
    assert_eq!(
        tokens,
        [Token::Item(1), Token::Item(3), Token::Item(5), Token::Mark(Mark::Checkpoint)]
    );
    assert_eq!(receiver.iter().count(), 2);
    let program = Program::new("evens", 1);
    Checkpoint::from_bytes(&receiver.take_checkpoint().unwrap().to_bytes(&program), &program)
        .unwrap()
}

#[test]
fn each_has_its_own_count_and_skips_what_it_has_delivered() {
    let saved = saved_after_five();
    assert_eq!((saved.results(), saved.side_results("odd")), (2, Some(3)));
    let (pipeline, odd) = evens();
    let mut odd = odd.resume(5);
    assert_eq!(pipeline.resume(saved, 3).collect::<Vec<_>>(6..14).unwrap(), [8, 10, 12]);
    assert_eq!(all(&mut odd), [11, 13]);
}

#[test]
fn a_resume_that_would_repeat_or_lose_its_results_is_refused() {
    for delivered in [None, Some(2)] {
        let (pipeline, mut odd) = evens();
        if let Some(delivered) = delivered {
            odd = odd.resume(delivered);
        }
        let error = pipeline.resume(saved_after_five(), 2).start().unwrap_err();
        assert!(error.to_string().contains("`odd`") && odd.recv().is_err(), "{error}");
    }
}

#[test]
fn two_may_not_have_one_name() {
    let (branch, _copies) = Branch::<u32>::new("copies");
    let twice = dynpipe::input().tee_to(branch.clone()).tee_to(branch);
    assert_eq!(twice.start().unwrap_err().kind(), ErrorKind::Setup);
}
