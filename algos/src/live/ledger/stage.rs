//! The ledger as the first pipe.

use std::convert::Infallible;
use std::hash::Hash;
use std::marker::PhantomData;
use std::vec;

use dynpipe::{Context, Filter, Generator, Mark, Outcome, Spawner, Step};

use super::{LOOKAHEAD, Ledger};
use crate::live::Update;
use crate::live::chunk::{Chunk, Chunker};
use crate::live::shares::Job;

/// Names may own any amount of heap, unseen, so no batch counts as lighter than this.
const LEAST_BATCH_BYTES: usize = 8 << 10;

pub(in crate::live) struct LedgerStage<V, J: Job> {
    ledger: Ledger<V>,
    chunker: Chunker<J>,
    waiting: vec::IntoIter<Update<V>>,
}

/// The filter that is never spawned. Unlike the engine's, it knows what a chunk weighs.
pub(in crate::live) struct Unborn<V, J>(Infallible, PhantomData<(V, J)>);

impl<V: Send, J: Job> Filter for Unborn<V, J> {
    type Item = Vec<Update<V>>;
    type Out = Chunk<J>;

    fn item(&mut self, _: Self::Item, _: &mut Context<Self>) -> Outcome {
        match self.0 {}
    }

    fn item_bytes(batch: &Self::Item) -> usize {
        (batch.capacity() * size_of::<Update<V>>()).max(LEAST_BATCH_BYTES)
    }

    fn out_bytes(chunk: &Chunk<J>) -> usize {
        chunk.bytes()
    }
}

impl<V, J: Job> LedgerStage<V, J> {
    pub(in crate::live) fn new(ledger: Ledger<V>, job: J) -> Self {
        Self { ledger, chunker: Chunker::new(job), waiting: vec::IntoIter::default() }
    }
}

impl<V: Hash + Eq + Send, J: Job> Generator for LedgerStage<V, J> {
    type Filter = Unborn<V, J>;

    fn item(&mut self, batch: Vec<Update<V>>, cx: &mut Spawner<Self::Filter>) -> Outcome {
        self.waiting = batch.into_iter();
        self.resume(cx)
    }

    /// Changes are held back until a report needs them or a chunk is full, since no one can tell.
    fn resume(&mut self, cx: &mut Spawner<Self::Filter>) -> Outcome {
        for count in 0usize.. {
            if count.is_multiple_of(LOOKAHEAD) {
                self.ledger.look_ahead(self.waiting.as_slice());
            }
            let Some(update) = self.waiting.next() else { break };
            let is_due = self.ledger.apply(update, &mut self.chunker)?;
            if is_due || self.chunker.is_full() {
                cx.emit(self.chunker.cut(is_due.then(|| self.ledger.query())));
                if cx.is_full() {
                    return Ok(Step::More);
                }
            }
        }
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
        if mark == Mark::End {
            cx.emit(self.chunker.cut(Some(self.ledger.query())));
        }
        Ok(Step::Next)
    }
}
