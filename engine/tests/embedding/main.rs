//! The engine as the program around it sees it: failures, settings, cuts and layers.

mod balance;
mod chains;
mod checkpoints;
mod cuts;
mod ends;
mod failures;
mod fan_out;
mod figures;
#[cfg(feature = "futures")]
mod futures;
mod keyed;
mod layers;
mod marks;
mod methods;
mod metrics;
mod pool;
mod probe;
mod producers;
mod settings;
mod sides;
mod stages;
mod stepper;
mod stopping;
mod stored;
mod support;
mod turns;
mod warnings;
