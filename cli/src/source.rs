//! The FILE arguments, and inputs that are taken as the bytes that they are.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dynpipe_algos::LineInput;
use dynpipe_formats::{Input, Pipe};

use crate::failure::{Failure, in_file};
use crate::stdin::{self, Stdin, StdinUse};

/// What a command reads, and so what its outputs must not replace.
#[derive(Default)]
pub(crate) struct Origins {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) stdin: StdinUse,
}

pub(crate) fn stdin_use(files: &[PathBuf]) -> StdinUse {
    match files {
        [] => StdinUse::ByDefault,
        _ if files.iter().any(|path| path == "-") => StdinUse::Named,
        _ => StdinUse::None,
    }
}

/// The path of each input that the FILE arguments name, or none for standard input.
fn paths(files: &[PathBuf]) -> impl Iterator<Item = Option<&Path>> {
    let named = files.iter().map(|path| (path != "-").then_some(path.as_path()));
    named.chain(files.is_empty().then_some(None))
}

/// The inputs that the FILE arguments name, for a reader of graphs. There is at least one.
pub(crate) fn inputs(files: &[PathBuf]) -> Vec<Input<'static>> {
    let stdin = || Stdin::new(stdin_use(files)).into_input();
    paths(files).map(|path| path.map_or_else(stdin, Input::path)).collect()
}

/// A file that is opened at its turn, or standard input. Its errors name it.
pub(crate) enum Source {
    File { path: PathBuf, opened: Option<Pipe> },
    Stdin(Stdin),
}

impl Source {
    /// The inputs that the FILE arguments name. A missing one is an error before any is read.
    pub(crate) fn all(files: &[PathBuf]) -> Result<(Vec<Self>, Origins), Failure> {
        let mut origins = Origins { files: Vec::new(), stdin: stdin_use(files) };
        let mut sources = Vec::new();
        for path in paths(files) {
            let Some(path) = path else {
                sources.push(Self::Stdin(Stdin::new(origins.stdin)));
                continue;
            };
            // A folder means the same files as for the graph jobs.
            for path in dynpipe_algos::Graph::open(path)?.files() {
                origins.files.push(path.clone());
                sources.push(Self::File { path: path.clone(), opened: None });
            }
        }
        Ok((sources, origins))
    }

    pub(crate) fn into_lines(self) -> LineInput<'static> {
        match self {
            Self::File { path, .. } => LineInput::path(path),
            Self::Stdin(ref stdin) => {
                stdin.interrupt().into_iter().fold(self.into(), LineInput::interrupted_by)
            }
        }
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Stdin(stdin) => stdin.read(buffer).map_err(|error| in_file(stdin::NAME, error)),
            Self::File { path, opened } => {
                let file = opened.take().map_or_else(|| File::open(&path).and_then(Pipe::new), Ok);
                let read = file.and_then(|file| opened.insert(file).read(buffer));
                read.map_err(|error| in_file(path.display(), error))
            }
        }
    }
}
