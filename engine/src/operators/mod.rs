//! What the methods and layers compute, apart from where and when it runs.

pub(crate) mod broadcast;
#[cfg(feature = "checkpoint")]
mod cbor;
pub(crate) mod divert;
pub(crate) mod few;
pub(crate) mod join;
pub(crate) mod keying;
pub(crate) mod process;
pub(crate) mod rules;
pub(crate) mod saving;
pub(crate) mod steps;
pub(crate) mod watermarks;
pub(crate) mod windows;
