//! Graph files to edges and vertex names, block by block.
//!
//! Edge lists, CSV, TSV, Matrix Market, DIMACS, METIS, Pajek, GraphML, GML, JSON lines and Parquet are told apart
//! by their content, through gzip, zstd, bzip2 and UTF-16. A table in memory is read through [`Columns`].
//! The module [`write`](mod@write) has tables of names.
//!
//! Reading starts no thread unless it is [asked to](Reader::unpacking_threads). It has three steps, so that the caller can run the costly middle
//! one in parallel:
//!
//! 1. [`Reader::read`], in order, fills a [`Block`] with whole records.
//! 2. [`Block::parse`], on any thread and in any order, turns them into edges.
//! 3. [`Numbering::number`], in order, gives names their ids and reports the earliest fault.
//!
//! Three more calls each move a part of steps 1 and 3 out of order:
//! [`Reader::read_while_parsing`], [`Reader::unpack_in_parallel`] and
//! [`Numbering::number_in_order`].
//!
//! ```
//! use dynpipe_formats::{Block, Input, Numbering, Options, Reader};
//!
//! let options = Options::default();
//! let input = Input::bytes("trips.csv", b"km,to,from\n463,Oslo,Bergen\n494,Trondheim,Oslo\n");
//! let mut reader = Reader::new([input], &options)?;
//! let mut numbering = Numbering::new(&options);
//! let mut block = Block::default();
//! let mut edges = Vec::new();
//! while reader.read(&mut block)? {
//!     block.parse();
//!     numbering.number(&mut block)?;
//!     edges.extend_from_slice(block.edges());
//! }
//! let (names, report) = numbering.finish()?;
//!
//! assert_eq!(report.edges_read, 2);
//! assert_eq!(edges[0].map(|id| names.name(id).to_string()), ["Bergen", "Oslo"]);
//! # Ok::<(), dynpipe_formats::Error>(())
//! ```
//!
//! # Ids
//!
//! Ids may have gaps, and which id a name gets may depend on the block size. A small plain integer
//! is its own id, which costs step 3 nothing; any other name gets the next free one, so
//! [`Numbering::id_bound`] never follows the size of a number in the file. A vertex that a row names
//! without an edge arrives as the loop `[v, v]`. Those that only a header declares are in
//! [`Names::unused`].

#![deny(unsafe_code)]

mod block;
mod column;
mod columns;
mod detect;
mod error;
#[cfg(feature = "clap")]
mod flags;
mod format;
mod key;
mod layout;
mod markup;
mod memory;
mod name_table;
mod number;
mod open;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod parse;
mod reader;
mod report;
mod select;
mod side;
mod stream;
mod syntax;
mod tally;
mod unwind;
mod updates;
pub mod write;

pub use block::{Block, Loader};
pub use column::Column;
pub use columns::{Columns, Value, Values};
pub use error::{Error, ErrorKind, Remedy};
#[cfg(feature = "clap")]
pub use flags::Flags;
pub use format::Format;
pub use number::{Name, Names, Naming, Numbering, Renumbering, Resolver};
pub use options::Options;
pub use reader::Reader;
pub use report::{FileReport, Report};
pub use select::Condition;
pub use side::Side;
pub use stream::{Input, Interrupt, Pipe, Progress};
pub use syntax::TimeFormat;
pub use unwind::is_catching_panics;
pub use updates::{Bookmark, Label, Update, UpdateReader};

/// The ids of an edge's two ends, in the order of the file's source and target columns.
pub type Edge = [u32; 2];

/// The most vertices that a graph may have.
const MAX_VERTICES: u64 = (1 << 32) - 2;
