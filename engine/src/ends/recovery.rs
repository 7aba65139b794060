//! What a receiver does for checkpoints: it keeps the latest, and skips the results that come again.

use std::mem;
use std::sync::Arc;

use crate::model::batch::Batch;
use crate::model::readers::Hold;
use crate::model::saved::Checkpoint;
use crate::model::tally::Tally;

pub(crate) struct Recovery {
    /// For the senders, which note there where they end.
    pub(super) tally: Arc<Tally>,
    /// How many of the next results have been delivered before.
    repeated: u64,
    /// The latest that the receiver has read past, and how many there have been.
    pub(super) checkpoint: Option<Box<Checkpoint>>,
    checkpoints: u64,
    /// The last thing that the receiver has given is a checkpoint's mark.
    is_at_mark: bool,
}

impl Recovery {
    /// For a run that has not begun.
    pub(crate) fn new(tally: Arc<Tally>) -> Self {
        let repeated = tally.output.repeated();
        Self { tally, repeated, checkpoint: None, checkpoints: 0, is_at_mark: false }
    }

    /// Takes in a batch that has just come off the link.
    #[inline]
    pub(super) fn skip_repeated<T>(&mut self, batch: &mut Batch<T>) {
        if self.repeated > 0 {
            self.repeated -= batch.skip_items(self.repeated);
        }
    }

    pub(super) fn keep(&mut self, mut checkpoint: Checkpoint) {
        (self.checkpoints, self.is_at_mark) = (self.checkpoints + 1, true);
        checkpoint.source.readers = self.tally.readers.clone().map(|it| (it, self.checkpoints));
        self.checkpoint = Some(Box::new(checkpoint));
    }

    /// The caller asks for more, and so has dealt with any checkpoint.
    #[inline]
    pub(super) fn read_on(&mut self) {
        if mem::take(&mut self.is_at_mark) {
            self.tally.readers.iter().for_each(|readers| readers.end_hold(Hold::Off));
        }
    }
}

impl Drop for Recovery {
    fn drop(&mut self) {
        self.tally.readers.iter().for_each(|readers| readers.end_hold(Hold::ForGood));
    }
}
