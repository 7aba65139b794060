//! What is known of each worker of a team. It holds no segment, so it may outlive what they borrow.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;

use crate::sync::{self, ThreadId};

/// No decision about the data depends on the two counters, so every access to them is relaxed.
#[derive(Default)]
pub(super) struct Member {
    pub(super) thread: OnceLock<ThreadId>,
    pub(super) core: OnceLock<usize>,
    /// The time spent on all runs.
    pub(super) busy_nanos: AtomicU64,
    /// How many unfinished runs began on this worker.
    pub(super) runs: AtomicUsize,
}

pub(super) type Members = [CachePadded<Member>];

/// Whether the calling thread is one of these, which must then never wait for them.
pub(super) fn includes_this_thread(members: &Members) -> bool {
    let this = sync::current().id();
    members.iter().any(|member| member.thread.get() == Some(&this))
}
