//! Windows that fold each item, in order, into every window that holds it.

use std::marker::PhantomData;
use std::ops::Range;

use super::{Windowed, clamp};
use crate::model::emitter::Emitter;
use crate::model::rules::{Rules, StateKind};
use crate::model::step::{NEVER, Outcome, Step};
use crate::model::windows::{Grid, WindowKind, Windows};
use crate::operators::few::List;

const NEEDS_MERGE: &str = "sessions need `aggregate`, since an item may join two of them";

/// A key's state is a list `L` of its open windows in order of time, each with its start.
/// `close` turns one into its results `I`.
pub(crate) struct Folding<T, S, L, M, F, G, I> {
    windows: Windows,
    grid: Option<Grid>,
    time: M,
    start: S,
    fold: F,
    close: G,
    types: PhantomData<fn(T) -> (L, I)>,
}

impl<T, S, L, M, F, G, I> Folding<T, S, L, M, F, G, I> {
    pub(crate) fn new(windows: Windows, time: M, start: S, fold: F, close: G) -> Self {
        let grid = if let WindowKind::Fixed(grid) = windows.0 { Some(grid) } else { None };
        Self { windows, grid, time, start, fold, close, types: PhantomData }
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

    fn kind(&self) -> StateKind {
        StateKind::Windows(self.windows)
    }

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
            out.late += 1;
            out.emit(Windowed::Late(key.clone(), item));
            return Ok(if open.count() == 0 { Step::Die } else { Step::Next });
        }
        let (earliest, count) = grid.holding(time);
        let last = open.count().saturating_sub(1);
        if count == 1 && start_of(grid, open, last) == Some(earliest) {
            (self.fold)(&mut open.at_mut(last).1, &item);
            return Ok(Step::Next);
        }
        let (mut start, mut left) = (earliest, usize::try_from(count)?);
        let mut at = open.count_while(|(start, _)| *start < clamp(earliest));
        while left > 0 {
            // A window that an heir has inherited may start between two of ours.
            let next = start_of(grid, open, at);
            if next.is_some_and(|next| next < start) {
                at += 1;
                continue;
            }
            // Those that are missing before it are opened together, which shifts the others once.
            let step = i128::from(grid.step);
            let missing = match next.map(|next| next - start) {
                Some(0) => 0,
                Some(gap) => ((gap + step - 1) / step).min(left as i128) as usize,
                None => left,
            };
            if missing > 0 {
                let window = |nth| (clamp(start + nth as i128 * step), self.start.clone());
                open.insert_at(at, (0..missing).map(window));
            }
            let row = missing.max(1);
            (at..at + row).for_each(|at| (self.fold)(&mut open.at_mut(at).1, &item));
            (at, start, left) = (at + row, start + row as i128 * step, left - row);
        }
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
