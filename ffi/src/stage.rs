//! How a program describes a stage.

use std::ffi::{c_char, c_void};

pub use crate::answer::{DYNPIPE_DIE, DYNPIPE_FAIL, DYNPIPE_MORE, DYNPIPE_NEXT, Step};
use crate::context::Context;

/// The most bytes in an item or a result. For more, send a pointer.
pub const DYNPIPE_MAX_ITEM_SIZE: usize = 256;
/// The most keys that an item has.
pub const DYNPIPE_MAX_KEYS: usize = 2;

/// A point in the stream that stages are told about, whatever keys they watch.
pub type Mark = i32;

/// From `dynpipe_receive_marked`: no mark follows the results.
pub const DYNPIPE_MARK_NONE: Mark = -1;
/// The stream is complete. Each filter dies once it has answered.
pub const DYNPIPE_MARK_END: Mark = 0;
/// `dynpipe_end_round` was called here.
pub const DYNPIPE_MARK_ROUND: Mark = 1;
/// Event time has reached `dynpipe_watermark`. Filters and keys see it only if their timers are due.
pub const DYNPIPE_MARK_WATERMARK: Mark = 2;
/// From `dynpipe_receive_marked`: `dynpipe_take_checkpoint` has the checkpoint of this point.
pub const DYNPIPE_MARK_CHECKPOINT: Mark = 3;

/// Takes one item, which goes no further unless it is passed on.
pub type ItemCallback = Option<
    unsafe extern "C" fn(state: *mut c_void, item: *const c_void, context: *mut Context) -> Step,
>;
/// Takes a mark, which moves on by itself.
pub type MarkCallback =
    Option<unsafe extern "C" fn(state: *mut c_void, mark: Mark, context: *mut Context) -> Step>;
/// Continues the call that returned `DYNPIPE_MORE`.
pub type ResumeCallback =
    Option<unsafe extern "C" fn(state: *mut c_void, context: *mut Context) -> Step>;
/// Takes an array of items that have no keys, and may change them. It moves those that pass to the
/// front, in order, and returns their number. The effect must be that of calling `item` on each.
pub type BatchCallback =
    Option<unsafe extern "C" fn(state: *mut c_void, items: *mut c_void, count: usize) -> usize>;
/// Writes up to `DYNPIPE_MAX_KEYS` keys of an item, and returns their number. Any thread may call it.
pub type KeysCallback = Option<unsafe extern "C" fn(item: *const c_void, keys: *mut u64) -> usize>;
/// Writes the result for an item, and returns `DYNPIPE_NEXT` or `DYNPIPE_FAIL`. All workers call it
/// at once, with the same state.
pub type MapCallback = Option<
    unsafe extern "C" fn(state: *mut c_void, item: *const c_void, result: *mut c_void) -> Step,
>;
/// Frees a state. It is called once for each, however the run ends.
pub type FreeCallback = Option<unsafe extern "C" fn(state: *mut c_void)>;

/// The end of a pipe. It gets the items that pass every filter, and spawns new filters before itself.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct Generator {
    /// Required.
    pub item: ItemCallback,
    /// Optional.
    pub mark: MarkCallback,
    /// Required if a callback returns `DYNPIPE_MORE`.
    pub resume: ResumeCallback,
}

/// What the filters of a pipe do. Each gets the state that it was spawned with.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct Filter {
    /// Required if the generator spawns.
    pub item: ItemCallback,
    /// Optional, and much faster than a call for each item.
    pub batch: BatchCallback,
    /// Optional.
    pub mark: MarkCallback,
    /// Required if a callback returns `DYNPIPE_MORE`.
    pub resume: ResumeCallback,
    /// Optional.
    pub free_state: FreeCallback,
}

/// One stage of a pipeline: a pipe if it has a `generator`, or a parallel map if it has `map`. Its
/// results are the items of the next stage. Set what you do not use to zero.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct Stage {
    /// Optional: names the stage in errors.
    pub name: *const c_char,
    /// The size of an item. Its type may need an alignment of at most 8.
    pub item_size: usize,
    /// The size of a result.
    pub result_size: usize,
    /// The state of the generator, or of the map.
    pub state: *mut c_void,
    /// Optional. It is called after the stage's last filter has been freed.
    pub free_state: FreeCallback,
    /// Optional. An item with keys visits only the filters that watch one of them.
    pub keys: KeysCallback,
    /// Results keep the order of their items.
    pub map: MapCallback,
    /// Gets `state`.
    pub generator: Generator,
    /// The same for every filter of the pipe.
    pub filter: Filter,
}

pub(crate) fn check_sizes(item: usize, result: usize) -> std::result::Result<(), &'static str> {
    if [item, result].iter().all(|size| (1..=DYNPIPE_MAX_ITEM_SIZE).contains(size)) {
        return Ok(());
    }
    Err("needs an `item_size` and a `result_size` from 1 to DYNPIPE_MAX_ITEM_SIZE")
}
