//! Chaining pipes, and choosing where the chain runs.

mod assembly;
mod chain;
mod inputs;
mod pool;
mod running;
mod setup;

pub use chain::Pipeline;
pub use inputs::Producers;
pub use pool::Pool;
