//! The keyed layers as stages of a random chain. The reference runs them as a filter for each key.

use std::num::NonZeroU64;

use dynpipe::layers::{self, Keyed, OpenWindows, Windowed, Windows};
use dynpipe::{Pipe, Pipeline, Token, reference};
use fastrand::Rng;

use crate::program::Packet;
use crate::stages::{Chain, Restart, take};

type Pair = (u8, Packet);
/// All three layers are given the types of windows, so that they are compiled once.
type Layer = Keyed<'static, u8, Packet, OpenWindows<u64>, Windowed<u8, Packet, u64>>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rules {
    Plain,
    Expiring { after: i64 },
    Windows(Windows),
}

fn absorb(memory: &mut u64, packet: &Packet) {
    *memory = Rng::with_seed(*memory ^ packet.value).u64(..);
}

fn pair(packet: Packet) -> Pair {
    (packet.route() as u8 % 32, packet)
}

fn lane_key((key, _): &Pair) -> u64 {
    (*key).into()
}

fn flatten(result: Windowed<u8, Packet, u64>) -> Packet {
    match result {
        Windowed::Closed { key, time, value } => Packet::of(dynpipe::key(&(key, time, value))),
        Windowed::Late(_, packet) => packet,
    }
}

impl Rules {
    pub(crate) fn random(random: &mut Rng) -> Self {
        let [length, step] = [60, 30].map(|most| NonZeroU64::new(random.u64(5..most)).unwrap());
        let windows = Windows::sliding(length, step).offset(random.i64(-50..50));
        [Self::Plain, Self::Expiring { after: random.i64(-3..80) }, Self::Windows(windows)]
            [random.usize(..3)]
    }

    /// Lanes differ, so that a mix-up shows.
    fn pipe(self, lane: usize) -> Pipe<Layer> {
        let start = OpenWindows::from([(0, lane as u64)]);
        let step = |key: &u8, state: &mut OpenWindows<u64>, packet: Packet| {
            absorb(&mut state[0].1, &packet);
            state[0].0 = packet.time();
            let (key, value) = (*key, state[0].1);
            let count = [0, 1, 1, 1, 1, 1, 1, 4][value as usize % 8];
            (0..count).map(move |nth| Windowed::Closed { key, time: 0..nth, value })
        };
        let last = |key: &u8, state: &mut OpenWindows<u64>| {
            Some(Windowed::Closed { key: *key, time: 1..1, value: state[0].1 })
        };
        Pipe::new(match self {
            Self::Plain => layers::keyed(start, step),
            Self::Expiring { after } => {
                layers::keyed_expiring(start, step, move |state| state[0].0 + after, last)
            }
            Self::Windows(windows) => layers::windows(windows, Packet::time, lane as u64, absorb),
        })
        .persistent()
    }

    pub(crate) fn build(self, lanes: Option<usize>) -> (Chain, Restart) {
        let mut pipes = Vec::from_iter((0..lanes.unwrap_or(1)).map(|lane| self.pipe(lane)));
        let cuts = Vec::from_iter(pipes.iter_mut().map(Pipe::on_cut));
        let chain = move |pipes: Vec<Pipe<Layer>>| {
            let mut pipes = pipes.into_iter();
            let keyed: Pipeline<_, _> = match lanes {
                Some(lanes) => layers::partition(lanes, lane_key, |_| pipes.next().unwrap()).into(),
                None => pipes.next().unwrap().into(),
            };
            Chain::from(dynpipe::input().map(pair).then(keyed).map(flatten))
        };
        (chain(pipes), Box::new(move || chain(cuts.iter().map(take).collect())))
    }

    pub(crate) fn interpret(
        self,
        lanes: Option<usize>,
        input: Vec<Token<Packet>>,
    ) -> Vec<Token<Packet>> {
        let pairs = reference::run_tokens(layers::map(pair), input).0;
        let (results, ending) = match lanes {
            Some(lanes) => reference::run_partition(
                layers::partition(lanes, lane_key, |at| self.pipe(at)),
                pairs,
            ),
            None => reference::run_tokens(self.pipe(0), pairs),
        };
        ending.unwrap();
        reference::run_tokens(layers::map(flatten), results).0
    }
}
