//! Standard input, which remembers whether it has brought anything.

use std::io::{self, IsTerminal, Read};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use dynpipe_formats::{Input, Interrupt, Pipe};
use same_file::Handle;

use crate::failure::note;

pub(crate) const NAME: &str = "standard input";

static HAS_BROUGHT_TEXT: AtomicBool = AtomicBool::new(false);

/// Why a command reads standard input, if it does.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum StdinUse {
    #[default]
    None,
    /// A FILE is `-`.
    Named,
    /// No FILE was named, which may be a slip.
    ByDefault,
}

pub(crate) struct Stdin {
    announces_wait: bool,
    /// The error shows at the first read.
    pipe: io::Result<Pipe>,
}

impl Stdin {
    pub(crate) fn new(reason: StdinUse) -> Self {
        Self {
            announces_wait: reason == StdinUse::ByDefault && io::stdin().is_terminal(),
            pipe: Pipe::stdin(),
        }
    }

    pub(crate) fn into_input(self) -> Input<'static> {
        Input::reader(NAME, self)
    }

    /// The same, for a run that may have to stop while it waits.
    pub(crate) fn into_stoppable_input(self) -> Input<'static> {
        self.interrupt().into_iter().fold(self.into_input(), Input::interrupted_by)
    }

    pub(crate) fn interrupt(&self) -> Option<Interrupt> {
        self.pipe.as_ref().ok().map(Pipe::interrupt)
    }
}

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.announces_wait) {
            note("no FILE was named, so this reads what you type; Ctrl-D ends it, Ctrl-C cancels");
        }
        let len = self
            .pipe
            .as_mut()
            .map_err(|error| io::Error::other(error.to_string()))?
            .read(buffer)?;
        if !buffer[..len].trim_ascii_start().is_empty() {
            HAS_BROUGHT_TEXT.store(true, Relaxed);
        }
        Ok(len)
    }
}

/// Whether all that has been read so far is whitespace.
pub(crate) fn is_blank() -> bool {
    !HAS_BROUGHT_TEXT.load(Relaxed)
}

pub(crate) fn is_a_file() -> bool {
    Handle::stdin().and_then(|stdin| stdin.as_file().metadata()).is_ok_and(|data| data.is_file())
}
