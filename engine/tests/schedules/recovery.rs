//! Several producers against the reference, and runs that are restored against unbroken ones.

use std::thread;

use dynpipe::checkpoint::{Checkpoint, Program};
use dynpipe::{Mark, Producers, Receiver, Token, reference};
use fastrand::Rng;

use crate::case::{Case, Failure, Output};
use crate::host::{self, Host};
use crate::program::Packet;

type Input = Vec<Token<Packet>>;

/// Each checkpoint, with the number of tokens that came out before it.
type Checkpoints = Vec<(usize, Checkpoint)>;

/// Runs with a thread for each input. A single input gets a plain sender.
fn run(case: &Case, inputs: &[Input], start: Option<Checkpoint>) -> (Output, Checkpoints) {
    let host = if case.seed.is_multiple_of(5) { Host::pool(case) } else { Host::OwnThreads };
    let chain = start.into_iter().fold(host.place(case.build().0), |chain, it| chain.restore(it));
    let (senders, receiver) = match inputs.len() {
        1 => chain.start().map(|(sender, receiver)| (vec![sender], receiver)).unwrap(),
        count => chain.start_many(Producers::by_time(count, Packet::time)).unwrap(),
    };
    thread::scope(|scope| {
        for (mut sender, input) in senders.into_iter().zip(inputs) {
            scope.spawn(move || {
                host::send(&mut sender, input, case.seed.is_multiple_of(2));
                sender.finish();
            });
        }
        receive(receiver)
    })
}

fn receive(mut receiver: Receiver<Packet>) -> (Output, Checkpoints) {
    let (mut tokens, mut checkpoints) = (Vec::new(), Vec::new());
    loop {
        match receiver.recv_token() {
            Ok(Some(Token::Mark(Mark::Checkpoint))) => {
                checkpoints.push((tokens.len(), receiver.take_checkpoint().unwrap()));
            }
            Ok(Some(token)) => tokens.push(token),
            ending => return ((tokens, ending.err().map(|it| Failure::new(&it, 0))), checkpoints),
        }
    }
}

/// Checks a run that takes checkpoints, and then a run from each. Gives their number.
pub(crate) fn check(case: &Case, producers: usize) -> usize {
    let (mut random, mut inputs) = (Rng::with_seed(case.seed), vec![Vec::new(); producers]);
    case.input.iter().for_each(|token| inputs[random.usize(..producers)].push(token.clone()));
    let mut expected = match producers {
        1 => case.expected(),
        _ => case.expected_of(reference::merge_by_time(inputs.clone(), Packet::time)),
    };
    let with_checkpoints = |inputs: &[Input], random: &mut Rng| {
        let mut inputs = inputs.to_vec();
        let input = &mut inputs[random.usize(..producers)];
        (0..2).for_each(|_| {
            input.insert(random.usize(..=input.len()), Token::Mark(Mark::Checkpoint))
        });
        inputs
    };
    let (output, mut checkpoints) = run(case, &with_checkpoints(&inputs, &mut random), None);
    case.compare(&output, &expected);

    // Filters are numbered afresh after a restore.
    expected.1.iter_mut().for_each(Failure::forget_filter_number);
    let (other, program, mut restores) = (case.rescheduled(), Program::new("test", 1), 0);
    while let Some((before, checkpoint)) = checkpoints.pop().filter(|_| restores < 3) {
        let results = expected.0[..before].iter().filter(|token| matches!(token, Token::Item(_)));
        assert_eq!(checkpoint.results(), results.count() as u64, "seed {}", case.seed);
        let rest = inputs.iter().zip(checkpoint.inputs());
        let rest: Vec<_> =
            rest.map(|(input, at)| input[(at.items + at.marks) as usize..].to_vec()).collect();
        let stored = Checkpoint::from_bytes(&checkpoint.to_bytes(&program), &program).unwrap();

        let ((tokens, mut failure), mut later) =
            run(&other, &with_checkpoints(&rest, &mut random), Some(stored));
        failure.iter_mut().for_each(Failure::forget_filter_number);
        other.compare(&([&expected.0[..before], &tokens].concat(), failure), &expected);
        // Once, go on from a checkpoint that a restored run has taken.
        checkpoints
            .extend(later.pop().filter(|_| restores == 0).map(|(more, it)| (before + more, it)));
        restores += 1;
    }
    restores
}

#[test]
fn a_run_from_any_checkpoint_ends_as_an_unbroken_one() {
    let restores: usize =
        (5000..5120).map(|seed| check(&Case::new(seed, seed % 4 < 2, true), 1)).sum();
    assert!(restores > 200, "only {restores} runs were restored");
}

#[test]
fn producers_merge_by_time_as_the_reference_does_across_checkpoints() {
    for seed in 6000..6100 {
        check(&Case::new(seed, seed % 4 < 2, true), 2 + seed as usize % 3);
    }
}
