//! Which edges fall out as inserts come in, or as time passes.

use std::collections::VecDeque;

use super::pool::place;
use crate::live::Edge;
use crate::live::settings::Length;

/// Stands for an insert that named no edge.
const LOOP: u32 = u32::MAX;

pub(super) struct Window {
    length: Length,
    /// The slots that the inserts in the window named, the oldest first.
    recent: VecDeque<u32>,
    /// Their times, if the length is one.
    times: VecDeque<i64>,
    /// How many inserts have left.
    expired: u64,
    /// For each slot, its edge and the last insert that named it, counted from 1; 0 if it is free.
    by_slot: Vec<(Edge, u64)>,
}

impl Window {
    pub(super) fn new(length: Length) -> Self {
        Self {
            length,
            recent: VecDeque::new(),
            times: VecDeque::new(),
            expired: 0,
            by_slot: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, named: Option<(Edge, u32)>, time: i64) {
        self.recent.push_back(named.map_or(LOOP, |(_, slot)| slot));
        if let Some((edge, slot)) = named {
            place(&mut self.by_slot, slot, (edge, self.expired + self.recent.len() as u64));
        }
        if let Length::Nanos(_) = self.length {
            self.times.push_back(time);
        }
    }

    /// The next edge that no insert names any more, in the window that ends just before `end`.
    #[inline]
    pub(super) fn pop_expired(&mut self, end: i64) -> Option<Edge> {
        loop {
            match self.length {
                Length::Count(count) => (self.recent.len() as u64 > count.get()).then_some(())?,
                Length::Nanos(nanos) => {
                    _ = self
                        .times
                        .pop_front_if(|time| *time < end.saturating_sub_unsigned(nanos.get()))?
                }
            }
            self.expired += 1;
            let slot = self.recent.pop_front()?;
            if let Some(edge) = self.named_last(slot, self.expired) {
                return Some(edge);
            }
        }
    }

    /// The last time at which a window of time still has its oldest insert.
    pub(super) fn next_expiry(&self) -> Option<i64> {
        let Length::Nanos(nanos) = self.length else { return None };
        Some(self.times.front()?.saturating_add_unsigned(nanos.get()))
    }

    /// The edge in a slot, if this insert was the last to name it.
    #[inline]
    fn named_last(&self, slot: u32, insert: u64) -> Option<Edge> {
        self.by_slot.get(slot as usize).filter(|(_, last)| *last == insert).map(|(edge, _)| *edge)
    }

    #[inline]
    pub(super) fn forget(&mut self, slot: u32) {
        self.by_slot[slot as usize].1 = 0;
    }

    /// Each insert in the window: the edge that lasts as long as it does, if any, and its time.
    pub(super) fn inserts(&self) -> impl Iterator<Item = (Option<Edge>, i64)> {
        let edges =
            self.recent.iter().zip(self.expired + 1..).map(|(&slot, it)| self.named_last(slot, it));
        edges.zip(self.times.iter().copied().chain(std::iter::repeat(0)))
    }
}
