//! Pushing items into a running pipeline.

use std::cell::OnceCell;
use std::convert::Infallible;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};
use std::{fmt, future};

use super::control::Control;
use crate::config::Waiting;
use crate::error::{Error, Failure, InputItem};
use crate::link::input::InputProducer;
use crate::link::notifier::{WaitLimit, Waiter};
use crate::link::signals::{Owner, Signals};
use crate::model::batch::Event;
use crate::model::saved::{Barrier, Checkpoint, Position};
use crate::model::step::{Fault, Mark};
use crate::model::tally::Tally;

/// The Input of a running pipeline.
///
/// The stream ends only through [`finish`](Self::finish), [`cut`](Self::cut) or
/// [`fail`](Self::fail). Dropping the sender before that cancels the run.
///
/// Links are bounded, so sending blocks while results go unread. To push and pull on one thread,
/// use [`try_send`](Self::try_send) or [`Pipeline::drive`](crate::Pipeline::drive).
///
/// No call blocks on the thread of the run's [`Stepper`](crate::Stepper), or on a worker of its
/// [`Pool`](crate::Pool), since it would wait for itself. It gives [`SendError::Full`] instead.
///
/// ```
/// use std::thread;
/// use dynpipe::{Pipeline, layers};
///
/// let (mut sender, mut receiver) = Pipeline::new(layers::map(|n: u64| n % 2)).start()?;
/// thread::spawn(move || {
///     // An error means that the run is over, and the receiver tells why.
///     if (0..100_000).try_for_each(|n| sender.send(n)).is_ok() {
///         sender.finish();
///     }
/// });
/// assert_eq!(receiver.iter().sum::<Result<u64, _>>()?, 50_000);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub struct Sender<T> {
    pub(super) input: InputProducer<T>,
    pub(super) waiter: Waiter,
    pub(super) control: Control,
    has_ended: bool,
    /// The items of earlier runs, and the marks of those and of this one.
    position: Position,
    pub(crate) tally: Arc<Tally>,
}

/// Why something was not sent. It holds the item, if there was one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendError<T = ()> {
    /// There was no room in time.
    Full(T),
    /// The run is over. The receiver tells why.
    Closed(T),
}

impl<T> Sender<T> {
    pub(crate) fn new(
        input: InputProducer<T>,
        (position, tally): (Position, Arc<Tally>),
        control: Control,
        waiting: Waiting,
    ) -> Self {
        Self { input, waiter: Waiter::new(waiting), control, has_ended: false, position, tally }
    }

    /// Sends an item, and waits for room if need be.
    #[inline]
    pub fn send(&mut self, item: T) -> Result<(), SendError<T>> {
        self.send_within(item, WaitLimit::default)
    }

    /// Sends an item, and waits for room no longer than `timeout`.
    pub fn send_timeout(&mut self, item: T, timeout: Duration) -> Result<(), SendError<T>> {
        self.send_within(item, || WaitLimit::at_most(timeout))
    }

    /// Sends an item if there is room now.
    #[inline]
    pub fn try_send(&mut self, item: T) -> Result<(), SendError<T>> {
        if self.is_closed() {
            Err(SendError::Closed(item))
        } else if self.input.has_room() {
            self.input.push(item);
            Ok(())
        } else {
            Err(SendError::Full(item))
        }
    }

    /// Empties `items` into the pipeline, much faster than one by one. After an error, what was
    /// not sent is still in `items`.
    pub fn send_batch(&mut self, items: &mut Vec<T>) -> Result<(), SendError> {
        let mut unsent = items.drain(..);
        while unsent.len() > 0 {
            if let Err(error) = self.wait_for_room(InputProducer::has_room) {
                *items = unsent.collect();
                return Err(error);
            }
            self.input.push_from(&mut unsent);
        }
        Ok(())
    }

    /// Sends [`Mark::Channel`].
    pub fn end_channel(&mut self, channel: usize) -> Result<(), SendError> {
        self.send_mark(Mark::Channel(channel))
    }

    /// Sends [`Mark::Round`].
    pub fn end_round(&mut self) -> Result<(), SendError> {
        self.send_mark(Mark::Round)
    }

    /// Sends a [`Mark::Beacon`] of no weight.
    pub fn beacon(&mut self) -> Result<(), SendError> {
        self.send_mark(Mark::Beacon(0))
    }

    /// Like [`beacon`](Self::beacon), if there is room now.
    pub fn try_beacon(&mut self) -> Result<(), SendError> {
        if self.is_closed() || self.input.has_room_for_mark() {
            self.beacon()
        } else {
            Err(SendError::Full(()))
        }
    }

    /// Waits up to `timeout` until a mark and a checkpoint can each be sent without blocking, and says
    /// whether they can. A thread that also receives asks this first, and takes results while it is false.
    pub fn wait_for_mark_room(&mut self, timeout: Duration) -> bool {
        self.wait_for(InputProducer::has_room_for_checkpoint, || WaitLimit::at_most(timeout));
        self.is_closed() || self.input.has_room_for_checkpoint()
    }

    /// Like [`wait_for_mark_room`](Self::wait_for_mark_room), for async code on any runtime. The next call that
    /// sends a mark or asks for a checkpoint does not block.
    ///
    /// ```
    /// use dynpipe::{Mark, Token};
    ///
    /// # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
    /// let (mut sender, mut receiver) = dynpipe::input::<u8>().map(|n| n).start()?;
    /// sender.mark_room().await.send_watermark(7)?;
    /// sender.mark_room().await.checkpoint("offset 0")?;
    /// assert_eq!(receiver.next_token().await?, Some(Token::Mark(Mark::Watermark(7))));
    /// assert_eq!(receiver.next_token().await?, Some(Token::Mark(Mark::Checkpoint)));
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn mark_room(&mut self) -> &mut Self {
        future::poll_fn(|cx| self.poll_room(InputProducer::has_room_for_checkpoint, cx)).await;
        self
    }

    /// Sends a [`Mark::Watermark`].
    pub fn send_watermark(&mut self, time: i64) -> Result<(), SendError> {
        self.send_mark(Mark::Watermark(time))
    }

    /// Sends the system's clock as a watermark, in nanoseconds since 1970, and gives that time. A
    /// replay must send the same watermarks, so log them with the items.
    pub fn send_clock(&mut self) -> Result<i64, SendError> {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let now = since_1970.as_nanos().try_into().unwrap_or(i64::MAX);
        self.send_watermark(now).map(|()| now)
    }

    /// Asks for a [checkpoint](crate::checkpoint) at this point of the input, which the receiver
    /// [gets](crate::Receiver::take_checkpoint) after the results before it. The `note` is kept in
    /// it, and may say how to find this point again.
    ///
    /// While two of this sender's checkpoints are in flight, it waits. One is in flight until the receiver
    /// has read past it and it is [whole](Checkpoint::wait).
    pub fn checkpoint(&mut self, note: impl Into<Vec<u8>>) -> Result<(), SendError> {
        self.send_checkpoint(Checkpoint { note: note.into(), ..self.here() })
    }

    /// Tells the merge of several [producers](crate::Producers) not to wait for this one, until it next
    /// sends an item or a watermark. What it sends then may be late. For a lone sender this does nothing.
    pub fn idle(&mut self) -> Result<(), SendError> {
        if self.input.owner == Owner::SENDER { Ok(()) } else { self.send_event(Event::Idle) }
    }

    /// Ends the stream: every stage gets [`Mark::End`], and dies. Never blocks.
    pub fn finish(mut self) {
        self.end(Event::Mark(Mark::End));
    }

    /// Stops the run at this point of its input, and leaves the stages alive. Never blocks.
    ///
    /// The receiver gets the results of everything sent so far, and then the end. Each pipe is
    /// then at its [`Cut`](crate::Cut), and can be run on as if it had never stopped. The
    /// checkpoints of that run count on from this one's inputs and results.
    ///
    /// ```
    /// use dynpipe::{Pipe, Pipeline, layers};
    ///
    /// let mut total = 0;
    /// let mut pipe = Pipe::new(layers::map(move |n: u32| { total += n; total }));
    /// let cut = pipe.on_cut();
    /// let (mut sender, mut receiver) = Pipeline::new(pipe).start()?;
    /// sender.send(5)?;
    /// sender.cut();
    /// assert_eq!(receiver.iter().collect::<Result<Vec<_>, _>>()?, [5]);
    ///
    /// let pipe = cut.take().expect("the run ended in a cut");
    /// assert_eq!(Pipeline::new(pipe).collect::<Vec<_>>([1, 2])?, [6, 8]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cut(mut self) {
        self.end(Event::Cut);
    }

    /// Like [`cut`](Self::cut), but waits until the run is over: each pipe is then at its
    /// [`Cut`](crate::Cut), unless the run failed. Like sending, it blocks while results go unread.
    /// Where it may not block it only cuts, as does one of several producers, which would wait for the others.
    pub fn drain(&mut self) {
        self.end(Event::Cut);
        let is_one_of_several = self.input.owner != Owner::SENDER;
        self.wait_for(|_| is_one_of_several, WaitLimit::default);
    }

    /// Like [`drain`](Self::drain). False if the limit came first.
    pub(crate) fn drain_within(&mut self, limit: WaitLimit) -> bool {
        self.end(Event::Cut);
        self.wait_for(|_| false, || limit);
        self.signals().is_halted()
    }

    /// Ends the stream with an error, which the receiver gets after the results of everything sent
    /// so far. Never blocks.
    pub fn fail(mut self, fault: impl Into<Fault>) {
        self.end(Event::Failed(self.blame(Failure::returned(fault.into()))));
    }

    /// Whether the run is over, so that nothing more can be sent.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.has_ended || self.signals().is_halted()
    }

    /// A handle for cancelling and for statistics.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    pub(super) fn blame(&self, failure: Failure) -> Error {
        let (producer, index) = (self.input.owner.producer_index(), self.position().items);
        failure.at_input().met_by(Some(InputItem { producer, index }))
    }

    /// A checkpoint at this point of the input, which no stage has added to.
    pub(crate) fn here(&self) -> Checkpoint {
        Checkpoint { inputs: vec![self.position()], ..Checkpoint::empty(0) }
    }

    pub(crate) fn send_checkpoint(&mut self, mut checkpoint: Checkpoint) -> Result<(), SendError> {
        self.wait_for_room(InputProducer::has_room_for_checkpoint)?;
        checkpoint.source.on_saved =
            self.control.0.metrics.as_ref().map(|it| it.checkpoint_timer());
        self.control.0.trace_checkpoint();
        let in_flight = self.input.add_checkpoint(&self.control.0.signals);
        self.send_event(Event::Barrier(Barrier::new(checkpoint, Some(in_flight))))
    }

    /// Sends an upgrade's barrier, and waits for its checkpoint. Whoever hands that over then calls `pause`.
    pub(crate) fn ask_for_upgrade(
        &mut self,
        limit: WaitLimit,
        pause: impl FnOnce() + Send + Sync + 'static,
    ) -> Result<Checkpoint, SendError> {
        let (reply, replies) = mpsc::channel();
        let (signals, owner) = (Arc::clone(&self.control.0.signals), self.input.owner);
        let mut barrier = Barrier::new(self.here(), None);
        barrier.upgrade = Some(Box::new(move |checkpoint| {
            let _ = reply.send(checkpoint);
            signals.wake(owner);
            pause();
        }));
        self.wait_for(InputProducer::has_room_for_mark, || limit);
        let answer = OnceCell::new();
        if self.input.has_room_for_mark() {
            self.send_event(Event::Barrier(barrier))?;
            let has_come = |_: &_| {
                replies.try_iter().for_each(|checkpoint| _ = answer.set(checkpoint));
                answer.get().is_some()
            };
            self.wait_for(has_come, || limit);
        }
        let why_not = if self.is_closed() { SendError::Closed } else { SendError::Full };
        answer.into_inner().ok_or(why_not(()))
    }

    /// Whether it has sent no item in this run.
    pub(crate) fn is_at_start(&self) -> bool {
        self.input.sent == 0
    }

    pub(crate) fn position(&self) -> Position {
        Position { items: self.position.items + self.input.sent, ..self.position }
    }

    /// Whether it has ever asked for a checkpoint.
    pub(crate) fn has_checkpoints(&self) -> bool {
        self.input.has_checkpoints()
    }

    fn signals(&self) -> &Signals {
        &self.control.0.signals
    }

    pub(crate) fn end(&mut self, event: Event<Infallible>) {
        if !std::mem::replace(&mut self.has_ended, true) {
            let _ = self.tally.inputs[self.input.owner.producer_index()].set(self.position());
            self.input.push_event(event);
        }
    }

    #[inline]
    fn send_within(&mut self, item: T, limit: impl Fn() -> WaitLimit) -> Result<(), SendError<T>> {
        self.wait_for(InputProducer::has_room, limit);
        self.try_send(item)
    }

    pub(crate) fn send_mark(&mut self, mark: Mark) -> Result<(), SendError> {
        self.send_event(Event::Mark(mark)).map(|()| self.position.marks += 1)
    }

    pub(crate) fn send_event(&mut self, event: Event<Infallible>) -> Result<(), SendError> {
        self.wait_for_room(InputProducer::has_room_for_mark).map(|()| self.input.push_event(event))
    }

    /// Ready once there is room, or the run is over.
    pub(super) fn poll_room(
        &mut self,
        room: fn(&InputProducer<T>) -> bool,
        cx: &mut Context<'_>,
    ) -> Poll<()> {
        if !room(&self.input) {
            self.waiter.arm_for_task(self.control.0.signals.notifier(self.input.owner), cx.waker());
        }
        if self.is_closed() || room(&self.input) { Poll::Ready(()) } else { Poll::Pending }
    }

    fn wait_for_room(&mut self, room: fn(&InputProducer<T>) -> bool) -> Result<(), SendError> {
        self.wait_for(room, WaitLimit::default);
        match (self.is_closed(), room(&self.input)) {
            (true, _) => Err(SendError::Closed(())),
            (false, false) => Err(SendError::Full(())),
            (false, true) => Ok(()),
        }
    }

    #[inline]
    fn wait_for(
        &mut self,
        room: impl Fn(&InputProducer<T>) -> bool,
        limit: impl Fn() -> WaitLimit,
    ) {
        if !room(&self.input) && !self.control.0.would_wait_for_itself(limit()) {
            let shared = &*self.control.0;
            let notifiers = [shared.signals.notifier(self.input.owner)];
            shared.wait(&mut self.waiter, &notifiers, limit(), || room(&self.input));
        }
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        if !self.has_ended {
            self.signals().cancel("the sender was dropped before it finished");
        }
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").field("is_closed", &self.is_closed()).finish_non_exhaustive()
    }
}

impl<T> SendError<T> {
    /// What was not sent.
    pub fn into_inner(self) -> T {
        let (Self::Full(item) | Self::Closed(item)) = self;
        item
    }
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Full(_)) { "Full(..)" } else { "Closed(..)" })
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full(_) => "the pipeline is full",
            Self::Closed(_) => "the pipeline has stopped",
        })
    }
}

impl<T> std::error::Error for SendError<T> {}
