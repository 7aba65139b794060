//! Connected components, triangles, duplicate elimination and sorting as Dynamic Pipelines.

#![deny(unsafe_code)]

mod error;
pub mod live;

pub use error::Error;
