//! The input as it arrives, with the reports that its pauses ask for and the saves that are due.

use std::collections::VecDeque;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use super::reading::{Channel, Message};
use super::state::Progress;
use crate::Error;
use crate::live::batch::Batch;
use crate::live::{Label, Update};

/// Once an update has gone unreported for this many pauses, any gap counts as one.
const MOST_UNREPORTED_PAUSES: u32 = 25;
/// After a stop, a reader that cannot be interrupted gets this long to hand over a batch that it has taken from its stream.
const LAST_BATCH_WAIT: Duration = Duration::from_millis(50);
/// Reports may wait while batches follow one another, and a reader can lag for a moment. So each update
/// allows a stream this much idle time before a flush, up to the limit. A trickle soon uses that up.
const IDLE_TIME_PER_UPDATE: Duration = Duration::from_nanos(300);
const MOST_IDLE_TIME: Duration = Duration::from_millis(5);

pub(super) enum Event {
    Batch(Batch<Label>),
    Save(Box<Progress>),
    End,
    Stop,
    Failed(Error),
}

pub(super) struct Timing {
    /// False for bytes and regular files.
    pub may_pause: bool,
    pub pause: Option<Duration>,
    pub save_every: Option<Duration>,
}

pub(super) struct Arrivals {
    channel: Channel,
    timing: Timing,
    progress: Progress,
    /// None while nothing has come since the last save, so that no clock runs in an idle stream.
    next_save: Option<Instant>,
    unreported_since: Option<Instant>,
    /// How long it may yet wait for input before a flush. None if no batch has come since the last.
    idle_time_left: Option<Duration>,
    /// These come before anything that arrives.
    queued: VecDeque<Event>,
}

impl Arrivals {
    pub(super) fn new(channel: Channel, progress: Progress, timing: Timing) -> Self {
        // The first save comes before any report, so that a crash finds where the reports began.
        let next_save = timing.save_every.map(|_| Instant::now());
        Self {
            channel,
            timing,
            progress,
            next_save,
            unreported_since: None,
            idle_time_left: None,
            queued: VecDeque::new(),
        }
    }

    /// Nothing follows an end, a stop or a failure.
    pub(super) fn next(&mut self) -> Event {
        loop {
            let now = Instant::now();
            if let Some(event) = self.queued.pop_front() {
                return event;
            } else if self.next_save.take_if(|due| *due <= now).is_some() {
                self.flush();
                self.queued.push_back(Event::Save(self.progress.clone().into()));
                continue;
            }
            let pause_ends = self.pause_ends(now);
            let is_stopping = self.channel.stopper.is_asked() && !self.channel.obeys_stop;
            let flush_due =
                self.idle_time_left.filter(|_| self.timing.may_pause).map(|left| now + left);
            let arrived = match [pause_ends, flush_due, self.next_save].into_iter().flatten().min()
            {
                _ if is_stopping => self.channel.messages.recv_timeout(LAST_BATCH_WAIT),
                Some(deadline) => self.channel.messages.recv_timeout(deadline - now),
                None => self.channel.messages.recv().map_err(RecvTimeoutError::from),
            };
            self.idle_time_left =
                self.idle_time_left.map(|left| left.saturating_sub(now.elapsed()));
            match arrived {
                Ok(Message::Batch(batch, bookmark)) => {
                    bookmark.into_iter().for_each(|it| self.progress.bookmark = *it);
                    return self.note(batch);
                }
                Ok(Message::Wake) => {}
                Ok(Message::End(provisional, bookmark)) => {
                    self.progress.bookmark = *bookmark;
                    match self.channel.stopper.is_asked() {
                        // Ctrl-C also ends whatever writes to the pipe, which is no end of the stream.
                        true => self.end([Event::Stop]),
                        false => {
                            self.end(provisional.into_iter().map(Event::Batch).chain([Event::End]))
                        }
                    }
                }
                Ok(Message::Failed(error, bookmark)) => {
                    bookmark.into_iter().for_each(|it| self.progress.bookmark = *it);
                    self.end([Event::Failed(error)]);
                }
                Err(_) if is_stopping => self.end([Event::Stop]),
                Err(_) if pause_ends.is_some_and(|end| end <= Instant::now()) => {
                    (self.unreported_since, self.idle_time_left) = (None, None);
                    return Event::Batch(vec![Update::Report].into());
                }
                Err(_) => self.flush(),
            }
        }
    }

    /// When silence from now on will have been a pause, if there is something to report.
    fn pause_ends(&self, now: Instant) -> Option<Instant> {
        let (pause, unreported_for) = (self.timing.pause?, now - self.unreported_since?);
        now.checked_add(
            pause.min(pause.saturating_mul(MOST_UNREPORTED_PAUSES).saturating_sub(unreported_for)),
        )
    }

    fn note(&mut self, batch: Batch<Label>) -> Event {
        match batch.updates().last() {
            Some(Update::Report) => self.unreported_since = None,
            Some(_) => _ = self.unreported_since.get_or_insert_with(Instant::now),
            None => {}
        }
        if let Some(every) = self.timing.save_every {
            self.progress.position.advance(&batch, batch.updates().len());
            self.next_save = self.next_save.or_else(|| Instant::now().checked_add(every));
        }
        let updates = batch.updates().len().try_into().unwrap_or(u32::MAX);
        let left = self.idle_time_left.unwrap_or_default() + IDLE_TIME_PER_UPDATE * updates;
        self.idle_time_left = Some(left.min(MOST_IDLE_TIME));
        Event::Batch(batch.followed())
    }

    fn flush(&mut self) {
        self.queued.extend(self.idle_time_left.take().map(|_| Event::Batch(Batch::flush())));
    }

    /// The state is saved before the end is reported, so that a later run can go on as if it had not come.
    fn end(&mut self, events: impl IntoIterator<Item = Event>) {
        self.flush();
        self.queued
            .extend(self.timing.save_every.map(|_| Event::Save(self.progress.clone().into())));
        self.queued.extend(events);
    }
}
