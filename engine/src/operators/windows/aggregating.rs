//! Windows that fold each item once, and merge states.
//!
//! Fixed windows cut time into *panes* at every window's start and end. An item is folded into its
//! pane, and a window's value is the merge of its panes. A session is a pane that grows.
//!
//! Items of one key and pane are folded together before they reach the shard, which takes them all
//! at the place of the first. That changes no result: none of them is late, so no window that holds
//! them closes between the first and the last.

#[cfg(feature = "checkpoint")]
use std::collections::VecDeque;

use super::pane::{Pane, Span};
use super::stacks::Stacks;
use super::{Windowed, clamp};
use crate::model::emitter::Emitter;
use crate::model::rules::{Rules, StateKind};
use crate::model::step::{NEVER, Outcome, Step};
use crate::model::windows::{Grid, WindowKind, Windows};
use crate::operators::few::{Few, List};
use crate::operators::rules::{Combiner, Folder, Partial};

/// Up to this many panes, a window merges them afresh.
const FEW_PANES: usize = 8;

/// One key's panes that have items, in order of time.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub struct Panes<S> {
    panes: Few<Pane<S>>,
    /// Once a window has had many panes.
    stacks: Option<Box<Stacks<S>>>,
}

#[cfg(feature = "checkpoint")]
impl<S> Panes<S> {
    pub(crate) fn map<U>(self, map: impl Fn(S) -> U) -> Panes<U> {
        let panes = VecDeque::from(self.panes).into_iter();
        let panes =
            VecDeque::from_iter(panes.map(|Pane { span, value }| Pane { span, value: map(value) }));
        Panes { panes: panes.into(), stacks: self.stacks.map(|stacks| Box::new(stacks.map(map))) }
    }
}

pub(crate) struct Aggregating<T, S, M, F, G> {
    pub(crate) windows: Windows,
    pub(crate) time: M,
    pub(crate) folder: Folder<T, S, F, G>,
}

impl Grid {
    /// The pane of a time, which is empty if that lies between two windows.
    #[inline]
    fn pane(self, time: i64) -> Span {
        let phase = self.phase(time);
        let cut = if self.length <= self.step { self.length } else { self.length % self.step };
        let (from, to) = match phase {
            _ if phase < cut => (0, cut),
            _ if phase < self.length => (cut, self.step),
            _ => (phase, phase),
        };
        let start = time.saturating_sub_unsigned(phase - from);
        Span::between(start, i128::from(time) + i128::from(to - phase))
    }
}

impl<T: Send, S, M, F, G> Combiner<T> for Aggregating<T, S, M, F, G>
where
    S: Clone + Send + Sync,
    M: Fn(&T) -> i64 + Send + Sync,
    F: Fn(&mut S, &T) + Send + Sync,
    G: Fn(&mut S, &S) + Send + Sync,
{
    /// With their pane or session, which is empty for an item that is in none.
    type Combined = (Span, Partial<T, S>);

    #[inline]
    fn open(&self, item: T, watermark: i64) -> Self::Combined {
        let time = (self.time)(&item);
        let span = match self.windows.0 {
            _ if time < watermark => Span { start: time, length: 0 },
            WindowKind::Fixed(grid) => grid.pane(time),
            WindowKind::Session { gap } => Span { start: time, length: gap },
        };
        (span, Partial::of(item))
    }

    #[inline]
    fn first((_, partial): &Self::Combined) -> &T {
        &partial.first
    }

    #[inline]
    fn absorb(&self, (span, partial): &mut Self::Combined, item: &T, watermark: i64) -> bool {
        let time = (self.time)(item);
        if time < watermark || !span.holds(time) {
            return false;
        }
        if let WindowKind::Session { gap } = self.windows.0 {
            span.length = span.length.max(time.abs_diff(span.start).saturating_add(gap));
        }
        self.folder.add(partial, item);
        true
    }
}

impl<T, S: Clone, M, F: Fn(&mut S, &T), G: Fn(&mut S, &S)> Aggregating<T, S, M, F, G> {
    fn open_pane(&self, panes: &mut Few<Pane<S>>, at: usize, span: Span) {
        panes.insert_at(at, [Pane { span, value: self.folder.fresh() }].into_iter());
    }

    /// The index of the pane that begins at `start`, which is opened if need be.
    #[inline]
    fn find_pane(&self, grid: Grid, panes: &mut Few<Pane<S>>, start: i64) -> usize {
        let at = panes.count_while(|pane| pane.span.start < start);
        if panes.at(at).is_none_or(|pane| pane.span.start != start) {
            let end = grid.holding(start).0 + i128::from(grid.length);
            self.open_pane(panes, at, Span::between(start, end));
        }
        at
    }

    /// The index of the session that `span` becomes a part of, with all those that it overlaps.
    #[inline]
    fn find_session(&self, sessions: &mut Few<Pane<S>>, span: Span) -> usize {
        let at = sessions.count_while(|session| session.span.end() <= span.start.into());
        let overlaps = |session: &Pane<S>| i128::from(session.span.start) < span.end();
        if !sessions.at(at).is_some_and(overlaps) {
            self.open_pane(sessions, at, span);
            return at;
        }
        let mut end = span.end();
        while sessions.at(at + 1).is_some_and(overlaps)
            && let Some(later) = sessions.remove_at(at + 1)
        {
            (self.folder.merge)(&mut sessions.at_mut(at).value, &later.value);
            end = end.max(later.span.end());
        }
        let known = &mut sessions.at_mut(at).span;
        *known = Span::between(known.start.min(span.start), end.max(known.end()));
        at
    }

    /// The value of the window that ends at `end`. Drops the panes that no later window holds.
    #[inline]
    fn slide(&self, grid: Grid, Panes { panes, stacks }: &mut Panes<S>, end: i128) -> Option<S> {
        let next_end = end + i128::from(grid.step);
        let is_spent = |pane: &Pane<S>| next_end - i128::from(pane.span.start) > grid.length.into();
        if let (Few::One(only), None) = (&mut *panes, &stacks) {
            if is_spent(only) {
                return panes.remove_at(0).map(|only| only.value);
            }
            only.span.length += grid.step;
            return Some(only.value.clone());
        }
        let count = panes.count_while(|pane| i128::from(pane.span.start) < end);
        let value = if count > FEW_PANES || stacks.is_some() {
            let stacks = stacks.get_or_insert_with(|| Box::new(Stacks::EMPTY));
            stacks.value(panes, count, &self.folder.merge)
        } else {
            let (mut value, others) = match panes.at(0)? {
                first if is_spent(first) => (panes.remove_at(0)?.value, 0..count - 1),
                first => (first.value.clone(), 1..count),
            };
            others.for_each(|at| (self.folder.merge)(&mut value, &panes.at_mut(at).value));
            value
        };
        while panes.at(0).is_some_and(is_spent) {
            panes.remove_at(0);
            stacks.iter_mut().for_each(|stacks| stacks.pop());
        }
        if panes.count() > 0 {
            let first = &mut panes.at_mut(0).span;
            *first = Span::between(first.start, first.end().max(next_end));
        }
        Some(value)
    }
}

impl<K: Clone, T, S, M, F, G> Rules<K> for Aggregating<T, S, M, F, G>
where
    S: Clone + Send + Sync,
    M: Fn(&T) -> i64 + Send + Sync,
    F: Fn(&mut S, &T) + Send + Sync,
    G: Fn(&mut S, &S) + Send + Sync,
{
    type Item = (Span, Partial<T, S>);
    type State = Panes<S>;
    type Out = Windowed<K, T, S>;

    fn kind(&self) -> StateKind {
        StateKind::Panes(self.windows)
    }

    fn start(&self) -> Panes<S> {
        Panes { panes: Few::None, stacks: None }
    }

    #[inline]
    fn step<'e>(
        &self,
        key: &K,
        Panes { panes, .. }: &mut Panes<S>,
        (span, partial): Self::Item,
        out: &mut Emitter<'e, Self::Out>,
    ) -> Outcome
    where
        Self: 'e,
    {
        if span.length == 0 {
            if span.start < out.watermark {
                out.late += 1;
                out.emit(Windowed::Late(key.clone(), partial.first));
            }
            return Ok(if panes.count() == 0 { Step::Die } else { Step::Next });
        }
        let at = match self.windows.0 {
            WindowKind::Fixed(grid) => self.find_pane(grid, panes, span.start),
            WindowKind::Session { .. } => self.find_session(panes, span),
        };
        self.folder.apply(&mut panes.at_mut(at).value, &partial);
        Ok(Step::Next)
    }

    #[inline]
    fn due(&self, state: &Panes<S>) -> i64 {
        let end = |Pane { span, .. }: &Pane<S>| span.start.saturating_add_unsigned(span.length);
        state.panes.at(0).map_or(NEVER, end)
    }

    #[inline]
    fn wake<'e>(
        &self,
        key: &K,
        state: &mut Panes<S>,
        now: Option<i64>,
        out: &mut Emitter<'e, Self::Out>,
    ) -> Outcome
    where
        Self: 'e,
    {
        while let Some(&Pane { span, .. }) = state.panes.at(0) {
            let end = span.end();
            if now.is_some_and(|now| end > now.into()) {
                return Ok(Step::Next);
            }
            if out.is_full() {
                return Ok(Step::More);
            }
            let (start, value) = match self.windows.0 {
                WindowKind::Fixed(grid) => {
                    (clamp(end - i128::from(grid.length)), self.slide(grid, state, end))
                }
                WindowKind::Session { .. } => {
                    (span.start, state.panes.remove_at(0).map(|it| it.value))
                }
            };
            if let Some(value) = value {
                out.emit(Windowed::Closed { key: key.clone(), time: start..clamp(end), value });
            }
        }
        Ok(Step::Die)
    }
}
