//! Live counts against a recount from scratch, and the reading of update lines.

mod counts;
mod forests;
mod lines;
mod recount;
mod times;
