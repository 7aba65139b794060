//! Numbered timers, of which those that are due are found in the order of their numbers.
//!
//! This is a tree in which each node holds the earliest time below it. A watermark that is due for
//! none costs one comparison, and each timer that is due a search of O(log n).

use super::paged::Paged;
use crate::model::step::NEVER;

/// The children of a node fill one cache line.
const CHILDREN: usize = 8;

#[derive(Default)]
pub(crate) struct Timers {
    /// The timers themselves first, and last the root alone. Empty until a timer is set.
    levels: Vec<Paged<i64>>,
}

impl Timers {
    #[inline]
    pub(crate) fn earliest(&self) -> i64 {
        self.levels.last().map_or(NEVER, |root| root[0])
    }

    fn len(&self) -> usize {
        self.levels.first().map_or(0, Paged::len)
    }

    /// Adds timers that are not set, until there are so many.
    fn grow(&mut self, mut len: usize) {
        let earliest = self.earliest();
        for level in 0.. {
            if level == self.levels.len() {
                self.levels.push(Paged::default());
                self.levels[level].push(earliest);
            }
            let nodes = &mut self.levels[level];
            (nodes.len()..len).for_each(|_| nodes.push(NEVER));
            if len == 1 {
                break;
            }
            len = len.div_ceil(CHILDREN);
        }
    }

    /// Sets a timer, unless it is already set to an earlier time.
    #[inline]
    pub(crate) fn lower(&mut self, mut timer: usize, time: i64) {
        if timer >= self.len() {
            self.grow((timer + 1).next_multiple_of(CHILDREN));
        }
        for level in &mut self.levels {
            if level[timer] <= time {
                break;
            }
            level[timer] = time;
            timer /= CHILDREN;
        }
    }

    /// Sets a timer that has been set before.
    pub(crate) fn set(&mut self, mut timer: usize, mut time: i64) {
        for level in &mut self.levels {
            if std::mem::replace(&mut level[timer], time) == time {
                break;
            }
            timer /= CHILDREN;
            let siblings = level.rest_of_group(timer * CHILDREN, CHILDREN);
            time = siblings.iter().fold(time, |earliest, &time| earliest.min(time));
        }
    }

    /// The first timer at or after `from` whose time has come. `now` is before [`NEVER`].
    #[inline]
    pub(crate) fn first_due(&self, mut from: usize, now: i64) -> Option<usize> {
        let due_sibling = |level: &Paged<i64>, from: usize| {
            let siblings = level.rest_of_group(from, CHILDREN);
            siblings.iter().position(|&time| time <= now).map(|offset| from + offset)
        };
        if self.earliest() > now {
            return None;
        }
        for (height, level) in self.levels.iter().enumerate() {
            if let Some(node) = due_sibling(level, from) {
                let mut below = self.levels[..height].iter().rev();
                return below.try_fold(node, |node, level| due_sibling(level, node * CHILDREN));
            }
            from = from / CHILDREN + 1;
        }
        None
    }
}
