//! The events of several versions on one byte stream, with few tags or none.
//!
//! The receiver gives an untagged record to the version with the most recent records. That alone
//! would be a guess. The sender runs the same [estimator](estimator::Estimator) over the same
//! events, so it knows the guess, and tags each record for which it would be wrong.

pub(super) mod demux;
mod estimator;
pub(super) mod frame;
pub(super) mod mux;
pub(super) mod tagging;
