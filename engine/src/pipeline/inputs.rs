//! The kinds of Input, and how each is connected to the first pipe.

use std::fmt;

use super::assembly::Assembly;
use crate::link::feed::Feed;
use crate::link::input::{InputProducer, input_link};
use crate::link::signals::Owner;
use crate::model::batch::Weigher;
use crate::model::saved::{Checkpoint, Position};
use crate::segment::producers::{ProducerSegment, TimeFunction};
use crate::segment::source::{Source, SourceSegment};

pub(super) trait Connect<'a, T> {
    /// What the caller gets to feed it with.
    type End;
    const HAS_SENDER: bool = true;

    /// How many producers it merges, if it does.
    fn producers(&self) -> Option<usize> {
        None
    }

    /// Makes the first link. `start` has a position for each sender.
    fn connect(
        self,
        assembly: &mut Assembly<'a>,
        weigher: Weigher<T>,
        start: &Checkpoint,
    ) -> (Feed<T>, Self::End);
}

pub(super) struct FromSource<S>(pub(super) S);

impl<'a, T: Send + 'a, S: Source<T> + 'a> Connect<'a, T> for FromSource<S> {
    type End = ();
    const HAS_SENDER: bool = false;

    fn connect(
        self,
        assembly: &mut Assembly<'a>,
        weigher: Weigher<T>,
        _: &Checkpoint,
    ) -> (Feed<T>, ()) {
        let (segment, inlet) = SourceSegment::new(self.0, weigher, &assembly.links);
        assembly.segments.push(Box::new(segment));
        (Feed::Link(inlet), ())
    }
}

pub(super) struct FromSender;

impl<'a, T> Connect<'a, T> for FromSender {
    type End = (InputProducer<T>, Position);

    fn connect(
        self,
        assembly: &mut Assembly<'a>,
        weigher: Weigher<T>,
        start: &Checkpoint,
    ) -> (Feed<T>, Self::End) {
        let (producer, consumer) = input_link(&assembly.links, weigher, Owner::SENDER);
        (Feed::Sender(consumer), (producer, start.inputs[0]))
    }
}

/// Several senders for one pipeline, and how their streams are merged. See
/// [`Pipeline::start_many`](crate::Pipeline::start_many).
///
/// - Each has a ring of its own, and its items keep their order.
/// - The pipe's watermark is the least among those that have not finished. Other marks go in as items do.
/// - The stream ends when all have finished, and is cut if one of them [cut](crate::Sender::cut) it.
///   One that fails ends it at that point, and one that is dropped unfinished cancels the run.
/// - Any of them can ask for a checkpoint, which has the position of each.
#[must_use]
pub struct Producers<'a, T> {
    count: usize,
    time: Option<TimeFunction<'a, T>>,
}

impl<'a, T> Producers<'a, T> {
    /// So many, whose items interleave as they arrive. A replay may interleave them otherwise.
    pub fn new(count: usize) -> Self {
        Self { count, time: None }
    }

    /// So many, merged by the time of their items. The order then depends only on what each sends, and
    /// is that of [`reference::merge_by_time`](crate::reference::merge_by_time).
    ///
    /// An item goes in once every other producer has a later item or watermark, or has finished. So one
    /// that is idle must send watermarks, or it holds up the others. Ties go to the lower index. An item
    /// that is earlier than its own producer's last follows that at once.
    pub fn by_time(count: usize, time: impl Fn(&T) -> i64 + Send + 'a) -> Self {
        Self { count, time: Some(Box::new(time)) }
    }
}

impl<'a, T: Send + 'a> Connect<'a, T> for Producers<'a, T> {
    type End = Vec<(InputProducer<T>, Position)>;

    fn producers(&self) -> Option<usize> {
        Some(self.count)
    }

    fn connect(
        self,
        assembly: &mut Assembly<'a>,
        weigher: Weigher<T>,
        start: &Checkpoint,
    ) -> (Feed<T>, Self::End) {
        let link = |index| input_link(&assembly.links, weigher, Owner::producer(index));
        let (producers, consumers): (Vec<_>, _) = (0..self.count).map(link).unzip();
        let (segment, inlet) =
            ProducerSegment::new(consumers, self.time, start, weigher, &assembly.links);
        assembly.segments.push(Box::new(segment));
        (Feed::Link(inlet), producers.into_iter().zip(start.inputs.iter().copied()).collect())
    }
}

impl<T> fmt::Debug for Producers<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Producers")
            .field("count", &self.count)
            .field("by_time", &self.time.is_some())
            .finish()
    }
}
