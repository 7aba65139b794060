//! The engine against the reference interpreter, over random programs and random schedules.

mod program;

use std::thread;
use std::time::{Duration, Instant};

use dynpipe::{
    Config, Error, Mark, Migration, Pipe, Pipeline, Sender, Stage, Token, Waiting, reference,
};
use fastrand::Rng;
use program::{Mother, Packet, Program};

type Chain = Pipeline<'static, Packet, Packet>;

/// The results, and the stage and the message of the error after them.
type Output = (Vec<Packet>, Option<(Option<Stage>, String)>);

struct Case {
    seed: u64,
    programs: Vec<(Program, u64)>,
    input: Vec<Token<Packet>>,
    config: Config,
}

impl Case {
    fn new(seed: u64, keyed: bool, with_marks: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let programs: Vec<_> = (0..[1, 1, 2, 3][random.usize(..4)])
            .map(|_| (Program::random(&mut random, keyed), random.u64(..3) * random.u64(..8)))
            .collect();
        let input = (0..random.usize(..300)).map(|_| match random.u8(..) {
            0 if with_marks => Token::Mark(Mark::Round),
            1 if with_marks => Token::Mark(Mark::Channel(0)),
            _ => Token::Item(programs[0].0.packet(random.u64(..))),
        });
        let input = input.collect();
        let migration = match random.u8(..8) {
            0 => Migration::Off,
            1 => Migration::Balanced,
            _ => Migration::Forced { seed },
        };
        let config = Config::new()
            .workers([1, 2, 2, 3, 8][random.usize(..5)])
            .batch_items([1, 2, 7, 64, 1024][random.usize(..5)])
            .ring_slots([1, 1, 2, 16][random.usize(..4)])
            .waiting(if random.bool() { Waiting::Park } else { Waiting::Adaptive })
            .migration(migration);
        Self { seed, programs, input, config }
    }

    fn pipes(&self) -> Vec<Pipe<Mother>> {
        self.programs.iter().map(|&(program, given)| program.pipe(given)).collect()
    }

    fn chain(&self, pipes: Vec<Pipe<Mother>>) -> Chain {
        let chain = pipes.into_iter().map(Pipeline::new).reduce(Pipeline::then);
        chain.expect("there is a pipe").config(self.config.clone())
    }

    fn expected(&self) -> Output {
        let mut tokens = self.input.clone();
        tokens.push(Token::Mark(Mark::End));
        let mut failure = None;
        for (index, pipe) in self.pipes().into_iter().enumerate() {
            let (output, ending) = reference::run_tokens(pipe, tokens);
            tokens = output;
            // A later pipe only saw what came before an earlier pipe's failure.
            failure = ending.err().map(|error| describe(&error, index)).or(failure);
        }
        (items(&tokens), failure)
    }

    fn check(&self, actual: &Output) {
        assert!(*actual == self.expected(), "seed {} differs with {:?}", self.seed, self.config);
    }

    fn push_and_pull(
        &self,
        chain: Chain,
        input: &[Token<Packet>],
        end: fn(Sender<Packet>),
    ) -> Output {
        let (mut sender, mut receiver) = chain.start().unwrap();
        let in_batches = self.seed.is_multiple_of(2);
        thread::scope(|scope| {
            scope.spawn(move || {
                for tokens in
                    input.chunk_by(|a, b| matches!((a, b), (Token::Item(_), Token::Item(_))))
                {
                    let _ = match tokens[0] {
                        Token::Mark(Mark::Channel(channel)) => sender.end_channel(channel),
                        Token::Mark(_) => sender.end_round(),
                        Token::Item(_) if in_batches => sender.send_batch(&mut items(tokens)),
                        Token::Item(_) => items(tokens)
                            .into_iter()
                            .try_for_each(|item| sender.send(item))
                            .or(Ok(())),
                    };
                }
                end(sender);
            });
            let mut results = Vec::new();
            let ending = receiver.iter().try_for_each(|result| result.map(|r| results.push(r)));
            (results, ending.err().map(|error| describe(&error, 0)))
        })
    }
}

fn items(tokens: &[Token<Packet>]) -> Vec<Packet> {
    let item =
        |token: &Token<Packet>| if let Token::Item(item) = token { Some(*item) } else { None };
    tokens.iter().filter_map(item).collect()
}

fn describe(error: &Error, pipes_before: usize) -> (Option<Stage>, String) {
    let stage = error.stage().map(|stage| match stage {
        Stage::Filter { pipe, number } => Stage::Filter { pipe: pipe + pipes_before, number },
        Stage::Generator { pipe } => Stage::Generator { pipe: pipe + pipes_before },
        other => other,
    });
    (stage, error.fault().to_string())
}

/// Gives the number of migrations.
fn check_source(seed: u64, keyed: bool) -> u64 {
    let case = Case::new(seed, keyed, false);
    let (mut results, mut control) = (Vec::new(), None);
    let consume = |all: &mut dynpipe::Results<'_, Packet>| {
        control = Some(all.control());
        results.extend(all);
    };
    let (chain, input) = (case.chain(case.pipes()), items(&case.input));
    let ending = if seed.is_multiple_of(3) {
        chain.drive(input, consume)
    } else {
        chain.run(input, consume)
    };
    case.check(&(results, ending.err().map(|error| describe(&error, 0))));
    control.unwrap().stats().migrations
}

fn check_sender(seed: u64, keyed: bool) {
    let case = Case::new(seed, keyed, true);
    case.check(&case.push_and_pull(case.chain(case.pipes()), &case.input, Sender::finish));
}

fn check_cut(seed: u64, keyed: bool) {
    let case = Case::new(seed, keyed, true);
    let (before, after) = case.input.split_at(Rng::with_seed(seed).usize(..=case.input.len()));
    let mut pipes = case.pipes();
    let cuts: Vec<_> = pipes.iter_mut().map(Pipe::on_cut).collect();
    let mut output = case.push_and_pull(case.chain(pipes), before, Sender::cut);
    if output.1.is_none() {
        let pipes = cuts.iter().map(|cut| cut.take().expect("the cut left a pipe")).collect();
        let (results, failure) = case.push_and_pull(case.chain(pipes), after, Sender::finish);
        output.0.extend(results);
        // Filters are numbered afresh after a cut, so only the message can be compared.
        let stage = case.expected().1.and_then(|(stage, _)| stage);
        output.1 = failure.map(|(_, message)| (stage, message));
    }
    case.check(&output);
}

#[test]
fn a_source_without_keys() {
    let migrations: u64 = (0..300).map(|seed| check_source(seed, false)).sum();
    assert!(migrations > 1000, "only {migrations} migrations were forced");
}

#[test]
fn a_source_with_keys() {
    let migrations: u64 = (1000..1300).map(|seed| check_source(seed, true)).sum();
    assert!(migrations > 1000, "only {migrations} migrations were forced");
}

#[test]
fn a_sender_with_marks() {
    (2000..2300).for_each(|seed| check_sender(seed, seed % 4 < 2));
}

#[test]
fn a_cut_and_a_restart_change_nothing() {
    (3000..3300).for_each(|seed| check_cut(seed, seed % 4 < 2));
}

#[test]
#[ignore = "runs for SOAK_SECONDS, ten minutes by default"]
fn soak() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(600, |text| text.parse().unwrap());
    let (began, mut seed, mut migrations) = (Instant::now(), 1_000_000, 0);
    while began.elapsed() < Duration::from_secs(seconds) {
        let keyed = seed % 4 < 2;
        migrations += check_source(seed, keyed);
        check_sender(seed, keyed);
        check_cut(seed, keyed);
        seed += 1;
    }
    println!(
        "{} cases; {migrations} migrations in the third that counts them",
        3 * (seed - 1_000_000)
    );
}
