//! What the engine needs to know of its own layers, which it otherwise sees only as generators.
//!
//! A layer calls the method of a [`FormVisitor`] that describes it. Only that method is compiled for it, so a
//! plain generator does not pay for the code that runs lanes or shards.

use std::hash::Hash;
use std::sync::Arc;

use super::rules::Rules;
use super::saving::Codec;
use super::steps::Steps;
use crate::model::generator::{Generator, ItemOf, OutOf};

pub(crate) trait FormVisitor<G: Generator>: Sized {
    type Output;

    fn general(self) -> Self::Output;

    /// It does nothing at a watermark.
    fn function(self) -> Self::Output {
        self.general()
    }

    /// Besides, a fresh instance is as good as one that has run.
    fn stateless(self) -> Self::Output {
        self.function()
    }

    /// Besides, its items may be dealt to any number of clones.
    fn parallel(self) -> Self::Output
    where
        G: Steps<In = ItemOf<G>, Out = OutOf<G>> + Clone,
    {
        self.stateless()
    }

    fn keyed(self) -> Self::Output
    where
        G: KeyedLayer,
    {
        self.general()
    }
}

/// A generator whose pipe can be turned into shards, and back.
pub(crate) trait KeyedLayer: Generator {
    type Key: Hash + Eq + Send;
    type Value: Send;
    type State: Send;
    type Rules: ?Sized
        + Rules<Self::Key, Item = Self::Value, State = Self::State, Out = OutOf<Self>>;

    fn split(item: ItemOf<Self>) -> (Self::Key, Self::Value);

    fn key_of(item: &ItemOf<Self>) -> &Self::Key;

    fn parts(&self) -> (&Arc<Self::Rules>, i64);

    fn set_watermark(&mut self, watermark: i64);

    /// Once its pipe has been made persistent.
    fn codec(&self) -> Option<Codec<Self::Key, Self::State>>;

    fn filter_of(rules: Arc<Self::Rules>, key: Self::Key, state: Self::State) -> Self::Filter;

    fn rules_of(filter: &Self::Filter) -> &Arc<Self::Rules>;

    fn take_apart(filter: Self::Filter) -> (Self::Key, Self::State);
}

/// Asks a generator for its [`Description`].
pub(crate) struct Describe;

pub(crate) struct Description {
    pub(crate) is_stateless: bool,
    pub(crate) reads_watermarks: bool,
    pub(crate) is_keyed: bool,
}

impl<G: Generator> FormVisitor<G> for Describe {
    type Output = Description;

    fn general(self) -> Description {
        Description { is_stateless: false, reads_watermarks: true, is_keyed: false }
    }

    fn function(self) -> Description {
        Description { is_stateless: false, reads_watermarks: false, is_keyed: false }
    }

    fn stateless(self) -> Description {
        Description { is_stateless: true, reads_watermarks: false, is_keyed: false }
    }

    fn keyed(self) -> Description {
        Description { is_stateless: false, reads_watermarks: true, is_keyed: true }
    }
}
