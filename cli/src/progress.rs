//! The progress bar.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use dynpipe_algos::{JobControl, JobProgress, Phase};
use dynpipe_formats::Progress;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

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
    with_bar(Some(progress), control, job)
}

/// The same for a job on lines. Its bar shows only once it has gone to disk, and where no lines would tear it.
pub(crate) fn with_spill_progress<T>(control: JobControl, job: impl FnOnce() -> T) -> T {
    if io::stderr().is_terminal() && !io::stdout().is_terminal() {
        with_bar(None, control, job)
    } else {
        job()
    }
}

fn with_bar<T>(reading: Option<Progress>, control: JobControl, job: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let (_running, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            let bar = ProgressBar::no_length();
            while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let (now, spilled) = (control.progress(), control.spilled_bytes());
                if reading.is_none() && spilled == 0 {
                    continue;
                }
                let (template, phase, position, total) = describe(reading.as_ref(), now);
                if let Ok(style) = ProgressStyle::with_template(template) {
                    bar.set_style(style);
                }
                let part = now
                    .and_then(|now| now.part)
                    .map(|(part, all)| format!(" part {part} of {all}"));
                let on_disk = (spilled > 0).then(|| format!(" ({} to disk)", HumanBytes(spilled)));
                bar.set_message(format!(
                    "{phase}{}{}",
                    part.unwrap_or_default(),
                    on_disk.unwrap_or_default()
                ));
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
    reading: Option<&Progress>,
    job: Option<JobProgress>,
) -> (&'static str, Phase, u64, Option<u64>) {
    let phase = job.map_or(Phase::Reading, |job| job.phase);
    match (job.filter(|_| phase != Phase::Reading), reading) {
        (Some(JobProgress { done, total, .. }), _) => {
            (total.map_or(SPINNER, |_| TASK_BAR), phase, done, total)
        }
        (None, Some(reading)) => {
            let total = reading.bytes_total();
            (total.map_or(COUNTER, |_| BAR), phase, reading.bytes_read(), total)
        }
        (None, None) => (SPINNER, phase, 0, None),
    }
}
