//! Starting, feeding and ending a pipeline.

use std::ffi::c_void;
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use dynpipe::Control;

use crate::arguments::{self, Out, lock};
use crate::ends::{self, Input, Output};
use crate::settings::{self, Settings};
use crate::stage::{self, OwnedStage, Stage};
use crate::status::{DYNPIPE_OK, Error, Result, Status, guard};

/// As a timeout: waits for as long as it takes. A timeout of 0 does not wait at all.
pub const DYNPIPE_FOREVER: i64 = -1;

/// A running pipeline. One thread may send while another receives, and any thread may cancel it or read
/// its statistics.
pub struct Pipeline {
    /// None once the stream is finished.
    input: Mutex<Option<Box<dyn Input>>>,
    output: Mutex<Box<dyn Output>>,
    control: Control,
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
    call: impl FnOnce(&mut dyn Input) -> Result<Status>,
) -> Result<Status> {
    // SAFETY: the program keeps the header's rules.
    let pipeline = unsafe { arguments::reference(pipeline, "pipeline") }?;
    call(lock(&pipeline.input, "sending")?.as_deref_mut().ok_or_else(finished)?)
}

fn timeout(milliseconds: i64) -> Result<Option<Duration>> {
    match milliseconds {
        DYNPIPE_FOREVER => Ok(None),
        0.. => Ok(Some(Duration::from_millis(milliseconds.unsigned_abs()))),
        _ => Err(Error::argument("`timeout_ms` is negative, and is not DYNPIPE_FOREVER")),
    }
}

/// Starts a chain of stages, and sets `*pipeline`, to null on an error. The array is copied. The
/// library owns the stages' states from here on, and frees them even on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_start(
    stages: *const Stage,
    stage_count: usize,
    settings: *const Settings,
    pipeline: *mut *mut Pipeline,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let pipeline = Out::new(pipeline, "pipeline").inspect(|out| out.set(std::ptr::null_mut()));
        let stages = arguments::slice(stages, stage_count, "stages")?;
        let own = |(index, stage)| OwnedStage::new(stage, stages.get(index + 1));
        let owned = Vec::from_iter(stages.iter().enumerate().map(own));
        let pipeline = pipeline?;
        stage::check(stages)?;
        let named = owned.into_iter().enumerate().map(|(index, stage)| {
            let name = stage.name()?.map_or_else(|| format!("stages[{index}]"), str::to_owned);
            Ok((stage, name))
        });
        let (input, output, control) =
            ends::start(named.collect::<Result<_>>()?, settings::config(settings)?)?;
        let (input, output) = (Mutex::new(Some(input)), Mutex::new(output));
        pipeline.set(Box::into_raw(Box::new(Pipeline { input, output, control })));
        Ok(DYNPIPE_OK)
    })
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

/// Says that event time, in a unit of your choice, has reached `time`, which wakes the filters whose
/// timers are due. It waits for room as `dynpipe_send` does.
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

/// Sends `DYNPIPE_MARK_ROUND` to every filter and generator. It waits for room as `dynpipe_send` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_end_round(pipeline: *mut Pipeline, timeout_ms: i64) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe { with_input(pipeline, |input| input.end_round(timeout(timeout_ms)?)) })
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
    guard(|| unsafe {
        let out = Out::new(count, "count")?;
        out.set(0);
        let mut output = lock(&arguments::reference(pipeline, "pipeline")?.output, "receiving")?;
        if capacity == 0 {
            return Err(Error::argument("`capacity` is 0"));
        }
        let bytes = capacity.saturating_mul(output.result_size());
        arguments::check(results.cast::<u8>(), bytes, "results")?;
        let mut count = 0;
        let status = output.receive(results, capacity, timeout(timeout_ms)?, &mut count);
        out.set(count);
        status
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

/// Stops the run if it is not over, waits until every state has been freed, and frees the pipeline.
/// No other call with it may be running, so a callback must not call this. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_free(pipeline: *mut Pipeline) {
    if !pipeline.is_null() {
        guard(|| {
            // SAFETY: `dynpipe_start` made it from a box, and the program gives it up.
            drop(unsafe { Box::from_raw(pipeline) });
            Ok(DYNPIPE_OK)
        });
    }
}
