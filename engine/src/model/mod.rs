//! What a pipe is made of: the stages that users write, and what those stages are handed.

pub(crate) mod batch;
pub(crate) mod codec;
pub(crate) mod cursor;
pub(crate) mod description;
pub(crate) mod discard;
pub(crate) mod emitter;
pub(crate) mod filter;
pub(crate) mod function_steps;
pub(crate) mod generator;
pub(crate) mod partition;
pub(crate) mod persist;
pub(crate) mod pipe;
pub(crate) mod readers;
pub(crate) mod rules;
pub(crate) mod run;
pub(crate) mod saved;
pub(crate) mod saved_keys;
pub(crate) mod step;
pub(crate) mod tally;
pub(crate) mod windows;
