//! Fan-out: one stream split among lanes that run in parallel, and merged again in order.
//!
//! ```text
//!           ┌──────────┐ ═══► lane 0 ═══► ┌────────┐
//! input ═══►│ splitter │ ═══► lane 1 ═══► │ merger │═══► output
//!           └──────────┘ ─ ─ the order ─► └────────┘
//! ```
//!
//! Lanes finish in any order, and one input may cause any number of results. So the splitter ends
//! each piece of input with a boundary, which comes out of the lane after that piece's last result,
//! and tells the merger which lane it chose. Say it gives `a` to lane 1 and `b` to lane 0. The
//! merger then copies from lane 1 up to a boundary, and only then turns to lane 0.
//!
//! The splitter and the merger are one segment, so the order is a plain queue. Each lane is an
//! ordinary pipe in a segment of its own.

mod by_key;
mod by_load;
mod merger;
mod segment;
mod splitter;

pub(crate) use segment::{parallel_map, partition};
