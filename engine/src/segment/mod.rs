//! Segments: the parts of a pipeline that a worker owns, runs, and gives to other workers.

mod body;
pub(crate) mod clock;
mod dispatch;
mod exit;
pub(crate) mod filters;
mod index;
pub(crate) mod interface;
mod list;
pub(crate) mod producers;
pub(crate) mod shards;
pub(crate) mod side;
pub(crate) mod single;
pub(crate) mod source;
pub(crate) mod spread;
pub(crate) mod trail;
pub(crate) mod whole;
