//! Dynamic Pipelines.
