//! Where the bytes of one output go.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use dynpipe_formats::write::TableFormat;

use super::draft::Draft;
use super::place::Place;
use super::standard;
use crate::failure::in_file;

/// An unbuffered output, whose errors name it.
pub(crate) struct Output {
    pub(super) name: String,
    /// What its name asks for, if it is a table.
    pub(super) format: TableFormat,
    target: Target,
    outlasts_reader: bool,
    /// Whether a reader that has stalled now counts as gone.
    gives_up: Option<fn() -> bool>,
}

enum Target {
    Stdout(File),
    Appended(File, PathBuf),
    /// Anything else that is written in place.
    Stream(File),
    File(Draft),
}

pub(super) fn name(path: &Path) -> String {
    if path == "-" { "standard output".into() } else { path.display().to_string() }
}

impl Output {
    pub(crate) fn stdout() -> io::Result<Self> {
        Self::open("-".as_ref(), TableFormat::default(), false)
    }

    pub(super) fn open(path: &Path, format: TableFormat, appends: bool) -> io::Result<Self> {
        let target = Place::of(path).and_then(|place| match place {
            Place::Stdout => standard::stdout().map(Target::Stdout),
            Place::Stderr => standard::stderr().map(Target::Stream),
            Place::Stream(file) => Ok(Target::Stream(file)),
            Place::File(path) if appends => {
                let file = File::options().read(true).append(true).create(true).open(&path)?;
                Ok(Target::Appended(file, path))
            }
            Place::File(path) => Draft::create(path).map(Target::File),
        });
        let target = target.map_err(|error| cannot_write(&name(path), error))?;
        Ok(Self { name: name(path), format, target, outlasts_reader: false, gives_up: None })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Another handle on the regular file that it appends to, if it does.
    pub(crate) fn appended_file(&self) -> io::Result<Option<File>> {
        if let Target::Appended(file, _) = &self.target {
            file.try_clone().map(Some)
        } else {
            Ok(None)
        }
    }

    pub(super) fn is_stdout(&self) -> bool {
        matches!(self.target, Target::Stdout(_))
    }

    pub(crate) fn is_terminal(&self) -> bool {
        matches!(&self.target, Target::Stdout(file) | Target::Stream(file) if file.is_terminal())
    }

    pub(super) fn is_file(&self) -> bool {
        matches!(self.target, Target::File(_))
    }

    pub(super) fn replaces_data(&self) -> bool {
        let Target::File(draft) = &self.target else { return false };
        draft.path.metadata().is_ok_and(|old| old.len() > 0)
    }

    pub(super) fn collides_with(&self, other: &Self) -> bool {
        match (&self.target, &other.target) {
            (Target::Stdout(_), Target::Stdout(_)) => true,
            (Target::File(Draft { path, .. }) | Target::Appended(_, path), Target::File(other)) => {
                *path == other.path
            }
            _ => false,
        }
    }

    /// Has a closed pipe swallow the rest, so that the run goes on to write its files.
    pub(super) fn outlast_reader(&mut self) {
        self.outlasts_reader = true;
    }

    /// Has a write that waits for its reader fail as a closed pipe, once `gives_up` says so.
    pub(crate) fn give_up_when(&mut self, gives_up: fn() -> bool) {
        let may_stall = |file: &File| !file.metadata().is_ok_and(|data| data.is_file());
        if matches!(&self.target, Target::Stdout(file) | Target::Stream(file) if may_stall(file)) {
            self.gives_up = Some(gives_up);
        }
    }

    /// Meets any error that the writes have put off, such as a full disk behind a network.
    pub(super) fn settle(&self) -> io::Result<()> {
        let Target::File(draft) = &self.target else { return Ok(()) };
        draft.file.sync_data().map_err(|error| cannot_write(&self.name, error))
    }

    pub(super) fn publish(self) -> io::Result<()> {
        let Target::File(draft) = self.target else { return Ok(()) };
        draft.publish().map_err(|error| cannot_write(&self.name, error))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (Target::Stdout(file)
        | Target::Stream(file)
        | Target::Appended(file, _)
        | Target::File(Draft { file, .. })) = &mut self.target;
        standard::write(file, bytes, self.gives_up).or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe if self.outlasts_reader => Ok(bytes.len()),
            _ => Err(cannot_write(&self.name, error)),
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn cannot_write(name: &str, error: io::Error) -> io::Error {
    in_file(format_args!("cannot write {name}"), error)
}
