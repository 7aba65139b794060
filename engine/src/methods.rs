//! The types that the methods of a [`Pipeline`](crate::Pipeline) take and give.
//!
//! | for | use |
//! | --- | --- |
//! | a function of each item | [`map`], [`filter`], [`filter_map`], [`flat_map`], [`try_map`] |
//! | a state for each key | [`key_by`] or [`key_by_ref`], and then a method of [`ByKey`] |
//! | windows and sessions | [`watermarks`], [`ByKey::window`], and then a method of [`ByWindow`] |
//! | control items and reference data | [`broadcast`] |
//! | a second output | [`divert`], [`tee`] |
//! | taking the results on a worker | [`for_each`] |
//!
//! [`map`]: crate::Pipeline::map
//! [`filter`]: crate::Pipeline::filter
//! [`filter_map`]: crate::Pipeline::filter_map
//! [`flat_map`]: crate::Pipeline::flat_map
//! [`try_map`]: crate::Pipeline::try_map
//! [`key_by`]: crate::Pipeline::key_by
//! [`key_by_ref`]: crate::Pipeline::key_by_ref
//! [`watermarks`]: crate::Pipeline::watermarks
//! [`broadcast`]: crate::Pipeline::broadcast
//! [`divert`]: crate::Pipeline::divert
//! [`tee`]: crate::Pipeline::tee
//! [`for_each`]: crate::Pipeline::for_each

pub use crate::operators::broadcast::To;
pub use crate::operators::join::Side;
pub use crate::operators::process::{Call, KeyContext};
#[cfg(feature = "checkpoint")]
pub use crate::operators::saving::Persistent;
pub use crate::operators::saving::Volatile;
pub use crate::operators::steps::NoSteps;
pub use crate::operators::watermarks::Lateness;
pub use crate::pipeline::{Broadcast, BroadcastByKey, ByKey, ByWindow};
