//! How far a run has got, for its checkpoints and for the run that goes on from it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::batch::{Batch, Event};
use super::readers::Readers;
use super::saved::{Checkpoint, Outline, Position};

/// The results of one output, in this run and in those that it goes on from.
pub(crate) struct Count {
    results: AtomicU64,
    /// Those up to this count were delivered by an earlier run.
    delivered: u64,
}

impl Count {
    /// `repeated` more results than `start` have been delivered.
    pub(crate) fn new(start: u64, repeated: u64) -> Self {
        Self { results: start.into(), delivered: start + repeated }
    }

    #[inline]
    pub(crate) fn results(&self) -> u64 {
        self.results.load(Relaxed)
    }

    pub(crate) fn delivered(&self) -> u64 {
        self.delivered
    }

    /// How many of the next results have been delivered before.
    #[inline]
    pub(crate) fn repeated(&self) -> u64 {
        self.delivered.saturating_sub(self.results())
    }

    /// Only the output's link calls this, so it needs no read-modify-write.
    #[inline]
    pub(crate) fn add(&self, count: usize) {
        self.results.store(self.results() + count as u64, Relaxed);
    }
}

/// Whatever is read at a cut or a barrier was written before that was sent on, so the links order it.
pub(crate) struct Tally {
    /// Where each sender has ended.
    pub(crate) inputs: Box<[OnceLock<Position>]>,
    pub(crate) output: Count,
    pub(crate) sides: Vec<(Arc<str>, Count)>,
    /// Whether the caller has said where it goes on from, so that its outputs' counts are as given.
    pub(crate) is_resumed: bool,
    /// If it has side outputs, or an earlier version of its flow had.
    pub(crate) readers: Option<Arc<Readers>>,
    /// Of each pipe.
    pub(crate) outlines: Vec<Outline>,
    /// That of the flow, in a live switch.
    pub(crate) version: Option<u32>,
}

impl Tally {
    /// Counts a batch that is about to leave for the receiver, and completes its checkpoints. Those of
    /// upgrades are taken out and handed over, so they need not wait for the receiver to read.
    #[inline]
    pub(crate) fn take_in<T, R>(&self, batch: &mut Batch<T, R>) {
        let mut at = 0;
        while let Some((before, event)) = batch.events.get_mut(at) {
            at += 1;
            let Event::Barrier(barrier) = event else { continue };
            self.complete(&mut barrier.checkpoint, *before - batch.taken);
            if let Some(upgrade) = barrier.upgrade.take() {
                upgrade(std::mem::replace(&mut barrier.checkpoint, Checkpoint::empty(0)));
                at -= 1;
                batch.events.remove(at);
            }
        }
        self.output.add(batch.items.len());
    }

    fn complete(&self, checkpoint: &mut Checkpoint, results: usize) {
        checkpoint.results = self.output.results() + results as u64;
        checkpoint.source.version = self.version;
        for (pipe, outline) in checkpoint.pipes.iter_mut().zip(&self.outlines) {
            pipe.outline = outline.clone();
        }
    }

    /// Whether some output has yet to get past the results that an earlier run has delivered.
    pub(crate) fn is_replaying(&self) -> bool {
        self.sides.iter().map(|(_, count)| count).chain([&self.output]).any(|it| it.repeated() > 0)
    }

    /// Has a new run count on from here. Senders are told apart by their index.
    pub(crate) fn carry_into(&self, start: &mut Checkpoint) {
        start.results = self.output.results();
        start.sides =
            self.sides.iter().map(|(name, it)| (Arc::clone(name), it.results())).collect();
        for (start, end) in start.inputs.iter_mut().zip(&self.inputs) {
            end.get()
                .into_iter()
                .for_each(|end| (start.items, start.marks) = (end.items, end.marks));
        }
    }
}
