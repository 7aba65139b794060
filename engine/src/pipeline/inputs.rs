//! The kinds of Input, and how each is connected to the first pipe.

use std::fmt;
use std::time::Duration;

use super::assembly::Assembly;
use crate::error::{Error, ErrorKind};
use crate::link::feed::Feed;
use crate::link::input::{InputProducer, input_link};
use crate::link::signals::Owner;
use crate::model::batch::Weigher;
use crate::model::saved::{Checkpoint, Position};
use crate::operators::watermarks::Lateness;
use crate::segment::producers::{Merging, ProducerSegment};
use crate::segment::source::{Source, SourceSegment};
use crate::segment::trail::LogKind;

pub(super) trait Connect<'a, T> {
    /// What the caller gets to feed it with.
    type End;
    const HAS_SENDER: bool = true;

    /// How many positions a checkpoint has for it.
    fn count(&self) -> Result<usize, Error> {
        Ok(1)
    }

    /// Whether watermarks that are derived after it would follow the fastest of several producers.
    fn follows_fastest(&self) -> bool {
        false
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
        start: &Checkpoint,
    ) -> (Feed<T>, ()) {
        let (segment, inlet) =
            SourceSegment::new(self.0, start.inputs[0].items, weigher, &assembly.links);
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
/// - The pipe's watermark is the least among those that have not finished and are not [idle](crate::Sender::idle). Other marks go in as items do.
/// - The stream ends when all have finished, and is cut if one of them [cut](crate::Sender::cut) it.
///   One that fails ends it at that point, and one that is dropped unfinished cancels the run.
/// - Any of them can ask for a checkpoint, which has the position of each.
#[must_use]
pub struct Producers<'a, T> {
    count: usize,
    merging: Merging<'a, T>,
}

impl<'a, T> Producers<'a, T> {
    /// So many, whose items interleave as they arrive. A replay may interleave them otherwise.
    pub fn new(count: usize) -> Self {
        Self { count, merging: Merging { time: None, watermarks: None, idle_after: None } }
    }

    /// So many, merged by the time of their items. The order then depends only on what each sends, and
    /// is that of [`reference::merge_by_time`](crate::reference::merge_by_time).
    ///
    /// An item goes in once every other producer has a later item or watermark, or has finished. So one
    /// that is quiet must send watermarks or be idle, or it holds up the others. Ties go to the lower index. An item
    /// that is earlier than its own producer's last follows that at once. So does a
    /// [jump](Lateness::max_jump) that has yet to be confirmed, which the reference knows nothing of.
    pub fn by_time(count: usize, time: impl Fn(&T) -> i64 + Send + 'a) -> Self {
        let mut producers = Self::new(count);
        producers.merging.time = Some(Box::new(time));
        producers
    }

    /// Derives each producer's watermarks from the `time` of its own items, as
    /// [`Pipeline::watermarks`](crate::Pipeline::watermarks) would. So a fast producer makes no item of a slow
    /// one late.
    ///
    /// ```
    /// use std::time::Duration;
    /// use dynpipe::{Mark, Producers, Token, methods::Lateness};
    ///
    /// let feeds = Producers::new(2)
    ///     .watermarks(|second: &i64| *second, Lateness::new(5).max_jump(3600))
    ///     .idle_after(Duration::from_secs(600));
    /// let (mut senders, mut receiver) = dynpipe::input().filter(|_| false).start_many(feeds)?;
    /// senders[0].send_batch(&mut vec![900, 901])?;
    /// senders[1].send_batch(&mut vec![20, 21])?;
    /// assert_eq!(receiver.recv_token()?, Some(Token::Mark(Mark::Watermark(15))));
    /// senders[1].idle()?;
    /// assert_eq!(receiver.recv_token()?, Some(Token::Mark(Mark::Watermark(895))));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn watermarks(
        mut self,
        time: impl Fn(&T) -> i64 + Send + 'a,
        lateness: impl Into<Lateness>,
    ) -> Self {
        self.merging.watermarks = Some((Box::new(time), lateness.into()));
        self
    }

    /// A producer that has sent nothing for this long counts as [idle](crate::Sender::idle). The output then
    /// depends on the clock, so a replay may differ.
    pub fn idle_after(mut self, timeout: Duration) -> Self {
        self.merging.idle_after = Some(timeout);
        self
    }
}

impl<'a, T: Send + 'a> Connect<'a, T> for Producers<'a, T> {
    type End = Vec<(InputProducer<T>, Position)>;

    fn count(&self) -> Result<usize, Error> {
        let none = || Error::new(ErrorKind::Setup, "a pipeline needs at least one producer");
        Some(self.count).filter(|&count| count > 0).ok_or_else(none)
    }

    fn follows_fastest(&self) -> bool {
        self.count > 1 && self.merging.time.is_none()
    }

    fn connect(
        self,
        assembly: &mut Assembly<'a>,
        weigher: Weigher<T>,
        start: &Checkpoint,
    ) -> (Feed<T>, Self::End) {
        let link = |index| input_link(&assembly.links, weigher, Owner::producer(index));
        let (producers, consumers): (Vec<_>, _) = (0..self.count).map(link).unzip();
        let (inputs, tracer) = ((consumers, self.merging), assembly.tracer(LogKind::Producers));
        let (segment, inlet) =
            ProducerSegment::new(inputs, start, (weigher, tracer), &assembly.links);
        assembly.segments.push(Box::new(segment));
        (Feed::Link(inlet), producers.into_iter().zip(start.inputs.iter().copied()).collect())
    }
}

impl<T> fmt::Debug for Producers<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Producers")
            .field("count", &self.count)
            .field("by_time", &self.merging.time.is_some())
            .finish()
    }
}
