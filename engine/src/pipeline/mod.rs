//! Chaining pipes, and choosing where the chain runs.

mod assembly;
mod chain;
mod functions;
mod inputs;
mod keyed;
mod launching;
mod linked;
mod matching;
mod pool;
mod recovery;
mod running;
mod setup;

pub use chain::Pipeline;
pub use functions::input;
pub use inputs::Producers;
pub use keyed::{ByKey, ByWindow};
pub use pool::Pool;
