//! What a keyed stage does with each key's state.

use std::fmt;
use std::sync::Arc;

use super::codec::Codec;
use super::emitter::Emitter;
use super::step::{Fault, NEVER, Outcome, Step};
use super::windows::Windows;

/// What a stage's states mean, and where the user's values are in them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StateKind {
    Scan,
    Fold,
    /// With a timer.
    Process,
    /// One for each open window.
    Windows(Windows),
    Panes(Windows),
}

/// A checkpoint holds this text, so it must never change.
impl fmt::Display for StateKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scan => f.write_str("scan"),
            Self::Fold => f.write_str("fold"),
            Self::Process => f.write_str("process"),
            Self::Windows(windows) => write!(f, "fold in {}", windows.settings()),
            Self::Panes(windows) => write!(f, "aggregate in {}", windows.settings()),
        }
    }
}

/// What all the keys of a stage do. A call that answers [`Step::Die`] ends its key's state.
pub(crate) trait Rules<K>: Send + Sync {
    type Item;
    type State;
    type Out;

    /// Why the stage cannot run, if it cannot.
    fn problem(&self) -> Option<&'static str> {
        None
    }

    fn kind(&self) -> StateKind;

    fn start(&self) -> Self::State;

    fn step<'e>(
        &self,
        key: &K,
        state: &mut Self::State,
        item: Self::Item,
        out: &mut Emitter<'e, Self::Out>,
    ) -> Outcome
    where
        Self: 'e;

    /// When [`wake`](Self::wake) is next needed.
    #[inline]
    fn due(&self, _: &Self::State) -> i64 {
        NEVER
    }

    /// Takes a watermark that has reached that time, or none at the end of the stream. After
    /// [`Step::More`] it is called again, once there is room.
    #[inline]
    fn wake<'e>(
        &self,
        _: &K,
        _: &mut Self::State,
        _now: Option<i64>,
        _: &mut Emitter<'e, Self::Out>,
    ) -> Outcome
    where
        Self: 'e,
    {
        Ok(Step::Die)
    }

    /// Takes each key that is left at the end of the stream, after its last wake.
    #[inline]
    fn finish(&self, _: K, _: Self::State, _: &mut Emitter<Self::Out>) {}

    /// The rules of one shard. Those that [`update`](Self::update) changes are its own.
    fn for_shard(rules: &Arc<Self>, _index: usize) -> Arc<Self>
    where
        Self: Sized,
    {
        Arc::clone(rules)
    }

    /// Takes a control item, and tells whether it is to [`visit`](Self::visit) every key.
    fn update(&mut self, _control: &Self::Item) -> bool {
        false
    }

    fn visit<'e>(
        &self,
        _: &K,
        _: &mut Self::State,
        _control: &Self::Item,
        _: &mut Emitter<'e, Self::Out>,
    ) -> Outcome
    where
        Self: 'e,
    {
        Ok(Step::Next)
    }

    /// Appends what control items have made of the rules.
    fn save_shared(&self, _: &mut Vec<u8>) -> Result<(), Fault> {
        Ok(())
    }

    /// Takes that back, before there are shards.
    fn restore_shared(_: &mut Arc<Self>, saved: &impl SharedValues) -> Result<(), Fault>
    where
        Self: Sized,
    {
        saved.read_shared::<()>(None).map(drop)
    }
}

/// A stage's part of a checkpoint.
pub(crate) trait SharedValues {
    /// The value that its keys shared, unless they had none. Without a codec, having one is an error.
    fn read_shared<R>(&self, codec: Option<Codec<(), R>>) -> Result<Option<R>, Fault>;
}
