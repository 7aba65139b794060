//! The last stage on a host, where all that leaves it is put back in stream order.
//!
//! Two things travel beside the user's pipe: the results of earlier hosts, which its filters must
//! not see, and the items that passed all of them. A beacon in the pipe holds the place of each.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::mpsc;

use dynpipe::{Context, Filter, Generator, Mark, OutOf, Outcome, Spawner, Step};

use super::{Portable, Token};

/// The most runs of earlier results beside the pipe. None is larger than a parcel.
const MOST_RESULT_RUNS: usize = 32;

pub(super) type ResultLane<G> = mpsc::SyncSender<Vec<OutOf<G>>>;

pub(super) struct Border<G: Portable> {
    results: mpsc::Receiver<Vec<OutOf<G>>>,
    /// Bounded by the engine, through the weight of its beacons.
    leaving: mpsc::Receiver<Token<G>>,
}

impl<G: Portable> Border<G> {
    /// Also gives the two lanes beside the pipe.
    pub(super) fn new() -> (Self, ResultLane<G>, mpsc::Sender<Token<G>>) {
        let (result_lane, results) = mpsc::sync_channel(MOST_RESULT_RUNS);
        let (leaving_lane, leaving) = mpsc::channel();
        (Self { results, leaving }, result_lane, leaving_lane)
    }
}

impl<G: Portable> Generator for Border<G> {
    type Filter = Scales<G>;

    fn item(&mut self, result: OutOf<G>, cx: &mut Spawner<Scales<G>>) -> Outcome {
        cx.emit(Token::Result(result));
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Scales<G>>) -> Outcome {
        let misused = |_| "a pipe that runs on several hosts cannot send beacons of its own";
        match mark {
            Mark::Beacon(0) => {
                let results = self.results.try_recv().map_err(misused)?;
                results.into_iter().for_each(|result| cx.emit(Token::Result(result)));
            }
            Mark::Beacon(_) => cx.emit(self.leaving.try_recv().map_err(misused)?),
            Mark::Channel(channel) => cx.emit(Token::Channel(channel)),
            Mark::Round => cx.emit(Token::Round),
            Mark::End => cx.emit(Token::End),
            _ => return Err(format!("{mark:?} cannot travel between hosts").into()),
        }
        Ok(Step::Next)
    }
}

/// A filter that is never spawned, and only tells the engine what the border's values weigh.
pub(super) struct Scales<G>(Infallible, PhantomData<fn(G)>);

impl<G: Portable> Filter for Scales<G> {
    type Item = OutOf<G>;
    type Out = Token<G>;

    fn item(&mut self, _: OutOf<G>, _: &mut Context<Self>) -> Outcome {
        match self.0 {}
    }

    fn item_bytes(result: &OutOf<G>) -> usize {
        G::Filter::out_bytes(result)
    }

    fn out_bytes(token: &Token<G>) -> usize {
        token.heap_bytes()
    }
}
