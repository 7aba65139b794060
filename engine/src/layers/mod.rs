//! The rest of the paper's vocabulary, written against the public API alone.
//!
//! | the paper | here |
//! | --- | --- |
//! | Input and Output transforms | [`map`], [`filter_map`] and [`try_map`], chained before or after a pipe |
//! | a generator that only takes items | [`generator`] |
//! | typed channels | the variants of an item `enum`, numbered by [`Template::channel`] |
//! | an Input that ends several channels | [`end_channels`] |
//! | a stack of actors | [`Template`], [`Actor`] and [`Stack`] |
//! | rounds | [`rounds`] |

mod actor;
mod closure;
mod inputs;
mod no_filter;
mod stack;
mod transform;

pub use actor::{Actor, Template};
pub use closure::generator;
pub use inputs::{end_channels, rounds};
pub use no_filter::NoFilter;
pub use stack::Stack;
pub use transform::{filter_map, map, try_map};
