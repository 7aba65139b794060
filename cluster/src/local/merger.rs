//! The last stage on a host, where all that leaves it is put back in stream order.
//!
//! Two things bypass the user's pipe: the results of earlier hosts, which its filters must
//! not see, and the items that passed all of them. Each goes into a queue, and a beacon goes
//! down the pipe in its place. When the beacon arrives here, the merger takes one entry from that queue.

use std::sync::mpsc;

use dynpipe::layers::NoFilter;
use dynpipe::{Generator, Mark, OutOf, Outcome, Spawner, Step};

use super::{Message, Portable};

/// The most groups of earlier results in their queue. None is larger than a packet.
const MOST_RESULT_RUNS: usize = 32;

pub(super) type ResultSender<G> = mpsc::SyncSender<Vec<OutOf<G>>>;

pub(super) struct Merger<G: Portable> {
    results: mpsc::Receiver<Vec<OutOf<G>>>,
    /// Bounded by the engine, through the weight of its beacons.
    leaving: mpsc::Receiver<Message<G>>,
}

impl<G: Portable> Merger<G> {
    /// Also gives the sending ends of the two queues.
    pub(super) fn new() -> (Self, ResultSender<G>, mpsc::Sender<Message<G>>) {
        let (result_sender, results) = mpsc::sync_channel(MOST_RESULT_RUNS);
        let (leaving_sender, leaving) = mpsc::channel();
        (Self { results, leaving }, result_sender, leaving_sender)
    }
}

impl<G: Portable> Generator for Merger<G> {
    type Filter = NoFilter<OutOf<G>, Message<G>>;

    fn item(&mut self, result: OutOf<G>, cx: &mut Spawner<Self::Filter>) -> Outcome {
        cx.emit(Message::Result(result));
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
        let misused = |_| "a pipe that runs on several hosts cannot send beacons of its own";
        match mark {
            Mark::Beacon(0) => {
                let results = self.results.try_recv().map_err(misused)?;
                results.into_iter().for_each(|result| cx.emit(Message::Result(result)));
            }
            Mark::Beacon(_) => cx.emit(self.leaving.try_recv().map_err(misused)?),
            Mark::Channel(channel) => cx.emit(Message::Channel(channel)),
            Mark::Round => cx.emit(Message::Round),
            Mark::End => cx.emit(Message::End),
            _ => return Err(format!("{mark:?} cannot travel between hosts").into()),
        }
        Ok(Step::Next)
    }
}
