//! Numbered timers, of which those that are due are found in the order of their numbers.
//!
//! This is a tree in which each node holds the earliest time below it. A watermark that is due for
//! none costs one comparison, and each timer that is due a search of O(log n).

use std::mem;

use super::paged::Paged;
use crate::model::step::NEVER;

/// The children of a node fill one cache line, and are searched without a branch.
const CHILDREN: usize = 8;

type Siblings = [i64; CHILDREN];

pub(crate) struct Timers {
    /// The timers themselves first, and last the children of the root. Empty until a timer is set.
    levels: Vec<Paged<Siblings>>,
    earliest: i64,
    /// How many timers the levels have room for.
    len: usize,
}

impl Default for Timers {
    fn default() -> Self {
        Self { levels: Vec::new(), earliest: NEVER, len: 0 }
    }
}

/// One bit for each that is due.
#[inline]
fn due(siblings: &Siblings, now: i64) -> u32 {
    siblings.iter().rev().fold(0, |bits, &time| bits << 1 | u32::from(time <= now))
}

impl Timers {
    #[inline]
    pub(crate) fn earliest(&self) -> i64 {
        self.earliest
    }

    /// Adds timers that are not set, until there are at least so many.
    #[cold]
    fn grow(&mut self, mut len: usize) {
        self.len = len.next_multiple_of(CHILDREN);
        for level in 0.. {
            if level == self.levels.len() {
                let mut first = [NEVER; CHILDREN];
                first[0] = self.earliest;
                self.levels.push(Paged::default());
                self.levels[level].push(first);
            }
            len = len.div_ceil(CHILDREN);
            let groups = &mut self.levels[level];
            (groups.len()..len).for_each(|_| groups.push([NEVER; CHILDREN]));
            if len == 1 {
                break;
            }
        }
    }

    /// Sets a timer, unless it is already set to an earlier time.
    #[inline]
    pub(crate) fn lower(&mut self, mut timer: usize, time: i64) {
        if timer >= self.len {
            self.grow(timer + 1);
        }
        for level in &mut self.levels {
            let node = &mut level[timer / CHILDREN][timer % CHILDREN];
            if *node <= time {
                return;
            }
            (*node, timer) = (time, timer / CHILDREN);
        }
        self.earliest = self.earliest.min(time);
    }

    /// [`NEVER`] clears the timer.
    #[inline]
    pub(crate) fn set(&mut self, mut timer: usize, mut time: i64) {
        if timer >= self.len {
            if time != NEVER {
                self.lower(timer, time);
            }
            return;
        }
        for level in &mut self.levels {
            let siblings = &mut level[timer / CHILDREN];
            if mem::replace(&mut siblings[timer % CHILDREN], time) == time {
                return;
            }
            (time, timer) = (siblings.iter().copied().fold(NEVER, i64::min), timer / CHILDREN);
        }
        self.earliest = time;
    }

    /// The first timer at or after `from` whose time has come. `now` is before [`NEVER`].
    #[inline]
    pub(crate) fn first_due(&self, mut from: usize, now: i64) -> Option<usize> {
        if self.earliest > now {
            return None;
        }
        // From the very start, no level needs to be climbed.
        let lowest = if from == 0 { self.levels.len() - 1 } else { 0 };
        for (height, level) in self.levels.iter().enumerate().skip(lowest) {
            if from / CHILDREN >= level.len() {
                break;
            }
            let later = due(&level[from / CHILDREN], now) >> (from % CHILDREN);
            if later != 0 {
                let descend = |node: usize, level: &Paged<Siblings>| {
                    node * CHILDREN + due(&level[node], now).trailing_zeros() as usize
                };
                let node = from + later.trailing_zeros() as usize;
                return Some(self.levels[..height].iter().rev().fold(node, descend));
            }
            from = from / CHILDREN + 1;
        }
        None
    }

    /// Each timer that is set, in order, with its time.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, i64)> {
        let time = |timer: usize| (timer, self.levels[0][timer / CHILDREN][timer % CHILDREN]);
        (0..self.len).map(time).filter(|&(_, time)| time != NEVER)
    }

    /// Gives each timer a new number, or drops it.
    pub(crate) fn renumber(&mut self, mut new_number: impl FnMut(usize, i64) -> Option<usize>) {
        for (timer, time) in mem::take(self).iter() {
            new_number(timer, time).into_iter().for_each(|timer| self.lower(timer, time));
        }
    }
}
