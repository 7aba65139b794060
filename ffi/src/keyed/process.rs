//! A step for each item of a key and for its timer: the engine's `process`, made of C callbacks.

use std::ffi::c_void;

use dynpipe::methods::{Call as KeyCall, KeyContext};
use dynpipe::{Fault, Mark, Pipeline, Step};

use super::bytes::{Bytes, TOO_SHORT};
use super::{Keying, by_key, refuse};
use crate::callbacks::Call;
use crate::context::{Action, DYNPIPE_NEVER, Target};
use crate::item::Slot;
use crate::stage::{ItemCallback, MarkCallback};
use crate::status::Result;

#[derive(Clone)]
pub(crate) struct Process {
    pub keying: Keying,
    item: ItemCallback,
    mark: MarkCallback,
}

impl Process {
    pub(crate) fn new(keying: Keying, item: ItemCallback, mark: MarkCallback) -> Result<Self> {
        match item {
            Some(_) => Ok(Self { keying, item, mark }),
            None => Err(refuse(&keying.name, "needs an `item` callback")),
        }
    }

    pub(crate) fn pipeline<S: Slot>(self) -> Pipeline<'static, S, S> {
        let keying = self.keying.clone();
        by_key!(S, keying, |by_key, start| {
            by_key.process(start, move |key, state, call, cx| self.step(key, state, call, cx))
        })
    }

    #[inline(always)]
    fn step<S: Slot>(
        &self,
        key: &impl Bytes,
        state: &mut impl Bytes,
        call: KeyCall<S>,
        cx: &mut KeyContext<'_, 'static, S>,
    ) -> std::result::Result<(), Fault> {
        let key = key.to_read(self.keying.key.size).ok_or(TOO_SHORT)?;
        let state = state.to_change(self.keying.start.len()).ok_or(TOO_SHORT)?;
        let call = match &call {
            KeyCall::Item(item) => Call::Item(self.item, item.as_ptr()),
            KeyCall::Timer(time) => Call::Mark(self.mark, Mark::Watermark(*time)),
            KeyCall::End => Call::Mark(self.mark, Mark::End),
            KeyCall::Control(never) => match *never {},
        };
        match call.make(state, &mut KeyTarget { cx, stage: self, key })? {
            Step::Next => {}
            Step::Die => cx.remove(),
            _ => return Err("a keyed stage cannot return DYNPIPE_MORE".into()),
        }
        Ok(())
    }
}

struct KeyTarget<'a, 'b, S> {
    cx: &'a mut KeyContext<'b, 'static, S>,
    stage: &'a Process,
    key: *const c_void,
}

impl<S: Slot> Target for KeyTarget<'_, '_, S> {
    unsafe fn apply(&mut self, action: Action<'_>) -> std::result::Result<(), &'static str> {
        let Process { keying, mark, .. } = self.stage;
        match action {
            // SAFETY: the caller has promised a result of the stage's size.
            Action::Emit(result) => self.cx.emit(unsafe { keying.results.read(result) }?),
            Action::WakeAt(time) if mark.is_some() || time == DYNPIPE_NEVER => {
                self.cx.wake_at(time)
            }
            Action::WakeAt(_) => return Err("a timer needs a `mark` callback"),
            _ => return Err("a keyed stage cannot pass, spawn or watch keys"),
        }
        Ok(())
    }

    fn watermark(&self) -> i64 {
        self.cx.watermark()
    }

    fn key(&self) -> *const c_void {
        self.key
    }

    fn shared(&self) -> *mut c_void {
        self.stage.keying.shared
    }
}
