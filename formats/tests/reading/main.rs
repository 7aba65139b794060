//! Reading through the public API.

mod attributes;
mod bad_input;
mod blocks;
mod declared;
mod files;
mod graph;
mod guesses;
mod limits;
mod names;
mod saving;
mod support;
mod tables;
