//! What a host's part of the pipe knows about the run.

use std::sync::Arc;

use dynpipe::Config;

use super::EngineHandle;
use crate::error::{Error, ErrorKind};
use crate::net::RunStatus;

pub(crate) struct HostContext {
    pub(crate) job: String,
    pub(crate) config: Config,
    /// The memory budget of every host.
    pub(crate) budgets: Vec<u64>,
    pub(crate) status: Arc<RunStatus>,
    pub(crate) engine: EngineHandle,
}

impl HostContext {
    pub(crate) fn index(&self) -> usize {
        self.status.here.index
    }

    pub(crate) fn is_last(&self) -> bool {
        self.index() + 1 == self.budgets.len()
    }

    pub(crate) fn budget(&self) -> u64 {
        self.budgets[self.index()]
    }

    /// The error for a pipe that has used the budget of every host.
    pub(crate) fn all_full(&self) -> Error {
        let (last, budget) = (&self.status.here, self.budget());
        self.too_small(format!(
            "all hosts are full: the last, {last}, has used its memory budget of {budget} bytes, so \
             the job needs more hosts or larger budgets"
        ))
    }

    pub(crate) fn too_small(&self, message: String) -> Error {
        Error::new(ErrorKind::Full, Some(self.index()), message)
    }
}
