//! The ledger as the first pipe.

use std::hash::Hash;
use std::marker::PhantomData;
use std::vec;

use dynpipe::checkpoint::Persist;
use dynpipe::layers::NoFilter;
use dynpipe::{Fault, Generator, Mark, Outcome, Spawner, Step};

use super::{ChangeSink, LOOKAHEAD, Ledger};
use crate::live::backlog::Backlog;
use crate::live::batch::Batch;
use crate::live::change::Change;
use crate::live::chunk::{Chunk, HeapSize};
use crate::live::chunker::Chunker;
use crate::live::{Label, Update};

/// It takes batches of the form `B`.
pub(in crate::live) struct LedgerStage<V, B> {
    ledger: Ledger<V>,
    chunker: Chunker,
    backlog: Backlog,
    /// After a restore, the edges that the second pipe has yet to get.
    restored: vec::IntoIter<Change>,
    waiting: Batch<V>,
    batches: PhantomData<fn(B)>,
}

impl<V, B> LedgerStage<V, B> {
    pub(in crate::live) fn new(ledger: Ledger<V>, chunker: Chunker) -> Self {
        let (restored, waiting) = (vec::IntoIter::default(), Vec::<Update<V>>::new().into());
        Self {
            ledger,
            chunker,
            backlog: Backlog::default(),
            restored,
            waiting,
            batches: PhantomData,
        }
    }
}

impl<V: Hash + Eq + Send, B: Into<Batch<V>> + HeapSize> LedgerStage<V, B> {
    /// Changes are held back until a report needs them or a chunk is full, since no one can tell.
    fn take_waiting(&mut self, cx: &mut Spawner<NoFilter<B, Chunk>>) -> Outcome {
        let Self { ledger, chunker, backlog, restored, waiting, .. } = self;
        let mut taken = 0usize;
        loop {
            let is_due = if let Some(change) = restored.next() {
                chunker.change(change);
                false
            } else if let Some(is_due) = ledger.tick(chunker)? {
                is_due
            } else {
                if taken.is_multiple_of(LOOKAHEAD) {
                    ledger.look_ahead(waiting.updates());
                }
                taken += 1;
                let Some(entry) = waiting.next() else { return Ok(Step::Next) };
                ledger.take(entry, chunker)?
            };
            let is_flush = backlog.step(is_due, ledger.edge_count());
            if is_due || is_flush || chunker.is_full() {
                cx.emit(Chunk { is_flush, ..chunker.cut(is_due.then(|| ledger.report())) });
                if cx.is_full() {
                    return Ok(Step::More);
                }
            }
        }
    }
}

impl<V: Hash + Eq + Send, B: Into<Batch<V>> + HeapSize> Generator for LedgerStage<V, B> {
    type Filter = NoFilter<B, Chunk>;

    fn item(&mut self, batch: B, cx: &mut Spawner<Self::Filter>) -> Outcome {
        self.waiting = batch.into();
        self.ledger.declare(&mut self.waiting);
        self.resume(cx)
    }

    fn resume(&mut self, cx: &mut Spawner<Self::Filter>) -> Outcome {
        let outcome = self.take_waiting(cx);
        let may_pause = matches!(outcome, Ok(Step::Next)) && !self.waiting.is_followed;
        if (may_pause || outcome.is_err()) && self.backlog.clear() {
            cx.emit(Chunk { is_flush: true, ..self.chunker.cut(None) });
        }
        outcome
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
        if mark != Mark::End {
            return Ok(Step::Next);
        }
        self.waiting = Vec::from_iter(self.ledger.end().then_some(Update::Report)).into();
        self.resume(cx)
    }
}

impl Persist for LedgerStage<Label, Batch<Label>> {
    fn save(&self, out: &mut Vec<u8>) -> Result<(), Fault> {
        self.ledger.save(out)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Fault> {
        self.ledger.restore(saved).map(|changes| self.restored = changes.into_iter())
    }
}
