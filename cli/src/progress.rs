//! The progress bar.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use dynpipe_formats::Progress;
use indicatif::{ProgressBar, ProgressStyle};

/// A job that is done within one tick shows no bar.
const TICK: Duration = Duration::from_millis(200);

const BAR: &str = "{spinner} {msg} {wide_bar} {bytes} of {total_bytes}, {elapsed}";
const COUNTER: &str = "{spinner} {msg} {bytes}, {elapsed}";

/// Does `job`, with a bar meanwhile if standard error is a terminal.
pub(crate) fn with_progress<T>(progress: Option<Progress>, job: impl FnOnce() -> T) -> T {
    let is_typed =
        |progress: &Progress| progress.bytes_total().is_none() && io::stdin().is_terminal();
    let Some(progress) = progress.filter(|p| io::stderr().is_terminal() && !is_typed(p)) else {
        return job();
    };
    thread::scope(|scope| {
        let (_running, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            let total = progress.bytes_total();
            let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
            if let Ok(style) = ProgressStyle::with_template(total.map_or(COUNTER, |_| BAR)) {
                bar.set_style(style);
            }
            while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let read = progress.bytes_read();
                bar.set_position(read);
                bar.set_message(if Some(read) == total { "working" } else { "reading" });
                bar.tick();
            }
            bar.finish_and_clear();
        });
        job()
    })
}
