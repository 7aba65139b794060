//! The settings of a run.

use std::ffi::c_char;
use std::time::Duration;

use dynpipe::{Config, Migration, Waiting};

use crate::arguments;
use crate::status::{Error, Result};

/// An idle worker spins for no longer than it has just worked, and then sleeps.
pub const DYNPIPE_WAIT_ADAPTIVE: u32 = 0;
/// An idle worker never sleeps: the lowest latency, for a whole core each.
pub const DYNPIPE_WAIT_SPIN: u32 = 1;
/// An idle worker sleeps at once.
pub const DYNPIPE_WAIT_PARK: u32 = 2;

/// How to run. A field that is zero has its default, and null stands for all the defaults.
#[repr(C)]
#[derive(Debug)]
pub struct Settings {
    /// From 1 to 512. By default there is one for each core that the thread may use.
    pub workers: usize,
    /// Not zero: pins each worker to a core of the engine's choice.
    pub pin: u32,
    /// A `DYNPIPE_WAIT_` constant.
    pub waiting: u32,
    /// Pins the workers to these cores in turn. The list is written as for taskset: "0,2-4".
    pub cores: *const c_char,
    /// The most items in a batch: 1,024 by default.
    pub batch_items: usize,
    /// The most batches between two workers: 16 by default.
    pub ring_slots: usize,
    /// Ends the run with `DYNPIPE_ERROR_TIMED_OUT` if it lasts longer. A graph job is many runs, and
    /// this limits each; `dynpipe_runner_cancel` ends the whole job.
    pub timeout_ms: u64,
    /// Worker threads are named "NAME-0", "NAME-1" and so on.
    pub thread_name: *const c_char,
    /// Not zero: filters never move to another worker.
    pub no_migration: u32,
}

pub(crate) unsafe fn config(settings: *const Settings) -> Result<Config> {
    let mut config = Config::new();
    if settings.is_null() {
        return Ok(config);
    }
    // SAFETY: the caller has promised that the settings and their strings are valid.
    let (settings, cores, thread_name) = unsafe {
        let settings = arguments::reference(settings, "settings")?;
        let cores = arguments::text(settings.cores, "cores")?;
        (settings, cores, arguments::text(settings.thread_name, "thread_name")?)
    };
    config = config.pin(settings.pin != 0).waiting(match settings.waiting {
        DYNPIPE_WAIT_ADAPTIVE => Waiting::Adaptive,
        DYNPIPE_WAIT_SPIN => Waiting::Spin,
        DYNPIPE_WAIT_PARK => Waiting::Park,
        other => return Err(Error::argument(format!("{other} is no DYNPIPE_WAIT_ constant"))),
    });
    if let Some(cores) = cores {
        config = config.cores(Config::parse_cores(cores)?);
    }
    if let Some(name) = thread_name {
        config = config.thread_name(name);
    }
    if settings.workers != 0 {
        config = config.workers(settings.workers);
    }
    if settings.batch_items != 0 {
        config = config.batch_items(settings.batch_items);
    }
    if settings.ring_slots != 0 {
        config = config.ring_slots(settings.ring_slots);
    }
    if settings.timeout_ms != 0 {
        config = config.timeout(Duration::from_millis(settings.timeout_ms));
    }
    if settings.no_migration != 0 {
        config = config.migration(Migration::Off);
    }
    Ok(config)
}
