//! Connected components, triangles, bitriangles, spanning forests, duplicate elimination and sorting as Dynamic Pipelines.
//!
//! Each problem has three programs with the same answers: the tuned pipe, the paper's program and a
//! sequential baseline. A [`Runner`] says which to use, and on which workers.
//!
//! ```
//! use dynpipe_algos::{Graph, Runner, components, triangles};
//! use dynpipe_formats::{Input, Options};
//!
//! let mut runner = Runner::default();
//! let edges = [[1, 2], [2, 3], [3, 1], [8, 9]];
//! assert_eq!(components::find(&edges, &mut runner)?.count(), 2);
//!
//! let text = Input::bytes("friends.txt", b"ann bob\nbob eve\neve ann\n");
//! let graph = Graph::read([text], &Options::default())?;
//! assert_eq!(triangles::count(graph, &mut runner)?.count(), 1);
//! # Ok::<(), dynpipe_algos::Error>(())
//! ```

#![forbid(unsafe_code)]

mod ahead;
pub mod bitriangles;
mod bits;
pub mod components;
mod control;
pub mod dedup;
mod encoder;
mod error;
pub mod forest;
mod free_memory;
pub mod generate;
mod graph;
mod group;
mod hosts;
mod job;
mod lend;
mod lines;
pub mod live;
mod pages;
mod runner;
mod same_files;
pub mod sort;
mod spill;
pub mod triangles;
mod union;

pub use control::{JobControl, JobProgress, Phase};
pub use error::{Error, TempFileError};
pub use free_memory::free_memory;
pub use graph::{EdgeBlock, Graph, VertexNames};
pub use hosts::{Packets, Peers};
pub use lines::LineInput;
pub use runner::{Method, Runner};

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/algorithms.md")]
#[doc = include_str!("../../docs/watch.md")]
struct Manual;
