//! The paper's filter template, its actors, and the stack that runs them as one filter.

use std::collections::VecDeque;
use std::{fmt, mem};

use crate::{Context, Filter, Mark, Outcome, Step, Token};

/// A filter described as the paper does: a parameter and a memory, which are the fields of the
/// type, and a stack of actors that take turns with them. [`Stack`] makes it a filter.
///
/// ```
/// use dynpipe::layers::{Actor, Template};
/// use dynpipe::Step;
///
/// /// Learns the largest number in one round, and in the next emits how far each is below it.
/// struct Gaps(u32);
///
/// impl Template for Gaps {
///     type Item = u32;
///     type Out = u32;
///
///     fn actors() -> impl AsRef<[Actor<Self>]> {
///         let learn = Actor::new([0], |gaps: &mut Self, number, _| {
///             gaps.0 = gaps.0.max(number);
///             Ok(Step::Next)
///         });
///         let measure = Actor::new([0], |gaps: &mut Self, number, cx| {
///             cx.emit(gaps.0 - number);
///             Ok(Step::Next)
///         });
///         [learn.for_one_round(), measure]
///     }
/// }
/// ```
pub trait Template: Send + Sized {
    /// What travels the pipe: with several channels, an `enum` with a variant for each.
    type Item: Send;
    /// What reaches the Output.
    type Out: Send;

    /// The actors, the top one first. It must give the same each time.
    fn actors() -> impl AsRef<[Actor<Self>]>;

    /// The channel that an item travels on, below 64.
    fn channel(item: &Self::Item) -> usize {
        let _ = item;
        0
    }

    /// See [`Filter::keys`](crate::Filter::keys).
    fn keys(item: &Self::Item) -> impl IntoIterator<Item = u64> {
        let _ = item;
        []
    }

    /// The memory that the template holds, in bytes.
    fn bytes(&self) -> usize {
        size_of::<Self>()
    }

    /// See [`Filter::item_bytes`](crate::Filter::item_bytes).
    fn item_bytes(item: &Self::Item) -> usize {
        let _ = item;
        0
    }

    /// See [`Filter::out_bytes`](crate::Filter::out_bytes).
    fn out_bytes(out: &Self::Out) -> usize {
        let _ = out;
        0
    }
}

type OnItem<T> = fn(&mut T, <T as Template>::Item, &mut Context<Stack<T>>) -> Outcome;
type OnMark<T> = fn(&mut T, Mark, &mut Context<Stack<T>>) -> Outcome;
type OnResume<T> = fn(&mut T, &mut Context<Stack<T>>) -> Outcome;

/// One behaviour of a [`Template`], on some of its channels.
///
/// An actor retires when all its channels have ended, when the stream does, or when it answers
/// [`Step::Die`].
#[must_use]
pub struct Actor<T: Template> {
    /// One bit for each.
    channels: u64,
    for_one_round: bool,
    on_item: OnItem<T>,
    on_mark: OnMark<T>,
    on_resume: OnResume<T>,
}

impl<T: Template> Actor<T> {
    /// An actor that reads these channels.
    ///
    /// # Panics
    /// If a channel is 64 or more.
    #[inline]
    pub fn new(channels: impl IntoIterator<Item = usize>, on_item: OnItem<T>) -> Self {
        let channels = channels.into_iter().fold(0, |bits, channel| {
            assert!(channel < 64, "an actor's channels must be below 64");
            bits | 1 << channel
        });
        Self {
            channels,
            for_one_round: false,
            on_item,
            on_mark: |_, _, _| Ok(Step::Next),
            on_resume: |_, _| Err("an actor answered `Step::More` but has no `on_resume`".into()),
        }
    }

    /// Sets what it does at the end of each of its channels, of a round and of the stream, and when
    /// the filter's timer is due.
    pub fn on_mark(self, on_mark: OnMark<T>) -> Self {
        Self { on_mark, ..self }
    }

    /// Sets how it goes on after it has answered [`Step::More`].
    pub fn on_resume(self, on_resume: OnResume<T>) -> Self {
        Self { on_resume, ..self }
    }

    /// Has it retire at the end of a round too.
    pub fn for_one_round(self) -> Self {
        Self { for_one_round: true, ..self }
    }

    #[inline]
    fn reads(&self, channel: usize) -> bool {
        channel < 64 && self.channels >> channel & 1 == 1
    }
}

impl<T: Template> fmt::Debug for Actor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let channels: Vec<_> = (0..64).filter(|&channel| self.reads(channel)).collect();
        f.debug_struct("Actor").field("channels", &channels).finish_non_exhaustive()
    }
}

/// The filter made from a [`Template`].
///
/// The top actor runs until it retires, and the filter dies with the last. Items and marks of a
/// channel that only a later actor reads wait here for it. Those of a channel that no remaining
/// actor reads pass through. The end of a round and a watermark never wait: only the top actor sees them.
///
/// The stack sends marks on by itself, so [`Context::withhold_mark`] does nothing in an actor.
///
/// With the feature `checkpoint`, it has serde's traits if the template and its items have them.
pub struct Stack<T: Template> {
    template: T,
    top: usize,
    /// The top actor's channels that have ended, one bit for each.
    ended: u64,
    /// The top actor answered `More`, to this mark if any.
    unfinished: Option<Option<Mark>>,
    /// For the top actor, once its unfinished call is over.
    ready: VecDeque<Token<T::Item>>,
    /// For a later actor.
    waiting: VecDeque<Token<T::Item>>,
}

impl<T: Template> Stack<T> {
    /// An instance of the template, with its first actor on top.
    pub fn new(template: T) -> Self {
        let (ready, waiting) = (VecDeque::new(), VecDeque::new());
        Self { template, top: 0, ended: 0, unfinished: None, ready, waiting }
    }

    /// The parameter and the memory.
    pub fn template(&self) -> &T {
        &self.template
    }

    fn is_read_later(&self, actors: &[Actor<T>], channel: usize) -> bool {
        actors.iter().skip(self.top + 1).any(|actor| actor.reads(channel))
    }

    #[inline]
    fn offer(&mut self, token: Token<T::Item>, cx: &mut Context<Self>) -> Result<(), crate::Fault> {
        let actors = T::actors();
        let actors = actors.as_ref();
        let top = actors.get(self.top);
        match token {
            Token::Item(item) => match top.filter(|top| top.reads(T::channel(&item))) {
                Some(top) => {
                    let step = (top.on_item)(&mut self.template, item, cx)?;
                    if step != Step::Next {
                        self.conclude(step, None, cx);
                    }
                }
                None if self.is_read_later(actors, T::channel(&item)) => {
                    self.waiting.push_back(Token::Item(item));
                }
                None => cx.pass(item),
            },
            Token::Mark(mark) => {
                match top
                    .filter(|top| !matches!(mark, Mark::Channel(channel) if !top.reads(channel)))
                {
                    Some(top) => {
                        let step = (top.on_mark)(&mut self.template, mark, cx)?;
                        self.conclude(step, Some(mark), cx);
                    }
                    None => self.send_on(actors, mark, cx),
                }
            }
        }
        Ok(())
    }

    /// Acts on the top actor's answer to an item or a mark.
    fn conclude(&mut self, step: Step, mark: Option<Mark>, cx: &mut Context<Self>) {
        if step == Step::More {
            self.unfinished = Some(mark);
            return;
        }
        let actors = T::actors();
        let top = &actors.as_ref()[self.top];
        let has_had_its_time = match mark {
            None | Some(Mark::Beacon(_) | Mark::Watermark(_) | Mark::Checkpoint) => false,
            Some(Mark::End) => true,
            Some(Mark::Round) => top.for_one_round,
            Some(Mark::Channel(channel)) => {
                self.ended |= 1 << channel;
                self.ended == top.channels
            }
        };
        if let Some(mark) = mark {
            self.send_on(actors.as_ref(), mark, cx);
        }
        if step == Step::Die || has_had_its_time {
            (self.top, self.ended) = (self.top + 1, 0);
            self.waiting.append(&mut self.ready);
            mem::swap(&mut self.waiting, &mut self.ready);
        }
    }

    /// A mark leaves the filter only after the last actor that it concerns.
    fn send_on(&mut self, actors: &[Actor<T>], mark: Mark, cx: &mut Context<Self>) {
        match mark {
            Mark::Round => cx.end_round(),
            Mark::Watermark(_) => {}
            Mark::Channel(channel) if !self.is_read_later(actors, channel) => {
                cx.end_channel(channel)
            }
            Mark::End if self.top + 1 >= actors.len() => {}
            _ => self.waiting.push_back(Token::Mark(mark)),
        }
    }

    #[inline]
    fn answer(&self) -> Outcome {
        Ok(if self.unfinished.is_some() || !self.ready.is_empty() {
            Step::More
        } else if self.top >= T::actors().as_ref().len() {
            Step::Die
        } else {
            Step::Next
        })
    }
}

impl<T: Template> Filter for Stack<T> {
    type Item = T::Item;
    type Out = T::Out;

    #[inline]
    fn item(&mut self, item: T::Item, cx: &mut Context<Self>) -> Outcome {
        self.offer(Token::Item(item), cx)?;
        self.answer()
    }

    fn mark(&mut self, mark: Mark, cx: &mut Context<Self>) -> Outcome {
        cx.withhold_mark();
        self.offer(Token::Mark(mark), cx)?;
        self.answer()
    }

    fn resume(&mut self, cx: &mut Context<Self>) -> Outcome {
        if let Some(mark) = self.unfinished.take() {
            let step = (T::actors().as_ref()[self.top].on_resume)(&mut self.template, cx)?;
            self.conclude(step, mark, cx);
        }
        while self.unfinished.is_none()
            && !cx.is_full()
            && let Some(token) = self.ready.pop_front()
        {
            self.offer(token, cx)?;
        }
        self.answer()
    }

    fn keys(item: &T::Item) -> impl IntoIterator<Item = u64> {
        T::keys(item)
    }

    fn bytes(&self) -> usize {
        let held = self.ready.iter().chain(&self.waiting).map(|token| match token {
            Token::Item(item) => size_of_val(token) + T::item_bytes(item),
            Token::Mark(_) => size_of_val(token),
        });
        size_of::<Self>() - size_of::<T>() + self.template.bytes() + held.sum::<usize>()
    }

    fn item_bytes(item: &T::Item) -> usize {
        T::item_bytes(item)
    }

    fn out_bytes(out: &T::Out) -> usize {
        T::out_bytes(out)
    }
}

/// Between two calls no actor is unfinished, and nothing is ready. Only items and the ends of channels
/// wait, which are saved as `Ok` and `Err`.
#[cfg(feature = "checkpoint")]
impl<T: Template<Item: serde::Serialize> + serde::Serialize> serde::Serialize for Stack<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let waiting = self.waiting.iter().filter_map(|token| match token {
            Token::Item(item) => Some(Ok(item)),
            Token::Mark(Mark::Channel(channel)) => Some(Err(channel)),
            Token::Mark(_) => None,
        });
        (&self.template, self.top, self.ended, Vec::from_iter(waiting)).serialize(serializer)
    }
}

#[cfg(feature = "checkpoint")]
impl<'de, T> serde::Deserialize<'de> for Stack<T>
where
    T: Template<Item: serde::Deserialize<'de>> + serde::Deserialize<'de>,
{
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (template, top, ended, waiting) =
            <(T, _, _, Vec<Result<_, _>>)>::deserialize(deserializer)?;
        let token = |saved: Result<_, _>| {
            saved.map_or_else(|it| Token::Mark(Mark::Channel(it)), Token::Item)
        };
        Ok(Self {
            top,
            ended,
            waiting: waiting.into_iter().map(token).collect(),
            ..Self::new(template)
        })
    }
}

impl<T: Template + fmt::Debug> fmt::Debug for Stack<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stack")
            .field("template", &self.template)
            .field("top", &self.top)
            .finish_non_exhaustive()
    }
}
