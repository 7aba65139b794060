//! What a receiver does for checkpoints: it counts the results, and skips those that come again.

use std::sync::Arc;

use crate::model::batch::{Batch, Event};
use crate::model::discard::discard;
use crate::model::saved::{Checkpoint, Outline};
use crate::model::tally::Tally;

pub(crate) struct Recovery {
    /// Of each pipe.
    outlines: Vec<Outline>,
    /// For the senders, which note there where they end.
    pub(super) tally: Arc<Tally>,
    /// The results that have come off the link, in this run and in those that it goes on from.
    received: u64,
    /// How many of the next have been delivered before.
    repeated: u64,
    /// The latest that the receiver has read past.
    pub(super) checkpoint: Option<Box<Checkpoint>>,
}

impl Recovery {
    pub(crate) fn new(
        outlines: Vec<Outline>,
        tally: Arc<Tally>,
        received: u64,
        repeated: u64,
    ) -> Self {
        Self { outlines, tally, received, repeated, checkpoint: None }
    }

    /// Takes in a batch that has just come off the link.
    #[inline]
    pub(super) fn count<T>(&mut self, batch: &mut Batch<T>) {
        for (before, event) in &mut batch.events {
            if let Event::Barrier(barrier) = event {
                barrier.checkpoint.results = self.received + (*before - batch.taken) as u64;
            }
        }
        self.received += batch.items.len() as u64;
        if self.repeated > 0 {
            self.skip(batch);
        }
    }

    #[cold]
    fn skip<T>(&mut self, batch: &mut Batch<T>) {
        let count = self.repeated.min(batch.items.len() as u64);
        self.repeated -= count;
        discard(batch.drain_items(count as usize));
        batch.events.iter_mut().for_each(|(before, _)| *before = batch.taken.max(*before));
    }

    pub(super) fn keep(&mut self, mut checkpoint: Checkpoint) {
        checkpoint
            .pipes
            .iter_mut()
            .zip(&self.outlines)
            .for_each(|(pipe, it)| pipe.outline = it.clone());
        self.checkpoint = Some(Box::new(checkpoint));
    }
}
