//! Stages that run on any number of workers: function stages, keyed ones and partitions.
//!
//! ```text
//!            ┌───────────────────── one segment, the hub ─────────────────────┐
//! input ═══► │ map ──► sort by shard ──► shard 0 … shard n ──► merge by rank  │ ═══► output
//!            └──║───────────║───────────────────║───────────────────║─────────┘
//!               lanes, on other workers: each takes a job, and gives it back done
//! ```
//!
//! The hub cuts the stream into blocks and keeps their order. Each thing to be done to a block is a
//! job, which owns all that it needs. The hub does a job itself while that is cheaper than sending
//! it to a lane, so a light load stays on one core. Once it sends them, its own work does not grow
//! with the size of a block. A stage without keys has only the first kind of job.

pub(super) mod batches;
pub(super) mod cost;
pub(super) mod dealer;
mod hub;
pub(super) mod lanes;
mod map_job;
pub(crate) mod mapper;
mod mapping;
pub(crate) mod onward;

pub(crate) use dealer::SharedLoads;
pub(crate) use hub::{Hub, HubSettings, MOST_ITEMS};
pub(crate) use mapping::Functions;
pub(crate) use onward::Direct;
