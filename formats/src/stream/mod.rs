//! From inputs to decoded bytes, in blocks or as they arrive.

mod decode;
mod folders;
pub(crate) mod gzip;
mod input;
mod packed;
mod pipe;
pub(crate) mod printed;
mod progress;
mod source;
mod span;

pub(crate) use decode::{Decoded, Stream, decode};
pub(crate) use folders::folder_columns;
pub use input::Input;
pub(crate) use input::InputKind;
pub(crate) use packed::{Packed, UnpackPermit};
pub use pipe::{Interrupt, Pipe};
pub use progress::Progress;
pub(crate) use source::{MAX_LINE_BYTES, Source, WholeRecords, too_long};
pub(crate) use span::{Seekable, Span, Spans, file_from};
