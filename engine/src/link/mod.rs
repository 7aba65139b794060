//! How batches get from one thread to the next, and how a thread that waits for them is woken.

pub(crate) mod counts;
pub(crate) mod feed;
pub(crate) mod input;
pub(crate) mod notifier;
pub(crate) mod ring;
pub(crate) mod signals;
