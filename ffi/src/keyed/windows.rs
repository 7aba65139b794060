//! Windows of event time for each key: the engine's `window`, made of C callbacks.

use std::ffi::c_void;
use std::num::NonZeroU64;
use std::sync::Arc;

use dynpipe::layers::{self, Windowed};
use dynpipe::{Fault, Pipeline};

use super::bytes::{Bytes, TOO_SHORT};
use super::{Keying, by_key, refuse};
use crate::answer::Step;
use crate::arguments;
use crate::context::{self, Action, Context, Target};
use crate::item::{Slot, TimeField};
use crate::status::Result;

/// Adds `other` to `state`. `shared` is that of the stage.
pub type FoldCallback =
    Option<unsafe extern "C" fn(state: *mut c_void, other: *const c_void, shared: *mut c_void)>;
/// Takes a window that has closed, which includes `start` and excludes `end`. It may emit.
pub type CloseCallback = Option<
    unsafe extern "C" fn(state: *const c_void, start: i64, end: i64, context: *mut Context) -> Step,
>;
/// Takes an item that is earlier than a watermark before it, and so is in no window. It may emit.
pub type LateCallback =
    Option<unsafe extern "C" fn(item: *const c_void, context: *mut Context) -> Step>;

/// How a key's items are divided by their time. A window closes when a watermark reaches its end, or
/// with the stream. Set what you do not use to zero.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct Windows {
    /// `sizeof(dynpipe_windows)`.
    pub struct_size: usize,
    /// Where an item has its time, an `int64_t`.
    pub time_offset: usize,
    /// The length of a window. Either this or `gap` is required.
    pub length: u64,
    /// With `length`: the time from one window's start to the next. By default it is the length. If it
    /// is longer, the items between two windows are dropped.
    pub step: u64,
    /// With `length`: a time at which a window begins.
    pub origin: i64,
    /// For sessions, which run from a first item to this long after the last. They need `merge`.
    pub gap: u64,
    /// Required. It adds an item to a state.
    pub fold: FoldCallback,
    /// Optional. It adds one state to another, and must be associative and commutative. Merging the
    /// stage's `start` must change nothing. With it an item is folded once, on any worker, and without
    /// it in order into every window that holds it.
    pub merge: FoldCallback,
    /// Required.
    pub close: CloseCallback,
    /// Optional. Without it a late item fails the run.
    pub late: LateCallback,
}

pub(crate) struct Windowing {
    pub keying: Keying,
    windows: layers::Windows,
    time: TimeField,
    callbacks: Windows,
}

impl Windowing {
    pub(crate) unsafe fn new(keying: Keying, windows: *const Windows) -> Result<Self> {
        // SAFETY: the caller has promised that it is valid.
        let given = *unsafe { arguments::sized(windows, "windows") }?;
        let refuse = |flaw| refuse(&keying.name, flaw);
        let [length, step, gap] = [given.length, given.step, given.gap].map(NonZeroU64::new);
        let windows = match (length, gap) {
            (Some(length), None) => {
                layers::Windows::sliding(length, step.unwrap_or(length)).offset(given.origin)
            }
            (None, Some(_)) if step.is_some() || given.origin != 0 => {
                return Err(refuse("has sessions, which take no `step` or `origin`"));
            }
            (None, Some(_)) if given.merge.is_none() => {
                return Err(refuse("needs `merge`, since an item may join two sessions"));
            }
            (None, Some(gap)) => layers::Windows::session(gap),
            _ => return Err(refuse("needs either a `length` or a `gap`")),
        };
        if given.fold.is_none() || given.close.is_none() {
            return Err(refuse("needs the callbacks `fold` and `close`"));
        }
        let time = TimeField::new(given.time_offset, keying.items.size).map_err(refuse)?;
        Ok(Self { keying, windows, time, callbacks: given })
    }

    pub(crate) fn pipeline<S: Slot>(self) -> Pipeline<'static, S, S> {
        let (windows, time, has_merge) = (self.windows, self.time, self.callbacks.merge.is_some());
        let stage = Arc::new(self);
        let [folding, merging, closing] = [(); 3].map(|()| Arc::clone(&stage));
        by_key!(S, stage.keying, |by_key, start| {
            // SAFETY: the time is within the item, and the program has promised to set it.
            let by_window = by_key.window(windows, move |item| unsafe { time.read(item) });
            let fold = move |state: &mut _, item: &S| folding.fold(state, item);
            let closed = match has_merge {
                true => by_window.aggregate(start, fold, move |it, other| merging.merge(it, other)),
                false => by_window.fold(start, fold),
            };
            closed.flat_map(move |windowed| closing.results(&windowed)).try_map(|result| result)
        })
    }

    #[inline]
    fn fold(&self, state: &mut impl Bytes, item: &impl Slot) {
        if let (Some(fold), Some(state)) = (self.callbacks.fold, state.to_change(self.size())) {
            // SAFETY: the callback gets a state and an item of the stage's sizes.
            unsafe { fold(state, item.as_ptr(), self.keying.shared) };
        }
    }

    #[inline]
    fn merge<V: Bytes>(&self, state: &mut V, other: &V) {
        let states = state.to_change(self.size()).zip(other.to_read(self.size()));
        if let (Some(merge), Some((state, other))) = (self.callbacks.merge, states) {
            // SAFETY: the callback gets two states of the stage's size.
            unsafe { merge(state, other, self.keying.shared) };
        }
    }

    fn size(&self) -> usize {
        self.keying.start.len()
    }

    /// What `close` or `late` emits, and then its failure if it has one.
    fn results<K: Bytes, S: Slot, V: Bytes>(
        &self,
        windowed: &Windowed<K, S, V>,
    ) -> impl Iterator<Item = std::result::Result<S, Fault>> + use<K, S, V> {
        let mut target =
            WindowTarget { keying: &self.keying, key: std::ptr::null(), first: None, rest: vec![] };
        let failure = self.call(windowed, &mut target).err();
        target.first.into_iter().chain(target.rest).map(Ok).chain(failure.map(Err))
    }

    fn call<S: Slot>(
        &self,
        windowed: &Windowed<impl Bytes, S, impl Bytes>,
        target: &mut WindowTarget<S>,
    ) -> std::result::Result<(), Fault> {
        let (Windowed::Closed { key, .. } | Windowed::Late(key, _)) = windowed;
        target.key = key.to_read(self.keying.key.size).ok_or(TOO_SHORT)?;
        let step = match windowed {
            Windowed::Closed { time, value, .. } => {
                let close = self.callbacks.close.ok_or("it has no `close` callback")?;
                let state = value.to_read(self.size()).ok_or(TOO_SHORT)?;
                // SAFETY: the callback gets a state of the stage's size, and a context for the call.
                context::call(target, |cx| unsafe { close(state, time.start, time.end, cx) })?
            }
            Windowed::Late(_, item) => {
                let late = self.callbacks.late.ok_or_else(|| {
                    // SAFETY: the time is within the item, and the program has promised to set it.
                    let time = unsafe { self.time.read(item) };
                    format!("an item of time {time} is late, and there is no `late` callback")
                })?;
                // SAFETY: the callback gets an item, and a context for the call.
                context::call(target, |cx| unsafe { late(item.as_ptr(), cx) })?
            }
        };
        match step {
            dynpipe::Step::More => Err("a keyed stage cannot return DYNPIPE_MORE".into()),
            _ => Ok(()),
        }
    }
}

struct WindowTarget<'a, S> {
    keying: &'a Keying,
    key: *const c_void,
    /// Most windows have one result, which thus needs no allocation.
    first: Option<S>,
    rest: Vec<S>,
}

impl<S: Slot> Target for WindowTarget<'_, S> {
    unsafe fn apply(&mut self, action: Action<'_>) -> std::result::Result<(), &'static str> {
        let Action::Emit(result) = action else {
            return Err("`close` and `late` can only emit or fail");
        };
        // SAFETY: the caller has promised a result of the stage's size.
        let result = unsafe { self.keying.results.read(result) }?;
        match self.first {
            None => self.first = Some(result),
            Some(_) => self.rest.push(result),
        }
        Ok(())
    }

    /// These callbacks run after the shards, where the engine does not tell it.
    fn watermark(&self) -> i64 {
        i64::MIN
    }

    fn key(&self) -> *const c_void {
        self.key
    }

    fn shared(&self) -> *mut c_void {
        self.keying.shared
    }
}
