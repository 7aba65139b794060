//! The thread that reads, and the channel on which it and a stop reach the feeder.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{io, panic, thread};

use super::Warn;
use crate::Error;
use crate::live::batch::Batch;
use crate::live::{Label, UpdateReader};

const BATCHES_AHEAD: usize = 4;

pub(super) enum Message {
    Batch(Batch<Label>),
    /// With the update of a file's last line if that has no line end, and so may yet change.
    End(Option<Batch<Label>>),
    Failed(Error),
    /// Has the feeder look at the flag for a stop.
    Wake,
}

/// Stops a [`Follower`](super::Follower), which saves its state and gives no last report.
#[derive(Clone, Debug)]
pub struct Stopper {
    is_asked: Arc<AtomicBool>,
    messages: SyncSender<Message>,
}

impl Stopper {
    /// Does not wait. What has been read is still counted and reported.
    pub fn stop(&self) {
        self.is_asked.store(true, SeqCst);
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
}

impl Channel {
    pub(super) fn new() -> Self {
        let (sender, messages) = mpsc::sync_channel(BATCHES_AHEAD);
        Self { stopper: Stopper { is_asked: Arc::default(), messages: sender }, messages }
    }

    /// Starts the thread, which sends `first` and then what it reads.
    pub(super) fn start_reading(
        &self,
        reader: UpdateReader<'static>,
        first: Option<Batch<Label>>,
        warn: Warn,
    ) -> io::Result<()> {
        let stopper = self.stopper.clone();
        let run = move || {
            let read = panic::AssertUnwindSafe(|| read(reader, first, &stopper, &warn));
            let died = |_| Some(Message::Failed(io::Error::other("the reader died").into()));
            panic::catch_unwind(read).unwrap_or_else(died).map(|last| stopper.messages.send(last))
        };
        thread::Builder::new().name("reader".into()).spawn(run).map(drop)
    }
}

/// Sends the batches, and gives the last message unless it was stopped.
fn read(
    mut reader: UpdateReader<'_>,
    mut first: Option<Batch<Label>>,
    stopper: &Stopper,
    warn: &Warn,
) -> Option<Message> {
    let send = |batch| stopper.messages.send(Message::Batch(batch)).ok();
    // A file's latest update is held back until it is known whether its line is whole.
    let mut held = None;
    while !stopper.is_asked() {
        let next = first.take().map(Ok).or_else(|| Batch::read(&mut reader));
        reader.take_warnings().iter().for_each(|warning| warn(warning));
        let open = held.take_if(|_| next.is_none() && reader.has_open_line());
        held.take().map_or(Some(()), send)?;
        match next {
            Some(Ok(mut batch)) => {
                held = if reader.may_block() { None } else { batch.split_off_last() };
                send(batch)?;
            }
            Some(Err(error)) => return Some(Message::Failed(error.into())),
            None => {
                if reader.skipped_lines() > 0 {
                    warn(&format!("malformed lines skipped: {}", reader.skipped_lines()));
                }
                return Some(Message::End(open));
            }
        }
    }
    None
}
