//! The caller's side of a running pipeline.

pub(crate) mod control;
#[cfg(feature = "futures")]
mod futures;
pub(crate) mod receiver;
pub(crate) mod recovery;
pub(crate) mod results;
pub(crate) mod sender;
pub(crate) mod stepper;
