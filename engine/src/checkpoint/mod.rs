//! Saving a running chain, and going on from there in another run.
//!
//! [`Sender::checkpoint`](crate::Sender::checkpoint) sends a barrier down the chain. Each stage that it
//! reaches adds its state, while the others keep running, and the receiver gets the [`Checkpoint`]. Every
//! pipe must be [`persistent`](crate::Pipe::persistent) or [`stateless`](crate::Pipe::stateless).
//!
//! The output is a function of the input, so exactly-once delivery needs no protocol:
//! [resume](crate::Pipeline::resume) with the number of results that were delivered, and replay the input
//! from the checkpoint's [position](Checkpoint::inputs).
//!
//! ```
//! use dynpipe::checkpoint::Persist;
//! use dynpipe::{Fault, Generator, Outcome, Pipe, Pipeline, Spawner, Step, layers::NoFilter};
//!
//! struct Total(u64);
//!
//! impl Generator for Total {
//!     type Filter = NoFilter<u64, u64>;
//!     fn item(&mut self, n: u64, cx: &mut Spawner<Self::Filter>) -> Outcome {
//!         self.0 += n;
//!         cx.emit(self.0);
//!         Ok(Step::Next)
//!     }
//! }
//!
//! impl Persist for Total {
//!     fn save(&self, out: &mut Vec<u8>) -> Result<(), Fault> {
//!         Ok(out.extend(self.0.to_le_bytes()))
//!     }
//!     fn restore(&mut self, saved: &[u8]) -> Result<(), Fault> {
//!         Ok(self.0 = u64::from_le_bytes(saved.try_into()?))
//!     }
//! }
//!
//! let totals = || Pipeline::new(Pipe::new(Total(0)).persistent());
//! let (mut sender, mut receiver) = totals().start()?;
//! sender.send(1)?;
//! sender.checkpoint([])?;
//! sender.send(2)?;
//! let delivered = [receiver.recv()?, receiver.recv()?].len() as u64;
//! let saved = receiver.take_checkpoint().expect("it came before the second result");
//!
//! // After a crash:
//! let rest = (1..=3).skip(saved.inputs()[0].items as usize);
//! assert_eq!(totals().resume(saved, delivered).collect::<Vec<_>>(rest)?, [6]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The feature `checkpoint` adds a `Store` that keeps checkpoints safely in a folder, `encode` and
//! `decode` for state that has serde's traits, and the saving of keyed stages and of actor stacks.

#[cfg(feature = "checkpoint")]
mod error;
#[cfg(feature = "checkpoint")]
mod format;
#[cfg(feature = "checkpoint")]
mod origin;
#[cfg(feature = "checkpoint")]
mod store;
#[cfg(feature = "checkpoint")]
mod values;

#[cfg(feature = "checkpoint")]
pub use self::{error::Error, origin::Program, store::Store, values::decode, values::encode};
pub use crate::model::persist::Persist;
pub use crate::model::saved::{Checkpoint, Position};
