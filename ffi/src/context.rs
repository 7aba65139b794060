//! What a callback can do.

use std::ffi::{CStr, c_char, c_void};
use std::{fmt, ptr};

use dynpipe::Outcome;

use crate::answer::{DYNPIPE_DIE, DYNPIPE_FAIL, DYNPIPE_MORE, DYNPIPE_NEXT, Step};
use crate::arguments;
use crate::status::{DYNPIPE_OK, Error, Result, Status, guard};

/// The time of a timer that is not set.
pub const DYNPIPE_NEVER: i64 = 9_223_372_036_854_775_807;

/// A callback's view of the pipe, valid until the callback returns. A call with it that returns an
/// error also fails the run, so a callback need not check.
pub struct Context<'a> {
    target: &'a mut dyn Target,
    /// The first reason to fail the run.
    failure: Option<String>,
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

pub(crate) enum Action<'a> {
    Pass(*const c_void),
    Emit(*const c_void),
    Spawn { state: *mut c_void, keys: &'a [u64], wake_at: i64 },
    Watch(u64),
    Unwatch(u64),
    WakeAt(i64),
}

/// The engine's context for a filter, a generator or a key, whatever the type of its items.
pub(crate) trait Target {
    /// An item or a result in `action` must have the stage's size.
    unsafe fn apply(&mut self, action: Action<'_>) -> std::result::Result<(), &'static str>;
    fn watermark(&self) -> i64;

    fn is_full(&self) -> bool {
        false
    }

    fn key(&self) -> *const c_void {
        ptr::null()
    }

    fn shared(&self) -> *mut c_void {
        ptr::null_mut()
    }
}

/// Runs a callback with a context for `target`, and gives its step or its failure.
#[inline(always)]
pub(crate) fn call(
    target: &mut dyn Target,
    callback: impl FnOnce(*mut Context) -> Step,
) -> Outcome {
    let mut context = Context { target, failure: None };
    let step = callback(&raw mut context);
    match (context.failure, step) {
        (Some(failure), _) => Err(failure.into()),
        (None, DYNPIPE_NEXT) => Ok(dynpipe::Step::Next),
        (None, DYNPIPE_MORE) => Ok(dynpipe::Step::More),
        (None, DYNPIPE_DIE) => Ok(dynpipe::Step::Die),
        (None, DYNPIPE_FAIL) => Err("a callback returned DYNPIPE_FAIL".into()),
        (None, other) => Err(format!("a callback returned {other}, which is no step").into()),
    }
}

#[inline(always)]
unsafe fn apply<'a>(context: *mut Context, action: impl FnOnce() -> Result<Action<'a>>) -> Status {
    guard(|| {
        // SAFETY: it is not null, so it is the one that the running callback was given.
        let context = unsafe { arguments::check(context, 1, "context")?.as_mut() };
        // SAFETY: the program has promised items and results of the sizes that it stated.
        let apply = |action| unsafe { context.target.apply(action) }.map_err(Error::argument);
        action().and_then(apply).map(|()| DYNPIPE_OK).inspect_err(|error| {
            context.failure.get_or_insert_with(|| error.message.clone());
        })
    })
}

fn not_null(item: *const c_void, name: &str) -> Result<*const c_void> {
    arguments::check(item.cast::<u8>(), 1, name).map(|_| item)
}

/// In a filter: hands a copy of an item to the next filter, or to the generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_pass(context: *mut Context, item: *const c_void) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe { apply(context, || not_null(item, "item").map(Action::Pass)) }
}

/// Sends a copy of a result to the next stage, or to `dynpipe_receive`. No other filter sees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_emit(context: *mut Context, result: *const c_void) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe { apply(context, || not_null(result, "result").map(Action::Emit)) }
}

/// In a generator: adds a filter at the end of the pipe, which gets every later item. It watches
/// `keys`, and its timer is set to `wake_at`, which may be `DYNPIPE_NEVER`. If this succeeds, the
/// library owns `state`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_spawn(
    context: *mut Context,
    state: *mut c_void,
    keys: *const u64,
    key_count: usize,
    wake_at: i64,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe {
        let keys = arguments::slice(keys, key_count, "keys");
        apply(context, || Ok(Action::Spawn { state, keys: keys?, wake_at }))
    }
}

/// In a filter: asks for the items that have this key, from the next call on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_watch(context: *mut Context, key: u64) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe { apply(context, || Ok(Action::Watch(key))) }
}

/// In a filter: stops watching a key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_unwatch(context: *mut Context, key: u64) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe { apply(context, || Ok(Action::Unwatch(key))) }
}

/// In a filter, or for a key: sets its one timer. Its `mark` gets the first later watermark that has
/// reached `time`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_wake_at(context: *mut Context, time: i64) -> Status {
    // SAFETY: the program keeps the header's rules.
    unsafe { apply(context, || Ok(Action::WakeAt(time))) }
}

/// The highest watermark so far. It is INT64_MIN before the first, in a window's callbacks, and if
/// `context` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_watermark(context: *const Context) -> i64 {
    // SAFETY: the program keeps the header's rules.
    unsafe { context.as_ref() }.map_or(i64::MIN, |context| context.target.watermark())
}

/// In a keyed stage: the key of this call, with an alignment of 8. Elsewhere it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_key(context: *const Context) -> *const c_void {
    // SAFETY: the program keeps the header's rules.
    unsafe { context.as_ref() }.map_or(ptr::null(), |context| context.target.key())
}

/// In a keyed stage: its `shared`. Elsewhere it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_shared(context: *const Context) -> *mut c_void {
    // SAFETY: the program keeps the header's rules.
    unsafe { context.as_ref() }.map_or(ptr::null_mut(), |context| context.target.shared())
}

/// Whether a batch's worth has been passed or emitted. More is never refused, but is held in memory, so
/// a callback with much to say stops here and returns `DYNPIPE_MORE`. A keyed stage cannot, and is
/// never full.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_is_full(context: *const Context) -> bool {
    // SAFETY: the program keeps the header's rules.
    unsafe { context.as_ref() }.is_none_or(|context| context.target.is_full())
}

/// Fails the run with a copy of `message`. Returns `DYNPIPE_FAIL`, for the callback to return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_fail(context: *mut Context, message: *const c_char) -> Step {
    // SAFETY: the program keeps the header's rules.
    if let (Some(context), false) = (unsafe { context.as_mut() }, message.is_null()) {
        // SAFETY: it is not null, so it ends in NUL.
        let message = unsafe { CStr::from_ptr(message) };
        context.failure.get_or_insert_with(|| message.to_string_lossy().into_owned());
    }
    DYNPIPE_FAIL
}
