//! Saving a shard a piece at a time, while it goes on working.
//!
//! At a barrier the shard only notes that it *owes* its keys. It then saves them in order, a few at a
//! time. A slot that is about to change before its turn is saved first, so the checkpoint holds every
//! key as it was at the barrier.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use crate::error::{Error, Failure, PipeLabel};
use crate::model::saved::InFlight;
use crate::model::saved_keys::{Page, Promise};
use crate::model::step::Fault;
use crate::operators::saving::{Codec, Input};
use crate::table::{Entry, Table};

/// A page takes no more keys once it has so many bytes, so growing one never copies much.
const PAGE_BYTES: usize = 64 << 10;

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
    /// Those saved in order are kept apart from the early ones, since they need no sorting.
    in_order: Vec<Page>,
    early: Vec<Page>,
    promise: Weak<Promise>,
    _in_flight: Option<InFlight>,
}

impl<K, S> Debt<K, S> {
    #[inline]
    fn owes(&self, slot: usize) -> bool {
        (self.next..self.end).contains(&slot) && self.is_early[slot / 64] >> (slot % 64) & 1 == 0
    }

    /// Saves slots in order while `goes_on` says so, and at least one.
    fn pay(&mut self, table: &Table<K, S>, goes_on: &mut dyn FnMut() -> bool) -> Result<(), Fault> {
        while self.next < self.end {
            if let Some(entry) = table.get(self.next).filter(|_| self.owes(self.next)) {
                let is_first = self.in_order.is_empty();
                add(&mut self.in_order, entry, self.codec)?;
                if is_first {
                    read_back(&self.in_order[0].bytes, self.codec)?;
                }
            }
            self.next += 1;
            if !goes_on() {
                break;
            }
        }
        Ok(())
    }
}

#[inline]
fn add<K, S>(pages: &mut Vec<Page>, entry: &Entry<K, S>, codec: Codec<K, S>) -> Result<(), Fault> {
    if pages.last().is_none_or(|page| page.bytes.len() >= PAGE_BYTES) {
        pages.push(Page::default());
    }
    let last = pages.len() - 1;
    let Page { bytes, entries } = &mut pages[last];
    // An earlier attempt may have failed halfway.
    bytes.truncate(entries.last().map_or(0, |&(_, end)| end));
    (codec.save)(&entry.key, &entry.state, bytes)?;
    entries.push((entry.birth.get(), bytes.len()));
    Ok(())
}

/// A type that cannot read what it writes must fail now, and not after a crash.
fn read_back<K, S>(bytes: &[u8], codec: Codec<K, S>) -> Result<(), Fault> {
    let input = &mut Input { bytes, is_postcard: false };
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
        table: &Table<K, S>,
        codec: Codec<K, S>,
        in_flight: Option<InFlight>,
    ) -> Arc<Promise> {
        let (promise, end) = (Arc::default(), table.end());
        self.0.push_back(Debt {
            codec,
            next: 0,
            end,
            is_early: vec![0; end.div_ceil(64)],
            in_order: Vec::new(),
            early: Vec::new(),
            promise: Arc::downgrade(&promise),
            _in_flight: in_flight,
        });
        promise
    }

    /// Must be called before anything in a slot changes, or anything is put there.
    #[inline(always)]
    pub(super) fn before_write(&mut self, table: &Table<K, S>, slot: usize) -> Result<(), Fault> {
        if self.is_empty() { Ok(()) } else { self.save_early(table, slot) }
    }

    #[inline(never)]
    fn save_early(&mut self, table: &Table<K, S>, slot: usize) -> Result<(), Fault> {
        for debt in self.0.iter_mut().filter(|debt| debt.owes(slot)) {
            table.get(slot).map_or(Ok(()), |entry| add(&mut debt.early, entry, debt.codec))?;
            debt.is_early[slot / 64] |= 1 << (slot % 64);
        }
        Ok(())
    }

    /// Saves keys until nothing is owed, or `goes_on` says stop. An error also goes to its checkpoint.
    pub(super) fn pay(
        &mut self,
        table: &Table<K, S>,
        label: &PipeLabel,
        goes_on: &mut dyn FnMut() -> bool,
    ) -> Result<(), Error> {
        let mut outcome = Ok(());
        while let Some(debt) = self.0.front_mut() {
            // Nothing is owed to a checkpoint that has been dropped.
            if let Some(promise) = debt.promise.upgrade() {
                match Failure::catch(|| debt.pay(table, goes_on)) {
                    Ok(()) if debt.next < debt.end => break,
                    Ok(()) => {
                        let pages = debt.in_order.drain(..).chain(debt.early.drain(..));
                        let _ = promise.set(Ok(pages.collect()));
                    }
                    Err(failure) => {
                        let error = failure.at_generator(label);
                        let _ = promise.set(Err(error.clone()));
                        outcome = Err(error);
                    }
                }
            }
            self.0.pop_front();
        }
        outcome
    }
}
