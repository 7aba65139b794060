//! What a stretch knows of where it runs.

use std::sync::Arc;

use dynpipe::Config;

use super::Gauge;
use crate::error::{Error, ErrorKind};
use crate::net::Verdict;

pub(crate) struct Site {
    pub(crate) job: String,
    pub(crate) config: Config,
    /// The memory budget of every host.
    pub(crate) budgets: Vec<u64>,
    pub(crate) verdict: Arc<Verdict>,
    pub(crate) gauge: Gauge,
}

impl Site {
    pub(crate) fn index(&self) -> usize {
        self.verdict.here.index
    }

    pub(crate) fn is_last(&self) -> bool {
        self.index() + 1 == self.budgets.len()
    }

    pub(crate) fn budget(&self) -> u64 {
        self.budgets[self.index()]
    }

    /// The error for a pipe that has nowhere left to grow.
    pub(crate) fn full(&self) -> Error {
        let message = format!(
            "all hosts are full: {} has used its memory budget of {} bytes",
            self.verdict.here,
            self.budget(),
        );
        Error::new(ErrorKind::Full, Some(self.index()), message)
    }
}
