//! How far the readers of a run's outputs have got, which decides when a checkpoint may be saved.
//!
//! It changes once for each checkpoint, so a lock will do.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::error::{Error, ErrorKind};
use crate::sync::lock;

/// The thread that waits may be the very one that should read.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

const ALL: u64 = u64::MAX;

pub(crate) struct Readers {
    state: Mutex<ReadersState>,
    has_changed: Condvar,
    /// Those of earlier versions of a flow, which have yet to be read to their end.
    earlier: Vec<Arc<Readers>>,
}

struct ReadersState {
    sides: Vec<SideReader>,
    hold: Hold,
    held: Vec<Waker>,
    has_successor: bool,
}

struct SideReader {
    name: Arc<str>,
    /// The checkpoints that it has read past, or [`ALL`].
    passed: u64,
    /// What earlier runs have given its reader, beyond the count that this run began with.
    offset: u64,
    is_gone: bool,
}

/// Whether side outputs must stop after an heir's first checkpoint. Were they to go on before that is
/// saved, a crash would leave them with results that the old version cannot give again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hold {
    Off,
    On,
    /// The receiver has gone without reading past it.
    ForGood,
}

impl Readers {
    pub(crate) fn new(names: impl Iterator<Item = Arc<str>>, earlier: Vec<Arc<Self>>) -> Self {
        let sides =
            names.map(|name| SideReader { name, passed: 0, offset: 0, is_gone: false }).collect();
        let state = ReadersState { sides, hold: Hold::Off, held: Vec::new(), has_successor: false };
        Self { state: state.into(), has_changed: Condvar::new(), earlier }
    }

    /// Those that the checkpoints of the next version must wait for.
    pub(crate) fn unfinished(self: &Arc<Self>) -> Vec<Arc<Self>> {
        let is_unfinished =
            |it: &&Arc<Self>| lock(&it.state).sides.iter().any(|it| it.passed < ALL);
        self.earlier.iter().chain([self]).filter(is_unfinished).cloned().collect()
    }

    /// Tells those that the next version has started.
    pub(crate) fn succeed(&self) {
        self.earlier.iter().for_each(|it| lock(&it.state).has_successor = true);
    }

    pub(crate) fn has_successor(&self) -> bool {
        lock(&self.state).has_successor
    }

    pub(crate) fn set_offset(&self, side: usize, offset: u64) {
        lock(&self.state).sides[side].offset = offset;
    }

    pub(crate) fn offset(&self, name: &str) -> u64 {
        lock(&self.state).sides.iter().find(|it| *it.name == *name).map_or(0, |it| it.offset)
    }

    pub(crate) fn pass_checkpoint(&self, side: usize) {
        lock(&self.state).sides[side].passed += 1;
        self.has_changed.notify_all();
    }

    /// No checkpoint needs a side output that was never read, or was read to its end.
    pub(crate) fn leave(&self, side: usize, is_needed: bool) {
        let reader = &mut lock(&self.state).sides[side];
        (reader.is_gone, reader.passed) = (true, if is_needed { reader.passed } else { ALL });
        self.has_changed.notify_all();
    }

    /// Waits until every side output has been read past so many checkpoints.
    pub(crate) fn wait_for(&self, count: u64) -> Result<(), Error> {
        self.earlier.iter().try_for_each(|it| it.wait_for_own(ALL))?;
        self.wait_for_own(count)
    }

    fn wait_for_own(&self, count: u64) -> Result<(), Error> {
        let is_due =
            |it: &mut ReadersState| it.sides.iter().any(|it| it.passed < count && !it.is_gone);
        let waited = self.has_changed.wait_timeout_while(lock(&self.state), LONGEST_WAIT, is_due);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let Some(SideReader { name, is_gone, .. }) =
            state.sides.iter().find(|it| it.passed < count)
        else {
            return Ok(());
        };
        let why = if *is_gone { "has stopped before it" } else { "has not been read past it" };
        let cause = format!("side output `{name}` {why}, and would lose results");
        Err(Error::new(ErrorKind::Checkpoint, cause))
    }

    pub(crate) fn hold(&self) {
        lock(&self.state).hold = Hold::On;
    }

    pub(crate) fn end_hold(&self, then: Hold) {
        let mut state = lock(&self.state);
        if state.hold == Hold::On {
            state.hold = then;
            state.held.drain(..).for_each(Waker::wake);
        }
    }

    /// Whether side outputs may go on, once that is known.
    pub(crate) fn poll_hold(&self, cx: &mut Context<'_>) -> Poll<bool> {
        let ReadersState { hold, held, .. } = &mut *lock(&self.state);
        if *hold != Hold::On {
            return Poll::Ready(*hold == Hold::Off);
        } else if !held.iter().any(|known| known.will_wake(cx.waker())) {
            held.push(cx.waker().clone());
        }
        Poll::Pending
    }
}
