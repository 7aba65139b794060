//! Feeding, reading and ending a pipeline.

use std::ffi::c_void;
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use dynpipe::Control;

use crate::arguments::{self, Out, lock};
use crate::checkpoint::Checkpoint;
use crate::checkpoint::note::ChainLayout;
use crate::ends::{Ends, InputEnd, OutputEnd};
use crate::stage::{
    DYNPIPE_MARK_CHECKPOINT, DYNPIPE_MARK_NONE, DYNPIPE_MARK_ROUND, DYNPIPE_MARK_WATERMARK, Mark,
};
use crate::status::{DYNPIPE_OK, Error, Result, Status, guard};
use crate::warnings::{WarningCallback, warn};

/// As a timeout: waits for as long as it takes. A timeout of 0 does not wait at all.
pub const DYNPIPE_FOREVER: i64 = -1;

/// A running pipeline. One thread may send while another receives, and any thread may cancel it or read
/// its statistics.
pub struct Pipeline {
    /// None once the stream is finished.
    input: Mutex<Option<Box<dyn InputEnd>>>,
    output: Mutex<Box<dyn OutputEnd>>,
    control: Control,
    layout: ChainLayout,
}

impl Pipeline {
    pub(crate) fn new((input, output, control): Ends, layout: ChainLayout) -> Self {
        Self { input: Mutex::new(Some(input)), output: Mutex::new(output), control, layout }
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").finish_non_exhaustive()
    }
}

/// What a run has done so far.
#[repr(C)]
#[derive(Debug)]
pub struct Stats {
    /// The filters that generators have spawned.
    pub filters_spawned: u64,
    /// Those that have not died.
    pub filters_alive: u64,
    /// The most that were alive at once.
    pub filters_peak: u64,
    /// How often filters moved to another worker.
    pub migrations: u64,
    /// The number of workers.
    pub workers: usize,
    /// The time from the start to the last work of a stage.
    pub elapsed_seconds: f64,
    /// The time that the workers worked, added up.
    pub busy_seconds: f64,
}

fn finished() -> Error {
    Error::argument("dynpipe_finish has ended the stream")
}

unsafe fn with_input(
    pipeline: *mut Pipeline,
    call: impl FnOnce(&mut dyn InputEnd) -> Result<Status>,
) -> Result<Status> {
    // SAFETY: the program keeps the header's rules.
    let pipeline = unsafe { arguments::reference(pipeline, "pipeline") }?;
    call(lock(&pipeline.input, "sending")?.as_deref_mut().ok_or_else(finished)?)
}

/// Does what `dynpipe_receive` says. If there is a place for a `mark`, it stops at one.
unsafe fn receive(
    pipeline: *mut Pipeline,
    (results, capacity): (*mut c_void, usize),
    timeout_ms: i64,
    count: *mut usize,
    mark: Option<&mut Option<dynpipe::Mark>>,
) -> Result<Status> {
    // SAFETY: the program keeps the header's rules.
    unsafe {
        let out = Out::new(count, "count")?;
        out.set(0);
        let mut output = lock(&arguments::reference(pipeline, "pipeline")?.output, "receiving")?;
        if capacity == 0 {
            return Err(Error::argument("`capacity` is 0"));
        }
        let bytes = capacity.saturating_mul(output.result_size());
        arguments::check(results.cast::<u8>(), bytes, "results")?;
        let mut count = 0;
        let status = output.receive(results, capacity, timeout(timeout_ms)?, &mut count, mark);
        out.set(count);
        status
    }
}

fn timeout(milliseconds: i64) -> Result<Option<Duration>> {
    match milliseconds {
        DYNPIPE_FOREVER => Ok(None),
        0.. => Ok(Some(Duration::from_millis(milliseconds.unsigned_abs()))),
        _ => Err(Error::argument("`timeout_ms` is negative, and is not DYNPIPE_FOREVER")),
    }
}

/// Sends copies of an array of items, and sets `*sent` to how many it took. `DYNPIPE_OK` means all.
/// `sent` may be null if the timeout is `DYNPIPE_FOREVER`.
///
/// There is no room while results go unread, so a thread that also receives must pass a timeout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_send(
    pipeline: *mut Pipeline,
    items: *const c_void,
    count: usize,
    timeout_ms: i64,
    sent: *mut usize,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let is_wanted = !sent.is_null() || timeout_ms != DYNPIPE_FOREVER;
        let out = is_wanted.then(|| Out::new(sent, "sent")).transpose()?;
        let mut sent = 0;
        let status = with_input(pipeline, |input| {
            arguments::check(items.cast::<u8>(), count.saturating_mul(input.item_size()), "items")?;
            input.send(items, count, timeout(timeout_ms)?, &mut sent)
        });
        out.inspect(|out| out.set(sent));
        status
    })
}

/// Says that event time, in a unit of your choice, has reached `time`, which fires the timers that
/// are due and closes windows. It waits for room as `dynpipe_send` does. With a timeout it also finds
/// none while `dynpipe_send_checkpoint` has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_send_watermark(
    pipeline: *mut Pipeline,
    time: i64,
    timeout_ms: i64,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        with_input(pipeline, |input| input.send_watermark(time, timeout(timeout_ms)?))
    })
}

/// Sends `DYNPIPE_MARK_ROUND` to every filter and generator. It waits for room as
/// `dynpipe_send_watermark` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_end_round(pipeline: *mut Pipeline, timeout_ms: i64) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe { with_input(pipeline, |input| input.end_round(timeout(timeout_ms)?)) })
}

/// Asks for a checkpoint at this point of the input, which reaches the receiver after the results before
/// it. It keeps a copy of `note`, which may be empty, or may say how to find this point again. A chain
/// that has a generator gets `DYNPIPE_ERROR_CHECKPOINT`, and runs on.
///
/// It waits for room as `dynpipe_send` does. There is none while two earlier checkpoints have yet to be
/// completed or received.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_send_checkpoint(
    pipeline: *mut Pipeline,
    note: *const c_void,
    note_size: usize,
    timeout_ms: i64,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let note = arguments::slice(note.cast(), note_size, "note")?;
        let note = arguments::reference(pipeline, "pipeline")?.layout.note(note)?;
        with_input(pipeline, |input| input.checkpoint(note, timeout(timeout_ms)?))
    })
}

/// Ends the stream: every filter and generator gets `DYNPIPE_MARK_END`. It never waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_finish(pipeline: *mut Pipeline) -> Status {
    guard(|| {
        // SAFETY: the program keeps the header's rules.
        let pipeline = unsafe { arguments::reference(pipeline, "pipeline") }?;
        lock(&pipeline.input, "sending")?.take().ok_or_else(finished)?.finish();
        Ok(DYNPIPE_OK)
    })
}

/// Waits for a result, writes it and up to `capacity - 1` more that are ready, and sets `*count`.
///
/// After the last result it returns `DYNPIPE_END`, or the run's error, on every call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_receive(
    pipeline: *mut Pipeline,
    results: *mut c_void,
    capacity: usize,
    timeout_ms: i64,
    count: *mut usize,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe { receive(pipeline, (results, capacity), timeout_ms, count, None) })
}

/// Like `dynpipe_receive`, but also returns for a mark, which that skips. It sets `*mark` to the one that
/// follows the `*count` results, of which there may be none, or to `DYNPIPE_MARK_NONE`.
///
/// For `DYNPIPE_MARK_WATERMARK` it also sets `*watermark`, unless that is null. The end of the stream is
/// `DYNPIPE_END`, and not a mark.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_receive_marked(
    pipeline: *mut Pipeline,
    results: *mut c_void,
    capacity: usize,
    timeout_ms: i64,
    count: *mut usize,
    mark: *mut Mark,
    watermark: *mut i64,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let mark = Out::new(mark, "mark").inspect(|out| out.set(DYNPIPE_MARK_NONE));
        Out::new(count, "count")?.set(0);
        let watermark = (!watermark.is_null()).then(|| Out::new(watermark, "watermark"));
        let (mark, watermark, mut found) = (mark?, watermark.transpose()?, None);
        let status = receive(pipeline, (results, capacity), timeout_ms, count, Some(&mut found));
        match found {
            Some(dynpipe::Mark::Round) => mark.set(DYNPIPE_MARK_ROUND),
            Some(dynpipe::Mark::Checkpoint) => mark.set(DYNPIPE_MARK_CHECKPOINT),
            Some(dynpipe::Mark::Watermark(time)) => {
                mark.set(DYNPIPE_MARK_WATERMARK);
                watermark.inspect(|out| out.set(time));
            }
            _ => {}
        }
        status
    })
}

/// On the thread that receives: sets `*checkpoint` to the latest that it has read past, or to null if
/// there is none that has not been taken. Free it with `dynpipe_checkpoint_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_take_checkpoint(
    pipeline: *mut Pipeline,
    checkpoint: *mut *mut Checkpoint,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let out = Out::new(checkpoint, "checkpoint")?;
        out.set(std::ptr::null_mut());
        let mut output = lock(&arguments::reference(pipeline, "pipeline")?.output, "receiving")?;
        out.set(Checkpoint::handle(output.take_checkpoint())?);
        Ok(DYNPIPE_OK)
    })
}

/// Stops the run. Calls that wait return, and `dynpipe_receive` ends in `DYNPIPE_ERROR_CANCELLED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_cancel(pipeline: *mut Pipeline) -> Status {
    guard(|| {
        // SAFETY: the program keeps the header's rules.
        unsafe { arguments::reference(pipeline, "pipeline") }?.control.cancel();
        Ok(DYNPIPE_OK)
    })
}

/// Sets `*stats`, during the run or after it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_get_stats(pipeline: *const Pipeline, stats: *mut Stats) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let found = arguments::reference(pipeline, "pipeline")?.control.stats();
        Out::new(stats, "stats")?.set(Stats {
            filters_spawned: found.filters_spawned,
            filters_alive: found.filters_alive,
            filters_peak: found.filters_peak,
            migrations: found.migrations,
            workers: found.workers.len(),
            elapsed_seconds: found.elapsed.as_secs_f64(),
            busy_seconds: found.workers.iter().map(|worker| worker.busy.as_secs_f64()).sum(),
        });
        Ok(DYNPIPE_OK)
    })
}

/// Calls `on_warning`, on this thread, for each thing so far that looks like a mistake in the program,
/// such as two workers that are pinned to one core.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_get_warnings(
    pipeline: *const Pipeline,
    on_warning: WarningCallback,
    state: *mut c_void,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        warn(
            arguments::reference(pipeline, "pipeline")?.control.stats().warnings,
            on_warning,
            state,
        )
    })
}

/// Stops the run if it is not over, waits until every state has been freed, and frees the pipeline.
/// No other call with it may be running, so a callback must not call this. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_free(pipeline: *mut Pipeline) {
    // SAFETY: its start made it from a box, and the program gives it up.
    unsafe { arguments::free(pipeline) }
}
