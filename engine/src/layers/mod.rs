//! Ready-made stages as values, for [`then`](crate::Pipeline::then), a partition's lanes and cuts.
//! Most pipelines need only the [`methods`](crate::methods).
//!
//! | for | use |
//! | --- | --- |
//! | a function on every core, with the results in order | [`par_map`], [`try_par_map`] |
//! | the same with scratch state for each lane | [`par_map_with`], [`try_par_map_with`] |
//! | pipes side by side, each with its own keys | [`partition`] |
//! | taking the results on a worker | [`sink`], [`try_sink`] |
//! | state for each key, which may expire | [`key_by`], [`keyed`], [`keyed_expiring`] |
//! | tumbling and sliding windows of event time | [`watermarks`], [`windows`] |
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
mod function;
mod inputs;
mod keyed;
mod no_filter;
mod parallel;
mod windows;

pub use actor::{Actor, Stack, Template};
pub use closure::generator;
pub use function::{filter_map, key_by, map, sink, try_map, try_sink, watermarks};
pub use inputs::{end_channels, rounds};
pub use keyed::{KeyState, Keyed, keyed, keyed_expiring};
pub use no_filter::NoFilter;
pub use parallel::{par_map, par_map_with, partition, try_par_map, try_par_map_with};
pub use windows::{OpenWindows, windows};

pub use crate::model::windows::Windows;
pub use crate::operators::windows::Windowed;
