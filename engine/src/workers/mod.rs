//! The threads that run pipelines: how they start, what each does, and how segments reach them.
//!
//! Each module uses only those before it in this list.
//!
//! | module | job |
//! | --- | --- |
//! | `inbox` | A lock-free queue from any thread to one worker. |
//! | `members` | What is known of each worker, for as long as anyone asks. |
//! | `run_state` | What all the threads of one run can see. |
//! | `scheduled` | A segment with the record of its recent turns. |
//! | `priority` | Which segment runs next. |
//! | `team` | Some workers, and the way to post a segment to one. |
//! | `assignment` | One worker's part of one run. |
//! | `worker` | One worker, apart from any thread. |
//! | `threads` | Starting, pinning and joining a team's threads. |
//! | `launch` | The first placement of a run's segments. |

mod assignment;
mod inbox;
#[cfg(all(test, loom))]
mod interleavings;
pub(crate) mod launch;
mod members;
mod priority;
pub(crate) mod run_state;
mod scheduled;
pub(crate) mod team;
pub(crate) mod threads;
pub(crate) mod worker;
