//! The thread that reads, and the channel on which it and a stop reach the feeder.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{io, panic, thread};

use dynpipe_formats::{Bookmark, Interrupt};

use super::Warn;
use crate::Error;
use crate::live::batch::Batch;
use crate::live::{Label, UpdateReader};

const BATCHES_AHEAD: usize = 4;

pub(super) enum Message {
    /// With the place after it, if there is a state.
    Batch(Batch<Label>, Option<Box<Bookmark>>),
    /// With the batches that are provisional, and so must stay out of a state.
    End(Vec<Batch<Label>>, Box<Bookmark>),
    Failed(Error, Option<Box<Bookmark>>),
    /// Has the feeder look at the flag for a stop.
    Wake,
}

/// Stops a [`Follower`](super::Follower), which saves its state and gives no last report.
#[derive(Clone, Debug)]
pub struct Stopper {
    is_asked: Arc<AtomicBool>,
    messages: SyncSender<Message>,
    interrupt: Option<Interrupt>,
}

impl Stopper {
    /// Does not wait. What has been read is still counted and reported.
    pub fn stop(&self) {
        self.is_asked.store(true, SeqCst);
        self.interrupt.iter().for_each(Interrupt::interrupt);
        // If there is no room, the flag is seen after the next batch.
        let _ = self.messages.try_send(Message::Wake);
    }

    pub(super) fn is_asked(&self) -> bool {
        self.is_asked.load(SeqCst)
    }
}

pub(super) struct Channel {
    pub stopper: Stopper,
    pub messages: Receiver<Message>,
    /// Whether the reader is sure to end soon after a stop.
    pub obeys_stop: bool,
}

impl Channel {
    pub(super) fn new(reader: &UpdateReader<'_>) -> Self {
        let (sender, messages) = mpsc::sync_channel(BATCHES_AHEAD);
        let stopper =
            Stopper { is_asked: Arc::default(), messages: sender, interrupt: reader.interrupt() };
        Self { obeys_stop: stopper.interrupt.is_some() || !reader.may_block(), stopper, messages }
    }

    /// Starts the thread, which sends `first` and then what it reads.
    pub(super) fn start_reading(
        &self,
        reader: UpdateReader<'static>,
        first: Option<Batch<Label>>,
        has_state: bool,
        warn: Warn,
    ) -> io::Result<()> {
        let stopper = self.stopper.clone();
        let run = move || {
            let read = panic::AssertUnwindSafe(|| read(reader, first, has_state, &stopper, &warn));
            let died = |_| Some(Message::Failed(io::Error::other("the reader died").into(), None));
            if let Some(last) = panic::catch_unwind(read).unwrap_or_else(died) {
                let _ = stopper.messages.send(last);
            }
        };
        thread::Builder::new().name("reader".into()).spawn(run).map(drop)
    }
}

/// Sends the batches, and gives the last message unless nobody listens.
fn read(
    mut reader: UpdateReader<'_>,
    mut first: Option<Batch<Label>>,
    has_state: bool,
    stopper: &Stopper,
    warn: &Warn,
) -> Option<Message> {
    let mut provisional = Vec::new();
    // After an interrupt, a stream gives what it has taken from its pipe, and ends.
    while stopper.interrupt.is_some() || first.is_some() || !stopper.is_asked() {
        let next = first.take().map(Ok).or_else(|| Batch::read(&mut reader));
        reader.take_warnings().iter().for_each(|warning| warn(warning));
        match next {
            Some(Ok(batch)) if reader.is_provisional() => provisional.push(batch),
            Some(Ok(batch)) => {
                let bookmark = has_state.then(|| reader.bookmark().into());
                stopper.messages.send(Message::Batch(batch, bookmark)).ok()?;
            }
            Some(Err(error)) => {
                return Some(Message::Failed(error.into(), Some(reader.bookmark().into())));
            }
            None => break,
        }
    }
    if reader.skipped_lines() > 0 {
        warn(&format!("malformed lines skipped: {}", reader.skipped_lines()));
    }
    Some(Message::End(provisional, reader.bookmark().into()))
}
