//! Putting a pipeline together, one stage at a time.

use std::fmt;

use crate::arguments::{self, Out};
use crate::assembly::{self, AnyStage, Plan};
use crate::checkpoint::Checkpoint;
use crate::checkpoint::note::ChainLayout;
use crate::keyed::process::Process;
use crate::keyed::windows::{Windowing, Windows};
use crate::keyed::{KeyedStage, Keying};
use crate::owned_stage::OwnedStage;
use crate::pipeline::Pipeline;
use crate::settings::{self, Settings};
use crate::stage::{ItemCallback, MarkCallback, Stage};
use crate::status::{DYNPIPE_OK, Error, Result, Status, guard};

/// A pipeline that has not started, for one thread at a time. It keeps the first error of a call with
/// it, which `dynpipe_start_chain` then returns, so only that call needs a check.
#[derive(Default)]
pub struct Chain {
    stages: Vec<AnyStage>,
    stack_size: usize,
    /// With the number of results that have been delivered.
    resumed: Option<(Checkpoint, u64)>,
    error: Option<Error>,
}

impl fmt::Debug for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chain").finish_non_exhaustive()
    }
}

impl Chain {
    fn add(&mut self, stage: AnyStage) -> Result<()> {
        let mut names = self.stages.iter().filter_map(AnyStage::keying).map(|it| &it.name);
        if let Some(Keying { name, .. }) = stage.keying()
            && names.any(|other| other == name)
        {
            return Err(Error::argument(format!("two keyed stages are named `{name}`")));
        }
        self.stages.push(stage);
        Ok(())
    }

    /// Only while the stage's name is valid.
    unsafe fn add_callbacks(&mut self, stage: OwnedStage) -> Result<()> {
        let index = self.stages.len();
        stage.check().map_err(|flaw| assembly::refuse(index, flaw))?;
        // SAFETY: the caller has promised the name.
        let name = unsafe { stage.name() }?.map_or_else(|| format!("stages[{index}]"), Into::into);
        self.add(AnyStage::Callbacks(stage, name))
    }

    unsafe fn start(self, settings: *const Settings) -> Result<*mut Pipeline> {
        let Self { stages, stack_size, resumed, error } = self;
        error.map_or(Ok(()), Err)?;
        // SAFETY: the caller has promised that they are null or valid.
        let mut config = unsafe { settings::config(settings) }?;
        if stack_size != 0 {
            config = config.stack_bytes(stack_size);
        }
        let layout = ChainLayout::of(&stages);
        let resumed = match resumed {
            Some((checkpoint, delivered)) => Some((checkpoint.checked_for(&layout)?, delivered)),
            None => None,
        };
        let ends = Plan { stages, config, resumed }.start()?;
        Ok(Box::into_raw(Box::new(Pipeline::new(ends, layout))))
    }
}

unsafe fn change(chain: *mut Chain, change: impl FnOnce(&mut Chain) -> Result<()>) -> Status {
    guard(|| {
        // SAFETY: it is not null, so it is valid, and no other thread is using it.
        let chain = unsafe { arguments::check(chain, 1, "chain")?.as_mut() };
        change(chain).map(|()| DYNPIPE_OK).inspect_err(|error| {
            chain.error.get_or_insert_with(|| error.clone());
        })
    })
}

/// Starts a chain of maps and pipes, and sets `*pipeline`, to null on an error. The array is copied.
/// The library owns the stages' states from here on, and frees them even on an error.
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
        let owned = Vec::from_iter(stages.iter().map(OwnedStage::new));
        let (pipeline, mut chain) = (pipeline?, Chain::default());
        owned.into_iter().try_for_each(|stage| chain.add_callbacks(stage))?;
        pipeline.set(chain.start(settings)?);
        Ok(DYNPIPE_OK)
    })
}

/// Makes a chain without stages, and is never null. Give it to `dynpipe_start_chain`, or else to
/// `dynpipe_chain_free`.
#[unsafe(no_mangle)]
pub extern "C" fn dynpipe_chain_new() -> *mut Chain {
    Box::into_raw(Box::default())
}

/// Adds a map or a pipe. The library owns the stage's state from here on, and frees it even on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_add_stage(chain: *mut Chain, stage: *const Stage) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe {
        let stage = arguments::reference(stage, "stage").map(OwnedStage::new);
        change(chain, |chain| chain.add_callbacks(stage?))
    }
}

/// Adds a stage that calls `item` for each item, with the state of its key. `mark` is optional: it gets
/// `DYNPIPE_MARK_WATERMARK` when the key's timer is due, and `DYNPIPE_MARK_END` for each key that is left.
///
/// Both can emit, read the watermark, set the timer and fail. `DYNPIPE_DIE` removes the key with its
/// state and its timer, and a later item starts afresh.
///
/// What items cause comes out in their order. What a watermark or the end causes comes out key by key,
/// the oldest key first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_add_keyed(
    chain: *mut Chain,
    keyed: *const KeyedStage,
    item: ItemCallback,
    mark: MarkCallback,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe {
        change(chain, |chain| {
            chain.add(AnyStage::Process(Process::new(Keying::new(keyed)?, item, mark)?))
        })
    }
}

/// Adds a stage that has a state for each window of each key. Windows that close together come out key
/// by key, and for one key in order of time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_add_windows(
    chain: *mut Chain,
    keyed: *const KeyedStage,
    windows: *const Windows,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe {
        change(chain, |chain| {
            chain.add(AnyStage::Windows(Windowing::new(Keying::new(keyed)?, windows)?))
        })
    }
}

/// Adds a stage that passes its items on, with watermarks that stay `lateness` behind the latest time so
/// far. An item has its time, an `int64_t`, at `time_offset`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_add_watermarks(
    chain: *mut Chain,
    time_offset: usize,
    lateness: u64,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe { change(chain, |chain| chain.add(AnyStage::Watermarks { time_offset, lateness })) }
}

/// Sets the size of each worker's stack, from 256 KiB to 1 GiB. 0 is the default of 8 MiB.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_set_stack_size(chain: *mut Chain, bytes: usize) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe {
        change(chain, |chain| {
            chain.stack_size = bytes;
            Ok(())
        })
    }
}

/// Has the run go on from a copy of a checkpoint, on any number of workers. Your destination already
/// holds `delivered` results over all runs, and the run skips those that would come again. Send the
/// input again from the checkpoint's position.
///
/// If the checkpoint does not fit the stages, `dynpipe_start_chain` returns `DYNPIPE_ERROR_CHECKPOINT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_resume(
    chain: *mut Chain,
    checkpoint: *const Checkpoint,
    delivered: u64,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe {
        change(chain, |chain| {
            let checkpoint = arguments::reference(checkpoint, "checkpoint")?;
            chain.resumed = Some((checkpoint.clone(), delivered));
            Ok(())
        })
    }
}

/// Starts a chain, and sets `*pipeline`, to null on an error. It frees the chain in either case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_start_chain(
    chain: *mut Chain,
    settings: *const Settings,
    pipeline: *mut *mut Pipeline,
) -> Status {
    // SAFETY: the program keeps the header's rules, and gives up the chain, which was made from a box.
    guard(|| unsafe {
        let pipeline = Out::new(pipeline, "pipeline").inspect(|out| out.set(std::ptr::null_mut()));
        let chain = Box::from_raw(arguments::check(chain, 1, "chain")?.as_ptr());
        pipeline?.set(chain.start(settings)?);
        Ok(DYNPIPE_OK)
    })
}

/// Frees a chain that has not been given to `dynpipe_start_chain`. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_chain_free(chain: *mut Chain) {
    // SAFETY: `dynpipe_chain_new` made it from a box, and the program gives it up.
    unsafe { arguments::free(chain) }
}
