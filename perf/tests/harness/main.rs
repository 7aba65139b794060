//! The harness as a user runs it, and the runner with a thread for each filter.

mod experiments;
mod folder;
mod results;
mod threads;
