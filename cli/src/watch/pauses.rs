//! Asks for a report whenever the input falls silent.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, iter, thread};

use dynpipe_algos::live::Update;

use super::Batches;

/// Long enough that a writer in full flow is seldom taken to pause, and too short to notice.
const PAUSE: Duration = Duration::from_millis(10);
/// Once an update has gone unreported for this long, any gap counts as a pause.
const PATIENCE: Duration = Duration::from_millis(250);
const BATCHES_AHEAD: usize = 4;

/// A read cannot time out, so it gets a thread of its own. No clock runs while all is reported.
pub(super) fn with_reports(batches: Batches) -> io::Result<Batches> {
    let (sender, arrivals) = mpsc::sync_channel(BATCHES_AHEAD);
    // The end is a message, so that the death of the thread cannot pass for it.
    let read = move || batches.map(Some).chain([None]).try_for_each(|batch| sender.send(batch));
    thread::Builder::new().name("reader".into()).spawn(read)?;

    let mut unreported_since = None::<Instant>;
    Ok(Box::new(iter::from_fn(move || {
        let arrival = match unreported_since {
            Some(since) => {
                arrivals.recv_timeout(PAUSE.min(PATIENCE.saturating_sub(since.elapsed())))
            }
            None => arrivals.recv().map_err(RecvTimeoutError::from),
        };
        let batch = match arrival {
            Ok(batch) => batch?,
            Err(RecvTimeoutError::Timeout) => Ok(vec![Update::Report]),
            Err(RecvTimeoutError::Disconnected) => Err(io::Error::other("the reader died").into()),
        };
        match batch.as_deref() {
            Ok([.., Update::Report]) => unreported_since = None,
            Ok([_, ..]) => _ = unreported_since.get_or_insert_with(Instant::now),
            _ => {}
        }
        Some(batch)
    })))
}
