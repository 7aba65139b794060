//! The interpreter behind [`reference`](mod@crate::reference). Pipelines hand their stages to it, so it
//! stands below them.

pub(crate) mod chain;
pub(crate) mod keys;
pub(crate) mod partition;
pub(crate) mod pipe;
