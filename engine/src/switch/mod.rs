//! Replacing a running flow with a new version, without stopping its input.
//!
//! A [`Switch`] feeds one version at a time, and moves on to the next at an exact cut in the input. The next
//! may [go on from its state](Switch::upgrade).
//! [`Outputs`] merges what the versions deliver into one stream of [`Event`]s.
//!
//! ```
//! use dynpipe::switch::{Event, Flow, Switch};
//! use dynpipe::{Pipeline, layers};
//!
//! let times = |factor: u32| Pipeline::new(layers::map(move |n: u32| n * factor));
//! let (mut switch, mut outputs) = Switch::start(Flow::new(1, times(10)))?;
//! switch.input().send(1)?;
//! switch.replace(Flow::new(2, times(100)))?;
//! switch.input().send(2)?;
//! switch.finish();
//!
//! let mut records = Vec::new();
//! while let Some(event) = outputs.recv()? {
//!     if let Event::Record(version, record) = event {
//!         records.push((version, record));
//!     }
//! }
//! records.sort();
//! assert_eq!(records, [(1, 10), (2, 200)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Where a flow spans two regions, the same events cross one byte stream, so that one version
//! handles each record on both sides:
//!
//! ```text
//! Switch ─ version 1 ─ Outputs ─ Multiplexer ══ Demultiplexer ─ Router ─ version 1 ─ Outputs
//!        └ version 2 ┘                                                 └ version 2 ┘
//! ```
//!
//! [`Tagging`] decides which records carry their version on the wire.

mod error;
mod event;
mod flow;
mod limits;
mod outputs;
mod queue;
mod relay;
mod replace;
mod router;
mod running;
mod versions;
mod wire;

pub use error::Error;
pub use event::{Event, Version};
pub use flow::Flow;
pub use outputs::Outputs;
pub use replace::Switch;
pub use router::Router;
pub use wire::demux::Demultiplexer;
pub use wire::mux::{Multiplexer, WireStats};
pub use wire::tagging::{Learning, Tagging};
