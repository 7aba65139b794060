//! Windows that fold each item, in order, into every window that holds it.

use std::marker::PhantomData;
use std::ops::Range;

use super::{Grid, Kind, Windowed, Windows, clamp};
use crate::model::step::{NEVER, Outcome, Step};
use crate::operators::emitter::Emitter;
use crate::operators::few::List;
use crate::operators::rules::Rules;

const NEEDS_MERGE: &str = "sessions need `aggregate`, since an item may join two of them";

/// A key's state is a list `L` of its open windows in order of time, each with its start.
/// `close` turns one into its results `I`.
pub(crate) struct Folding<T, S, L, M, F, G, I> {
    grid: Option<Grid>,
    time: M,
    start: S,
    fold: F,
    close: G,
    types: PhantomData<fn(T) -> (L, I)>,
}

impl<T, S, L, M, F, G, I> Folding<T, S, L, M, F, G, I> {
    pub(crate) fn new(windows: Windows, time: M, start: S, fold: F, close: G) -> Self {
        let grid = if let Kind::Fixed(grid) = windows.0 { Some(grid) } else { None };
        Self { grid, time, start, fold, close, types: PhantomData }
    }
}

/// The start of the open window at an index.
///
/// All that start at or before `i64::MIN` are stored with that start. An item is in every such window
/// that ends after it, so those that are open are always the last of them, and can be counted back.
#[inline(always)]
fn start_of<S>(grid: Grid, open: &impl List<(i64, S)>, at: usize) -> Option<i128> {
    let &(start, _) = open.at(at)?;
    Some(if start > i64::MIN { start.into() } else { clamped_start(grid, open, at) })
}

#[cold]
fn clamped_start<S>(grid: Grid, open: &impl List<(i64, S)>, at: usize) -> i128 {
    let later = open.count_while(|(start, _)| *start == i64::MIN) - 1 - at;
    i128::from(i64::MIN) - i128::from(grid.phase(i64::MIN) + later as u64 * grid.step)
}

impl<K: Clone, T, S, V, L, M, F, G, I> Rules<K> for Folding<T, S, L, M, F, G, I>
where
    S: Clone + Send + Sync,
    L: List<(i64, S)>,
    M: Fn(&T) -> i64 + Send + Sync,
    F: Fn(&mut S, &T) + Send + Sync,
    G: Fn(K, Range<i64>, S) -> I + Send + Sync,
    I: IntoIterator<Item = Windowed<K, T, V>, IntoIter: Send>,
{
    type Item = T;
    type State = L;
    type Out = Windowed<K, T, V>;

    fn problem(&self) -> Option<&'static str> {
        self.grid.is_none().then_some(NEEDS_MERGE)
    }

    fn start(&self) -> L {
        L::default()
    }

    #[inline]
    fn step<'e>(&self, key: &K, open: &mut L, item: T, out: &mut Emitter<'e, Self::Out>) -> Outcome
    where
        Self: 'e,
    {
        let Some(grid) = self.grid else { return Err(NEEDS_MERGE.into()) };
        let time = (self.time)(&item);
        if time < out.watermark {
            out.emit(Windowed::Late(key.clone(), item));
            return Ok(if open.count() == 0 { Step::Die } else { Step::Next });
        }
        let end = open.count_while(|(start, _)| *start <= time);
        let holds = |at: usize| {
            start_of(grid, open, at).is_some_and(|it| i128::from(time) - it < grid.length.into())
        };
        // The usual case needs no division: the only window that holds the item is open.
        if grid.length <= grid.step && end > 0 && holds(end - 1) {
            (self.fold)(&mut open.at_mut(end - 1).1, &item);
            return Ok(Step::Next);
        }
        let known = (0..end).rev().take_while(|&at| holds(at)).count();
        let (first, (earliest, count)) = (end - known, grid.holding(time));
        let count = usize::try_from(count)?;
        if known < count {
            // Each earlier item opened as long a row of windows as this one's, or one shorter. So the
            // missing ones are adjacent.
            let start = |nth: usize| earliest + nth as i128 * i128::from(grid.step);
            let is_open = |nth: &usize| start_of(grid, open, first + nth) == Some(start(*nth));
            let before = (0..known).take_while(is_open).count();
            let missing = before..before + count - known;
            open.insert_at(
                first + before,
                missing.map(|nth| (clamp(start(nth)), self.start.clone())),
            );
        }
        (first..first + count).for_each(|at| (self.fold)(&mut open.at_mut(at).1, &item));
        Ok(if open.count() == 0 { Step::Die } else { Step::Next })
    }

    #[inline]
    fn due(&self, open: &L) -> i64 {
        let end = |grid: Grid| Some(clamp(start_of(grid, open, 0)? + i128::from(grid.length)));
        self.grid.and_then(end).unwrap_or(NEVER)
    }

    fn wake<'e>(
        &self,
        key: &K,
        open: &mut L,
        now: Option<i64>,
        out: &mut Emitter<'e, Self::Out>,
    ) -> Outcome
    where
        Self: 'e,
    {
        while open.count() > 0 {
            let end = Rules::<K>::due(self, open);
            if now.is_some_and(|now| end > now) {
                return Ok(Step::Next);
            }
            if out.is_full() {
                return Ok(Step::More);
            }
            if let Some((start, value)) = open.remove_at(0) {
                out.emit_all((self.close)(key.clone(), start..end, value));
            }
        }
        Ok(Step::Die)
    }
}
