//! The C interface. cbindgen makes `include/dynpipe.h` from this crate, so the doc comments of public
//! items speak C.
//!
//! Every pointer from the caller is checked for null in [`arguments`]. That it is otherwise valid is
//! the caller's promise, which the header states once for all functions.

#![expect(clippy::missing_safety_doc, reason = "the header's rules hold for every function")]

mod answer;
mod arguments;
mod assembly;
mod callbacks;
pub mod chain;
pub mod checkpoint;
pub mod context;
mod ends;
pub mod graph;
mod item;
pub mod jobs;
pub mod keyed;
mod owned_stage;
pub mod pipeline;
pub mod settings;
pub mod stage;
pub mod status;
mod warnings;
