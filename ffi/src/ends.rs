//! The two ends of a running pipeline, whatever the type of its items.

use std::ffi::c_void;
use std::task::Poll;
use std::time::{Duration, Instant};

use dynpipe::{Config, Control, Receiver, SendError, Sender};

use crate::callbacks;
use crate::item::{ItemType, Keyed, Plain, Slot};
use crate::stage::{DYNPIPE_MAX_ITEM_SIZE, OwnedStage};
use crate::status::{
    DYNPIPE_END, DYNPIPE_ERROR_CLOSED, DYNPIPE_OK, DYNPIPE_WOULD_BLOCK, Error, Result, Status,
};

/// Items are copied this many at a time, so that a large array needs no large buffer.
const ITEMS_AT_ONCE: usize = 4096;

pub(crate) trait Input: Send {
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
    fn finish(self: Box<Self>);
}

pub(crate) trait Output: Send {
    fn result_size(&self) -> usize;

    /// `results` must have room for `capacity` results. Adds those that it writes to `count`.
    unsafe fn receive(
        &mut self,
        results: *mut c_void,
        capacity: usize,
        timeout: Option<Duration>,
        count: &mut usize,
    ) -> Result<Status>;
}

pub(crate) type Ends = (Box<dyn Input>, Box<dyn Output>, Control);

/// Starts stages that have been checked, each with its name.
pub(crate) fn start(stages: Vec<(OwnedStage, String)>, config: Config) -> Result<Ends> {
    let types = || stages.iter().flat_map(|(stage, _)| [stage.items, stage.results]);
    let size = types().map(|item| item.size).max().unwrap_or(0);
    match (size, types().any(|item| item.keys.is_some())) {
        (..=4, false) => start_with::<Plain<u32>>(stages, config),
        (..=8, false) => start_with::<Plain<u64>>(stages, config),
        (..=16, false) => start_with::<Plain<[u64; 2]>>(stages, config),
        (..=32, false) => start_with::<Plain<[u64; 4]>>(stages, config),
        (..=40, _) => start_with::<Keyed<[u64; 5]>>(stages, config),
        _ => start_with::<Keyed<[u64; DYNPIPE_MAX_ITEM_SIZE / 8]>>(stages, config),
    }
}

fn start_with<S: Slot>(stages: Vec<(OwnedStage, String)>, config: Config) -> Result<Ends> {
    let none = || Error::argument("a pipeline needs a stage");
    let items = stages.first().ok_or_else(none)?.0.items;
    let results = stages.last().ok_or_else(none)?.0.results;
    let stages = stages.into_iter().map(|(stage, name)| callbacks::pipeline::<S>(stage, &name));
    let pipeline = stages.reduce(|before, stage| before.then(stage)).ok_or_else(none)?;
    let (sender, receiver) = pipeline.config(config).start()?;
    let control = receiver.control();
    let input = TypedInput { sender, items, buffer: Vec::new() };
    Ok((Box::new(input), Box::new(TypedOutput { receiver, results }), control))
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

impl<S: Slot> Input for TypedInput<S> {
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

    fn finish(self: Box<Self>) {
        self.sender.finish();
    }
}

struct TypedOutput<S> {
    receiver: Receiver<S>,
    results: ItemType,
}

impl<S: Slot> Output for TypedOutput<S> {
    fn result_size(&self) -> usize {
        self.results.size
    }

    unsafe fn receive(
        &mut self,
        results: *mut c_void,
        capacity: usize,
        timeout: Option<Duration>,
        count: &mut usize,
    ) -> Result<Status> {
        let first = match timeout {
            Some(timeout) => self.receiver.recv_timeout(timeout)?,
            None => Poll::Ready(self.receiver.recv()?),
        };
        let first = match first {
            Poll::Ready(Some(result)) => result,
            Poll::Ready(None) => return Ok(DYNPIPE_END),
            Poll::Pending => return Ok(DYNPIPE_WOULD_BLOCK),
        };
        // The receiver repeats the end or an error, so the next call still gets it.
        let others = std::iter::from_fn(|| match self.receiver.try_recv() {
            Ok(Poll::Ready(result)) => result,
            Ok(Poll::Pending) | Err(_) => None,
        });
        for result in std::iter::once(first).chain(others).take(capacity) {
            // SAFETY: `count` is below `capacity`, and the caller has promised so much room.
            unsafe { self.results.write(&result, results.byte_add(*count * self.results.size)) };
            *count += 1;
        }
        Ok(DYNPIPE_OK)
    }
}
