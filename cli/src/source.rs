//! Inputs that are taken as the bytes that they are.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, in_file};
use crate::reading::sources;

/// A file that is opened at its turn, or standard input. Its errors name it.
pub(crate) struct Source {
    path: Option<PathBuf>,
    file: Option<File>,
}

impl Source {
    /// The inputs that the FILE arguments name. A missing one is an error before any is read.
    pub(crate) fn all(files: &[PathBuf]) -> Result<Vec<Self>, Failure> {
        let mut paths = Vec::new();
        for source in sources(files) {
            match source {
                Some(path) => paths.extend(expand(path)?.into_iter().map(Some)),
                None => paths.push(None),
            }
        }
        Ok(paths.into_iter().map(|path| Self { path, file: None }).collect())
    }

    /// The files among the inputs, and whether standard input is one of them.
    pub(crate) fn origins(inputs: &[Self]) -> (Vec<PathBuf>, bool) {
        let files: Vec<_> = inputs.iter().filter_map(|input| input.path.clone()).collect();
        let reads_stdin = files.len() < inputs.len();
        (files, reads_stdin)
    }
}

/// A folder means the same files as for the graph jobs.
fn expand(path: &Path) -> Result<Vec<PathBuf>, dynpipe_algos::Error> {
    Ok(dynpipe_algos::Graph::open(path)?.files().to_vec())
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(path) = &self.path else {
            return io::stdin().read(buffer).map_err(|error| in_file("standard input", error));
        };
        let file = self.file.take().map_or_else(|| File::open(path), Ok);
        let read = file.and_then(|file| self.file.insert(file).read(buffer));
        read.map_err(|error| in_file(path.display(), error))
    }
}
