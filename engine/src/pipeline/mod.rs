//! Chaining pipes, and choosing where the chain runs.

mod assembly;
mod beginning;
mod broadcast;
mod chain;
mod functions;
mod inputs;
mod interpreting;
mod keyed;
mod launching;
mod linked;
mod matching;
mod pool;
mod recovery;
mod running;
mod setup;
mod sides;
mod versions;

pub use broadcast::{Broadcast, BroadcastByKey};
pub use chain::Pipeline;
pub use functions::input;
pub use inputs::Producers;
pub use interpreting::run_chain;
pub use keyed::{ByKey, ByWindow};
pub use pool::Pool;
pub(crate) use versions::{Merge, start_merge};

pub(crate) use setup::InSwitch;
