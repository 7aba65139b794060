//! The timers of one segment's filters.
//!
//! A watermark must visit the filters that are due in pipe order, and not in order of time. So this is
//! a binary tree over the slots, in which each node holds the earliest time below it. A watermark that
//! is due for none costs one comparison, and each filter that is due a search of O(log n).

use std::mem;

use crate::model::step::NEVER;

#[derive(Default)]
pub(super) struct Timers {
    /// Node 1 is the root, and node `n` has the children `2n` and `2n + 1`. The second half are the
    /// leaves, one for each slot. It is empty until a timer is set.
    tree: Vec<i64>,
}

impl Timers {
    #[inline]
    fn leaves(&self) -> usize {
        self.tree.len() / 2
    }

    #[inline]
    pub(super) fn set(&mut self, slot: usize, mut time: i64) {
        if slot >= self.leaves() {
            if time == NEVER {
                return;
            }
            self.grow(slot + 1);
        }
        let mut node = self.leaves() + slot;
        while node > 0 && mem::replace(&mut self.tree[node], time) != time {
            time = time.min(self.tree[node ^ 1]);
            node /= 2;
        }
    }

    #[cold]
    fn grow(&mut self, slots: usize) {
        let old = mem::replace(self, Self { tree: vec![NEVER; 2 * slots.next_power_of_two()] });
        old.iter().for_each(|(slot, time)| self.set(slot, time));
    }

    /// Clears and gives the first slot at or after `from` whose time has come.
    #[inline]
    pub(super) fn take_due(&mut self, from: usize, now: i64) -> Option<usize> {
        let (leaves, now) = (self.leaves(), now.min(NEVER - 1));
        if from >= leaves || self.tree[1] > now {
            return None;
        }
        let mut node = leaves + from;
        while self.tree[node] > now {
            // On to the subtree at the right: up past every right child, and then one across.
            node >>= node.trailing_ones();
            if node == 0 {
                return None;
            }
            node += 1;
        }
        while node < leaves {
            node = 2 * node + usize::from(self.tree[2 * node] > now);
        }
        self.set(node - leaves, NEVER);
        Some(node - leaves)
    }

    /// Each slot whose timer is set, in order, with its time.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, i64)> {
        self.tree[self.leaves()..].iter().copied().enumerate().filter(|&(_, time)| time != NEVER)
    }

    /// Gives each timer a new slot, or drops it.
    pub(super) fn renumber(&mut self, mut new_slot: impl FnMut(usize, i64) -> Option<usize>) {
        for (slot, time) in mem::take(self).iter() {
            new_slot(slot, time).into_iter().for_each(|slot| self.set(slot, time));
        }
    }
}
