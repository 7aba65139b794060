//! The general keyed step, which has a context and a timer.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::{fmt, mem};

use crate::model::emitter::{Emitter, Queue};
use crate::model::rules::{Rules, StateKind};
use crate::model::step::{Fault, NEVER, Outcome, Step};

/// Why the step of [`process`](crate::methods::ByKey::process) is called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call<T, C = Infallible> {
    /// An item of the key has arrived.
    Item(T),
    /// An item for [all keys](crate::methods::To::All). Without a `broadcast` there is none, and a `match`
    /// needs no arm for it.
    Control(C),
    /// A watermark has reached the key's timer, which was set to this time and is now clear.
    Timer(i64),
    /// The stream has ended. Every key that is left gets this once, whether its timer is set or not.
    End,
}

impl<T, C> Call<T, C> {
    /// For a watermark that has reached the timer, which this clears, or for the end.
    pub(super) fn of_wake(timer: &mut i64, now: Option<i64>) -> Self {
        let time = mem::replace(timer, NEVER);
        now.map_or(Self::End, |_| Self::Timer(time))
    }
}

/// What the step of [`process`](crate::methods::ByKey::process) can do besides changing its state.
pub struct KeyContext<'c, 'a, O, R = ()> {
    out: &'c mut dyn Queue<'a, O>,
    shared: &'c R,
    watermark: i64,
    timer: &'c mut i64,
    step: Step,
}

impl<'c, 'a, O, R> KeyContext<'c, 'a, O, R> {
    /// Gives a result.
    #[inline]
    pub fn emit(&mut self, result: O) {
        self.out.add(result);
    }

    /// Gives any number of results. The iterator is read only as fast as there is room for them.
    #[inline]
    pub fn emit_all(&mut self, results: impl IntoIterator<Item = O, IntoIter: Send + 'a>) {
        self.out.add_all(Box::new(results.into_iter()));
    }

    /// The value that all keys [share](crate::Pipeline::broadcast), as the items so far have left it.
    #[inline]
    pub fn shared(&self) -> &'c R {
        self.shared
    }

    /// The highest watermark so far. Before the first it is `i64::MIN`.
    #[inline]
    pub fn watermark(&self) -> i64 {
        self.watermark
    }

    /// Sets the key's one timer, for the first later watermark that has reached `time`. `i64::MAX`
    /// clears it.
    #[inline]
    pub fn wake_at(&mut self, time: i64) {
        *self.timer = time;
    }

    /// Drops the key, its state and its timer after this call. A later item starts afresh.
    #[inline]
    pub fn remove(&mut self) {
        self.step = Step::Die;
    }
}

impl<O, R> fmt::Debug for KeyContext<'_, '_, O, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyContext").field("timer", &self.timer).finish_non_exhaustive()
    }
}

pub(crate) struct Process<'a, T, S, O, F> {
    pub(crate) start: S,
    pub(crate) step: F,
    pub(crate) types: PhantomData<fn(T) -> &'a O>,
}

#[inline]
pub(super) fn call_step<'a: 'e, 'e, K, S, C, O: Send + 'a, R>(
    step: &impl Fn(&K, &mut S, C, &mut KeyContext<'_, 'a, O, R>) -> Result<(), Fault>,
    key: &K,
    (state, timer): &mut (S, i64),
    (call, shared): (C, &R),
    out: &mut Emitter<'e, O>,
) -> Outcome {
    let mut cx = KeyContext { watermark: out.watermark, out, shared, timer, step: Step::Next };
    step(key, state, call, &mut cx)?;
    Ok(cx.step)
}

impl<'a, K, T, S: Clone + Send + Sync, O: Send, F> Rules<K> for Process<'a, T, S, O, F>
where
    F: Fn(&K, &mut S, Call<T>, &mut KeyContext<'_, 'a, O>) -> Result<(), Fault> + Send + Sync,
{
    type Item = T;
    /// With the time of the timer.
    type State = (S, i64);
    type Out = O;

    fn kind(&self) -> StateKind {
        StateKind::Process
    }

    fn start(&self) -> (S, i64) {
        (self.start.clone(), NEVER)
    }

    #[inline]
    fn step<'e>(&self, key: &K, state: &mut (S, i64), item: T, out: &mut Emitter<'e, O>) -> Outcome
    where
        Self: 'e,
    {
        call_step(&self.step, key, state, (Call::Item(item), &()), out)
    }

    #[inline]
    fn due(&self, (_, timer): &(S, i64)) -> i64 {
        *timer
    }

    fn wake<'e>(
        &self,
        key: &K,
        state: &mut (S, i64),
        now: Option<i64>,
        out: &mut Emitter<'e, O>,
    ) -> Outcome
    where
        Self: 'e,
    {
        let call = Call::of_wake(&mut state.1, now);
        call_step(&self.step, key, state, (call, &()), out)
    }
}
