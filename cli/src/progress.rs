//! The progress bar.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use dynpipe_algos::{JobControl, JobProgress, Phase};
use dynpipe_formats::Progress;
use indicatif::{ProgressBar, ProgressStyle};

/// A job that is done within one tick shows no bar.
const TICK: Duration = Duration::from_millis(200);

const BAR: &str = "{spinner} {msg} {wide_bar} {bytes} of {total_bytes}, {elapsed}";
const TASK_BAR: &str = "{spinner} {msg} {wide_bar} {percent}%, {elapsed}";
const SPINNER: &str = "{spinner} {msg} {elapsed}";
const COUNTER: &str = "{spinner} {msg} {bytes}, {elapsed}";

/// Does `job`, with a bar meanwhile if standard error is a terminal.
pub(crate) fn with_progress<T>(
    progress: Option<Progress>,
    control: JobControl,
    job: impl FnOnce() -> T,
) -> T {
    let is_typed =
        |progress: &Progress| progress.bytes_total().is_none() && io::stdin().is_terminal();
    let Some(progress) = progress.filter(|p| io::stderr().is_terminal() && !is_typed(p)) else {
        return job();
    };
    thread::scope(|scope| {
        let (_running, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            let bar = ProgressBar::no_length();
            while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let (template, phase, position, total) = describe(&progress, control.progress());
                if let Ok(style) = ProgressStyle::with_template(template) {
                    bar.set_style(style);
                }
                bar.set_message(phase.to_string());
                bar.update(|state| {
                    state.set_len(total.unwrap_or(0));
                    state.set_pos(position);
                });
            }
            bar.finish_and_clear();
        });
        job()
    })
}

/// The bar's template, and the phase with its position and its total.
fn describe(
    reading: &Progress,
    job: Option<JobProgress>,
) -> (&'static str, Phase, u64, Option<u64>) {
    match job.filter(|job| job.phase != Phase::Reading) {
        Some(JobProgress { phase, done, total, .. }) => {
            (total.map_or(SPINNER, |_| TASK_BAR), phase, done, total)
        }
        None => {
            let total = reading.bytes_total();
            (total.map_or(COUNTER, |_| BAR), Phase::Reading, reading.bytes_read(), total)
        }
    }
}
