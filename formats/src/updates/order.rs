//! Holds updates to the order of their times.
//!
//! A row far ahead of the others would make every later one late. So it waits for the next row, which shows
//! whether time has really jumped.

use std::mem;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Label;
use super::batch::{Update, UpdateBatch};
use crate::Side;

/// A shorter gap is never doubted, and neither is one of up to ten times the longest so far.
const LEAST_JUMP: u64 = 30 * 86_400_000_000_000;

/// The last row has none after it, so it takes a jump of 20 years to make that a bad line.
const LEAST_LAST_JUMP: u64 = 244 * LEAST_JUMP;
/// So many rows in a row, far behind fewer than that, show that those were wrong.
const TELLING_ROWS: u64 = 3;

pub(super) struct Disorder {
    pub line: u64,
    pub cause: String,
    pub can_be_skipped: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct TimeOrder {
    pub latest: Option<i64>,
    longest_gap: u64,
    held: Option<Timed>,
    /// The rows that have been taken since the start or the last jump, and those far behind since the last of them.
    taken: u64,
    far_behind: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Timed {
    is_insert: bool,
    ends: [Vec<u8>; 2],
    is_bipartite: bool,
    time: i64,
    weight: Option<f64>,
    line: u64,
}

fn shown(nanos: i64) -> Timestamp {
    Timestamp::from_nanosecond(nanos.into()).unwrap_or_default()
}

impl Timed {
    fn is_far_ahead(&self) -> Disorder {
        let cause = format!("its time, {}, is far ahead of the rows around it", shown(self.time));
        Disorder { line: self.line, cause, can_be_skipped: true }
    }
}

impl TimeOrder {
    pub(super) fn is_holding(&self) -> bool {
        self.held.is_some()
    }

    fn is_jump(&self, from: i64, to: i64) -> bool {
        to > from && to.abs_diff(from) > LEAST_JUMP.max(self.longest_gap.saturating_mul(10))
    }

    fn advance(&mut self, time: i64) {
        (self.taken, self.far_behind) = (self.taken + 1, 0);
        let gap =
            self.latest.filter(|&latest| time > latest).map_or(0, |latest| time.abs_diff(latest));
        (self.latest, self.longest_gap) = (self.latest.max(Some(time)), self.longest_gap.max(gap));
    }

    /// Lets out the row that waits, if there is one.
    fn release(&mut self, out: &mut UpdateBatch) {
        let Some(Timed { is_insert, ends, is_bipartite, time, weight, .. }) = self.held.take()
        else {
            return;
        };
        let [a, b] = ends.map(|end| Label::from(&end[..]));
        let b = b.on_side(if is_bipartite { Side::Right } else { Side::Left });
        out.updates.push(Update::new(is_insert, a, b));
        out.times.push(time);
        out.weights.extend(weight);
        self.taken = 0;
        self.advance(time);
    }

    /// The same at the end of the input, unless that row is a bad one.
    pub(super) fn end(&mut self, out: &mut UpdateBatch) -> Option<Disorder> {
        let jump = |to: i64| self.latest.map_or(0, |latest| to.abs_diff(latest));
        let absurd = self.held.take_if(|held| jump(held.time) > LEAST_LAST_JUMP);
        self.release(out);
        absurd.as_ref().map(Timed::is_far_ahead)
    }

    /// Takes the rows that are out of order from a batch, and hands `refuse` the line and the fault of each. The
    /// batch ends where that fails.
    pub(super) fn check<E>(
        &mut self,
        batch: &mut UpdateBatch,
        lateness: u64,
        mut refuse: impl FnMut(Disorder) -> Result<(), E>,
    ) -> Result<(), E> {
        let UpdateBatch { updates, times, lines, weights } = mem::take(batch);
        let (mut rows, mut weights) =
            (times.into_iter().zip(lines).peekable(), weights.into_iter());
        batch.updates.reserve(updates.len());
        let mut reports = 0;
        for update in updates {
            let row = update.edge().and_then(|edge| Some((edge, rows.next()?)));
            let Some(((is_insert, ends), (time, line))) = row else {
                // A report includes the row before it, so it waits too, or else settles that.
                if self.held.is_some() && rows.peek().is_some() {
                    reports += 1;
                } else {
                    self.release(batch);
                    batch.updates.push(update);
                }
                continue;
            };
            let (weight, due) = (weights.next(), time.saturating_add_unsigned(lateness));
            let is_nearer =
                |far: i64| self.latest.is_none_or(|it| time.abs_diff(it) < time.abs_diff(far));
            if let Some(held) = self.held.take_if(|held| held.time > due && is_nearer(held.time)) {
                refuse(held.is_far_ahead())?;
            }
            self.release(batch);
            batch.add_reports(mem::take(&mut reports));
            let before = self.latest.or(rows.peek().map(|&(next, _)| next));
            let before = before.map(|before| before.saturating_add_unsigned(lateness));
            if let Some(latest) = self.latest.filter(|&latest| latest > due) {
                self.far_behind += u64::from(latest.abs_diff(due) > LEAST_JUMP);
                let can_be_skipped = self.taken >= TELLING_ROWS || self.far_behind < TELLING_ROWS;
                let [time, latest] = [time, latest].map(shown);
                let cause = if can_be_skipped {
                    format!("its time, {time}, is further behind {latest} than --lateness allows")
                } else {
                    let advice = "remove its rows, and start again";
                    format!(
                        "the rows go on from {time}, so the earlier time {latest} was wrong; {advice}"
                    )
                };
                refuse(Disorder { line, cause, can_be_skipped })?;
            } else if before.is_some_and(|before| self.is_jump(before, time)) {
                let is_bipartite = ends[1].side() == Side::Right;
                let ends = ends.map(|end| end.as_bytes().into());
                self.held = Some(Timed { is_insert, ends, is_bipartite, time, weight, line });
            } else {
                self.advance(time);
                batch.updates.push(update);
                batch.times.push(time);
                batch.weights.extend(weight);
            }
        }
        Ok(())
    }
}
