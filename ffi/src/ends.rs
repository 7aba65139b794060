//! The two ends of a running pipeline, whatever the type of its items.

use std::ffi::c_void;
use std::task::Poll;
use std::time::{Duration, Instant};

use dynpipe::checkpoint::Checkpoint;
use dynpipe::{Control, Mark, Receiver, SendError, Sender, Token};

use crate::item::{ItemType, Slot};
use crate::status::{
    DYNPIPE_END, DYNPIPE_ERROR_CLOSED, DYNPIPE_OK, DYNPIPE_WOULD_BLOCK, Error, Result, Status,
};

/// Items are copied this many at a time, so that a large array needs no large buffer.
const ITEMS_AT_ONCE: usize = 4096;

pub(crate) trait InputEnd: Send {
    fn item_size(&self) -> usize;

    /// `items` must hold `count` items. Adds those that it sends to `sent`.
    unsafe fn send(
        &mut self,
        items: *const c_void,
        count: usize,
        timeout: Option<Duration>,
        sent: &mut usize,
    ) -> Result<Status>;

    fn send_watermark(&mut self, time: i64, timeout: Option<Duration>) -> Result<Status>;
    fn end_round(&mut self, timeout: Option<Duration>) -> Result<Status>;
    fn checkpoint(&mut self, note: Vec<u8>, timeout: Option<Duration>) -> Result<Status>;
    fn finish(self: Box<Self>);
}

pub(crate) trait OutputEnd: Send {
    fn result_size(&self) -> usize;

    /// `results` must have room for `capacity` results. Adds those that it writes to `count`. If there is
    /// a place for a `mark`, it stops at one, and otherwise it skips them.
    unsafe fn receive(
        &mut self,
        results: *mut c_void,
        capacity: usize,
        timeout: Option<Duration>,
        count: &mut usize,
        mark: Option<&mut Option<Mark>>,
    ) -> Result<Status>;

    fn take_checkpoint(&mut self) -> Option<Checkpoint>;
}

pub(crate) type Ends = (Box<dyn InputEnd>, Box<dyn OutputEnd>, Control);

pub(crate) fn erase<S: Slot>(
    (sender, receiver): (Sender<S>, Receiver<S>),
    items: ItemType,
    results: ItemType,
) -> Ends {
    let control = receiver.control();
    let input = TypedInput { sender, items, buffer: Vec::new() };
    (Box::new(input), Box::new(TypedOutput { receiver, results }), control)
}

fn status<T>(outcome: std::result::Result<(), SendError<T>>) -> Result<Status> {
    match outcome {
        Ok(()) => Ok(DYNPIPE_OK),
        Err(SendError::Full(_)) => Ok(DYNPIPE_WOULD_BLOCK),
        Err(SendError::Closed(_)) => {
            Err(Error::new(DYNPIPE_ERROR_CLOSED, "the run is over; dynpipe_receive tells why"))
        }
    }
}

struct TypedInput<S> {
    sender: Sender<S>,
    items: ItemType,
    buffer: Vec<S>,
}

impl<S> TypedInput<S> {
    fn send_mark(
        &mut self,
        timeout: Option<Duration>,
        send: impl FnOnce(&mut Sender<S>) -> std::result::Result<(), SendError>,
    ) -> Result<Status> {
        let has_room = timeout.is_none_or(|timeout| self.sender.wait_for_mark_room(timeout));
        if has_room { status(send(&mut self.sender)) } else { Ok(DYNPIPE_WOULD_BLOCK) }
    }
}

impl<S: Slot> InputEnd for TypedInput<S> {
    fn item_size(&self) -> usize {
        self.items.size
    }

    unsafe fn send(
        &mut self,
        items: *const c_void,
        count: usize,
        timeout: Option<Duration>,
        sent: &mut usize,
    ) -> Result<Status> {
        let item = |index: usize| {
            // SAFETY: every index is below `count`, and the caller has promised so many items.
            unsafe { self.items.read(items.byte_add(index * self.items.size)) }
                .map_err(Error::argument)
        };
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        while *sent < count {
            let outcome = if let Some(deadline) = deadline {
                // The clock is read only when there is no room.
                let outcome = match self.sender.try_send(item(*sent)?) {
                    Err(SendError::Full(item)) => self
                        .sender
                        .send_timeout(item, deadline.saturating_duration_since(Instant::now())),
                    outcome => outcome,
                };
                *sent += usize::from(outcome.is_ok());
                status(outcome)
            } else {
                let end = count.min(*sent + ITEMS_AT_ONCE);
                self.buffer.clear();
                for index in *sent..end {
                    self.buffer.push(item(index)?);
                }
                let outcome = self.sender.send_batch(&mut self.buffer);
                *sent = end - self.buffer.len();
                status(outcome)
            };
            if !matches!(outcome, Ok(DYNPIPE_OK)) {
                return outcome;
            }
        }
        Ok(DYNPIPE_OK)
    }

    fn send_watermark(&mut self, time: i64, timeout: Option<Duration>) -> Result<Status> {
        self.send_mark(timeout, |sender| sender.send_watermark(time))
    }

    fn end_round(&mut self, timeout: Option<Duration>) -> Result<Status> {
        self.send_mark(timeout, Sender::end_round)
    }

    fn checkpoint(&mut self, note: Vec<u8>, timeout: Option<Duration>) -> Result<Status> {
        self.send_mark(timeout, |sender| sender.checkpoint(note))
    }

    fn finish(self: Box<Self>) {
        self.sender.finish();
    }
}

struct TypedOutput<S> {
    receiver: Receiver<S>,
    results: ItemType,
}

impl<S: Slot> OutputEnd for TypedOutput<S> {
    fn result_size(&self) -> usize {
        self.results.size
    }

    unsafe fn receive(
        &mut self,
        results: *mut c_void,
        capacity: usize,
        timeout: Option<Duration>,
        count: &mut usize,
        mark: Option<&mut Option<Mark>>,
    ) -> Result<Status> {
        let Self { receiver, results: result_type } = self;
        let first = match (timeout, &mark) {
            (Some(timeout), Some(_)) => receiver.recv_token_timeout(timeout)?,
            (Some(timeout), None) => receiver.recv_timeout(timeout)?.map(|it| it.map(Token::Item)),
            (None, Some(_)) => Poll::Ready(receiver.recv_token()?),
            (None, None) => Poll::Ready(receiver.recv()?.map(Token::Item)),
        };
        let mut next = match first {
            Poll::Ready(None) => return Ok(DYNPIPE_END),
            Poll::Ready(first) => first,
            Poll::Pending => return Ok(DYNPIPE_WOULD_BLOCK),
        };
        while let Some(Token::Item(result)) = next {
            // SAFETY: `count` is below `capacity`, and the caller has promised so much room.
            unsafe { result_type.write(&result, results.byte_add(*count * result_type.size)) };
            *count += 1;
            // The receiver repeats the end or an error, so the next call still gets it.
            next = match mark {
                _ if *count == capacity => None,
                Some(_) => ready(receiver.try_recv_token()),
                None => ready(receiver.try_recv()).map(Token::Item),
            };
        }
        if let (Some(place), Some(Token::Mark(mark))) = (mark, next) {
            *place = Some(mark);
        }
        Ok(DYNPIPE_OK)
    }

    fn take_checkpoint(&mut self) -> Option<Checkpoint> {
        self.receiver.take_checkpoint()
    }
}

fn ready<T>(polled: std::result::Result<Poll<Option<T>>, dynpipe::Error>) -> Option<T> {
    if let Ok(Poll::Ready(next)) = polled { next } else { None }
}
