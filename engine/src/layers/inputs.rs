//! Input stages that add marks to a stream.

use std::marker::PhantomData;

use super::NoFilter;
use crate::checkpoint::Persist;
use crate::model::generator::Sealed;
use crate::model::step::NO_WATERMARK;
use crate::{Fault, Generator, Mark, Outcome, Pipe, Spawner, Step};

struct EndChannels<T>(usize, PhantomData<fn(T) -> T>);

impl<T: Send> Generator for EndChannels<T> {
    type Filter = NoFilter<T, T>;
    const __IS_STATELESS: Option<Sealed> = Some(Sealed(()));

    fn item(&mut self, item: T, cx: &mut Spawner<Self::Filter>) -> Outcome {
        cx.emit(item);
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
        if mark == Mark::End {
            (0..self.0).for_each(|channel| cx.end_channel(channel));
        }
        Ok(Step::Next)
    }
}

/// A stage that passes its items on, and after the last ends channels 0 to `channels - 1` in turn.
///
/// ```
/// use dynpipe::{Mark, Token, layers, reference};
///
/// let (output, _) = reference::run_tokens(layers::end_channels::<u8>(1), [Token::Mark(Mark::End)]);
/// assert_eq!(output, [Mark::Channel(0), Mark::End].map(Token::Mark));
/// ```
pub fn end_channels<T: Send>(channels: usize) -> impl Generator<Filter = NoFilter<T, T>> {
    EndChannels(channels, PhantomData)
}

struct Rounds<T> {
    left: usize,
    buffer: Vec<T>,
    replayed: usize,
}

impl<T: Clone + Send> Generator for Rounds<T> {
    type Filter = NoFilter<T, T>;

    fn item(&mut self, item: T, cx: &mut Spawner<Self::Filter>) -> Outcome {
        if self.left > 1 {
            self.buffer.push(item.clone());
        }
        if self.left > 0 {
            cx.emit(item);
        }
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
        self.replayed = self.buffer.len();
        if mark == Mark::End { self.resume(cx) } else { Ok(Step::Next) }
    }

    fn resume(&mut self, cx: &mut Spawner<Self::Filter>) -> Outcome {
        if self.left == 0 {
            return Ok(Step::Next);
        }
        let mut rest = self.buffer[self.replayed..].iter().cloned();
        let step = cx.emit_from(&mut rest);
        self.replayed = self.buffer.len() - rest.len();
        if step == Step::Next {
            cx.end_round();
            (self.left, self.replayed) = (self.left - 1, 0);
        }
        Ok(Step::More)
    }
}

/// A stage that gives its items `rounds` times over, with [`Mark::Round`] after each time.
///
/// The first round flows as it arrives. The others are replayed from memory, without its marks.
///
/// ```
/// use dynpipe::{Pipeline, layers};
///
/// assert_eq!(Pipeline::new(layers::rounds(2)).collect::<Vec<_>>([1, 2])?, [1, 2, 1, 2]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn rounds<T: Clone + Send>(rounds: usize) -> impl Generator<Filter = NoFilter<T, T>> {
    Rounds { left: rounds, buffer: Vec::new(), replayed: 0 }
}

struct Watermarks<F, T> {
    time: F,
    lateness: u64,
    sent: i64,
    items: PhantomData<fn(T) -> T>,
}

impl<F: Fn(&T) -> i64 + Send, T: Send> Generator for Watermarks<F, T> {
    type Filter = NoFilter<T, T>;

    #[inline]
    fn item(&mut self, item: T, cx: &mut Spawner<Self::Filter>) -> Outcome {
        let watermark = (self.time)(&item).saturating_sub_unsigned(self.lateness);
        if watermark > self.sent {
            self.sent = watermark;
            cx.send_watermark(watermark);
        }
        cx.emit(item);
        Ok(Step::Next)
    }
}

impl<F: Fn(&T) -> i64 + Send, T: Send> Persist for Watermarks<F, T> {
    fn save(&self, out: &mut Vec<u8>) -> Result<(), Fault> {
        out.extend(self.sent.to_le_bytes());
        Ok(())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Fault> {
        self.sent = i64::from_le_bytes(saved.try_into()?);
        Ok(())
    }
}

/// A pipe that passes its items on, with a watermark that stays `lateness` behind the latest of their
/// times. Each watermark comes just before the item that raises it. The pipe is persistent.
///
/// ```
/// use dynpipe::{Mark, Token, layers, reference};
///
/// let (output, _) = reference::run_tokens(layers::watermarks(|n: &i64| *n, 2), [7, 6].map(Token::Item));
/// assert_eq!(output, [Token::Mark(Mark::Watermark(5)), Token::Item(7), Token::Item(6)]);
/// ```
pub fn watermarks<T: Send>(
    time: impl Fn(&T) -> i64 + Send,
    lateness: u64,
) -> Pipe<impl Generator<Filter = NoFilter<T, T>>> {
    Pipe::new(Watermarks { time, lateness, sent: NO_WATERMARK, items: PhantomData }).persistent()
}
