//! Dynamic Pipelines: chains of stateful filters that grow and shrink with their data.
//!
//! A [`Pipeline`] is a chain of stages, which runs on as many cores as pays. Most are written with its
//! [`methods`]:
//!
//! ```
//! use dynpipe::layers::{Windowed, Windows};
//!
//! let peaks = dynpipe::input::<(char, i64, u32)>() // a sensor, a second and a value
//!     .watermarks(|(_, second, _)| *second, 5)
//!     .key_by(|(sensor, ..)| *sensor)
//!     .window(Windows::tumbling(60.try_into()?), |(_, second, _)| *second)
//!     .fold(0, |peak, (.., value)| *peak = *value.max(peak));
//! let results: Vec<_> = peaks.collect([('a', 10, 7), ('a', 20, 9)])?;
//! assert_eq!(results, [Windowed::Closed { key: 'a', time: 0..60, value: 9 }]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Any stage may also be a pipe, `Input → Filter … Filter → Generator → Output`, which starts with no
//! filters. An item that no [`Filter`] keeps reaches the [`Generator`], which may spawn a filter just
//! before itself. Filters move between workers as the pipe grows.
//!
//! Duplicate elimination, with one filter for each value seen:
//!
//! ```
//! use dynpipe::{Context, Filter, Outcome, Pipeline, Spawner, Step, layers};
//!
//! struct Seen(u32);
//! impl Filter for Seen {
//!     type Item = u32;
//!     type Out = u32;
//!     fn item(&mut self, value: u32, cx: &mut Context<Self>) -> Outcome {
//!         if value != self.0 { cx.pass(value) }
//!         Ok(Step::Next)
//!     }
//! }
//!
//! let distinct = layers::generator(|value, cx: &mut Spawner<Seen>| {
//!     cx.spawn(Seen(value));
//!     cx.emit(value);
//!     Ok(Step::Next)
//! });
//! assert_eq!(Pipeline::new(distinct).collect::<Vec<_>>([1, 2, 1])?, [1, 2]);
//! # Ok::<(), dynpipe::Error>(())
//! ```
//!
//! # Promises
//!
//! 1. **Same answer on any schedule.** Unless a stage looks at runs, the time or the load, the
//!    output is that of the [`reference`](mod@reference) interpreter.
//! 2. **Lock-free data path.** Items travel through SPSC rings alone, and nothing is
//!    allocated in steady state.
//! 3. **Bounded links, no deadlock.** A slow consumer slows the source.
//! 4. **Results when they are known.** No item waits for a batch to fill; an idle pipe uses no CPU.
//! 5. **Failure is a value.** The caller gets the results before an error or a panic, and then an
//!    [`Error`] that names the stage. Every item and filter is dropped exactly once. A panic in the
//!    destructor of what a run leaves behind is contained, and does not change how the run ends.
//! 6. **A good guest.** No globals, signal handlers or printing; only workers are ever pinned.
//! 7. **Filters are cheap.** A filter is a struct, and a million of them is ordinary.
//!
//! # Features
//!
//! - `futures` makes the [`Sender`] a `Sink` and the [`Receiver`] a `Stream`, for any runtime.
//! - `checkpoint` stores [checkpoints](checkpoint) in files, and saves state through serde.

#![forbid(unsafe_code)]

mod balance;
pub mod checkpoint;
mod config;
mod cores;
mod ends;
mod error;
mod interpreter;
pub mod layers;
mod link;
pub mod methods;
mod metrics;
mod model;
mod operators;
mod pipeline;
mod preallocation;
pub mod reference;
mod segment;
mod stats;
pub mod switch;
mod sync;
mod table;
mod workers;

pub use balance::place::Place;
pub use config::{Config, Migration, Waiting};
pub use ends::control::Control;
pub use ends::receiver::Receiver;
pub use ends::results::Results;
pub use ends::sender::{SendError, Sender};
pub use ends::side::{Branch, SideOutput};
pub use ends::stepper::{Progress, Stepper};
pub use error::{Error, ErrorKind, InputItem, Stage};
pub use metrics::{CheckpointMetrics, Metrics, PipeMetrics};
pub use model::filter::{Context, Filter, key};
pub use model::generator::{Generator, ItemOf, OutOf, Spawner};
pub use model::partition::Partition;
pub use model::pipe::{Cut, Pipe};
pub use model::run::Run;
pub use model::step::{Fault, Mark, Outcome, Step, Token};
pub use pipeline::{Pipeline, Pool, Producers, input};
pub use stats::{StageStats, Stats, TraceEvent, TraceKind, Warning, WorkerStats, write_trace};

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/filters.md")]
struct Filters;

#[cfg(doctest)]
#[doc = include_str!("../../docs/actors.md")]
struct Actors;

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Embedding;

#[cfg(doctest)]
#[doc = include_str!("../../docs/tuning.md")]
struct Tuning;

#[cfg(doctest)]
#[doc = include_str!("../../docs/methods.md")]
struct Methods;

#[cfg(all(doctest, feature = "checkpoint"))]
#[doc = include_str!("../../docs/services.md")]
struct Services;

#[cfg(all(doctest, feature = "checkpoint"))]
#[doc = include_str!("../../docs/checkpoints.md")]
struct Checkpoints;
