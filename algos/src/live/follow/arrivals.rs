//! The input as it arrives, with the reports that its pauses ask for and the saves that are due.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};
use std::{io, iter, panic, thread};

use super::Warn;
use super::state::{Position, Start};
use crate::Error;
use crate::live::batch::Batch;
use crate::live::{Label, Update, UpdateReader};

const BATCHES_AHEAD: usize = 4;
/// Once an update has gone unreported for this many pauses, any gap counts as one.
const PAUSES_OF_PATIENCE: u32 = 25;

pub(super) enum Event {
    Batch(Batch<Label>),
    Save(Position),
    End,
    Stop,
    Failed(Error),
}

pub(super) struct Timing {
    pub pause: Option<Duration>,
    pub save_every: Option<Duration>,
}

/// Stops a [`Follower`](super::Follower), which saves its state and gives no last report.
#[derive(Clone, Debug)]
pub struct Stopper {
    is_asked: Arc<AtomicBool>,
    events: SyncSender<Event>,
}

impl Stopper {
    /// Does not wait. What has been read is still counted and reported.
    pub fn stop(&self) {
        self.is_asked.store(true, SeqCst);
        // If there is no room, the flag is seen after the next batch.
        let _ = self.events.try_send(Event::Stop);
    }
}

pub(super) struct Channel {
    stopper: Stopper,
    events: Receiver<Event>,
}

impl Channel {
    pub(super) fn new() -> Self {
        let (sender, events) = mpsc::sync_channel(BATCHES_AHEAD);
        Self { stopper: Stopper { is_asked: Arc::default(), events: sender }, events }
    }

    pub(super) fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Starts the thread that reads.
    pub(super) fn start(
        self,
        mut reader: UpdateReader<'static>,
        start: Start,
        timing: Timing,
        warn: Warn,
    ) -> io::Result<Arrivals> {
        let Stopper { is_asked, events } = self.stopper;
        let stop_is_asked = Arc::clone(&is_asked);
        let batches =
            start.rest.map(Event::Batch).into_iter().chain(iter::repeat_with(move || {
                let batch = Batch::read(&mut reader);
                reader.take_warnings().iter().for_each(|warning| warn(warning));
                if batch.is_none() && reader.skipped_lines() > 0 {
                    warn(&format!("malformed lines skipped: {}", reader.skipped_lines()));
                }
                batch.map_or(Event::End, |batch| {
                    batch.map_or_else(|error| Event::Failed(error.into()), Event::Batch)
                })
            }));
        thread::Builder::new().name("reader".into()).spawn(move || {
            let read = panic::catch_unwind(panic::AssertUnwindSafe(|| {
                for event in batches {
                    let is_last = !matches!(event, Event::Batch(_));
                    if events.send(event).is_err() || is_last || stop_is_asked.load(SeqCst) {
                        break;
                    }
                }
            }));
            if read.is_err() {
                let _ = events.send(Event::Failed(io::Error::other("the reader died").into()));
            }
        })?;
        Ok(Arrivals {
            events: self.events,
            stop_is_asked: is_asked,
            // The first save comes before any report, so that a crash finds where the reports began.
            next_save: timing.save_every.map(|_| Instant::now()),
            timing,
            position: start.position,
            unreported_since: None,
            last: None,
        })
    }
}

pub(super) struct Arrivals {
    events: Receiver<Event>,
    stop_is_asked: Arc<AtomicBool>,
    timing: Timing,
    position: Position,
    /// None while nothing has come since the last save, so that no clock runs in an idle stream.
    next_save: Option<Instant>,
    unreported_since: Option<Instant>,
    /// The event that follows the last save.
    last: Option<Event>,
}

impl Arrivals {
    /// Nothing follows an end, a stop or a failure.
    pub(super) fn next(&mut self) -> Event {
        loop {
            let now = Instant::now();
            if let Some(last) = self.last.take() {
                return last;
            } else if self.next_save.take_if(|due| *due <= now).is_some() {
                return Event::Save(self.position);
            }
            let pause_ends =
                self.timing.pause.zip(self.unreported_since).and_then(|(pause, since)| {
                    now.checked_add(
                        pause.min(
                            pause.saturating_mul(PAUSES_OF_PATIENCE).saturating_sub(now - since),
                        ),
                    )
                });
            let arrived = match pause_ends.into_iter().chain(self.next_save).min() {
                _ if self.stop_is_asked.load(SeqCst) => {
                    Ok(self.events.try_recv().unwrap_or(Event::Stop))
                }
                Some(deadline) => self.events.recv_timeout(deadline - now),
                None => self.events.recv().map_err(RecvTimeoutError::from),
            };
            match arrived {
                Ok(Event::Batch(batch)) => return self.note(batch),
                Ok(last) => return self.save_before(last),
                Err(RecvTimeoutError::Disconnected) => return self.save_before(Event::Stop),
                Err(_) if pause_ends.is_some_and(|end| end <= Instant::now()) => {
                    self.unreported_since = None;
                    return Event::Batch(vec![Update::Report].into());
                }
                Err(_) => {}
            }
        }
    }

    fn note(&mut self, batch: Batch<Label>) -> Event {
        match batch.updates.last() {
            Some(Update::Report) => self.unreported_since = None,
            Some(_) => _ = self.unreported_since.get_or_insert_with(Instant::now),
            None => {}
        }
        if let Some(every) = self.timing.save_every {
            self.position.advance(&batch, batch.updates.len());
            self.next_save = self.next_save.or_else(|| Instant::now().checked_add(every));
        }
        Event::Batch(batch)
    }

    /// The state is saved before the end is reported, so that a later run can go on as if it had not come.
    fn save_before(&mut self, last: Event) -> Event {
        if self.timing.save_every.is_none() {
            return last;
        }
        self.last = Some(last);
        Event::Save(self.position)
    }
}
