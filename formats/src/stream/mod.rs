//! From inputs to decoded bytes, in blocks or as they arrive.

pub(crate) mod arrivals;
mod decode;
mod input;
mod members;
mod packed;
pub(crate) mod printed;
mod progress;
mod source;
mod span;

pub(crate) use decode::{Stream, decode};
pub use input::Input;
pub(crate) use packed::{Packed, UnpackPermit};
pub use progress::Progress;
pub(crate) use source::{MAX_LINE_BYTES, Source, Text, too_long};
#[cfg(feature = "parquet")]
pub(crate) use span::read_at;
pub(crate) use span::{Span, Spans};
