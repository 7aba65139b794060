//! Saving a shard a piece at a time, while it goes on working.
//!
//! At a barrier the shard only notes that it *owes* its keys. It then saves them in order, a few at a
//! time. A slot that is about to change before its turn is saved first, so the checkpoint holds every
//! key as it was at the barrier.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Weak};

use crate::error::{Error, Failure, PipeLabel};
use crate::model::codec::{Codec, SavedBytes};
use crate::model::saved::InFlight;
use crate::model::saved_keys::{Promise, ShardKeys};
use crate::model::step::Fault;
use crate::table::{Entry, KeyTable};

/// What a checkpoint does about a shard.
pub(crate) enum Saving<K, S> {
    Unknown,
    Stateless,
    With(Codec<K, S>),
}

impl<K, S> Clone for Saving<K, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, S> Copy for Saving<K, S> {}

/// The keys that one checkpoint is owed.
struct Debt<K, S> {
    codec: Codec<K, S>,
    /// The slots from `next` to `end` are owed, unless their bit in `is_early` is set.
    next: usize,
    end: usize,
    is_early: Vec<u64>,
    saved: ShardKeys,
    /// The bytes of the last key and state.
    entry: Vec<u8>,
    promise: Weak<Promise>,
    /// A failure to save is then kept for the promise, and the run goes on.
    is_upgrade: bool,
    failure: Option<Failure>,
    _in_flight: Option<InFlight>,
}

impl<K, S> Debt<K, S> {
    #[inline]
    fn owes(&self, slot: usize) -> bool {
        (self.next..self.end).contains(&slot) && self.is_early[slot / 64] >> (slot % 64) & 1 == 0
    }

    #[inline]
    fn write(&mut self, entry: &Entry<K, S>) -> Result<(), Fault> {
        self.entry.clear();
        (self.codec.save)(&entry.key, &entry.state, &mut self.entry)
    }

    /// Saves slots in order while `goes_on` says so, and at least one.
    fn pay(
        &mut self,
        table: &KeyTable<K, S>,
        goes_on: &mut dyn FnMut() -> bool,
    ) -> Result<(), Fault> {
        while self.next < self.end {
            if let Some(entry) = table.get(self.next).filter(|_| self.owes(self.next)) {
                self.write(entry)?;
                if self.saved.in_order.is_empty() {
                    read_back(&self.entry, self.codec)?;
                }
                self.saved.in_order.push(entry.birth.get(), &self.entry);
            }
            self.next += 1;
            if !goes_on() {
                break;
            }
        }
        Ok(())
    }
}

/// A type that cannot read what it writes must fail now, and not after a crash.
fn read_back<K, S>(bytes: &[u8], codec: Codec<K, S>) -> Result<(), Fault> {
    let input = &mut SavedBytes { bytes, is_postcard: false };
    let read = (codec.key)(input).and_then(|_| (codec.state)(input));
    read.map(drop).map_err(|fault| format!("what it saves could not be restored: {fault}").into())
}

/// What a shard owes to each checkpoint in flight, oldest first.
pub(super) struct Debts<K, S>(VecDeque<Debt<K, S>>);

impl<K, S> Debts<K, S> {
    pub(super) fn new() -> Self {
        Self(VecDeque::new())
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Owes a checkpoint the table as it is now.
    pub(super) fn add(
        &mut self,
        table: &KeyTable<K, S>,
        codec: Codec<K, S>,
        in_flight: Option<InFlight>,
        is_upgrade: bool,
    ) -> Arc<Promise> {
        let (promise, end) = (Arc::default(), table.end());
        self.0.push_back(Debt {
            codec,
            next: 0,
            end,
            is_early: vec![0; end.div_ceil(64)],
            saved: ShardKeys::default(),
            entry: Vec::new(),
            promise: Arc::downgrade(&promise),
            is_upgrade,
            failure: None,
            _in_flight: in_flight,
        });
        promise
    }

    /// Must be called before anything in a slot changes, or anything is put there.
    #[inline(always)]
    pub(super) fn before_write(
        &mut self,
        table: &KeyTable<K, S>,
        slot: usize,
    ) -> Result<(), Fault> {
        if self.is_empty() { Ok(()) } else { self.save_early(table, slot) }
    }

    #[inline(never)]
    fn save_early(&mut self, table: &KeyTable<K, S>, slot: usize) -> Result<(), Fault> {
        for debt in self.0.iter_mut().filter(|debt| debt.owes(slot)) {
            if let Some(entry) = table.get(slot) {
                if !debt.is_upgrade {
                    debt.write(entry)?;
                } else if let Err(failure) = Failure::catch(|| debt.write(entry)) {
                    debt.failure = Some(failure);
                }
                debt.saved.early.push(entry.birth.get(), &debt.entry);
            }
            debt.is_early[slot / 64] |= 1 << (slot % 64);
        }
        Ok(())
    }

    /// Saves keys until nothing is owed, or `goes_on` says stop. An error also goes to its checkpoint.
    pub(super) fn pay(
        &mut self,
        table: &KeyTable<K, S>,
        label: &PipeLabel,
        goes_on: &mut dyn FnMut() -> bool,
    ) -> Result<(), Error> {
        let mut outcome = Ok(());
        while let Some(debt) = self.0.front_mut() {
            // Nothing is owed to a checkpoint that has been dropped.
            if let Some(promise) = debt.promise.upgrade() {
                let failure = debt.failure.take();
                match failure.map_or_else(|| Failure::catch(|| debt.pay(table, goes_on)), Err) {
                    Ok(()) if debt.next < debt.end => break,
                    Ok(()) => _ = promise.set(Ok(mem::take(&mut debt.saved))),
                    Err(failure) => {
                        let error = failure.at_generator(label);
                        let _ = promise.set(Err(error.clone()));
                        outcome = if debt.is_upgrade { outcome } else { Err(error) };
                    }
                }
            }
            self.0.pop_front();
        }
        outcome
    }
}
