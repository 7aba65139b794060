//! Checkpoints in a folder.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::Mutex;

use super::{Checkpoint, refuse};
use crate::arguments::{self, Out, lock};
use crate::status::{DYNPIPE_OK, Status, guard};
use crate::warnings::{WarningCallback, warn};

/// A folder with the latest two checkpoints of one program. Neither a crash nor a full disk during a
/// save costs an earlier one.
#[derive(Debug)]
pub struct Store(Mutex<dynpipe::checkpoint::Store>);

/// Opens a folder, which is made if need be and is locked until `dynpipe_store_free`. Sets `*store`, and
/// `*latest` to the newest whole checkpoint, or to null if there has been none. On an error both are null.
///
/// `program` and `version` are as for `dynpipe_checkpoint_to_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_store_open(
    folder: *const c_char,
    program: *const c_char,
    version: u32,
    store: *mut *mut Store,
    latest: *mut *mut Checkpoint,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let store = Out::new(store, "store").inspect(|out| out.set(ptr::null_mut()));
        let latest = Out::new(latest, "latest").inspect(|out| out.set(ptr::null_mut()));
        let (store, latest) = (store?, latest?);
        let folder = arguments::required_text(folder, "folder")?;
        let (opened, found) =
            dynpipe::checkpoint::Store::open(folder, super::program(program, version)?)
                .map_err(|error| refuse(format!("cannot open `{folder}`: {error}")))?;
        latest.set(Checkpoint::handle(found)?);
        store.set(Box::into_raw(Box::new(Store(Mutex::new(opened)))));
        Ok(DYNPIPE_OK)
    })
}

/// If `dynpipe_store_open` found the latest checkpoint damaged, and so gave the one before it, this calls
/// `on_warning` with the reason.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_store_get_warnings(
    store: *const Store,
    on_warning: WarningCallback,
    state: *mut c_void,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let Store(store) = arguments::reference(store, "store")?;
        let damage = lock(store, "saving")?.damage().map(ToString::to_string);
        warn(damage, on_warning, state)
    })
}

/// Makes a checkpoint the latest, and returns once it is on the disk. So that results do not wait for
/// that, call it on a thread of its own. After an error a later save may succeed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_store_save(
    store: *mut Store,
    checkpoint: *const Checkpoint,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let Store(store) = arguments::reference(store, "store")?;
        let Checkpoint(checkpoint) = arguments::reference(checkpoint, "checkpoint")?;
        let saved = lock(store, "saving")?.save(checkpoint);
        saved.map_err(|error| refuse(format!("cannot save the checkpoint: {error}")))?;
        Ok(DYNPIPE_OK)
    })
}

/// Unlocks the folder, and frees the store. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_store_free(store: *mut Store) {
    // SAFETY: `dynpipe_store_open` made it from a box, and the program gives it up.
    unsafe { arguments::free(store) }
}
