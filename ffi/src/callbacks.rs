//! The engine's filters, generators and maps, made of C callbacks.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::Arc;

use dynpipe::{Mark, Outcome, Pipe, Pipeline, Run, Spawner, Step, layers};

use crate::answer::DYNPIPE_NEXT;
use crate::context::{self, Action, Target};
use crate::item::Slot;
use crate::owned_stage::OwnedStage;
use crate::stage::{
    DYNPIPE_MARK_END, DYNPIPE_MARK_ROUND, DYNPIPE_MARK_WATERMARK, ItemCallback, MarkCallback,
    ResumeCallback,
};

/// A pipeline of this one stage.
pub(crate) fn pipeline<S: Slot>(stage: OwnedStage, name: &str) -> Pipeline<'static, S, S> {
    let stage = Arc::new(stage);
    let Some(map) = stage.stage.map else {
        let pipe = Pipe::new(Generator { stage, watermark: i64::MIN, slot: PhantomData });
        // Keyed stages are always persistent, and the engine would not start them beside a pipe that it
        // cannot save. `Layout` keeps every checkpoint away from such a chain.
        return pipe.stateless().named(name).into();
    };
    let map = layers::try_par_map(move |item: S| {
        let mut result = S::EMPTY;
        // SAFETY: the callback gets its own state, an item, and room for a result.
        match unsafe { map(stage.stage.state, item.as_ptr(), result.as_mut_ptr()) } {
            DYNPIPE_NEXT => stage.results.with_keys(result),
            _ => Err("`map` did not return DYNPIPE_NEXT"),
        }
    });
    Pipe::new(map).named(name).into()
}

/// The callback that a filter, a generator or a key is about to get, and its argument.
pub(crate) enum Call {
    Item(ItemCallback, *const c_void),
    Mark(MarkCallback, Mark),
    Resume(ResumeCallback),
}

impl Call {
    #[inline(always)]
    pub(crate) fn make(self, state: *mut c_void, target: &mut dyn Target) -> Outcome {
        // SAFETY: the callback gets the state that was given with it, and an item and a context that
        // outlive the call.
        unsafe {
            match self {
                Self::Item(Some(callback), item) => {
                    context::call(target, |cx| callback(state, item, cx))
                }
                Self::Mark(Some(callback), mark) => {
                    let mark = match mark {
                        Mark::End => DYNPIPE_MARK_END,
                        Mark::Round => DYNPIPE_MARK_ROUND,
                        Mark::Watermark(_) => DYNPIPE_MARK_WATERMARK,
                        _ => return Ok(Step::Next),
                    };
                    context::call(target, |cx| callback(state, mark, cx))
                }
                Self::Mark(None, _) => Ok(Step::Next),
                Self::Resume(Some(callback)) => context::call(target, |cx| callback(state, cx)),
                Self::Resume(None) => Err("DYNPIPE_MORE needs a `resume` callback".into()),
                Self::Item(None, _) => Err("it has no `item` callback".into()),
            }
        }
    }
}

struct Filter<S> {
    state: *mut c_void,
    stage: Arc<OwnedStage>,
    /// `batch` cannot fail, so it leaves its run to `item`, which then fails with this.
    failure: Option<&'static str>,
    /// The last that woke it. The engine's context has it only after that call.
    watermark: i64,
    slot: PhantomData<S>,
}

// SAFETY: the header says that a filter's state moves between threads.
unsafe impl<S: Send> Send for Filter<S> {}

impl<S> Drop for Filter<S> {
    fn drop(&mut self) {
        if let Some(free) = self.stage.stage.filter.free_state {
            // SAFETY: the state is this filter's own, and is not used again.
            unsafe { free(self.state) };
        }
    }
}

impl<S: Slot> Filter<S> {
    #[inline(always)]
    fn call(&mut self, call: Call, cx: &mut dynpipe::Context<Self>) -> Outcome {
        if let Some(failure) = self.failure {
            return Err(failure.into());
        }
        call.make(
            self.state,
            &mut FilterTarget { cx, stage: &self.stage, watermark: self.watermark },
        )
    }

    /// Calls `batch`, and leaves the items that pass at the front. Returns their number.
    fn call_batch(&self, items: &mut [S]) -> Option<Result<usize, &'static str>> {
        let (batch, item_type) = (self.stage.stage.filter.batch?, &self.stage.items);
        let count = items.len();
        let call = |array| {
            // SAFETY: the callback gets its own state, and an array of `count` items.
            let passed = unsafe { batch(self.state, array, count) };
            (passed <= count).then_some(passed).ok_or("`batch` returned more than its count")
        };
        if item_type.size == size_of::<S>() {
            return Some(call(items.as_mut_ptr().cast()));
        }
        // The slots are larger than the items, and C expects no gaps.
        let mut array = vec![MaybeUninit::<u64>::uninit(); (count * item_type.size).div_ceil(8)];
        let array = array.as_mut_ptr().cast::<c_void>();
        let place = |index: usize| array.wrapping_byte_add(index * item_type.size);
        for (index, item) in items.iter().enumerate() {
            // SAFETY: the array has room for `count` items.
            unsafe { item_type.write(item, place(index)) };
        }
        Some(call(array).and_then(|passed| {
            for (index, item) in items[..passed].iter_mut().enumerate() {
                // SAFETY: the array holds `count` items, and `passed` is no more.
                *item = unsafe { item_type.read(place(index)) }?;
            }
            Ok(passed)
        }))
    }
}

impl<S: Slot> dynpipe::Filter for Filter<S> {
    type Item = S;
    type Out = S;

    fn item(&mut self, item: S, cx: &mut dynpipe::Context<Self>) -> Outcome {
        self.call(Call::Item(self.stage.stage.filter.item, item.as_ptr()), cx)
    }

    fn batch(&mut self, mut run: Run<S>) {
        match self.call_batch(run.items()) {
            Some(Ok(passed)) => run.pass_first(passed),
            Some(Err(failure)) => self.failure = Some(failure),
            None => {}
        }
    }

    fn mark(&mut self, mark: Mark, cx: &mut dynpipe::Context<Self>) -> Outcome {
        if let Mark::Watermark(time) = mark {
            self.watermark = time;
        }
        self.call(Call::Mark(self.stage.stage.filter.mark, mark), cx)
    }

    fn resume(&mut self, cx: &mut dynpipe::Context<Self>) -> Outcome {
        self.call(Call::Resume(self.stage.stage.filter.resume), cx)
    }

    fn keys(item: &S) -> impl IntoIterator<Item = u64> {
        item.keys().iter().copied()
    }
}

struct FilterTarget<'a, 'b, S: Slot> {
    cx: &'a mut dynpipe::Context<'b, Filter<S>>,
    stage: &'a OwnedStage,
    watermark: i64,
}

impl<S: Slot> Target for FilterTarget<'_, '_, S> {
    unsafe fn apply(&mut self, action: Action<'_>) -> Result<(), &'static str> {
        match action {
            // SAFETY: the caller has promised an item of the stage's size.
            Action::Pass(item) => self.cx.pass(unsafe { self.stage.items.read(item) }?),
            // SAFETY: the caller has promised a result of the stage's size.
            Action::Emit(result) => self.cx.emit(unsafe { self.stage.results.read(result) }?),
            Action::Watch(key) => self.cx.watch(key),
            Action::Unwatch(key) => self.cx.unwatch(key),
            Action::WakeAt(time) => self.cx.wake_at(time),
            Action::Spawn { .. } => return Err("only a generator can spawn"),
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.cx.is_full()
    }

    fn watermark(&self) -> i64 {
        self.cx.watermark().max(self.watermark)
    }
}

struct Generator<S> {
    stage: Arc<OwnedStage>,
    watermark: i64,
    slot: PhantomData<S>,
}

impl<S: Slot> Generator<S> {
    fn call(&self, call: Call, cx: &mut Spawner<Filter<S>>) -> Outcome {
        call.make(self.stage.stage.state, &mut GeneratorTarget { cx, generator: self })
    }
}

impl<S: Slot> dynpipe::Generator for Generator<S> {
    type Filter = Filter<S>;

    fn item(&mut self, item: S, cx: &mut Spawner<Filter<S>>) -> Outcome {
        self.call(Call::Item(self.stage.stage.generator.item, item.as_ptr()), cx)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Filter<S>>) -> Outcome {
        if let Mark::Watermark(time) = mark {
            self.watermark = self.watermark.max(time);
        }
        self.call(Call::Mark(self.stage.stage.generator.mark, mark), cx)
    }

    fn resume(&mut self, cx: &mut Spawner<Filter<S>>) -> Outcome {
        self.call(Call::Resume(self.stage.stage.generator.resume), cx)
    }

    fn forward(_: S) -> Result<S, dynpipe::Fault> {
        Err("an item arrived after the generator returned DYNPIPE_DIE".into())
    }
}

struct GeneratorTarget<'a, 'b, S: Slot> {
    cx: &'a mut Spawner<'b, Filter<S>>,
    generator: &'a Generator<S>,
}

impl<S: Slot> Target for GeneratorTarget<'_, '_, S> {
    unsafe fn apply(&mut self, action: Action<'_>) -> Result<(), &'static str> {
        let stage = &self.generator.stage;
        match action {
            // SAFETY: the caller has promised a result of the stage's size.
            Action::Emit(result) => self.cx.emit(unsafe { stage.results.read(result) }?),
            Action::Spawn { .. } if stage.stage.filter.item.is_none() => {
                return Err("a generator that spawns needs `filter.item`");
            }
            Action::Spawn { state, keys, wake_at } => {
                let stage = Arc::clone(stage);
                let filter =
                    Filter { state, stage, failure: None, watermark: i64::MIN, slot: PhantomData };
                self.cx.spawn_with_timer(filter, keys.iter().copied(), wake_at);
            }
            Action::Pass(_) | Action::Watch(_) | Action::Unwatch(_) | Action::WakeAt(_) => {
                return Err("only a filter can pass, watch keys or set a timer");
            }
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.cx.is_full()
    }

    fn watermark(&self) -> i64 {
        self.generator.watermark
    }
}
