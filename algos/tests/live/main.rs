//! Live counts against a recount from scratch, and the reading of update lines.

mod counts;
mod lines;
mod recount;
mod times;
