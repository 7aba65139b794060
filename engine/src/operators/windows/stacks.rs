//! The value of a sliding window in a constant number of merges, however many panes it has.
//!
//! The panes of a window that is due can change no more, since any item for them would be late. They
//! are kept as a queue of two stacks. Each pane at the front holds its own value merged with those
//! of the later panes at the front. The panes behind them are merged into one more value.

use super::pane::Pane;
use crate::operators::few::{Few, List};

#[derive(Clone, Debug)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Stacks<S> {
    /// How many panes the front has.
    front: usize,
    /// How many the back has, and their merge.
    back: usize,
    merged: Option<S>,
}

#[cfg(feature = "checkpoint")]
impl<S> Stacks<S> {
    pub(super) fn map<U>(self, map: impl Fn(S) -> U) -> Stacks<U> {
        Stacks { front: self.front, back: self.back, merged: self.merged.map(map) }
    }
}

impl<S: Clone> Stacks<S> {
    pub(super) const EMPTY: Self = Self { front: 0, back: 0, merged: None };

    /// The merge of the first `count` panes, which are at least those of the last call.
    pub(super) fn value(
        &mut self,
        panes: &mut Few<Pane<S>>,
        count: usize,
        merge: impl Fn(&mut S, &S),
    ) -> S {
        if self.front == 0 {
            *self = Self { front: count, ..Self::EMPTY };
            if let Few::Many(panes) = panes {
                let mut panes = panes.range_mut(..count).rev().map(|pane| &mut pane.value);
                let last = panes.next();
                panes.fold(last, |later, value| {
                    later.inspect(|later| merge(value, later)).and(Some(value))
                });
            }
        }
        for at in self.front + self.back..count {
            let value = &panes.at_mut(at).value;
            match &mut self.merged {
                Some(merged) => merge(merged, value),
                None => self.merged = Some(value.clone()),
            }
            self.back += 1;
        }
        let mut value = panes.at_mut(0).value.clone();
        self.merged.iter().for_each(|merged| merge(&mut value, merged));
        value
    }

    /// The first pane has been removed.
    pub(super) fn pop(&mut self) {
        self.front = self.front.saturating_sub(1);
    }
}
