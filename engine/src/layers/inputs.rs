//! Input stages that add marks to a stream.

use std::marker::PhantomData;

use super::NoFilter;
use crate::model::generator::FormVisitor;
use crate::{Generator, Mark, Outcome, Spawner, Step};

struct EndChannels<T>(usize, PhantomData<fn(T) -> T>);

impl<T: Send> Generator for EndChannels<T> {
    type Filter = NoFilter<T, T>;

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

    fn visit_form<V: FormVisitor<Self>>(visitor: V) -> V::Output {
        visitor.stateless()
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
