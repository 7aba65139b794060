//! Chaining pipes, and choosing where the chain runs.

mod assembly;
mod chain;
mod pool;
mod running;
mod setup;

pub use chain::Pipeline;
pub use pool::Pool;
