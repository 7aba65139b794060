//! The kinds of stage in a random chain, each with its reference and its way across a cut.

use dynpipe::{Cut, Error, Generator, Partition, Pipe, Pipeline, Token, layers, reference};
use fastrand::Rng;

use crate::program::{Mother, Packet, Program};

pub(crate) type Chain = Pipeline<'static, Packet, Packet>;

/// Makes a stage again from what a cut has left of it.
pub(crate) type Restart = Box<dyn FnOnce() -> Chain>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Pipe,
    ParMap,
    Partition { lanes: usize },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    pub(crate) program: Program,
    pub(crate) shape: Shape,
    /// How many filters each pipe starts with.
    given: u64,
}

impl Recipe {
    pub(crate) fn random(random: &mut Rng, keyed: bool) -> Self {
        let shape = match random.u8(..8) {
            0 | 1 => Shape::ParMap,
            2 => Shape::Partition { lanes: random.usize(1..=4) },
            3 => Shape::Partition { lanes: random.usize(1..=20) },
            _ => Shape::Pipe,
        };
        let (program, given) = (Program::random(random, keyed), random.u64(..3) * random.u64(..8));
        Self { program, shape, given }
    }

    pub(crate) fn build(self) -> (Chain, Restart) {
        match self.shape {
            Shape::Pipe => restartable(self.program.pipe(self.given)),
            Shape::ParMap => restartable(Pipe::new(self.par_map())),
            Shape::Partition { lanes } => {
                let mut cuts = Vec::new();
                let first = layers::partition(lanes, Packet::route, |lane| {
                    let mut pipe = self.lane(lane, lanes);
                    cuts.push(pipe.on_cut());
                    pipe
                });
                let again = move || layers::partition(lanes, Packet::route, |at| take(&cuts[at]));
                (first.into(), Box::new(move || again().into()))
            }
        }
    }

    pub(crate) fn interpret(
        self,
        input: Vec<Token<Packet>>,
    ) -> (Vec<Token<Packet>>, Result<(), Error>) {
        match self.shape {
            Shape::Pipe => reference::run_tokens(self.program.pipe(self.given), input),
            Shape::ParMap => reference::run_tokens(self.par_map(), input),
            Shape::Partition { lanes } => reference::run_partition(self.partition(lanes), input),
        }
    }

    fn par_map(self) -> impl Generator<Filter = layers::NoFilter<Packet, Packet>> {
        layers::try_par_map(move |packet| self.program.transform(packet))
    }

    fn partition(self, lanes: usize) -> Partition<'static, Mother> {
        layers::partition(lanes, Packet::route, |lane| self.lane(lane, lanes))
    }

    /// Neighbours differ from the start, so that a mix-up shows.
    fn lane(self, lane: usize, lanes: usize) -> Pipe<Mother> {
        self.program.shared_by(lanes).pipe(self.given / lanes as u64 + lane as u64 % 3)
    }
}

fn restartable<G: Generator + 'static>(mut pipe: Pipe<G>) -> (Chain, Restart)
where
    Chain: From<Pipe<G>>,
{
    let cut = pipe.on_cut();
    (pipe.into(), Box::new(move || take(&cut).into()))
}

fn take<G: Generator>(cut: &Cut<G>) -> Pipe<G> {
    cut.take().expect("the cut left a pipe")
}
