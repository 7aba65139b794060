//! How batches get from one thread to the next, and how a thread that waits for them is woken.

pub(crate) mod bell;
pub(crate) mod intake;
pub(crate) mod ring;
pub(crate) mod switchboard;
