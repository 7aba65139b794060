//! Following and cancelling a job from another thread.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dynpipe::Control;

use crate::Error;

/// A handle on the jobs of a [`Runner`](crate::Runner), for any thread.
///
/// ```
/// use dynpipe_algos::{Error, Runner, triangles::Query};
///
/// let mut runner = Runner::default();
/// let control = runner.control();
/// let edges: Vec<_> = dynpipe_algos::generate::gnp(300, 0.9, 1).collect();
/// let stop_at_the_first = Query::new().list(|_| Ok(control.cancel()));
/// assert!(matches!(stop_at_the_first.run(&edges, &mut runner), Err(Error::Cancelled)));
/// ```
#[derive(Clone, Default)]
pub struct JobControl(Arc<Shared>);

/// The atomics are only shown or polled, and guard no other data.
#[derive(Default)]
struct Shared {
    is_cancelled: AtomicBool,
    done: AtomicU64,
    spilled_bytes: AtomicU64,
    /// Locked once for each phase, and by whoever watches.
    current: Mutex<Current>,
}

#[derive(Default)]
struct Current {
    phase: Option<(Phase, Option<u64>)>,
    part: Option<(u64, u64)>,
    run: Option<Control>,
}

/// What a job is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Taking in the input. [`Graph::progress`](crate::Graph::progress) counts its bytes.
    Reading,
    /// Giving each vertex its component.
    Labelling,
    /// Counting the edges at each vertex.
    Degrees,
    /// Dropping the edges that are there already.
    Deduplicating,
    /// Putting the vertices in the order of their degrees.
    Ranking,
    /// Grouping the edges by one of their ends.
    Grouping,
    /// Packing the neighbours of each vertex.
    Indexing,
    /// Finding the triangles or bitriangles, or running the paper's program.
    Counting,
    /// Sorting parts of the input.
    Sorting,
    /// Merging those parts.
    Merging,
    /// Writing the rows of an output.
    Writing,
    /// Choosing the edges of a spanning forest.
    Spanning,
    /// Moving data to a temporary file.
    Spilling,
}

/// How far a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobProgress {
    /// What it is doing.
    pub phase: Phase,
    /// How many of the phase's tasks have been begun.
    pub done: u64,
    /// How many it has, if that is known.
    pub total: Option<u64>,
    /// If the job is cut into parts that fit its memory: which it is in, from 1, and how many there are.
    pub part: Option<(u64, u64)>,
}

impl JobControl {
    /// Ends the running job, and every later one of this runner, with [`Error::Cancelled`]. It does
    /// not wait, and it cannot interrupt a read or a write that blocks.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
        self.current().run.iter().for_each(Control::cancel);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Relaxed)
    }

    /// How far the latest job has come, unless none has begun.
    pub fn progress(&self) -> Option<JobProgress> {
        let current = self.current();
        let (phase, total) = current.phase?;
        Some(JobProgress { phase, done: self.0.done.load(Relaxed), total, part: current.part })
    }

    /// The bytes that this runner's jobs have written to temporary files.
    pub fn spilled_bytes(&self) -> u64 {
        self.0.spilled_bytes.load(Relaxed)
    }

    pub(crate) fn count_spilled(&self, bytes: usize) {
        self.0.spilled_bytes.fetch_add(bytes as u64, Relaxed);
    }

    pub(crate) fn set_part(&self, part: Option<(u64, u64)>) {
        self.current().part = part;
    }

    pub(crate) fn begin(&self, phase: Phase, total: Option<usize>) {
        let mut current = self.current();
        current.phase = Some((phase, total.map(|total| total as u64)));
        self.0.done.store(0, Relaxed);
    }

    /// Counts a task. Only one thread at a time hands them out.
    #[inline]
    pub(crate) fn count_task(&self) {
        self.0.done.store(self.0.done.load(Relaxed) + 1, Relaxed);
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Has a cancel reach this run, also one that has come already.
    pub(crate) fn attach(&self, run: Control) {
        self.current().run = Some(run);
        if self.check().is_err() {
            self.cancel();
        }
    }

    fn current(&self) -> MutexGuard<'_, Current> {
        self.0.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for JobControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JobControl").field(&self.progress()).finish()
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reading => "reading",
            Self::Labelling => "labelling",
            Self::Degrees => "counting degrees",
            Self::Deduplicating => "dropping repeats",
            Self::Ranking => "ranking",
            Self::Grouping => "grouping",
            Self::Indexing => "indexing",
            Self::Counting => "counting",
            Self::Sorting => "sorting",
            Self::Merging => "merging",
            Self::Writing => "writing",
            Self::Spanning => "spanning",
            Self::Spilling => "spilling",
        })
    }
}
