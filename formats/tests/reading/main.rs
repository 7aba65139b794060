//! Reading through the public API.

mod attributes;
mod bad_input;
mod blocks;
mod columns;
mod conditions;
mod declared;
mod doubtful;
mod exports;
mod files;
mod graph;
mod guesses;
mod limits;
mod markup;
mod names;
#[cfg(feature = "parquet")]
mod parquet;
mod printed;
mod saving;
mod support;
mod tables;
mod updates;
mod vertex_lists;
mod written;
