//! Deciding which worker runs which filters.
//!
//! Each segment's meter samples its costs. The balancer gathers them into a profile, from which the
//! policy, a pure function, may derive a new plan. Each worker then splits, moves and joins its own
//! segments until they match that plan.

pub(crate) mod balancer;
mod buckets;
pub(crate) mod growth;
pub(crate) mod meter;
pub(crate) mod place;
pub(crate) mod plan;
mod policy;
mod profile;
pub(crate) mod random;
#[cfg(test)]
mod simulation;
pub(crate) mod sizing;
pub(crate) mod traffic;
