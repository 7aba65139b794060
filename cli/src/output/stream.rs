//! Where the bytes of one output go.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use same_file::Handle;

use super::draft::Draft;
use super::regular_file;
use crate::failure::in_file;

/// An unbuffered output, whose errors name it.
pub(crate) struct Output {
    pub(super) name: String,
    target: Target,
    outlasts_reader: bool,
}

enum Target {
    Stdout,
    /// A device or a named pipe, which cannot be replaced.
    Special(File),
    File(Draft),
}

pub(super) fn name(path: &Path) -> String {
    if path == "-" { "standard output".into() } else { path.display().to_string() }
}

impl Output {
    pub(crate) fn stdout() -> Self {
        Self { name: name("-".as_ref()), target: Target::Stdout, outlasts_reader: false }
    }

    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let is_stdout = path == "-"
            || path == "/dev/stdout"
            || regular_file(path).is_some_and(|file| Handle::stdout().is_ok_and(|out| out == file));
        let target = if is_stdout {
            Ok(Target::Stdout)
        } else if fs::metadata(path).is_ok_and(|data| !data.is_file()) {
            File::options().write(true).open(path).map(Target::Special)
        } else {
            Draft::create(path).map(Target::File)
        };
        let target = target.map_err(|error| cannot_write(&name(path), error))?;
        Ok(Self { name: name(path), target, outlasts_reader: false })
    }

    pub(super) fn is_stdout(&self) -> bool {
        matches!(self.target, Target::Stdout)
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.is_stdout() && io::stdout().is_terminal()
    }

    pub(super) fn is_file(&self) -> bool {
        matches!(self.target, Target::File(_))
    }

    pub(super) fn collides_with(&self, other: &Self) -> bool {
        match (&self.target, &other.target) {
            (Target::Stdout, Target::Stdout) => true,
            (Target::File(one), Target::File(other)) => one.path == other.path,
            _ => false,
        }
    }

    /// Has a closed pipe swallow the rest, so that the run goes on to write its files.
    pub(super) fn outlast_reader(&mut self) {
        self.outlasts_reader = true;
    }

    /// Meets any error that the writes have put off, such as a full disk behind a network.
    pub(super) fn settle(&mut self) -> io::Result<()> {
        self.flush()?;
        let Target::File(draft) = &self.target else { return Ok(()) };
        draft.file.sync_data().map_err(|error| cannot_write(&self.name, error))
    }

    pub(super) fn publish(self) -> io::Result<()> {
        let Target::File(draft) = self.target else { return Ok(()) };
        draft.publish().map_err(|error| cannot_write(&self.name, error))
    }

    fn attempt<T>(
        &mut self,
        swallowed: T,
        act: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<T> {
        let outcome = match &mut self.target {
            Target::Stdout => act(&mut io::stdout()),
            Target::Special(file) | Target::File(Draft { file, .. }) => act(file),
        };
        outcome.or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe if self.outlasts_reader => Ok(swallowed),
            _ => Err(cannot_write(&self.name, error)),
        })
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(bytes.len(), |target| target.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt((), |target| target.flush())
    }
}

fn cannot_write(name: &str, error: io::Error) -> io::Error {
    in_file(format_args!("cannot write {name}"), error)
}
