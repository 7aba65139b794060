//! The general keyed step, which has a context and a timer.

use std::fmt;
use std::marker::PhantomData;

use super::emitter::{Emitter, Queue};
use super::rules::{Rules, StateKind};
use crate::model::step::{Fault, NEVER, Outcome, Step};

/// Why the step of [`process`](crate::methods::ByKey::process) is called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call<T> {
    /// An item of the key has arrived.
    Item(T),
    /// A watermark has reached the key's timer, which was set to this time and is now clear.
    Timer(i64),
    /// The stream has ended. Every key that is left gets this once, whether its timer is set or not.
    End,
}

/// What the step of [`process`](crate::methods::ByKey::process) can do besides changing its state.
pub struct KeyContext<'c, 'a, O> {
    out: &'c mut dyn Queue<'a, O>,
    watermark: i64,
    timer: &'c mut i64,
    step: Step,
}

impl<'a, O> KeyContext<'_, 'a, O> {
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

impl<O> fmt::Debug for KeyContext<'_, '_, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyContext").field("timer", &self.timer).finish_non_exhaustive()
    }
}

pub(crate) struct Process<'a, T, S, O, F> {
    pub(crate) start: S,
    pub(crate) step: F,
    pub(crate) types: PhantomData<fn(T) -> &'a O>,
}

impl<'a, T, S, O: Send, F> Process<'a, T, S, O, F> {
    #[inline]
    fn call<'e, K>(
        &self,
        key: &K,
        (state, timer): &mut (S, i64),
        call: Call<T>,
        out: &mut Emitter<'e, O>,
    ) -> Outcome
    where
        'a: 'e,
        F: Fn(&K, &mut S, Call<T>, &mut KeyContext<'_, 'a, O>) -> Result<(), Fault>,
    {
        let mut cx = KeyContext { watermark: out.watermark, out, timer, step: Step::Next };
        (self.step)(key, state, call, &mut cx)?;
        Ok(cx.step)
    }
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
        self.call(key, state, Call::Item(item), out)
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
        let time = std::mem::replace(&mut state.1, NEVER);
        self.call(key, state, now.map_or(Call::End, |_| Call::Timer(time)), out)
    }
}
