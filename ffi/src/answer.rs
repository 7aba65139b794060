//! What a callback returns.

/// What a callback wants to happen next.
pub type Step = i32;

/// The call is complete.
pub const DYNPIPE_NEXT: Step = 0;
/// There is more to pass or emit: `resume` is called when there is room, before anything else.
pub const DYNPIPE_MORE: Step = 1;
/// The call is complete, and the filter leaves the pipe, or a keyed stage removes the key.
pub const DYNPIPE_DIE: Step = 2;
/// Ends the run with an error. `dynpipe_fail` gives it a message.
pub const DYNPIPE_FAIL: Step = -1;
