//! A random chain with its input and schedule, and the output that the reference gives for it.

use std::time::Duration;

use dynpipe::{Config, Error, Mark, Migration, Pipeline, Stage, Token, Waiting};
use fastrand::Rng;

use crate::program::Packet;
use crate::stages::{Chain, Recipe, Restart};

/// Far more than any case needs: reaching it means a hang.
pub(crate) const FOREVER: Duration = Duration::from_secs(120);

/// The results and the marks, and the failure after them.
pub(crate) type Output = (Vec<Token<Packet>>, Option<Failure>);

#[derive(Debug, PartialEq)]
pub(crate) struct Failure {
    stage: Option<Stage>,
    lane: Option<usize>,
    message: String,
}

impl Failure {
    pub(crate) fn new(error: &Error, pipes_before: usize) -> Self {
        let stage = error.stage().map(|stage| match stage {
            Stage::Filter { pipe, number } => Stage::Filter { pipe: pipe + pipes_before, number },
            Stage::Generator { pipe } => Stage::Generator { pipe: pipe + pipes_before },
            other => other,
        });
        Self { stage, lane: error.lane(), message: error.fault().to_string() }
    }

    pub(crate) fn forget_filter_number(&mut self) {
        if let Some(Stage::Filter { number, .. }) = &mut self.stage {
            *number = 0;
        }
    }
}

pub(crate) struct Case {
    pub(crate) seed: u64,
    pub(crate) recipes: Vec<Recipe>,
    pub(crate) input: Vec<Token<Packet>>,
    pub(crate) workers: usize,
    pub(crate) config: Config,
}

impl Case {
    pub(crate) fn new(seed: u64, keyed: bool, with_marks: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let recipes: Vec<_> = (0..[1, 1, 2, 3][random.usize(..4)])
            .map(|_| Recipe::random(&mut random, keyed))
            .collect();
        let input = (0..random.i64(0..300)).map(|now| match random.u8(..) {
            0 if with_marks => Token::Mark(Mark::Round),
            1 if with_marks => Token::Mark(Mark::Channel(0)),
            2..24 if with_marks => Token::Mark(Mark::Watermark(now - random.i64(0..20))),
            _ => Token::Item(recipes[0].program.packet(random.u64(..))),
        });
        let input = input.collect();
        let migration = match random.u8(..8) {
            0 => Migration::Off,
            1 => Migration::Balanced,
            _ => Migration::Forced { seed },
        };
        let workers = match random.u8(..40) {
            0 => 64,
            1 | 2 => 16,
            _ => [1, 2, 2, 3, 8][random.usize(..5)],
        };
        let config = Config::new()
            .timeout(FOREVER)
            .workers(workers)
            .batch_items([1, 2, 7, 64, 1024][random.usize(..5)])
            .ring_slots([1, 1, 2, 16][random.usize(..4)])
            .waiting(if random.bool() { Waiting::Park } else { Waiting::Adaptive })
            .migration(migration);
        Self { seed, recipes, input, workers, config }
    }

    /// The same chain and input on another schedule.
    pub(crate) fn rescheduled(&self) -> Self {
        let other = Self::new(!self.seed, false, false);
        Self { seed: self.seed, recipes: self.recipes.clone(), input: self.input.clone(), ..other }
    }

    /// The chain, and a way to make it again after a cut.
    pub(crate) fn build(&self) -> (Chain, impl FnOnce() -> Chain) {
        let (stages, restarts): (Vec<_>, Vec<Restart>) =
            self.recipes.iter().map(|recipe| recipe.build()).unzip();
        (self.chain(stages), || self.chain(restarts.into_iter().map(|again| again()).collect()))
    }

    fn chain(&self, stages: Vec<Chain>) -> Chain {
        let chain = stages.into_iter().reduce(Pipeline::then);
        chain.expect("there is a stage").config(self.config.clone())
    }

    pub(crate) fn expected(&self) -> Output {
        self.expected_of([&self.input[..], &[Token::Mark(Mark::End)]].concat())
    }

    pub(crate) fn expected_of(&self, mut tokens: Vec<Token<Packet>>) -> Output {
        let (mut failure, mut index) = (None, 0);
        for recipe in &self.recipes {
            let (output, ending) = recipe.interpret(tokens);
            tokens = output;
            // A later pipe only saw what came before an earlier pipe's failure.
            failure = ending.err().map(|error| Failure::new(&error, index)).or(failure);
            index += recipe.pipes();
        }
        tokens.pop_if(|last| *last == Token::Mark(Mark::End));
        (tokens, failure)
    }

    #[track_caller]
    pub(crate) fn compare(&self, actual: &Output, expected: &Output) {
        let at = actual.0.iter().zip(&expected.0).take_while(|(a, b)| a == b).count();
        assert!(
            actual == expected,
            "seed {} differs at token {at}: {:?} and {:?}, not {:?} and {:?}, for {:?} with {:?}",
            self.seed,
            actual.0.get(at),
            actual.1,
            expected.0.get(at),
            expected.1,
            self.recipes.iter().map(|recipe| recipe.shape).collect::<Vec<_>>(),
            self.config,
        );
    }
}
