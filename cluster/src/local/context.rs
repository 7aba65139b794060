//! What a host's part of the pipe knows about the run.

use std::sync::Arc;

use dynpipe::Config;

use super::EngineHandle;
use crate::error::{Error, ErrorKind};
use crate::net::RunStatus;

pub(crate) struct HostContext {
    pub(crate) job: String,
    pub(crate) config: Config,
    pub(crate) budget: u64,
    pub(crate) is_last: bool,
    pub(crate) status: Arc<RunStatus>,
    pub(crate) engine: EngineHandle,
}

impl HostContext {
    /// The error for a pipe that has used the budget of every host.
    pub(crate) fn all_full(&self) -> Error {
        let (last, budget) = (&self.status.here, self.budget);
        let message = format!(
            "all hosts are full: the last, {last}, has used its memory budget of {budget} bytes, so \
             the job needs more hosts or larger budgets"
        );
        Error::new(ErrorKind::Full, Some(last.index), message)
    }
}
