//! The engine as the program around it sees it: failures, settings, cuts and layers.

mod balance;
mod cuts;
mod ends;
mod failures;
mod figures;
#[cfg(feature = "futures")]
mod futures;
mod layers;
mod probe;
mod settings;
mod stopping;
mod support;
