//! The kinds of stage in a random chain, each with its reference and its way across a cut.

use dynpipe::layers::{self, NoFilter};
use dynpipe::{Cut, Error, Generator, Partition, Pipe, Pipeline, Spawner, Step, Token, reference};
use fastrand::Rng;

use crate::keyed::Rules;
use crate::program::{Mother, Packet, Program};

pub(crate) type Chain = Pipeline<'static, Packet, Packet>;

/// Makes a stage again from what a cut has left of it.
pub(crate) type Restart = Box<dyn FnOnce() -> Chain>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Pipe,
    ParMap,
    Partition {
        lanes: usize,
    },
    /// The methods that have no state.
    Functions,
    /// A keyed layer between two function stages, and in a partition if it has lanes.
    Keyed {
        rules: Rules,
        lanes: Option<usize>,
    },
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
        let shape = match random.u8(..11) {
            0 | 1 => Shape::ParMap,
            2 => Shape::Partition { lanes: random.usize(1..=4) },
            3 => Shape::Partition { lanes: random.usize(1..=20) },
            4 => Shape::Functions,
            5 | 6 => Shape::Keyed {
                rules: Rules::random(random),
                lanes: random.bool().then(|| random.usize(1..9)),
            },
            _ => Shape::Pipe,
        };
        let (program, given) = (Program::random(random, keyed), random.u64(..3) * random.u64(..8));
        Self { program, shape, given }
    }

    /// How many pipes of a chain it is.
    pub(crate) fn pipes(self) -> usize {
        if let Shape::Keyed { .. } = self.shape { 3 } else { 1 }
    }

    pub(crate) fn build(self) -> (Chain, Restart) {
        match self.shape {
            Shape::Functions => (self.functions(), Box::new(move || self.functions())),
            Shape::Keyed { rules, lanes } => rules.build(lanes),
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
            Shape::Keyed { rules, lanes } => (rules.interpret(lanes, input), Ok(())),
            Shape::Functions => {
                let functions =
                    layers::generator(move |packet, cx: &mut Spawner<NoFilter<_, _>>| {
                        let copies = self.copies(self.program.transform(packet)?);
                        copies.filter(|copy| copy.value % 4 > 0).for_each(|copy| cx.emit(copy));
                        Ok(Step::Next)
                    });
                reference::run_tokens(functions, input)
            }
            Shape::Pipe => reference::run_tokens(self.program.pipe(self.given), input),
            Shape::ParMap => reference::run_tokens(self.par_map(), input),
            Shape::Partition { lanes } => reference::run_partition(self.partition(lanes), input),
        }
    }

    fn copies(self, packet: Packet) -> impl Iterator<Item = Packet> + Send {
        let count = [0, 1, 1, 1, 1, 1, 2, 5][packet.value as usize % 8];
        (0..count).map(move |copy| self.program.packet(packet.value ^ copy))
    }

    fn functions(self) -> Chain {
        dynpipe::input()
            .try_map(move |packet| self.program.transform(packet))
            .flat_map(move |packet| self.copies(packet))
            .filter(|copy| copy.value % 4 > 0)
            .into()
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

pub(crate) fn take<G: Generator>(cut: &Cut<G>) -> Pipe<G> {
    cut.take().expect("the cut left a pipe")
}
