//! The part of a [hub](super::spread) that keeps state in shards.
//!
//! A block is *sorted* into one part for each shard. Each shard works on its own parts, in order, and
//! gives every result a rank. The parts are then *merged* by rank. Sorting and merging may happen
//! anywhere. A shard travels with its job, and goes to the same lane each time unless that lane is
//! overloaded. So moving a shard is only a choice of the hub, and copies nothing.
//!
//! A shard that has many results *pauses*, and says which rank it has reached. The hub merges the block
//! up to the lowest such rank, sends that on, and has the paused shards continue. A shard that fails
//! pauses for good, so the earliest failure comes out after all the results before it.

mod block;
pub(crate) mod keys;
mod lane_check;
mod merge;
pub(crate) mod part;
pub(crate) mod pipe;
pub(crate) mod placement;
pub(crate) mod saving;
mod sharded;
pub(crate) mod sorter;
mod stations;
mod tools;

pub(crate) use lane_check::LaneCheck;
pub(crate) use merge::Order;
pub(crate) use sharded::{Left, Sharded};
