//! The paper's filter template, and its actors.

use std::fmt;

use super::Stack;
use crate::{Context, Mark, Outcome, Step};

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
    pub(super) channels: u64,
    pub(super) for_one_round: bool,
    pub(super) on_item: OnItem<T>,
    pub(super) on_mark: OnMark<T>,
    pub(super) on_resume: OnResume<T>,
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
    pub(super) fn reads(&self, channel: usize) -> bool {
        channel < 64 && self.channels >> channel & 1 == 1
    }
}

impl<T: Template> fmt::Debug for Actor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let channels: Vec<_> = (0..64).filter(|&channel| self.reads(channel)).collect();
        f.debug_struct("Actor").field("channels", &channels).finish_non_exhaustive()
    }
}
