//! The threads of a run: how they start, what each does, and how segments get between them.

mod cores;
mod held;
#[cfg(all(test, loom))]
mod interleavings;
pub(crate) mod launch;
mod post;
pub(crate) mod shared;
mod worker;
