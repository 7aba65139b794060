//! Deriving watermarks from the times of items.

use std::marker::PhantomData;
use std::mem;

use crate::model::function_steps::{Flow, Sink, Steps};
use crate::model::step::NO_WATERMARK;

/// How watermarks follow the times of items. A plain number converts to one that follows every jump.
///
/// ```
/// use dynpipe::{Mark, Token, methods::Lateness};
///
/// // The item from the year 3000 is passed over, and the gap of a day is believed at its second item.
/// let timed = dynpipe::input::<i64>().watermarks(|time| *time, Lateness::new(0).max_jump(60));
/// let marks = timed.run([10, 11, 32_503_680_000, 12, 86_400, 86_401], |results| {
///     let tokens = std::iter::from_fn(|| results.next_token());
///     Vec::from_iter(tokens.filter(|token| matches!(token, Token::Mark(_))))
/// })?;
/// assert_eq!(marks, [10, 11, 12, 86_400].map(|time| Token::Mark(Mark::Watermark(time))));
/// # Ok::<(), dynpipe::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Lateness {
    lateness: u64,
    max_jump: Option<u64>,
}

impl Lateness {
    /// The watermark stays this far behind the latest time so far.
    pub fn new(lateness: u64) -> Self {
        Self { lateness, max_jump: None }
    }

    /// An item that would raise the watermark by more than `limit` does not raise it, and neither does the
    /// first item. If the next one would do so too, the watermark follows the earlier of the two.
    ///
    /// Each item then depends on the one before it, so the function stages of that pipe use one core at a time.
    pub fn max_jump(self, limit: u64) -> Self {
        Self { max_jump: Some(limit), ..self }
    }

    /// Whether an item of this time would have to be confirmed, given the last watermark.
    #[inline(always)]
    fn is_jump(self, time: i64, sent: i64) -> bool {
        let watermark = time.saturating_sub_unsigned(self.lateness);
        self.max_jump.is_some_and(|limit| watermark > sent.saturating_add_unsigned(limit))
    }

    /// Whether it would be left to confirm, given what the item before it has left.
    pub(crate) fn is_doubtful(self, time: i64, sent: i64, mut jump: i64) -> bool {
        let raised = self.follow(time, sent, &mut jump).unwrap_or(sent);
        self.is_jump(time, raised)
    }

    /// The watermark that an item raises, if it does. `jump` is what the item before it has left to confirm.
    #[inline(always)]
    pub(crate) fn follow(self, time: i64, sent: i64, jump: &mut i64) -> Option<i64> {
        let mut watermark = time.saturating_sub_unsigned(self.lateness);
        if self.is_jump(time, sent) {
            watermark = watermark.min(mem::replace(jump, watermark));
        } else if self.max_jump.is_some() {
            *jump = NO_WATERMARK;
        }
        (watermark > sent).then_some(watermark)
    }
}

impl From<u64> for Lateness {
    fn from(lateness: u64) -> Self {
        Self::new(lateness)
    }
}

/// Puts a watermark before each item that raises it.
pub(crate) struct Watermarks<F, T> {
    time: F,
    lateness: Lateness,
    pub(crate) sent: i64,
    jump: i64,
    items: PhantomData<fn(T)>,
}

impl<T, F: Fn(&T) -> i64> Watermarks<F, T> {
    pub(crate) fn new(time: F, lateness: Lateness) -> Self {
        Self { time, lateness, sent: NO_WATERMARK, jump: NO_WATERMARK, items: PhantomData }
    }
}

impl<F: Clone, T> Clone for Watermarks<F, T> {
    fn clone(&self) -> Self {
        Self { time: self.time.clone(), ..*self }
    }
}

impl<T, F: Fn(&T) -> i64> Steps for Watermarks<F, T> {
    type In = T;
    type Out = T;

    #[inline(always)]
    fn push(&mut self, item: T, sink: &mut impl Sink<T>) -> Flow {
        if let Some(raised) = self.lateness.follow((self.time)(&item), self.sent, &mut self.jump) {
            self.sent = raised;
            sink.watermark(raised);
        }
        sink.push(item)
    }

    fn each_watermark(&mut self, visit: &mut dyn FnMut(&mut i64)) {
        visit(&mut self.sent);
        if self.lateness.max_jump.is_some() {
            visit(&mut self.jump);
        }
    }
}
